"""What maze itself costs, side by side with plain alternatives. Run it on an idle machine.

Usage: python3 benches/overhead.py MAZE [experiments|queries|ageing|stream]...
"""

import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

BENCH = """cat parts/* | awk '{s += $1} END {print "METRIC loss=" 100 + s}'"""
EDIT = "echo $MAZE_ID > parts/base"
SHELL_LOOP = f"""for MAZE_ID in $(seq $1); do
    git worktree add -q --detach ../tree && cd ../tree && {EDIT} && git commit -qam try && sh bench.sh &&
    cd "$OLDPWD" && git worktree remove --force ../tree || exit 1
done"""
IDEAS = ["raise the learning rate", "add dropout", "wider layers", "label smoothing", "cosine schedule", "more data"]


class Project:
    def __init__(self, root: str, files: int = 0, worker: str = EDIT, bench: str = BENCH) -> None:
        home = Path(tempfile.mkdtemp(dir=root))
        self.folder = home / "project"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "MAZE_WRITABLE": str(home / "notes")}
        (home / ".gitconfig").write_text("[user]\nname = B\nemail = b@example.com\n[gc]\nautoDetach = false\n")
        settings = (
            'edit = "parts"\nmetric = { name = "loss", direction = "lower" }\nbenchmark.command = "sh bench.sh"\n'
        )
        contents = {f"lib/{index // 100}/{index}.txt": f"{index}\n" * 300 for index in range(files)}
        contents |= {"parts/base": "0\n", "bench.sh": bench}
        for name, text in (contents | {"maze.toml": f"{settings}workers.command = {json.dumps(worker)}\n"}).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.seconds("sh", "-c", "git init -q && git add -A && git commit -qm Start")

    def seconds(self, *command: object) -> float:
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), cwd=self.folder, env=self.env, check=True, capture_output=True)
        return time.perf_counter() - started

    def launch_times(self) -> list[float]:
        events = map(json.loads, (self.folder / ".git/maze/journal.jsonl").read_text().splitlines())
        return [event["at"] / 1000 for event in events if event["event"] == "launched"]


def experiments(maze: str, root: str) -> None:
    for files, count, rounds in [(200, 100, 50), (20_000, 40, 4)]:
        project, pairs = Project(root, files), []
        project.seconds(maze, "run", "--workers", 1, "--experiments", 2)
        for budget in range(2 + count, 3 + 5 * count, count):
            ours = project.seconds(maze, "run", "--workers", 1, "--experiments", budget) / count
            pairs.append((ours / (project.seconds("sh", "-c", SHELL_LOOP, "sh", rounds) / rounds), ours))
        ratio, ours = statistics.median_low(pairs)
        print(f"One experiment, {files:,} files: {ours * 1000:.0f} ms, {ratio:.2f}x the shell loop")


def queries(maze: str, root: str) -> None:
    for count in (1000, 100_000):
        project, rows = Project(root), random.Random(1)
        log = "".join(f"-\t{1 + rows.random()}\tdiscard\t{rows.choice(IDEAS)} {index}\n" for index in range(1, count))
        (project.folder / "results.tsv").write_text(f"commit\tloss\tstatus\tdescription\n-\t1\tkeep\tbaseline\n{log}")
        project.seconds(maze, "sync")
        for command in ("status", "next"):
            median = statistics.median(project.seconds(maze, command) for _ in range(21))
            print(f"{command} at {count:,} experiments: {median * 1000:.0f} ms")


def ageing(maze: str, root: str) -> None:
    """Two projects take turns, so that a machine that drifts affects both alike."""
    young, old, workers, peak = Project(root), Project(root), 64, 0
    command = [maze, "run", "--workers", str(workers), "--experiments", "10000"]
    with subprocess.Popen(command, cwd=old.folder, env=old.env, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            status = Path(f"/proc/{run.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("VmHWM"))])
            time.sleep(0.05)
    young.seconds(maze, "run", "--workers", 1, "--experiments", 50)
    costs: list[list[float]] = [[], []]
    for turn in range(1, 4):
        for project, start, found in zip((young, old), (50, 10_000), costs, strict=True):
            project.seconds(maze, "run", "--workers", 1, "--experiments", start + 40 * turn)
            times = project.launch_times()[-40:]
            found += [after - before for before, after in itertools.pairwise(times)]
    early, late = map(statistics.median, costs)
    print(f"Experiment 10,000: {late * 1000:.0f} ms, {late / early:.2f}x experiment 100")
    print(f"maze's peak memory over 10,000 experiments with {workers} workers: {peak / 1000:.0f} MB")


def stream(maze: str, root: str) -> None:
    """Eight workers take 1 to 8 seconds, the benchmark takes half of one, and every tenth change wins."""
    think = "sleep $((1 << MAZE_ID * 7 % 11 % 4)); echo $((MAZE_ID % 10 ? 1 : -1)) > parts/p$MAZE_ID"
    worker = f'from=$(date +%s.%N); {think}; echo $from $(date +%s.%N) >> "$HOME/notes/spans"'
    for schedule in ("batch", "stream"):
        project = Project(root, 200, worker, f"sleep 0.5; {BENCH}")
        project.seconds(maze, "run", "--workers", 8, "--time", 60, "--schedule", schedule)
        spans = [
            list(map(float, line.split())) for line in (project.folder.parent / "notes/spans").read_text().splitlines()
        ]
        first, last = min(start for start, _ in spans), max(start for start, _ in spans)
        busy = sum(min(end, last) - start for start, end in spans) / (8 * (last - first))
        print(f"{schedule}: workers were busy {busy:.0%} of the time from the first launch to the last")


PARTS: list[Callable[[str, str], None]] = [experiments, queries, ageing, stream]
if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            with tempfile.TemporaryDirectory() as folder:
                part(os.path.abspath(sys.argv[1]), folder)
