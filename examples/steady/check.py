"""The parser must read the log as the frozen copy does, and refuse a malformed field."""

import sys
from pathlib import Path

import frozen
import logparse

lines = Path("access.log").read_text().splitlines()
if logparse.parse(lines) != frozen.parse(lines):
    sys.exit("logparse.py and frozen.py read access.log differently")

fields = lines[0].split("\t")
for position in range(len(fields)):
    malformed = "\t".join([*fields[:position], "!", *fields[position + 1 :]])
    try:
        logparse.parse([malformed])
    except ValueError:
        continue
    sys.exit(f"logparse.py accepts a malformed line: {malformed}")
