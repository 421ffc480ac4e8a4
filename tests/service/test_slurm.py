"""driver=slurm, on a real cluster of one node that the test starts on loopback."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import PREFIX, until
from jobs import UNRULY, c_main, new_mark, processes_with

SIMULATED = {"target": "ps3", "parallelize": False}


class Cluster:
    def __init__(self, folder, cleanup):
        with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
            ports = a.getsockname()[1], b.getsockname()[1]
        user = getpass.getuser()
        (folder / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost=localhost
            SlurmctldPort={ports[0]}
            SlurmdPort={ports[1]}
            CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
            SlurmUser={user}
            SlurmdUser={user}
            AuthInfo=socket={folder}/munge
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            MailProg=/bin/true
            ProctrackType=proctrack/linuxproc
            SelectType=select/cons_tres
            SlurmdParameters=config_overrides
            NodeName=localhost CPUs=2 RealMemory=8000
            PartitionName=open Nodes=localhost Default=YES
            PartitionName=shut Nodes=localhost State=DOWN
        """)
        # Nothing here uses cgroups, and this plugin alone starts without any.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.environment = {**os.environ, "SLURM_CONF": str(folder / "slurm.conf")}
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "key").chmod(0o600)
        log = cleanup.enter_context(open(folder / "log", "w"))

        def start(program, *arguments):
            process = subprocess.Popen([f"/usr/sbin/{program}", *arguments], env=self.environment,
                                       cwd=folder, stdout=log, stderr=log)
            cleanup.callback(process.wait)
            cleanup.callback(process.terminate)
            return process

        start("munged", "--foreground", f"--socket={folder}/munge", f"--key-file={folder}/key",
              f"--pid-file={folder}/munged.pid", f"--seed-file={folder}/seed")
        until((folder / "munge").exists)
        daemons = [start("slurmctld", "-D", "-i")]
        until(lambda: "Running as primary" in (folder / "log").read_text() or daemons[0].poll())
        daemons.append(start("slurmd", "-D", "-N", "localhost"))
        until(lambda: any(daemon.poll() for daemon in daemons) or
              self.ask("sinfo", "-h", "-p", "open", "-o", "%T") == ["idle"])
        assert not any(daemon.poll() for daemon in daemons), (folder / "log").read_text()

    def ask(self, *command):
        return subprocess.run(command, env=self.environment, stdout=subprocess.PIPE,
                              text=True).stdout.split()

    def jobs(self, states):
        return self.ask("squeue", "-h", "-t", states, "-o", "%j")


@pytest.fixture(scope="module")
def cluster():
    # A short path, for the sockets; and munged wants every user to be able to reach its own.
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as cleanup:
        os.chmod(name, 0o755)
        yield Cluster(Path(name), cleanup)


def write_config(folder, partition):
    path = folder / "boards.conf"
    path.write_text("[board cluster]\ntarget = ps3\ndriver = slurm\nslots = 3\n"
                    f"srun_options = --partition={partition}\n")
    return path


@pytest.fixture
def serve(farm, start_agent, cluster, tmp_path):
    def start(partition):
        start_agent(farm, "--config", write_config(tmp_path, partition), env=cluster.environment)
        until(lambda: farm.get("/v1/boards")["boards"])

    return start


def test_simulations_run_as_slurm_jobs(farm, serve, cluster):
    serve("open")
    jobs = [farm.submit(c_main("puts(argv[1]);"), args=n, **SIMULATED) for n in range(3)]
    for n, job in enumerate(map(farm.wait, jobs)):
        assert (job["error"], job["verified"], job["run"]["stdout"]) == (None, True, f"{n}\n")
        assert job["profile"]["cycles"] > 0
    assert {f"weft-{job['id']}" for job in jobs} <= set(cluster.jobs("all"))


def test_a_job_outlives_its_node_and_dies_when_canceled(farm, serve, cluster):
    serve("open")
    mark = new_mark()
    job = farm.submit(UNRULY, args=f"hold {mark}", timeout_s=200, **SIMULATED)
    first = until(lambda: processes_with(mark))
    cluster.ask("scancel", f"--name=weft-{job['id']}")
    until(lambda: processes_with(mark) not in ([], first))
    assert farm.job(job)["retries"] == 1
    farm.post(job["url"] + "/cancel")
    until(lambda: not processes_with(mark) and not cluster.jobs("running"))


def test_a_canceled_job_leaves_slurms_queue(farm, serve, cluster):
    serve("shut")
    job = farm.submit(**SIMULATED)
    until(lambda: cluster.jobs("pending") == [f"weft-{job['id']}"])
    farm.post(job["url"] + "/cancel")
    until(lambda: not cluster.jobs("pending"))


@pytest.mark.parametrize("partition, verdict", [("open", "ok"), ("absent", "invalid partition")])
def test_check_asks_for_a_node(cluster, tmp_path, partition, verdict):
    said = cluster.ask(PREFIX / "bin/weft-agent", "--check", "--config",
                       write_config(tmp_path, partition))
    assert verdict in " ".join(said).split("board cluster:")[1]
