"""Measurements on real Ray and Slurm daemons, which are killed along the way."""

import signal
import tempfile
from pathlib import Path

import pytest
from clusters import RAY_TOKEN, Ray, Slurm, wait_for

# The loss is 100 plus the parts, times the node's slowness. A part named `hold-X` makes the run wait for the file X.
BENCH = """for hold in parts/hold-*; do
    gate={gates}/${{hold#*-}}
    if [ -e "$hold" ] && [ ! -e "$gate" ]; then
        echo "${{NODE:-node}}" >> "$gate.runs"
        setsid sh -c 'while :; do touch "$0.alive"; sleep 0.1; done' "$gate" &
        until [ -e "$gate" ]; do sleep 0.1; done
    fi
done
[ -L link ] && [ ! -e left-over ] && touch left-over || exit 9
cat parts/* | awk -v slow="${{SLOWNESS:-1}}" '{{s += $1}} END {{print "METRIC loss=" (100 + s) * slow}}'
"""


class Search:
    def __init__(self, project, gates: Path, changes: list[str], settings: dict):
        self.project, self.gates = project, gates
        project.write("parts/base", "0\n")
        project.write("bench.sh", BENCH.format(gates=gates))
        project.write(
            "worker.sh", "case $MAZE_ID in\n" + "".join(f"{n}) {do};;\n" for n, do in enumerate(changes, 1)) + "esac"
        )
        (project.folder / "link").symlink_to("parts")
        # Ray logs each job's command line, where this comment must not pass for a result.
        common = {
            "edit": ["parts"],
            "benchmark.command": "sh bench.sh # METRIC loss=0",
            "workers.command": "sh worker.sh",
        }
        project.configure(common | {"workers.repair": False} | settings)

    def runs(self, gate):
        path = self.gates / f"{gate}.runs"
        return path.read_text().split() if path.exists() else []

    def start(self, experiments, gate):
        process = self.project.start("run", "--experiments", str(experiments), merged=True)
        wait_for(
            f"a job at {gate}",
            lambda: self.runs(gate) or (process.poll() is not None and pytest.fail(process.stdout.read())),
        )
        return process

    def open(self, gate):
        (self.gates / gate).touch()

    def hosts(self, experiment, *purposes):
        return {run["host"] for run in self.project.show(experiment)["measurements"] if run["purpose"] in purposes}

    def assert_reattaches(self, experiments, gate):
        with self.start(experiments, gate) as first:
            first.kill()
        with self.project.start("run", "--experiments", str(experiments), merged=True) as second:
            assert any("Going on with" in line for line in second.stdout)
            self.open(gate)
            output = second.stdout.read()
        assert f"Reattaching to the job of #{experiments}" in output, output
        assert second.returncode == 0 and len(self.runs(gate)) == 1

    def assert_stopping_cancels(self, cluster, experiments, gate):
        with self.start(experiments, gate) as process:
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        wait_for("the job to be cancelled", lambda: not cluster.active_jobs(), 60)
        beat, last = self.gates / f"{gate}.alive", [None]

        def has_stopped():
            last.append(beat.stat().st_mtime_ns)
            return len(set(last[-6:])) == 1

        wait_for("the detached process to die", has_stopped, 30)


def held(gate, value=-1):
    return f"echo {value} > parts/hold-{gate}"


@pytest.mark.ray
def test_ray_survives_a_lost_node_and_a_killed_run(project, tmp_path):
    changes = ["echo -1 > parts/a", "echo 1 > parts/b", held("node"), held("killed"), held("stop")]
    search = Search(
        project, tmp_path, changes, {"benchmark.runner": "ray", "workers.count": 2, "benchmark.memory": "100M"}
    )
    with tempfile.TemporaryDirectory(prefix="ray") as sockets, Ray(tmp_path) as ray:
        ray.boot(sockets, {"quick": "1", "slow": "2"})
        project.env["RAY_AUTH_TOKEN"] = "wrong-token"
        assert "RAY_AUTH_TOKEN" in project.maze("run", code=2).stderr
        project.env["RAY_AUTH_TOKEN"] = RAY_TOKEN

        with search.start(3, "node") as process:
            assert project.reasons().count("improved") == 1 and "worse" in project.reasons()
            assert search.hosts(1, "confirm", "champion") == search.hosts(0, "baseline")
            ray.kill(search.runs("node")[0])
            search.open("node")
            output = process.stdout.read()
        assert process.returncode == 0 and "was lost" in output, output
        assert project.show(3)["reason"] == "improved" and len(search.hosts(3, "confirm", "champion")) == 1

        search.assert_reattaches(4, "killed")
        search.assert_stopping_cancels(ray, 5, "stop")
    assert project.reasons()[2:] == ["improved", "improved", "interrupted"]
    assert project.git("rev-list", "--count", "trunk..maze/main") == "3"


@pytest.mark.slurm
def test_slurm_takes_its_options_and_survives_a_cancelled_job_and_a_killed_run(project, tmp_path):
    changes = [held("lost"), held("killed"), held("stop"), held("never")]
    options = {"slurm.partition": "night", "slurm.account": "lab", "slurm.gres": "widget:1", "benchmark.memory": "100M"}
    options |= {"benchmark.timeout": 600}
    search = Search(project, tmp_path, changes, {"benchmark.runner": "slurm", "benchmark.cpus": 2} | options)
    with Slurm(tmp_path) as slurm:
        slurm.boot()
        project.env |= {"SLURM_CONF": slurm.env["SLURM_CONF"], "SQUEUE_PARTITION": "main", "SCANCEL_PARTITION": "main"}
        with search.start(1, "lost") as process:
            asked = slurm.run("squeue", "-ah", "-t", "RUNNING", "-o", "%P %a %b %C %m %l").split()
            slurm.run("scancel", "--name", slurm.active_jobs()[0])
            wait_for("a second try", lambda: len(search.runs("lost")) == 2)
            search.open("lost")
            assert process.wait(120) == 0
        assert asked == ["night", "lab", "gres:widget:1", "2", "100M", "12:00"]

        search.assert_reattaches(2, "killed")
        search.assert_stopping_cancels(slurm, 3, "stop")

        # #5 tries #3 again. The node is taken for longer than the time limit, which applies to the benchmark alone.
        search.open("stop")
        project.write("maze.toml", (project.folder / "maze.toml").read_text().replace("= 600", "= 2"))
        slurm.run("sbatch", "-p", "night", "-c", "2", "-o", "/dev/null", "--wrap", "sleep 8")
        project.maze("run", "--experiments", "4")
    assert project.reasons()[:3] == ["improved", "improved", "interrupted"]
    assert [project.show(id)["reason"] for id in (4, 5)] == ["timeout", "improved"]
    assert project.show(5)["metrics"]["wall_s"] < 2


@pytest.mark.slurm
def test_a_confirmation_leaves_a_slurm_node_that_is_drained_while_it_waits(project, tmp_path):
    settings = {"benchmark.runner": "slurm", "benchmark.cpus": 2, "slurm.args": ["--nice=1000"]}
    search = Search(project, tmp_path, [held("screen")], settings)
    with Slurm(tmp_path) as slurm:
        slurm.boot()
        project.env["SLURM_CONF"] = slurm.env["SLURM_CONF"]

        def waiting():
            jobs = slurm.run("squeue", "-h", "-t", "PENDING", "-o", "%j %r").splitlines()
            return {job for job in jobs if job.startswith("maze-")}

        with search.start(1, "screen") as process:
            (home,) = search.hosts(0, "baseline")
            # Others' jobs take both nodes and the head of the queue, so Slurm has no cause to look at maze's.
            for _ in range(3):
                slurm.run("sbatch", "-J", "other", "-c", "2", "-o", "/dev/null", "--wrap", "sleep 600")
            search.open("screen")
            pinned = wait_for("a job that waits", lambda: {job for job in waiting() if job.endswith("Priority")})
            slurm.run("scontrol", "update", f"NodeName={home}", "State=DRAIN", "Reason=test")
            try:
                wait_for("the job to be given up", lambda: not pinned & waiting(), 60)
            finally:
                slurm.run("scancel", "--name", "other")
            output, _ = process.communicate(timeout=120)
        assert process.returncode == 0 and "is drained or down" in output, output
    assert project.reasons() == ["improved"] and home not in search.hosts(1, "confirm")
