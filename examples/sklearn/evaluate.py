"""Scores the model on a file of rows. No editable code runs in this process."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path


def predict(inputs: list[list[float]]) -> list[float]:
    # One thread each, as measurements run side by side.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [sys.executable, "predict.py"], input=json.dumps(inputs), text=True, env=environment
    )
    return [float(guess) for guess in json.loads(output)]


if __name__ == "__main__":
    rows = json.loads(Path(sys.argv[1]).read_text())
    errors = [(guess - label) ** 2 for guess, label in zip(predict(rows["inputs"]), rows["labels"], strict=True)]
    for row, error in enumerate(errors):
        print(f"CASE row{row}={error:.4f}")
    print(f"METRIC rmse={math.sqrt(sum(errors) / len(errors)):.4f}")
