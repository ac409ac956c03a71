"""The problems of `tuner.py`. Changing one to suit the tuner would make the comparison worthless: add others instead."""

import math
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sklearn import datasets
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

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


def conditional(method: str, rate: float, **knobs: float) -> float:
    """Each method has its own best rate and two knobs of its own. The best method is the worst until it is tuned."""
    best_rate, floor, steepness, first, second = {
        "a": (1e-1, 0.6, 0.5, 0.3, 0.6),
        "b": (1e-2, 0.3, 1.5, 0.7, 0.4),
        "c": (1e-4, 0.0, 3.0, 0.2, 0.8),
    }[method]
    misfit = (knobs[f"{method}1"] - first) ** 2 + (knobs[f"{method}2"] - second) ** 2
    return floor + steepness * (misfit + math.log10(rate / best_rate) ** 2 / 16)


DIABETES = datasets.load_diabetes(return_X_y=True)
DIGITS = datasets.load_digits(return_X_y=True)


def diabetes(model: str, **knobs: float) -> float:
    """The root mean squared error of one of four regressors, over three fixed folds."""
    regressor = {
        "ridge": lambda: Ridge(alpha=knobs["alpha"]),
        "knn": lambda: KNeighborsRegressor(knobs["neighbours"]),
        "tree": lambda: DecisionTreeRegressor(max_depth=knobs["depth"], min_samples_leaf=knobs["leaf"], random_state=0),
        "svr": lambda: SVR(C=knobs["c"], gamma=knobs["gamma"], epsilon=knobs["epsilon"]),
    }[model]()
    x, y = DIABETES
    folds = KFold(3, shuffle=True, random_state=0).split(x)
    errors = [((regressor.fit(x[fit], y[fit]).predict(x[test]) - y[test]) ** 2).mean() for fit, test in folds]
    return math.sqrt(statistics.fmean(errors))


@cache
def digits(split: int, **settings: Any) -> float:
    """The percentage of 500 digits that a support vector machine gets wrong, after learning from 200 others."""
    x, test_x, y, test_y = train_test_split(
        DIGITS[0] / 16, DIGITS[1], train_size=200, test_size=500, random_state=split
    )
    return float(100 * (SVC(**settings).fit(x, y).predict(test_x) != test_y).mean())


@dataclass
class Problem:
    name: str
    knobs: dict[str, Knob]
    true_cost: Callable[..., float]
    # One run, given its seed, where that differs from the true cost.
    noisy_cost: Callable[..., float] | None = None
    # For a knob that matters only under one choice: the choosing knob, and that choice. Only TPE is told.
    only_if: dict[str, tuple[str, str]] = field(default_factory=dict)

    def run(self, point: Point, seed: int) -> float:
        return self.noisy_cost(seed, **point) if self.noisy_cost else self.true_cost(**point)


def noisy_training(seed: int, **point: Any) -> float:
    # Seeded by the point too, or the noise would cancel between two runs on one seed.
    return training(**point) + random.Random(f"{seed} {sorted(point.items())}").gauss(0, 0.02)


def mean_over_splits(**settings: Any) -> float:
    return statistics.fmean(digits(split, **settings) for split in range(20))


TRAINING: dict[str, Knob] = {"lr": (1e-6, 1.0, "log"), "layers": (1, 16, ""), "width": (8, 2048, "log")}
TRAINING |= {"optimizer": ["sgd", "adam", "lion"], "activation": ["relu", "gelu", "tanh"]}
TILING: dict[str, Knob] = {"rows": (1, 256, "log"), "columns": (1, 256, "log"), "unroll": (1, 16, "")}
TILING |= {"threads": (1, 32, ""), "order": ["ijk", "ikj", "jik", "kij"]}
OWN_KNOBS = {f"{method}{index}": ("method", method) for method in "abc" for index in (1, 2)}
METHODS: dict[str, Knob] = {"method": ["a", "b", "c"], "rate": (1e-5, 1.0, "log")}
METHODS |= dict.fromkeys(OWN_KNOBS, (0.0, 1.0, ""))
MODELS: dict[str, Knob] = {"model": ["ridge", "knn", "tree", "svr"], "alpha": (1e-4, 100.0, "log")}
MODELS |= {"neighbours": (1, 100, "log"), "depth": (1, 12, ""), "leaf": (1, 60, "log")}
MODELS |= {"c": (0.1, 1e4, "log"), "gamma": (0.01, 100.0, "log"), "epsilon": (0.1, 100.0, "log")}
MODEL_OF = {"alpha": "ridge", "neighbours": "knn", "depth": "tree", "leaf": "tree"}
MODEL_OF |= {"c": "svr", "gamma": "svr", "epsilon": "svr"}
MACHINES: dict[str, Knob] = {"kernel": ["rbf", "poly", "sigmoid"], "C": (0.01, 1e3, "log")}
MACHINES |= {"gamma": (1e-4, 10.0, "log"), "degree": (2, 5, "")}
PROBLEMS = [
    Problem("branin", {"x": (-5.0, 10.0, ""), "y": (0.0, 15.0, "")}, branin),
    Problem("hartmann", {f"x{index}": (0.0, 1.0, "") for index in range(6)}, hartmann),
    Problem("ripples", {"x": (-5.0, 5.0, ""), "y": (-5.0, 5.0, "")}, ripples),
    Problem("training", TRAINING, training),
    Problem("tiling", TILING, tiling),
    Problem("noisy", TRAINING, training, noisy_training),
    Problem("conditional", METHODS, conditional, only_if=OWN_KNOBS),
    Problem("diabetes", MODELS, diabetes, only_if={name: ("model", model) for name, model in MODEL_OF.items()}),
    Problem("digits", MACHINES, mean_over_splits, digits, only_if={"degree": ("kernel", "poly")}),
]
