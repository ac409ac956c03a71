"""Scores circles.txt: 26 lines of x, y and radius. The arithmetic is exact, so there is no tolerance to exploit."""

import itertools
import re
import sys
from fractions import Fraction
from pathlib import Path

COUNT = 26

lines = [line.split() for line in Path("circles.txt").read_text().splitlines()]
if len(lines) != COUNT or any(len(line) != 3 for line in lines):
    sys.exit(f"circles.txt must have {COUNT} lines of three numbers")
# Plain decimals only, which rules out NaN, infinities and signs.
if not all(re.fullmatch(r"[0-9](\.[0-9]{1,30})?", word) for line in lines for word in line):
    sys.exit("every number must be a plain decimal, such as 0.25")
circles = [[Fraction(word) for word in line] for line in lines]
for number, (x, y, radius) in enumerate(circles, 1):
    if not 0 < radius <= min(x, y, 1 - x, 1 - y):
        sys.exit(f"circle {number} is not inside the square")
for (first, (x, y, radius)), (second, (u, v, other)) in itertools.combinations(enumerate(circles, 1), 2):
    if (x - u) ** 2 + (y - v) ** 2 < (radius + other) ** 2:
        sys.exit(f"circles {first} and {second} overlap")
print(f"METRIC radii={float(sum(radius for _, _, radius in circles)):.9f}")
