"""Real benchmark tools, each from `maze init` to a keep, with no wrapper and no edit.

The work is a sleep that a worker cuts from 40 ms to 1 ms, so that the gain shows on a machine under any load.
"""

import os
import shutil
import tomllib
from pathlib import Path

import pytest

CACHE = os.environ["MAZE_CI_CACHE"]
PYTHON_WORK = "import time\n\nMILLISECONDS = 40\n\n\ndef work():\n    time.sleep(MILLISECONDS / 1000)\n"


def search(project, benchmark, source, metric):
    """Returns the settings that `init` wrote."""
    project.git("add", "-A")
    project.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start")
    project.maze("init", "--bench", benchmark, "--worker-command", f"sed -i 's/= 40/= 1/' {source}", timeout=900)
    settings = tomllib.loads((project.folder / "maze.toml").read_text())
    assert settings["metric"] == {"name": metric, "direction": "lower", "timing": True}
    project.maze("run", "--experiments", "1", timeout=900)
    assert project.reasons() == ["improved"]
    assert project.git("diff", "--name-only", "trunk", "maze/main") == source
    return settings


@pytest.mark.hyperfine
def test_hyperfine(project):
    project.write(
        "wait.c", "#include <unistd.h>\nint milliseconds = 40;\nint main() { usleep(milliseconds * 1000); }\n"
    )
    search(project, "cc wait.c -o wait && hyperfine -N --runs 3 ./wait", "wait.c", "Time")


@pytest.mark.pytestbench
def test_pytest_benchmark(project):
    project.env["PATH"] = f"{CACHE}/pytestbench/bin:{project.env['PATH']}"
    project.write("work.py", PYTHON_WORK)
    project.write("test_work.py", "from work import work\n\n\ndef test_work(benchmark):\n    benchmark(work)\n")
    settings = search(project, "python3 -m pytest --benchmark-max-time=0.1", "work.py", "test_work")
    assert settings["benchmark"]["checks"] == "python3 -m pytest -q"


@pytest.mark.gobench
def test_go_test_bench(project):
    project.write("go.mod", "module work\n\ngo 1.19\n")
    project.write(
        "work.go",
        'package work\n\nimport "time"\n\nconst pause = 40\n\nfunc Work() { time.Sleep(pause * time.Millisecond) }\n',
    )
    project.write(
        "work_test.go",
        'package work\n\nimport "testing"\n\nfunc BenchmarkWork(b *testing.B) {\nfor i := 0; i < b.N; i++ { Work() }\n}\n',
    )
    settings = search(project, "go test -bench . -benchmem -benchtime 3x", "work.go", "BenchmarkWork")
    assert (settings["edit"], settings["benchmark"]["checks"]) == (["work.go"], "go test ./...")


@pytest.mark.criterion
def test_criterion(project):
    shutil.copytree(Path(__file__).parent / "criterion", project.folder, dirs_exist_ok=True)
    sources = f'[source.crates-io]\nreplace-with = "local"\n[source.local]\ndirectory = "{CACHE}/criterion/crates"\n'
    project.write(project.home / ".cargo/config.toml", sources)
    quickly = "--sample-size 10 --warm-up-time 0.05 --measurement-time 0.1 --nresamples 1001"
    settings = search(project, f"cargo bench --bench work -- {quickly}", "src/lib.rs", "work/once")
    assert (settings["edit"], settings["cache"], settings["benchmark"]["checks"]) == (
        ["src/"],
        ["target"],
        "cargo test",
    )
