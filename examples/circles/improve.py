"""A worker that needs no model. It disturbs the packing in the way that its category names, then polishes it."""

import os
from typing import TypeAlias

# The matrices are small, and other workers want the other cores.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Array: TypeAlias = NDArray[np.float64]
TRIES = 8
# Room for the rounding of the printed decimals.
MARGIN = 1e-11

random = np.random.default_rng(int(os.environ["MAZE_ID"]))
start = np.loadtxt("circles.txt")
FIRST, SECOND = np.triu_indices(len(start), 1)


def gaps(flat: Array) -> Array:
    """The room between each two circles, and from each to the four walls."""
    x, y, r = flat.reshape(-1, 3).T
    apart = np.hypot(x[FIRST] - x[SECOND], y[FIRST] - y[SECOND]) - r[FIRST] - r[SECOND]
    return np.concatenate([apart, x - r, y - r, 1 - x - r, 1 - y - r])


def slopes(flat: Array) -> Array:
    return np.array([gaps(flat + step) - gaps(flat - step) for step in np.eye(len(flat)) * 1e-6]).T / 2e-6


def disturb(move: str) -> Array:
    circles = start.copy()
    if move == "shake":
        circles[:, :2] += random.normal(0, 0.06, (len(circles), 2))
    else:
        moved = random.choice(len(circles), 2 if move == "relocate" else len(circles), replace=False)
        circles[moved, :2] = random.random((len(moved), 2))
    circles[:, 2] = 0.02
    return np.clip(circles, 0.02, 0.98)


def polish(circles: Array) -> Array:
    weights = np.tile([0.0, 0.0, -1.0], len(circles))
    limits = {"type": "ineq", "fun": gaps, "jac": slopes}
    found = minimize(
        lambda flat: weights @ flat,
        circles.ravel(),
        jac=lambda _: weights,
        constraints=limits,
        bounds=[(0.001, 1)] * circles.size,
        method="SLSQP",
        options={"maxiter": 200, "ftol": 1e-12},
    ).x
    polished: Array = found.reshape(-1, 3) - [0, 0, MARGIN - min(0, gaps(found).min())]
    return polished


move = os.environ["MAZE_CATEGORY"]
np.savetxt(
    "circles.txt", max((polish(disturb(move)) for _ in range(TRIES)), key=lambda found: found[:, 2].sum()), "%.13f"
)
print(f"DESCRIPTION: {move}, then polish; the best of {TRIES}")
