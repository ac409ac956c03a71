"""Splits scikit-learn's diabetes data into untracked files. Run it once, before maze."""

import json
from pathlib import Path

from sklearn.datasets import load_diabetes
from sklearn.utils import shuffle

inputs, labels = shuffle(*load_diabetes(return_X_y=True), random_state=0)
parts = {"data/train": slice(0, 222), "data/validation": slice(222, 332), "private/test": slice(332, None)}
for name, rows in parts.items():
    Path(name).parent.mkdir(exist_ok=True)
    Path(f"{name}.json").write_text(json.dumps({"inputs": inputs[rows].tolist(), "labels": labels[rows].tolist()}))
