"""A scripted worker. Odd experiments compile one pattern ahead, which is a real gain. Even ones add a comment."""

import os
from pathlib import Path

FIELDS = ("address", "moment", "method", "target", "status", "size", "delay", "client")

experiment = int(os.environ["MAZE_ID"])
field = FIELDS[(experiment - 1) // 2 % len(FIELDS)]
pattern = field.upper()
parser = Path("logparse.py")
source = parser.read_text()
if experiment % 2:
    source = source.replace(f"re.fullmatch({pattern}, text)", f"match_{field}(text)")
    source = source.replace(f"def {field}(", f"match_{field} = re.compile({pattern}).fullmatch\n\n\ndef {field}(")
    print(f"DESCRIPTION: Compile {pattern} once")
else:
    # Among the patterns, where it conflicts with no gain.
    source = source.replace(f"\n{pattern} = ", f"\n# The form of the {field}.\n{pattern} = ")
    print(f"DESCRIPTION: Add a comment on {pattern}")
parser.write_text(source)
