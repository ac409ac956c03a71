"""Packs a web server's log, and checks that another process gets it back."""

import os
import random
import subprocess
import sys

draw = random.Random(os.environ.get("MAZE_SEED"))
pages = [f"/articles/{draw.getrandbits(96):x}" for _ in range(2000)]
log = "".join(f"GET {draw.choice(pages)} {draw.choice([200, 200, 304, 404])}\n" for _ in range(10_000)).encode()


def codec(step: str, data: bytes) -> bytes:
    return subprocess.run([sys.executable, "codec.py", step], input=data, stdout=subprocess.PIPE, check=True).stdout


packed = codec("pack", log)
if codec("unpack", packed) != log:
    sys.exit("the log did not come back as it was")
print(f"METRIC bytes={len(packed)}")
