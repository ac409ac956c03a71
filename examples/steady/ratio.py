"""Times the parser against a frozen copy, in turns so short that a slow spell hits both alike."""

import statistics
import time
from pathlib import Path

import frozen
import logparse

LINES_PER_TURN = 25

lines = Path("access.log").read_text().splitlines()
ratios = []
for turn, first in enumerate(range(0, len(lines), LINES_PER_TURN)):
    piece = lines[first : first + LINES_PER_TURN]
    seconds = {}
    # The second to run finds the input in the processor's cache, so they swap places.
    for module in (logparse, frozen) if turn % 2 else (frozen, logparse):
        start = time.perf_counter()
        module.parse(piece)
        seconds[module] = time.perf_counter() - start
    ratios.append(seconds[logparse] / seconds[frozen])
print(f"METRIC time_ratio={statistics.median(ratios)}")
