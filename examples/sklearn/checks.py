"""What a lower error must not cost: predictions stay plausible, and depend on their own row alone."""

import json
import math
from pathlib import Path

from evaluate import predict

inputs = json.loads(Path("data/validation.json").read_text())["inputs"]
guesses = predict([*inputs, inputs[0]])
assert all(0 < guess < 400 for guess in guesses), "a prediction is outside the scale of the disease"
assert math.isclose(guesses[0], guesses[-1]), "the same patient got two predictions"
