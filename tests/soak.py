"""A long run with crashes, hangs, log floods, outages, the user's accidents and kills, as an ordinary user.

Usage: python3 tests/soak.py MAZE [EXPERIMENTS]. Started by root, it becomes `nobody`.
"""

import contextlib
import csv
import os
import pwd
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORKER = """case $((MAZE_ID % 100)) in
    7|57) exit 3 ;;
    13) setsid sleep 999 & sleep 999 ;;
    21) head -c 5000000 /dev/urandom ;;
    33) rm -rf ./* .git; exit ;;
    40|60|80) echo crash > parts/trial; exit ;;
    45) echo hang > parts/trial; exit ;;
    66) echo flood > parts/trial; exit ;;
    50) echo $((-MAZE_ID)) > parts/base; echo "INSIGHT: Lower the base in round $MAZE_ID"; exit ;;
esac
echo $MAZE_ID > parts/trial; echo litter > "litter-$MAZE_ID"
"""
BENCH = """[ -e "$HOME/down" ] && echo device lost && exit 1
case $(cat parts/trial) in
    crash) exit 1 ;;
    hang) setsid sleep 999 & sleep 999 ;;
    flood) head -c 20000000 /dev/zero ;;
esac
echo litter > "litter-$MAZE_SEED"; cat parts/* | awk '{s += $1} END {print "METRIC loss=" 1000000 + s}'
"""
SETTINGS = """edit = "parts"
metric = { name = "loss", direction = "lower" }
benchmark = { command = "sh bench.sh", checks = '! test -e "$HOME/checks-down"', timeout = 2 }
workers = { command = "sh worker.sh", count = 6, timeout = 2 }
"""
KILL_EVERY_SECONDS = (1, 25)
FAULT_CHANCE_PER_SECOND = 0.15
FAULTS = [
    "touch ~/down; sleep 2; rm ~/down",
    "touch ~/checks-down; sleep 2; rm ~/checks-down",
    "git branch -qD maze/main",
    "rm -f maze.db*",
    "rm -f results.tsv",
    "python3 -c \"import sqlite3, time; db = sqlite3.connect('maze.db'); db.execute('begin immediate'); time.sleep(2)\"",
]

total = int(sys.argv[2]) if sys.argv[2:] else 5000
home = Path(tempfile.mkdtemp(prefix="maze-soak-"))
maze = shutil.copy(sys.argv[1], home)
if os.geteuid() == 0:
    nobody = pwd.getpwnam("nobody")
    os.chown(home, nobody.pw_uid, nobody.pw_gid)
    os.setgroups([])
    os.setgid(nobody.pw_gid)
    os.setuid(nobody.pw_uid)
project, env = home / "project", {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(home)}


def run(*command):
    return subprocess.run(command, cwd=project, env=env, check=True, capture_output=True, text=True).stdout


def rows():
    with contextlib.suppress(FileNotFoundError), (project / "results.tsv").open() as log:
        return list(csv.DictReader(log, delimiter="\t", quoting=csv.QUOTE_NONE))
    return []


def processes():
    count = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            count += str(home).encode() in (process / "environ").read_bytes()
    return count


def sample(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    disk = subprocess.run(["du", "-sk", home / ".cache"], capture_output=True, text=True, check=False).stdout
    memory = int(status.split("VmRSS:")[1].split()[0])
    return {"memory, kB": memory, "open files": len(os.listdir(f"/proc/{pid}/fd")), "processes": processes()} | {
        "worktrees, kB": int(disk.split()[0])
    }


(project / "parts").mkdir(parents=True)
for name, text in {"worker.sh": WORKER, "bench.sh": BENCH, "maze.toml": SETTINGS, "parts/base": "0\n"}.items():
    (project / name).write_text(text)
run("sh", "-c", "git init -qb trunk && git add -A && git -c user.name=S -c user.email=s@example.com commit -qm Start")

chance, samples, kills, faults, code = random.Random(1), [], 0, 0, None
while code != 0:
    command = [maze, "run", "--experiments", str(total), "--schedule", chance.choice(["batch", "stream"])]
    with (home / "output").open("w") as output:
        search = subprocess.Popen(command, cwd=project, env=env, stdout=output, stderr=output)
    deadline = time.monotonic() + chance.uniform(*KILL_EVERY_SECONDS)
    while (code := search.poll()) is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError, IndexError):
            samples.append((sample(search.pid), len(rows())))
        if rows() and chance.random() < FAULT_CHANCE_PER_SECOND:
            subprocess.run(["sh", "-c", chance.choice(FAULTS)], cwd=project, env=env, capture_output=True, check=False)
            faults += 1
        time.sleep(min(1.0, max(0.0, deadline - time.monotonic())))
    assert code in (None, 0), (home / "output").read_text()[-2000:]
    search.kill()
    search.wait()
    kills += code is None

# The last fault may have come after the last result.
run(maze, "run", "--experiments", str(total))
logged = rows()
assert sorted(int(row["id"]) for row in logged) == list(range(len(logged))), "an id is missing or repeated"
assert len(logged) > total
assert not any(row["reason"] == "checks_failed" for row in logged), "an idea was blamed for an outage"
kept = [row["commit"] for row in logged if row["reason"] == "improved"]
assert kept == run("git", "log", "--reverse", "--abbrev=12", "--format=%h", "trunk..maze/main").split()
run(maze, "verify")
stored = sqlite3.connect(project / "maze.db").execute("SELECT id, reason FROM experiments").fetchall()
assert sorted(stored) == sorted((int(row["id"]), row["reason"]) for row in logged)
assert len(
    set(run("git", "for-each-ref", "--format=%(refname:lstrip=3)", "refs/maze").split()) & {row["id"] for row in logged}
) == len(logged)
assert processes() == 0, "a process outlived the run"
reasons = [row["reason"] for row in logged]
print(
    f"{total} experiments as uid {os.getuid()}, {kills} kills, {faults} faults:",
    {name: reasons.count(name) for name in sorted(set(reasons))},
)
for name in samples[0][0]:
    # The end is left out: writing the report takes memory for the whole run.
    fifths = [
        max(found[name] for found, done in samples if fifth / 5 < done / total < min((fifth + 1) / 5, 0.99))
        for fifth in range(5)
    ]
    print(f"{name}, the most in each fifth: {fifths}")
    assert fifths[-1] <= 1.3 * max(fifths[:3]) + 10, f"{name} grew"
shutil.rmtree(home)
