"""Limits and isolation, under the user who runs the tests and under an ordinary one."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import PREFIX, Daemon, until
from jobs import (PLAIN, UNRULY, WITHOUT_NAMESPACES, artifact_names, c_main, new_mark,
                  processes_with, tar_of)

NOBODY = 65534


@pytest.fixture(scope="module")
def shelf():
    """A folder that any user may enter, with an installation under an awkward prefix."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copytree(PREFIX, Path(name) / "my weft's é")
        yield Path(name)


@pytest.fixture(scope="module", params=["current", "ordinary"])
def host(request, shelf):
    demote = request.param == "ordinary" and os.geteuid() == 0
    options = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if demote else {}
    started = Daemon(shelf / request.param, prefix=shelf / "my weft's é", cwd="/",
                     env={**os.environ, "SECRET_OF_THE_DAEMON": "1"}, **options)
    yield started
    started.stop()


def misbehave(host, *args, **fields):
    return host.run(UNRULY, args=" ".join(map(str, args)), **PLAIN, **fields)


@pytest.mark.parametrize("how, fields, kind, limit, words", [
    ("exit", {}, "exit", None, "status 3"),
    ("crash", {}, "signal", None, "SIGSEGV"),
    ("spin", {"timeout_s": 1}, "timeout", "time", "time limit of 1 s"),
    ("hog", {"memory_mb": 64}, "memory", "memory", "memory limit of 64 MB"),
    ("brief-hog", {"memory_mb": 64}, "memory", "memory", "memory limit of 64 MB"),
    ("orphaned-thread-hog", {"memory_mb": 64}, "memory", "memory", "memory limit of 64 MB"),
    ("many-small-hogs", {"memory_mb": 64}, "memory", "memory", "memory limit of 64 MB"),
    ("fork", {"cores": 1}, "limit", "processes", "256 processes"),
    ("threads", {"cores": 1}, "limit", "processes", "256 processes"),
    ("flood", {}, "limit", "output", "output limit of 64 MB"),
    ("fill-disk", {}, "limit", "disk", "disk limit of 1024 MB"),
    ("holes", {}, "limit", "disk", "disk limit of 1024 MB"),
    ("many-files", {}, "limit", "files", "10000 files"),
    ("nest", {}, "limit", "depth", "64 nested folders"),
])
def test_a_bad_end_is_named_keeps_the_output_and_leaves_no_process(host, how, fields, kind, limit,
                                                                   words):
    mark = new_mark()
    job = misbehave(host, how, mark, **fields)
    assert (job["state"], job["error"]["kind"], job["error"].get("limit")) == ("failed", kind, limit)
    assert words in job["error"]["message"]
    assert job["run"]["stdout"].startswith("so far\n")
    assert job["run"]["stdout_bytes"] == (64 << 20 if how == "flood" else 7)
    assert processes_with(mark) == []


@pytest.mark.parametrize("how, fields, kind", [
    ("crash", {}, "signal"),
    ("recurse", {}, "signal"),
    ("hold", {"timeout_s": 1}, "timeout"),
    ("hog", {"memory_mb": 64}, "memory"),
])
@pytest.mark.parametrize("target", ["host", "ps3"])
def test_output_that_was_never_flushed_is_kept_too(daemon, target, how, fields, kind):
    job = misbehave(daemon, how, "-", "unflushed", target=target, **fields)
    assert (job["error"]["kind"], job["run"]["stdout"]) == (kind, "so far\n")


def test_endless_output_on_a_simulator_keeps_its_profile(daemon):
    job = daemon.run(UNRULY, args="flood", target="ps3", verify=False)
    assert (job["error"]["limit"], job["profile"]["complete"]) == ("output", False)


def test_memory_that_processes_share_counts_once(host):
    assert misbehave(host, "share-memory", memory_mb=64)["error"] is None


def test_a_process_that_detaches_ends_with_the_job(host):
    mark = new_mark()
    assert misbehave(host, "daemonize", mark)["error"] is None
    assert processes_with(mark) == []


def test_cancelling_kills_the_program(host):
    mark = new_mark()
    job = host.submit(UNRULY, args=f"spin {mark}", timeout_s=200, **PLAIN)
    until(lambda: processes_with(mark))
    host.post(job["url"] + "/cancel")
    until(lambda: not processes_with(mark))
    assert host.wait(job)["state"] == "canceled"


def test_killing_the_daemon_kills_the_program(start_daemon):
    doomed, mark = start_daemon(), new_mark()
    doomed.submit(UNRULY, args=f"spin {mark}", timeout_s=200, **PLAIN)
    until(lambda: processes_with(mark))
    doomed.kill()
    until(lambda: not processes_with(mark))


def test_output_that_is_not_text_is_exact_in_the_artifact(host):
    job = misbehave(host, "bytes")
    assert job["run"]["stdout"] == "so far\na\0b\ufffd\ufffd"
    assert host.artifact(job, "stdout") == b"so far\na\0b\xff\xfe"


def test_a_program_reaches_nothing_outside_its_folder(host, shelf):
    paths = [host.state / "admin.token", shelf, f"/proc/{host.process.pid}/root", "/etc/passwd",
             "/home", "/var", "/sys", "/weft/bin/weftd"]
    job = misbehave(host, "probe", urlsplit(host.url).port, *paths)
    assert job["error"] is None
    assert "ALLOWED" not in job["run"]["stdout"]
    assert job["run"]["stdout"].count("refused") == len(paths) + 13


@pytest.mark.parametrize("text", [
    '#include "{}"',
    '#include "../../../..{}"',
    '__asm__(".incbin \\"{}\\"");',
    'char token[] = {{\n#embed "{}"\n}};',
    '#include "shortcut.h"',
])
def test_the_compiler_cannot_read_the_daemons_state(host, text):
    secret = host.state / "admin.token"
    files = {"main.c": text.format(secret) + "\nint main(void) {}\n", "shortcut.h": secret}
    job = host.run({"sources.tgz": tar_of(files)}, **PLAIN)
    assert job["error"]["kind"] == "compile"
    log = host.artifact(job, "build.log").decode()
    assert "not found" in log or "not find" in log
    assert host.token not in log


def test_links_and_locked_files_that_a_program_leaves_are_harmless(host):
    job = misbehave(host, "litter", host.state / "admin.token")
    assert job["error"] is None
    assert artifact_names(job, "files/") == ["files/shut/kept"]
    assert host.artifact(job, "files/shut/kept") == b"kept"
    assert "only 1 of 2 files" in job["notes"][0]


def test_a_link_is_not_taken_for_the_program(host):
    makefile = f"all:\n\tln -s {host.state}/admin.token /job/out/real\n\techo >p\n" \
               "\tln -s real /job/out/program\n"
    job = host.run({"Makefile": makefile}, build="make", program="p", **PLAIN)
    assert job["error"]["kind"] == "compile"
    assert "program" not in artifact_names(job)


def test_a_job_leaves_nothing_for_the_next(host):
    stdin = "sha256:" + host.put_blob(b"stdin ")
    for _ in range(2):
        job = misbehave(host, "spoil-input", stdin=stdin, inputs={"data": b"data"})
        assert job["run"]["stdout"] == "so far\nstdin data"
        assert host.artifact(job, "files/data") == b"XXta"
        job = host.run(c_main('system("ls -A . /tmp/; touch /tmp/left");'), **PLAIN)
        assert job["run"]["stdout"] == ".:\n\n/tmp/:\n"


def test_a_build_has_limits_too(host):
    job = host.run({"Makefile": "all:\n\tyes | head -c 20000000\n"}, build="make", program="p",
                   **PLAIN)
    assert job["error"]["message"] == "the build passed the output limit of 8 MB"


def test_without_a_sandbox_the_daemon_says_what_to_mend(tmp_path):
    result = subprocess.run([*WITHOUT_NAMESPACES, PREFIX / "bin/weftd", "--state", tmp_path / "state",
                             "--listen", "127.0.0.1:0"], capture_output=True, text=True, timeout=60)
    assert result.returncode != 0
    assert "the sandbox cannot start: bwrap" in result.stderr
    assert "namespaces" in result.stderr.split("\n", 1)[1]
