"""Counts the instructions that Python executes to parse the log. Needs valgrind."""

import os
import subprocess
import sys
import tempfile

WORK = "import logparse; logparse.parse(open('access.log').read().splitlines())"

# Not "python3", which may be a launcher script. Without -B, the first run would save the second some compiling.
program = [sys.executable, "-B", "-c", WORK]
environment = {"PATH": os.environ["PATH"], "PYTHONHASHSEED": "0"}
with tempfile.NamedTemporaryFile("r") as counts:
    cachegrind = ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts.name}"]
    subprocess.run(cachegrind + program, env=environment, check=True)
    print(f"METRIC instructions={counts.read().split('summary:')[1].strip()}")
