"""Runs one measurement on a cluster node, with nothing but Python 3.6 or later.

Usage: job.py PACKAGE_FOLDER ORDER_AS_BASE64_JSON. It prints one line, `MAZE-RESULT NAME BASE64_JSON`. The steps' own
output travels inside that line, so that it cannot mix with what the scheduler prints.
"""

import base64
import contextlib
import ctypes
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections import deque
from typing import IO, Any

KEPT_BYTES = 256 << 10
PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 1.0


class Capture(threading.Thread):
    """Keeps the start and the end of a stream, and the lines between them that declare a result."""

    def __init__(self, stream: "IO[bytes] | None") -> None:
        super().__init__(daemon=True)
        self.stream = stream
        self.head = bytearray()
        self.declared: deque[bytes] = deque(maxlen=6000)
        self.tail: deque[bytes] = deque()
        self.start()

    def run(self) -> None:
        size = 0
        for line in iter(lambda: self.stream.readline(KEPT_BYTES) if self.stream else b"", b""):
            if len(self.head) < KEPT_BYTES:
                self.head += line
                continue
            self.tail.append(line)
            size += len(line)
            while size - len(self.tail[0]) > KEPT_BYTES:
                old = self.tail.popleft()
                size -= len(old)
                if len(old) < 1000 and (b"METRIC" in old or b"CASE" in old):
                    self.declared.append(old)

    def text(self) -> str:
        self.join(GRACE_SECONDS)
        return b"".join([self.head, *self.declared, *self.tail]).decode(errors="replace")


def native(text: str) -> str:
    """Text as the system takes it. Without a locale, Python 3.6 would refuse all but ASCII."""
    return os.fsdecode(text.encode())


def children() -> "list[int]":
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else []):
        with contextlib.suppress(OSError), open("/proc/" + pid + "/stat", "rb") as stat:
            if int(stat.read().rsplit(b")", 1)[1].split()[1]) == os.getpid():
                found.append(int(pid))
    return found


def end_children() -> None:
    """Each death hands the next generation to this process, even those that left their session."""
    for generation in iter(children, []):
        for pid in generation:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def run_step(step: "dict[str, Any]", folder: str, order: "dict[str, Any]") -> "dict[str, Any]":
    environment = dict(os.environ, MAZE_SEED=str(order["seed"]), MAZE_PROJECT=native(order["project"]), PWD=folder)
    started, timed_out = time.monotonic(), threading.Event()
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        [native(argument) for argument in step["argv"]],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
    )
    streams = [Capture(process.stdout), Capture(process.stderr)]

    def stop() -> None:
        timed_out.set()
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)

    # Waiting with a timeout polls, which would blur a short timing.
    timer = threading.Timer(step["timeout"], stop)
    timer.daemon = True
    timer.start()
    code = process.wait()
    seconds = time.monotonic() - started
    timer.cancel()
    end_children()
    ending = {"Code": code} if code >= 0 else {"Signal": "signal " + str(-code)}
    stdout, stderr = (stream.text() for stream in streams)
    return {
        "exit": "TimedOut" if timed_out.is_set() else ending,
        "seconds": seconds,
        "stdout": stdout,
        "stderr": stderr,
    }


def change_times(root: str, names: "list[str]") -> "list[int]":
    paths = [os.path.join(root, native(name)) for name in names]
    return [os.lstat(path).st_ctime_ns if os.path.lexists(path) else -1 for path in paths]


def measure(package: str, order: "dict[str, Any]", root: str) -> "dict[str, Any]":
    with tarfile.open(os.path.join(package, "tree.tar.gz")) as archive:
        # maze wrote it, and shared paths are links that lead outside it.
        archive.extraction_filter = lambda member, _: member
        archive.extractall(root)
    with open(os.path.join(package, "frozen.json"), encoding="utf-8") as listing:
        watched = json.load(listing) if order["watches"] else []
    steps, before = [], change_times(root, watched)
    for step in order["steps"]:
        steps.append(run_step(step, os.path.normpath(os.path.join(root, native(order["folder"]))), order))
        if step["name"] == "setup":
            before = change_times(root, watched)
        if steps[-1]["exit"] != {"Code": 0}:
            break
    rewritten = [name for name, then, now in zip(watched, before, change_times(root, watched)) if then != now]
    host = os.environ.get("SLURMD_NODENAME") or socket.gethostname()
    return {"host": host, "seed": order["seed"], "steps": steps, "rewritten": rewritten}


def main() -> None:
    order = json.loads(base64.b64decode(sys.argv[2]).decode())
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))
    root = tempfile.mkdtemp(prefix="maze-job-")
    try:
        result = measure(sys.argv[1], order, root)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        end_children()
        shutil.rmtree(root, ignore_errors=True)
    print("\nMAZE-RESULT", order["name"], base64.b64encode(json.dumps(result).encode()).decode(), flush=True)


main()
