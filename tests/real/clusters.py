"""Real Ray and Slurm daemons on loopback. Each has a PID namespace, so that one kill ends all of it."""

import json
import os
import shlex
import subprocess
import time
import urllib.request
from pathlib import Path

RAY_URL = "http://127.0.0.1:8265"
RAY_TOKEN = "dummy-ray-token-for-tests"


def wait_for(what, condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.2)
    return found


class Daemons:
    def __init__(self, folder: Path):
        self.folder, self.processes = folder, {}
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}

    def start(self, name, script, **env):
        isolation = ["unshare", "--map-root-user"] if os.geteuid() else ["unshare"]
        command = [*isolation, "--uts", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", script]
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(command, env=self.env | env, stdout=log, stderr=log)

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)
        for log in self.folder.glob("*.log"):
            print(log.name, log.read_text()[-1500:], sep="\n")


class Ray(Daemons):
    def boot(self, sockets: str, nodes: dict[str, str]):
        """`nodes` maps each name to its `SLOWNESS`. `sockets` must be a short path."""
        self.env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": RAY_TOKEN, "RAY_USAGE_STATS_ENABLED": "0"}
        self.env |= {"RAY_health_check_period_ms": "1000", "RAY_health_check_initial_delay_ms": "1000"}
        common = "ray start --block --object-store-memory=100000000 --disable-usage-stats"
        head = "--head --node-ip-address=127.0.0.10 --port=6379 --dashboard-host=127.0.0.1 --num-cpus=0"
        self.start("head", f"{common} {head} --temp-dir={sockets}")
        wait_for("Ray's head", lambda: self.alive() == 1)
        for index, (name, slowness) in enumerate(nodes.items()):
            ports = f"--min-worker-port=2{index}000 --max-worker-port=2{index}999"
            ports += f" --dashboard-agent-listen-port={52366 + index} --node-ip-address=127.0.0.{11 + index}"
            self.start(name, f"{common} --address=127.0.0.10:6379 --num-cpus=1 {ports}", NODE=name, SLOWNESS=slowness)
            wait_for(name, lambda count=index + 2: self.alive() == count)

    def get(self, path):
        request = urllib.request.Request(RAY_URL + path, headers={"Authorization": f"Bearer {RAY_TOKEN}"})
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)

    def alive(self):
        try:
            return sum(node["state"] == "ALIVE" for node in self.get("/api/v0/nodes")["data"]["result"]["result"])
        except OSError:
            return 0

    def active_jobs(self):
        return [job["submission_id"] for job in self.get("/api/jobs/") if job["status"] in ("PENDING", "RUNNING")]


SLURM_CONF = """
ClusterName=maze
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={0}/munge/socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool/%n
SlurmctldPidFile={0}/controller.pid
SlurmdPidFile={0}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
GresTypes=widget
NodeName=DEFAULT CPUs=2 RealMemory=1000 Gres=widget:2
NodeName=first NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001
NodeName=second NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002
PartitionName=main Nodes=first,second Default=YES State=UP
PartitionName=night Nodes=first Hidden=YES State=UP
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
"""


class Slurm(Daemons):
    def boot(self):
        for name in ("munge", "state", "spool"):
            (self.folder / name).mkdir()
        (self.folder / "slurm.conf").write_text(SLURM_CONF.format(self.folder))
        (self.folder / "gres.conf").write_text("Name=widget Count=2 Flags=CountOnly\n")
        self.env["SLURM_CONF"] = str(self.folder / "slurm.conf")
        munge = shlex.quote(str(self.folder / "munge"))
        files = f"--key-file={munge}/key --socket={munge}/socket --pid-file={munge}/pid --seed-file={munge}/seed"
        # With only 127.0.0.1, Slurm's name lookups fail.
        script = f"""hostname localhost; ip addr add 127.0.0.2/8 dev lo; mungekey -c -k {munge}/key
            munged -F --force {files} & until [ -S {munge}/socket ]; do sleep 0.1; done
            slurmctld -D & slurmd -D -N first & slurmd -D -N second & wait"""
        self.start("slurm", script)
        wait_for("Slurm", lambda: self.run("sinfo", "-h", "-p", "main", "-o", "%T %D") == "idle 2\n", 60)

    def run(self, *command):
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=False).stdout

    def active_jobs(self):
        return self.run("squeue", "-ah", "-t", "PENDING,RUNNING", "-o", "%j").split()
