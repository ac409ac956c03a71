"""Trains model.py, reads inputs from stdin and prints predictions. It is never given their labels."""

import json
import sys
from pathlib import Path

import model

train = json.loads(Path("data/train.json").read_text())
print(json.dumps(model.build().fit(train["inputs"], train["labels"]).predict(json.load(sys.stdin)).tolist()))
