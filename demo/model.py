"""Predicts house prices with a linear model, corrected by nearby sales.

A comment after a setting lists the values that the tuner may try. Categories stay two lines apart, so that git can
merge changes to different ones.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from operator import mul
from typing import NamedTuple

# The share of houses with the largest errors to leave out of the score, as outliers.
SKIP_WORST_PERCENT = 0  # maze: 0 | 5 | 10 | 20 @data

# What the model sees.
LOG_SIZES = False  # maze: False | True @features
USE_CONDITION = False  # maze: False | True @features
AGE_DEGREE = 0  # maze: 0..3 @features
MAP_DEGREE = 0  # maze: 0..3 @features

# The scale on which prices are fitted.
TARGET = "price"  # maze: "price" | "sqrt" | "log" @target

# How much an error counts. The threshold matters only to the Huber loss.
LOSS = "squared"  # maze: "squared" | "huber" | "absolute" @loss
HUBER_THRESHOLD = 1.0  # maze: 0.05..2.0 log @loss

# How far and how long gradient descent goes.
LEARNING_RATE = 0.001  # maze: 0.0005..0.05 log @hyperparameters
EPOCHS = 2  # maze: 1..20 log @hyperparameters

# How the learning rate falls during training.
SCHEDULE = "constant"  # maze: "constant" | "linear" | "cosine" @optimizer

# How strongly weights are pulled towards zero.
WEIGHT_DECAY = 0.5  # maze: 0.0001..1.0 log @regularization

# How much of the linear model's error on the nearest sales is added to a prediction.
NEIGHBOUR_WEIGHT = 0.0  # maze: 0.0..1.0 @ensemble
NEIGHBOURS = 1  # maze: 1..30 log @ensemble

TRANSFORMS: dict[str, tuple[Callable[[float], float], Callable[[float], float]]] = {
    "price": (float, float),
    "sqrt": (math.sqrt, lambda root: root * root),
    "log": (math.log, math.exp),
}


class House(NamedTuple):
    area: float
    plot: float
    rooms: float
    condition: float
    age: float
    east: float
    north: float


class Scaler:
    """Maps values to mean 0 and variance 1, and back."""

    def __init__(self, values: list[float]) -> None:
        self.mean = sum(values) / len(values)
        self.deviation = math.sqrt(sum((value - self.mean) ** 2 for value in values) / len(values)) or 1.0

    def scale(self, value: float) -> float:
        return (value - self.mean) / self.deviation

    def unscale(self, value: float) -> float:
        return value * self.deviation + self.mean


def features(house: House) -> list[float]:
    row = [math.log(size) if LOG_SIZES else size for size in (house.area, house.plot)]
    row.append(house.rooms)
    if USE_CONDITION:
        row.append(house.condition)
    row += [(house.age - 50) ** power for power in range(1, AGE_DEGREE + 1)]
    for degree in range(1, MAP_DEGREE + 1):
        row += [house.east**power * house.north ** (degree - power) for power in range(degree + 1)]
    return row


def loss_slope(error: float) -> float:
    if LOSS == "absolute":
        return math.copysign(1.0, error)
    if LOSS == "huber":
        return max(-HUBER_THRESHOLD, min(HUBER_THRESHOLD, error))
    return error


def learning_rate(progress: float) -> float:
    if SCHEDULE == "linear":
        return LEARNING_RATE * (1 - progress)
    if SCHEDULE == "cosine":
        return LEARNING_RATE * (1 + math.cos(math.pi * progress)) / 2
    return LEARNING_RATE


def dot(weights: list[float], row: list[float]) -> float:
    total: float = sum(map(mul, weights, row))
    return total


def fit_weights(rows: list[list[float]], targets: list[float]) -> list[float]:
    """Runs stochastic gradient descent, in the same order every time."""
    examples = list(zip(rows, targets))
    shuffler = random.Random(0)
    weights = [0.0] * len(rows[0])
    for epoch in range(EPOCHS):
        shuffler.shuffle(examples)
        rate = learning_rate(epoch / EPOCHS)
        shrink = 1 - rate * WEIGHT_DECAY
        for row, target in examples:
            step = rate * loss_slope(dot(weights, row) - target)
            weights = [weight * shrink - step * value for weight, value in zip(weights, row)]
    return weights


def predict(sold: list[House], prices: list[float], unsold: list[House]) -> list[float]:
    """Learns from the houses that were sold, and prices the others."""
    transform, restore = TRANSFORMS[TARGET]
    target_scaler = Scaler([transform(price) for price in prices])
    targets = [target_scaler.scale(transform(price)) for price in prices]
    scalers = [Scaler(list(column)) for column in zip(*map(features, sold))]

    def encode(house: House) -> list[float]:
        return [1.0] + [scaler.scale(value) for scaler, value in zip(scalers, features(house))]

    rows = [encode(house) for house in sold]
    weights = fit_weights(rows, targets)
    residuals = [target - dot(weights, row) for row, target in zip(rows, targets)]
    places = [(house.east, house.north) for house in sold]

    def local_correction(house: House) -> float:
        if NEIGHBOUR_WEIGHT == 0:
            return 0.0
        here = (house.east, house.north)
        distances = [math.dist(here, place) for place in places]
        nearest = sorted(range(len(sold)), key=distances.__getitem__)[:NEIGHBOURS]
        return NEIGHBOUR_WEIGHT * sum(residuals[index] for index in nearest) / len(nearest)

    return [restore(target_scaler.unscale(dot(weights, encode(house)) + local_correction(house))) for house in unsold]


def errors_to_score(errors: list[float]) -> list[float]:
    return sorted(errors)[: len(errors) - len(errors) * SKIP_WORST_PERCENT // 100]
