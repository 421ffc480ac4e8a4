"""The main job with curl, real compiles and real runs."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import PATIENCE_S, PREFIX, TOP, Daemon, until

WORKLOADS = ["optical_flow.c", "shallow_water.c", "blend_pipeline.c", "diamond_search.c"]
ENDLESS = '#include <stdio.h>\n#include <unistd.h>\nint main(void) { puts("up"); fflush(stdout); pause(); }\n'
GRID = """#include <stdio.h>
static int grid[512][512];
int main(void)
{
    for (int i = 0; i < 512; i++)
        for (int j = 0; j < 512; j++)
            grid[i][j] = i * j %% 7;
    unsigned hash = 0;
    for (int i = 0; i < 512; i++)
        for (int j = 0; j < 512; j++) hash = hash * 31 + grid%s;
    printf("%%u\\n", hash);
}
"""


def curl_job(daemon, name, *fields):
    """Submits a workload with curl, and returns the job once it has been verified."""
    form = [word for field in (f"source=@{name}", "timeout_s=600", *fields) for word in ("-F", field)]
    answer = daemon.curl(*form, path=f"/v1/jobs?wait={PATIENCE_S}", cwd=TOP / "tests/programs/workloads")
    job = daemon.job(json.loads(answer))
    assert (job["state"], job["verified"]) == ("succeeded", True), job["error"] or job
    return job


def check_on_host(daemon, name, folder):
    job = curl_job(daemon, name, "profile=false")
    assert any(loop["parallel"] for loop in job["report"]["loops"]) and job["speedup"] > 0
    program = folder / "program"
    daemon.curl("-f", "-o", program, path=job["url"] + "/artifacts/program")
    program.chmod(0o755)
    assert subprocess.check_output([program]) == daemon.artifact(job, "stdout")


def check_on_ps3(daemon, name):
    job = curl_job(daemon, name, "target=ps3", "cflags=-DSMALL")
    profile = job["profile"]
    assert profile["complete"] and job["run"]["cycles"] == profile["cycles"]

    header, *rows = daemon.curl("-f", path=job["url"] + "/dma?format=csv").split()
    assert header.startswith(b"index,core,site,direction,address,bytes,")
    assert len(rows) == profile["dma"]["transfers"] == daemon.get(job["url"] + "/dma", limit=3)["total"]
    cores, totals = set(), [[0, 0] for _ in profile["dma"]["sites"]]
    for row in rows:
        _, core, site, _, _, size, _ = row.split(b",", 6)
        cores.add(core)
        total = totals[int(site)]
        total[0] += 1
        total[1] += int(size)
    assert len(cores) == 6
    assert totals == [[site["transfers"], site["bytes"]] for site in profile["dma"]["sites"]]
    return job


def test_a_workload_on_scima(daemon):
    job = curl_job(daemon, "shallow_water.c", "target=scima", "cflags=-DSMALL -DSTEPS=4", "memory_latency=160",
                   "line_bytes=128", "scm_ways=3")
    profile = job["profile"]
    assert (profile["off_chip"]["latency_cycles"], profile["off_chip"]["line_bytes"]) == (160, 128)
    assert profile["scm_ways"] == 3 and job["speedup"] > 1.5
    assert {"stream", "cache"} == {row["placement"] for row in job["report"]["arrays"]}
    assert daemon.get(job["url"] + "/dma", limit=3)["total"] == profile["dma"]["transfers"] > 0


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload_on_the_host(daemon, name, tmp_path):
    check_on_host(daemon, name, tmp_path)


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload_on_the_ps3(daemon, name):
    first = check_on_ps3(daemon, name)
    second = curl_job(daemon, name, "target=ps3", "cflags=-DSMALL")
    assert second["cached"] and second["profile"] == first["profile"]


def test_a_hand_written_ps3_program_is_profiled(daemon):
    sources = {name: (TOP / "tests/programs/simulated" / name).read_text()
               for name in ("launch.c", "spe_features.c", "cell.h", "check.h", "spe.h")}
    job = daemon.run(sources, target="ps3", parallelize=False, args="double_buffered 6")
    assert job["state"] == "succeeded", job["error"]
    assert "manual" in {site["strategy"] for site in job["profile"]["dma"]["sites"]}
    assert sum(core["kind"] == "spe" and core["busy"] > 0 for core in job["profile"]["cores"]) == 6


@pytest.mark.parametrize("homing, home", [("auto", "local"), ("all", "hashed")])
def test_homing_on_the_tilepro64(daemon, homing, home):
    job = curl_job(daemon, "tile_encoder.c", "target=tile", "cflags=-DSMALL -DQUALITIES=1", f"homing={homing}")
    assert job["verified"] and job["profile"]["homing"] == homing.replace("auto", "allbutstack")
    assert {row["object"]: row["home"] for row in job["report"]["homes"]}["planes"] == home


def test_the_same_through_a_separate_agent(farm, start_agent, daemon, tmp_path):
    start_agent(farm)
    check_on_host(farm, "blend_pipeline.c", tmp_path)
    remote = check_on_ps3(farm, "blend_pipeline.c")
    assert remote["profile"] == check_on_ps3(daemon, "blend_pipeline.c")["profile"]


def test_the_same_as_an_ordinary_user(cleanup):
    """Where the tests do not run as root, the daemon simply stays the user that they run as."""
    home = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    shutil.copytree(PREFIX, home / "weft")
    nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
    if nobody:
        os.chown(home, 65534, 65534)
    daemon = Daemon(home / "state", prefix=home / "weft", cwd=home, **nobody)
    cleanup.callback(daemon.stop)
    check_on_host(daemon, "blend_pipeline.c", home)
    check_on_ps3(daemon, "blend_pipeline.c")


def test_a_syntax_error_has_its_place(daemon):
    job = daemon.run({"café au lait.c": "int main(void)\n{\n    return 1 +;\n}\n"})
    assert (job["state"], job["error"]["kind"]) == ("failed", "compile")
    first = job["diagnostics"][0]
    assert (first["file"], first["line"], first["column"]) == ("café au lait.c", 3, 15)


def test_output_that_is_not_text(daemon):
    job = daemon.run('#include <stdio.h>\nint main(void) { fwrite("a\\0\\377b", 1, 4, stdout); }')
    assert job["run"]["stdout"] == "a\0\ufffdb" and daemon.artifact(job, "stdout") == b"a\0\xffb"


def test_a_slower_version_fails_its_gate_and_the_line_is_named(daemon):
    fields = {"cores": 1, "verify": False}
    daemon.run(GRID % "[i][j]", labels="grid", **fields)
    for cache in (True, False):
        same = daemon.run(GRID % "[i][j]", baseline="grid", cache=cache, **fields)
        assert daemon.get(same["url"] + "/gate")["checks"][1]["value"] == 0
    slower = daemon.run(GRID % "[j][i]", baseline="grid", max_regression=5, **fields)
    assert "main.c:10 grew most" in daemon.get(slower["url"] + "/gate", 412)["detail"]


def test_live_output_and_cancel(daemon):
    job = daemon.submit(ENDLESS, verify=False, profile=False, timeout_s=3000)
    events = daemon.call("GET", job["url"] + "/events", stream=True).iter_lines(chunk_size=None)
    assert any(b'"text":"up\\n"' in line for line in events)
    daemon.post(job["url"] + "/cancel")
    assert any(b'"state":"canceled"' in line for line in events)
    until(lambda: all(board["state"] == "idle" for board in daemon.get("/v1/boards")["boards"]))


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_every_accepted_job_finishes_after_a_restart(start_daemon, ending):
    daemon = start_daemon()
    source = '#include <stdio.h>\n#include <unistd.h>\nint main(int n, char **v) { usleep(100000); puts(v[1]); }'
    jobs = [daemon.submit(source, args=str(i), verify=False, profile=False) for i in range(4)]
    until(lambda: daemon.job(jobs[0])["ran_on"])
    getattr(daemon, ending)()
    daemon.start()
    ended = [daemon.wait(job) for job in jobs]
    assert [(job["run"]["stdout"], job["retries"]) for job in ended] == [(f"{i}\n", 0) for i in range(4)]
