"""Writes access.log, the same each time. No two lines are alike, so that remembering whole lines gains nothing."""

from pathlib import Path
from random import Random

random = Random(0)
number, choice = random.randint, random.choice


def line() -> str:
    fields = [
        ".".join(str(number(1, 254)) for _ in range(4)),
        f"2024-{number(1, 12):02}-{number(1, 28):02}T{number(0, 23):02}:{number(0, 59):02}:{number(0, 59):02}Z",
        choice(["GET", "PUT", "POST", "DELETE"]),
        f"/{choice(['shop', 'help', 'api/v2'])}/{number(1, 9999)}?q={choice(['tea', 'green%20tea', 'cups', 'pots'])}",
        choice(["200", "301", "404", "500"]),
        f"{number(1, 999)}{choice(['B', 'kB', 'MB'])}",
        f"{random.uniform(0, 99):.2f}{choice(['s', 'ms'])}",
        f"{choice(['Firefox', 'Safari', 'curl'])}/{number(1, 130)}.{number(0, 9)}",
    ]
    return "\t".join(fields) + "\n"


Path("access.log").write_text("".join(line() for _ in range(3000)))
