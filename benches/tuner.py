"""The tuner against Optuna's TPE: the median best cost after 100 evaluations in batches of four, over 20 seeds.

Usage: pip install optuna && python3 benches/tuner.py
Both start from the same random point, and both are scored by the functions here.
"""

import ast
import json
import math
import random
import statistics
import subprocess
from collections.abc import Callable
from typing import Any

import optuna

SEEDS, EVALUATIONS, BATCH = 20, 100, 4
Point = dict[str, Any]
# A list of choices, or a range with its scale. Whole ends make a range of whole numbers.
Knob = list[str] | tuple[float, float, str]
HARTMANN = [
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (1312, 1696, 5569, 124, 8283, 5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (2329, 4135, 8307, 3736, 1004, 9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (2348, 1451, 3522, 2883, 3047, 6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (4047, 8828, 8732, 5743, 1091, 381)),
]


def branin(x: float, y: float) -> float:
    valley = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def hartmann(**point: float) -> float:
    def well(widths: tuple[float, ...], centre: tuple[int, ...]) -> float:
        return math.exp(-sum(w * (point[f"x{i}"] - centre[i] / 1e4) ** 2 for i, w in enumerate(widths)))

    return -sum(depth * well(widths, centre) for depth, widths, centre in HARTMANN)


def ripples(x: float, y: float) -> float:
    return math.sin(x) * math.cos(y) + math.sin(x * y) + (x**2 + y**2) / 20


def training(lr: float, layers: int, width: int, optimizer: str, activation: str) -> float:
    """Made up to look like a network's loss: the best rate depends on the optimizer and the depth."""
    best_lr, floor = {"sgd": (0.1, 0.05), "adam": (1e-3, 0.02), "lion": (1e-4, 0.0)}[optimizer]
    misfit = math.log10(lr / best_lr * math.sqrt(layers / 4)) ** 2
    size = (math.log2(layers * width) - 10) ** 2 / 30 + (layers - 6) ** 2 / 200
    return floor + 1 - math.exp(-misfit / 2) + size + {"relu": 0.03, "gelu": 0.0, "tanh": 0.01 * layers}[activation]


def tiling(rows: int, columns: int, unroll: int, threads: int, order: str) -> float:
    """Made up to look like a kernel's time: all discrete, with a cache cliff and rewards for alignment."""
    spill = 0.6 * max(0.0, math.log2(rows * columns / 2048))
    waste = 0.15 * (columns % 8 != 0) + 0.1 * (columns % unroll != 0) + 0.02 * abs(unroll - 4)
    stride = {"ijk": 0.3, "ikj": 0.0, "jik": 0.35, "kij": 0.1 + 0.01 * threads}[order]
    return (1 + 4 / rows + 8 / columns + spill + waste + stride) * (1 / threads + 0.012 * threads)


TRAINING: dict[str, Knob] = {"lr": (1e-6, 1.0, "log"), "layers": (1, 16, ""), "width": (8, 2048, "log")}
TRAINING |= {"optimizer": ["sgd", "adam", "lion"], "activation": ["relu", "gelu", "tanh"]}
TILING: dict[str, Knob] = {"rows": (1, 256, "log"), "columns": (1, 256, "log"), "unroll": (1, 16, "")}
TILING |= {"threads": (1, 32, ""), "order": ["ijk", "ikj", "jik", "kij"]}
PROBLEMS: list[tuple[Callable[..., float], dict[str, Knob]]] = [
    (branin, {"x": (-5.0, 10.0, ""), "y": (0.0, 15.0, "")}),
    (hartmann, {f"x{index}": (0.0, 1.0, "") for index in range(6)}),
    (ripples, {"x": (-5.0, 5.0, ""), "y": (-5.0, 5.0, "")}),
    (training, TRAINING),
    (tiling, TILING),
]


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


def with_optuna(cost: Callable[..., float], knobs: dict[str, Knob], start: Point, seed: int) -> float:
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial(start)
    for _ in range(EVALUATIONS // BATCH):
        trials = [study.ask() for _ in range(BATCH)]
        points = [{name: suggest(trial, name, knob) for name, knob in knobs.items()} for trial in trials]
        for trial, point in zip(trials, points, strict=True):
            study.tell(trial, cost(**point))
    return float(study.best_value)


def with_maze(
    tuner: "subprocess.Popen[str]", cost: Callable[..., float], knobs: dict[str, Knob], start: Point, seed: int
) -> float:
    def mark(knob: Knob) -> str:
        return " | ".join(map(repr, knob)) if isinstance(knob, list) else "{}..{} {}".format(*knob)

    assert tuner.stdin and tuner.stdout
    source = "".join(f"{name} = {start[name]!r}  # maze: {mark(knob)}\n" for name, knob in knobs.items())
    print(json.dumps([seed, source, EVALUATIONS, BATCH]), file=tuner.stdin, flush=True)
    costs: list[float] = []
    while len(costs) < EVALUATIONS:
        for config in json.loads(tuner.stdout.readline()):
            costs.append(cost(**{key.removeprefix("f:"): ast.literal_eval(text) for key, text in config.items()}))
        print(json.dumps(costs[-BATCH:]), file=tuner.stdin, flush=True)
    return min(costs)


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print(f"| Problem | maze | Optuna {optuna.__version__} TPE | Seeds where maze is ahead |\n|---|---|---|---|")
    command = ["cargo", "bench", "--quiet", "--bench", "tuner"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tuner:
        for cost, knobs in PROBLEMS:
            ours, theirs = [], []
            for seed in range(SEEDS):
                source = random.Random(seed)
                start = {name: draw(knob, source) for name, knob in knobs.items()}
                ours.append(with_maze(tuner, cost, knobs, start, seed))
                theirs.append(with_optuna(cost, knobs, start, seed))
            medians = " | ".join(f"{statistics.median(found):.4f}" for found in (ours, theirs))
            ahead = sum(a < b for a, b in zip(ours, theirs, strict=True))
            print(f"| {cost.__name__} | {medians} | {ahead} of {SEEDS} |", flush=True)


main()
