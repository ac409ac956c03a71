"""Times one parse of the log, with nothing to steady it."""

import time

import logparse

with open("access.log") as log:
    lines = log.read().splitlines()
start = time.perf_counter()
logparse.parse(lines)
print(f"METRIC parse_ms={(time.perf_counter() - start) * 1000}")
