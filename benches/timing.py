"""Plants gains of 3% and changes that do nothing in real benchmark tools, and prints the table of docs/figures.md.

Usage: python3 benches/timing.py MAZE FOLDER TRIES [TOOL...]

It needs go, cargo, npm and a C compiler, and installs each tool's harness in FOLDER. Start the neighbours yourself.
"""

import json
import re
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

GAIN = 0.03
FIRST_ROUNDS = 100_000


@dataclass(frozen=True)
class Tool:
    """Its benchmark does as many rounds of work as the file `rounds` says. `install` runs once, beside `files`."""

    files: dict[str, str]
    install: str
    command: str
    metric: str
    direction: str = "lower"


GO = """package work
import ("fmt"; "os"; "testing")
var sink uint64
func BenchmarkWork(b *testing.B) {
	var rounds int
	file, _ := os.Open("rounds")
	fmt.Fscan(file, &rounds)
	for n := 0; n < b.N; n++ { for i := 0; i < rounds; i++ { sink = sink*31 ^ uint64(i) } }
}
"""
CRITERION = """use criterion::{Criterion, criterion_group, criterion_main};
fn work(c: &mut Criterion) {
    let text = std::fs::read_to_string("rounds").unwrap();
    let rounds: u64 = text.split_whitespace().next().unwrap().parse().unwrap();
    c.bench_function("work", |b| b.iter(|| (0..rounds).fold(0u64, |sum, i| std::hint::black_box(sum * 31 ^ i))));
}
criterion_group!(all, work);
criterion_main!(all);
"""
CARGO = """[package]
name = "work"
edition = "2024"
[dependencies]
criterion = { version = "0.8", default-features = false }
[workspace]
"""
PYTEST = """def test_work(benchmark):
    rounds = int(open("rounds").read().split()[0])
    benchmark(lambda: sum(i * i % 7 for i in range(rounds // 10)))
"""
VITEST = """import { readFileSync } from "node:fs";
import { bench } from "vitest";
const rounds = parseInt(readFileSync("rounds", "utf8"));
export let sink = 0;
bench("work", () => { let sum = sink; for (let i = 0; i < rounds; i++) sum = (sum * 31) ^ i; sink = sum; });
"""
C = """#include <stdio.h>
int main(void) {
    long rounds; volatile unsigned long sum = 0;
    if (fscanf(fopen("rounds", "r"), "%ld", &rounds) != 1) return 1;
    for (long i = 0; i < rounds * 3000; i++) sum = sum * 31 ^ i;
}
"""
TOOLS = {
    "go test -bench": Tool(
        {"go.mod": "module example.com/work\n", "work_test.go": GO},
        "go test -c -o work",
        "{tools}/work -test.bench . -test.benchtime 0.5s",
        "BenchmarkWork",
    ),
    "criterion": Tool(
        {"Cargo.toml": CARGO, "src/main.rs": CRITERION},
        "cargo build -q --release --target-dir target",
        "{tools}/target/release/work --bench --warm-up-time 0.1 --measurement-time 0.5 --nresamples 2000 --noplot",
        "work",
    ),
    "pytest-benchmark": Tool(
        {"test_work.py": PYTEST},
        "python3 -m venv venv && venv/bin/pip install -q pytest-benchmark",
        "{tools}/venv/bin/pytest -q -p no:cacheprovider --benchmark-max-time 0.5 {tools}/test_work.py",
        "test_work",
    ),
    "vitest": Tool(
        {"work.bench.js": VITEST, "package.json": '{"type": "module"}'},
        "npm install --silent vitest@3",
        "{tools}/node_modules/.bin/vitest bench --run --root {tools}",
        "work",
        "higher",
    ),
    "wall_s": Tool({"work.c": C}, "cc -O2 -o work work.c", "{tools}/work", "wall_s"),
}


def shell(command: str, folder: Path) -> str:
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"`{command}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def set_up(tool: Tool, tools: Path, project: Path) -> None:
    for name, text in tool.files.items():
        (tools / name).parent.mkdir(parents=True, exist_ok=True)
        (tools / name).write_text(text)
    shell(tool.install, tools)
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir()
    (project / "rounds").write_text(f"{FIRST_ROUNDS}\n")
    settings = {
        "edit": ["rounds"],
        "writable": [str(tools)],
        "metric.name": tool.metric,
        "metric.direction": tool.direction,
        "benchmark.command": tool.command.format(tools=tools),
        "workers.command": "true",
    }
    (project / "maze.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    shell("git init -q && git add . && git -c user.name=bench -c user.email=bench@localhost commit -qm Start", project)


def row(name: str, maze: str, folder: Path, tries: int) -> str:
    slug = name.split()[0]
    project = folder / f"{slug}-project"
    set_up(TOOLS[name], folder / slug, project)
    said = shell(f"{maze} run --experiments 0", project)
    noise = re.search(r"varies by (\S+), against (\S+%)", said)
    rounds = FIRST_ROUNDS
    gains: list[float] = []
    seconds: list[float] = []
    false_keeps = 0
    for number in range(2 * tries):
        is_gain = number % 2 == 0
        tried = round(rounds * (1 - GAIN)) if is_gain else rounds
        (project / "rounds").write_text(f"{tried}\n# try {number}\n")
        started = time.monotonic()
        verdict = json.loads(shell(f"{maze} try --json -m 'try {number}' 2> /dev/null", project))
        if is_gain:
            seconds.append(time.monotonic() - started)
        if verdict["status"] == "keep" and is_gain:
            shown = json.loads(shell(f"{maze} show {verdict['id']} --json", project))
            slower = shown["value"] + (shown["gain"]["value"] if TOOLS[name].direction == "lower" else 0)
            gains.append(shown["gain"]["value"] / slower)
            rounds = tried
        false_keeps += verdict["status"] == "keep" and not is_gain
    cells = [
        name,
        *(noise.groups() if noise else ["", ""]),
        "shared" if "share one core" in said else "turns",
        f"{len(gains)} of {tries}",
        f"{statistics.median(seconds):.0f} s",
        f"{statistics.mean(gains):.1%}" if gains else "",
        f"{false_keeps} of {tries}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    maze, folder, tries, *names = sys.argv[1:]
    print("| Tool | A pair varies by | In turns | maze chose | Gains kept | Measuring | Reported | False keeps |")
    print("|---|---|---|---|---|---|---|---|")
    for name in names or TOOLS:
        print(row(name, str(Path(maze).resolve()), Path(folder).resolve(), int(tries)), flush=True)


if __name__ == "__main__":
    main()
