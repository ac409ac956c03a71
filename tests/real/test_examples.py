"""The examples that need Python packages, a compiler or valgrind, from a fresh copy."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.examples


@pytest.fixture
def example(project, request):
    shutil.copytree(Path(__file__).parents[2] / "examples" / request.param, project.folder, dirs_exist_ok=True)
    project.env["PATH"] = f"{os.environ['MAZE_CI_CACHE']}/examples/bin:{project.env['PATH']}"
    project.git("add", "-A")
    project.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start")
    return project


def attempt(project, name, old, new):
    """Judges one edit, and puts the files back unless it is kept."""
    project.write(name, (project.folder / name).read_text().replace(old, new, 1))
    project.maze("try", "-m", new, "--restore")
    return project.reasons()[-1]


@pytest.mark.parametrize("example", ["sklearn"], indirect=True)
def test_the_model_improves_and_cannot_read_the_holdout(example):
    subprocess.run(["python3", "prepare.py"], cwd=example.folder, env=example.env, check=True)
    peek = "open(__import__('os').environ['MAZE_PROJECT'] + '/private/test.json')"
    assert attempt(example, "model.py", "def build", f"{peek}\ndef build") == "failed"
    assert attempt(example, "model.py", "DEPTH = 3", "DEPTH = 1") == "improved"
    example.maze("run", "--experiments", "1")


@pytest.mark.parametrize("example", ["speedup"], indirect=True)
def test_the_program_gets_faster_but_never_wrong(example):
    # Whether a gain shows depends on the machine's load, so only what must never happen is asserted.
    assert attempt(example, "multiply.c", "STRIDE 1", "STRIDE 200") != "improved"
    example.write("multiply.c", (example.folder / "multiply.c").read_text().replace("ALONG_ROWS 0", "ALONG_ROWS 1"))
    attempt(example, "flags.mk", "LEVEL = 0", "LEVEL = 3")
    assert "main.c" not in (example.folder / ".maze/experiments/2/build.log").read_text(), "the cache was cold"
    example.maze("run", "--experiments", "4")


@pytest.mark.parametrize("example", ["circles"], indirect=True)
def test_circles_are_packed_and_the_verifier_has_no_tolerance(example):
    first = "0.083333 0.083333 0.08\n"
    for radius in ("nan", "0.083333000000000000000001"):
        assert attempt(example, "circles.txt", first, f"0.083333 0.083333 {radius}\n") == "failed"
    example.maze("run", "--experiments", "1")
    assert example.show(3)["value"] > 2.55


@pytest.mark.parametrize("example", ["steady"], indirect=True)
def test_the_ratio_refuses_a_wrong_parser_and_an_edit_of_the_frozen_copy(example):
    # Skipping all the work wins on any machine, so it is the checks that must refuse it.
    assert attempt(example, "logparse.py", "for line in lines]", "for line in lines[:0]]") == "checks_failed"
    assert attempt(example, "frozen.py", "import re", "import re  # slower") == "out_of_scope"


@pytest.mark.parametrize("example", ["steady"], indirect=True)
def test_counting_instructions_keeps_a_small_gain_and_no_comment(example):
    example.configure(
        {
            "edit": ["logparse.py"],
            "setup": "python3 make_log.py",
            "metric.name": "instructions",
            "benchmark.command": "python3 count.py",
            "benchmark.checks": "python3 check.py",
            "workers.command": "python3 improve.py",
            "promotion.min_gain": "0.5%",
        }
    )
    example.maze("run", "--experiments", "2")
    gain, comment = example.reasons()
    assert gain == "improved"
    assert comment != "improved"


@pytest.mark.parametrize("example", ["packages"], indirect=True)
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_worker_adds_a_package_and_the_next_candidate_does_not_inherit_it(example, installer):
    wheels = f"{os.environ['MAZE_CI_CACHE']}/wheels"
    example.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels, "UV_OFFLINE": "1", "UV_FIND_LINKS": wheels}
    add, use = "echo brotli==1.1.0 >> requirements.txt", "sed -i s/zlib/brotli/ codec.py"
    settings = (example.folder / "maze.toml").read_text()
    if installer == "uv":
        add = "uv add --frozen brotli==1.1.0"
        example.write("pyproject.toml", '[project]\nname = "codec"\nversion = "0"\ndependencies = []\n')
        subprocess.run(["uv", "lock"], cwd=example.folder, env=example.env, check=True)
        settings = settings.replace('"requirements.txt"', '"pyproject.toml", "uv.lock"')
        settings = settings.replace("sh install.sh", "uv sync --link-mode copy --compile-bytecode")
    # Measurements alternate between two worktrees, so the package goes into both before it is used unlisted.
    lose = "echo 'sys.exit(1)' >> codec.py"
    cases = f'1|2) {add}; {lose} ; echo "# $MAZE_ID" >> codec.py;; 3) {use};; 4) {add}; {use};;'
    example.write("worker.sh", f"case $MAZE_ID in {cases} esac\n")
    example.write(
        "maze.toml", settings.replace('agent = "claude"', 'command = "sh worker.sh"\ncount = 1\nrepair = false')
    )
    example.git("add", "-A")
    example.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Script the worker")
    example.maze("run", "--experiments", "4")
    assert example.reasons() == ["failed", "failed", "failed", "improved"]
    assert "No module named 'brotli'" in example.maze("show", "3").stdout
