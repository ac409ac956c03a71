"""Fixtures for tests against real programs. `.ci/real-tools` installs those programs and isolates the tests."""

import csv
import json
import os
import socket
import subprocess
import threading
from pathlib import Path

import pytest

DEFAULT_SETTINGS = {
    "edit": ["value.txt"],
    "sandbox": "require",
    "metric.name": "loss",
    "metric.direction": "lower",
    "benchmark.command": "sh bench.sh",
    "workers.count": 1,
}


def pytest_configure(config):
    if "MAZE_CI_TOOLS" not in os.environ or [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise pytest.UsageError("run these tests through .ci/real-tools, which cuts them off from the network")
    for tool in os.environ["MAZE_CI_TOOLS"].split():
        config.addinivalue_line("markers", f"{tool}: needs the real {tool}")


class Project:
    """A git repository with a home of its own. Its loss is the number in `value.txt`, which starts as `loss=100`."""

    def __init__(self, root: Path):
        self.folder, self.home = root / "project", root / "home"
        self.home.mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
        self.write("value.txt", "loss=100\n")
        self.write("bench.sh", 'echo "METRIC $(cat value.txt)"\n')
        self.git("init", "-q", "-b", "trunk")

    def write(self, name: str | Path, text: str):
        """Writes a file in the project, or at an absolute path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def configure(self, settings: dict):
        """Writes `maze.toml` from dotted keys, and commits everything."""
        self.settings = settings
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in (DEFAULT_SETTINGS | settings).items())
        self.write("maze.toml", "".join(lines))
        self.git("add", "-A")
        self.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Configure")

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.folder, env=self.env, text=True).strip()

    def start(self, *arguments: str, merged: bool = False, timeout: float = 240) -> subprocess.Popen:
        """Starts maze. `merged` sends its stderr to its stdout."""
        stderr = subprocess.STDOUT if merged else subprocess.PIPE
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": stderr}
        process = subprocess.Popen(["maze", *arguments], cwd=self.folder, env=self.env, text=True, **pipes)
        # maze waits out an outage for hours, and a test that meets one by mistake must fail sooner.
        deadline = threading.Timer(timeout, process.kill)
        deadline.daemon = True
        deadline.start()
        return process

    def maze(self, *arguments: str, code: int = 0, timeout: float = 240) -> subprocess.CompletedProcess:
        with self.start(*arguments, timeout=timeout) as process:
            stdout, stderr = process.communicate()
        print(stdout, stderr)
        assert process.returncode == code
        return subprocess.CompletedProcess(arguments, code, stdout, stderr)

    def show(self, experiment: int) -> dict:
        return json.loads(self.maze("show", str(experiment), "--json").stdout)

    def reasons(self) -> list[str]:
        """The reason of each experiment after the baseline."""
        with (self.folder / "results.tsv").open() as log:
            return [row["reason"] for row in csv.DictReader(log, delimiter="\t", quoting=csv.QUOTE_NONE)][1:]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    # pytest shows this when the test has failed.
    for log in project.folder.glob(".maze/**/worker.log"):
        print(log, log.read_text()[-4000:], sep="\n")
