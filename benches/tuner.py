"""`maze run` against Optuna's TPE and GP samplers: the true cost of what each returns after equally many runs.

Usage: pip install optuna torch scikit-learn && python3 benches/tuner.py target/release/maze results.json
The results file is added to, so that a comparison can be resumed. All three start from the same random point.
"""

import argparse
import ast
import json
import os
import random
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import optuna
from tuner_problems import PROBLEMS, Knob, Point, Problem

RUNS = 80
SAMPLERS = {"TPE": optuna.samplers.TPESampler, "GP": optuna.samplers.GPSampler}
# The benchmark asks this process through two pipes, which counts every run and imports scikit-learn only once.
SETTINGS = """
edit = ["knobs.py"]
sandbox = "off"
metric = { name = "cost", direction = "lower" }
benchmark.command = '{ echo "seed = $MAZE_SEED"; cat knobs.py; } > "$PIPES/question"; cat "$PIPES/answer"'
workers = { agent = "tune", count = 1 }
"""


def draw(knob: Knob, source: random.Random) -> Any:
    if isinstance(knob, list):
        return source.choice(knob)
    low, high, scale = knob
    value = low * (high / low) ** source.random() if scale else source.uniform(low, high)
    return round(value) if isinstance(low, int) else float(f"{value:.4g}")


def suggest(trial: optuna.Trial, name: str, knob: Knob) -> Any:
    if isinstance(knob, list):
        return trial.suggest_categorical(name, knob)
    low, high, scale = knob
    if isinstance(low, int):
        return trial.suggest_int(name, low, int(high), log=bool(scale))
    return trial.suggest_float(name, low, high, log=bool(scale))


def with_optuna(sampler: str, problem: Problem, start: Point, seed: int) -> Point:
    source = random.Random(seed)

    def objective(trial: optuna.Trial) -> float:
        point = dict(start)
        for name, knob in problem.knobs.items():
            chooser, choice = problem.only_if.get(name, ("", None))
            # The GP sampler draws a conditional knob at random, so it is better off with all of them, as maze has.
            if sampler == "GP" or point.get(chooser) == choice:
                point[name] = suggest(trial, name, knob)
        return problem.run(point, source.getrandbits(31))

    study = optuna.create_study(sampler=SAMPLERS[sampler](seed=seed))
    study.enqueue_trial(start)
    study.optimize(objective, n_trials=RUNS)
    return start | dict(study.best_params)


def write_knobs(problem: Problem, point: Point) -> str:
    def mark(knob: Knob) -> str:
        return " | ".join(map(repr, knob)) if isinstance(knob, list) else "{}..{} {}".format(*knob)

    return "".join(f"{name} = {point[name]!r}  # maze: {mark(knob)}\n" for name, knob in problem.knobs.items())


def read_knobs(text: str) -> Point:
    return {name: ast.literal_eval(value) for name, value in (line.split(" = ") for line in text.splitlines())}


def with_maze(program: Path, problem: Problem, start: Point) -> Point:
    """What is on the branch when maze asks for one run too many. Baselines and repeats count like any other."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:
        project, question, answer = (Path(folder, name) for name in ("project", "question", "answer"))

        def git(*arguments: str) -> str:
            identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
            return subprocess.check_output(["git", *identity, *arguments], cwd=project, text=True)

        def wake_the_reader_on_exit() -> None:
            maze.wait()
            with question.open("r+b", buffering=0):
                pass

        project.mkdir()
        os.mkfifo(question)
        os.mkfifo(answer)
        (project / "maze.toml").write_text(SETTINGS)
        (project / "knobs.py").write_text(write_knobs(problem, start))
        for arguments in ("init -q", "add .", "commit -qm Start"):
            git(*arguments.split())
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "PIPES": folder, "MAZE_WRITABLE": folder}
        command = [str(program.resolve()), "run", "--experiments", str(RUNS)]
        maze = subprocess.Popen(command, cwd=project, env=environment, stdout=subprocess.DEVNULL)
        threads.submit(wake_the_reader_on_exit)
        try:
            for run in range(RUNS + 1):
                point = read_knobs(question.read_text())
                if not point:
                    raise SystemExit(f"maze ended after {run} runs of {problem.name}")
                if run < RUNS:
                    seed = point.pop("seed")
                    answer.write_text(f"METRIC cost={problem.run(point, seed)!r}\n")
        finally:
            maze.terminate()
            maze.wait()
        return read_knobs(git("show", "maze/main:knobs.py"))


def print_table(costs: dict[str, float], problems: list[Problem], seeds: range, tuners: list[str]) -> None:
    rivals = [tuner for tuner in tuners if tuner != "maze" and "maze" in tuners]
    header = ["Problem", *tuners, *(f"Against {rival}" for rival in rivals)]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for problem in problems:
        found = {tuner: [round(costs[f"{problem.name} {seed} {tuner}"], 4) for seed in seeds] for tuner in tuners}
        cells = [f"{statistics.median(found[tuner]):.4f}" for tuner in tuners]
        for rival in rivals:
            gaps = [ours - theirs for ours, theirs in zip(found["maze"], found[rival], strict=True)]
            cells.append(f"{sum(gap < 0 for gap in gaps)}-{gaps.count(0)}-{sum(gap > 0 for gap in gaps)}")
        print("| " + " | ".join([problem.name, *cells]) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maze", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000, help="work on the tuner with seeds under 1000")
    parser.add_argument("--tuners", nargs="+", default=["maze", *SAMPLERS], choices=["maze", *SAMPLERS])
    parser.add_argument("--problems", nargs="+", choices=[problem.name for problem in PROBLEMS])
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    problems = [problem for problem in PROBLEMS if not options.problems or problem.name in options.problems]
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    costs = json.loads(options.results.read_text()) if options.results.exists() else {}
    for seed in seeds:
        for problem in problems:
            source = random.Random(seed)
            start = {name: draw(knob, source) for name, knob in problem.knobs.items()}
            for tuner in options.tuners:
                if (key := f"{problem.name} {seed} {tuner}") not in costs:
                    is_ours = tuner == "maze"
                    best = (
                        with_maze(options.maze, problem, start) if is_ours else with_optuna(tuner, problem, start, seed)
                    )
                    costs[key] = problem.true_cost(**best)
                    options.results.write_text(json.dumps(costs, indent=0))
    print(f"Optuna {optuna.__version__}, {RUNS} runs, {len(seeds)} seeds: medians, and seeds won-tied-lost by maze")
    print_table(costs, problems, seeds, options.tuners)


if __name__ == "__main__":
    main()
