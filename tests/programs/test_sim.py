"""The simulator's engine and caches, on the host's model and on the PS3's PPE."""
import signal
import subprocess

import pytest

from simulated_runs import (HERE, SOURCES, assert_fault, assert_time_adds_up, build,
                            environment, marked_line, read_profile, run)

SAMPLES = sorted([*HERE.glob("workloads/*.c"), *HERE.glob("hazards/*.c")])
NATIVE_FLAGS = {"host": [], "ps3": ["-m32", "-msse2", "-mfpmath=sse", "-funsigned-char",
                                    "-malign-double", "-mlong-double-80",
                                    "-idirafter/usr/include/x86_64-linux-gnu"]}


def row_at(profile, name, marker):
    place = (name, marked_line(name, marker))
    [row] = [row for row in profile["cache"]["lines"] if (row["file"], row["line"]) == place]
    return row


@pytest.mark.parametrize("target", NATIVE_FLAGS)
@pytest.mark.parametrize("source", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_behaves_as_it_does_natively(tmp_path, source, target):
    flags = ["-DSMALL", "-ffp-contract=off", "-w", source]
    subprocess.run(["clang-19", "-O1", *NATIVE_FLAGS[target], *flags, "-o", tmp_path / "native", "-lm"],
                   check=True)
    native = subprocess.run([tmp_path / "native"], capture_output=True, text=True)
    result = run(build(tmp_path / "simulated", target, *flags))
    assert (result.stdout, result.returncode) == (native.stdout, native.returncode)
    assert result.profile["complete"]
    assert_time_adds_up(result.profile)


@pytest.mark.parametrize("name", ["transpose.c", "stencil.c", "chase.c"])
def test_l1_misses_agree_with_cachegrind(tmp_path, name):
    subprocess.run(["clang-19", "-O2", SOURCES / name, "-o", tmp_path / "native"], check=True)
    subprocess.run(["valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes", "--D1=32768,8,64",
                    "--I1=32768,8,64", "--LL=1048576,8,64", f"--cachegrind-out-file={tmp_path}/counts",
                    tmp_path / "native"], check=True, capture_output=True)
    rows = dict(line.split(":", 1) for line in (tmp_path / "counts").read_text().splitlines()
                if line.startswith(("events:", "summary:")))
    counts = dict(zip(rows["events"].split(), map(int, rows["summary"].split())))

    cache = run(build(tmp_path / "simulated", "host", "-march=x86-64", name)).profile["cache"]
    assert cache["l1_misses"] == pytest.approx(counts["D1mr"] + counts["D1mw"], rel=0.02)
    for table in ("lines", "objects"):
        assert sum(row["l1_misses"] for row in cache[table]) == cache["l1_misses"]


def test_every_kind_of_access_is_put_down_to_its_line_and_object(tmp_path):
    profile = run(build(tmp_path / "accesses", "host", "accesses.c")).profile
    expected = {"set": 4096, "copy": 4096, "straddled": 4096, "written": 4096, "masked": 2048,
                "gathered": 4096, "source": 4096, "unrolled": 1024}
    objects = {row["name"]: row["l1_misses"] for row in profile["cache"]["objects"]}
    assert {name: objects[name] for name in expected} == expected
    expected["copy"] += expected.pop("source")
    assert {name: row_at(profile, "accesses.c", name)["l1_misses"] for name in expected} == expected
    assert profile["unpriced_calls"] == [{"function": "fopen", "calls": 1}]


@pytest.mark.parametrize("target, flags, cores", [("host", ["--cores=64"], 64),
                                                  ("host", ["--cores=3", "-O0"], 3), ("ps3", [], 7),
                                                  ("tile", [], 64)])
def test_threads_run_correctly_and_alike_every_time(tmp_path, target, flags, cores):
    program = build(tmp_path / "threads", target, *flags, "threads.c")
    result = run(program)
    assert (result.stdout, result.returncode) == ("ok\n", 0)
    assert len(result.profile["cores"]) == cores
    assert_time_adds_up(result.profile)
    if target == "host":
        assert all(core["busy"] for core in result.profile["cores"])
        assert result.profile["cache"]["remote_writes"] > 1000
    assert run(program, PADDING="x" * 1234).profile == result.profile


@pytest.fixture(scope="module", params=["host", "ps3"])
def endings(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("endings") / request.param, request.param, "endings.c")


@pytest.mark.parametrize("how, status, is_complete", [
    ("return", 3, True), ("_exit", 4, True), ("crash", -signal.SIGSEGV, False),
    ("recurse", -signal.SIGSEGV, False)])
def test_a_profile_is_written_however_the_program_ends(endings, how, status, is_complete):
    result = run(endings, how)
    assert (result.returncode, result.profile["complete"]) == (status, is_complete)
    assert result.stdout == ("68\ngoodbye\n" if how == "return" else "68\n")
    assert row_at(result.profile, "endings.c", "fill")["l1_misses"] >= 2048


def test_a_spent_budget_ends_the_run(endings):
    result = run(endings, "loop", WEFT_PROFILE_BUDGET_S="0.1")
    assert (result.returncode, result.profile["complete"]) == (124, False)


def test_sigterm_keeps_the_profile(endings):
    with subprocess.Popen([endings, "loop"], env=environment(endings), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    profile = read_profile(endings)
    assert (process.returncode, profile["complete"]) == (-signal.SIGTERM, False)
    assert row_at(profile, "endings.c", "scatter")["cycles"] > 0


@pytest.mark.parametrize("how", ["mutex", "spin"])
def test_a_deadlock_is_a_fault(endings, how):
    assert_fault(run(endings, how), "endings.c", how, "deadlock")


def test_only_a_board_runs_out_of_memory(endings):
    result = run(endings, "hog")
    if endings.name == "ps3":
        assert_fault(result, "endings.c", "hog", "main memory is overfull")
    else:
        assert result.returncode == 3


def test_a_profile_narrows_to_a_function_and_its_callees(endings):
    whole = run(endings, "return").profile
    narrow = run(endings, "return", WEFT_PROFILE_ONLY="prepare").profile
    assert {row["function"] for row in narrow["cache"]["lines"]} == {"prepare", "fill"}
    assert row_at(narrow, "endings.c", "fill") == row_at(whole, "endings.c", "fill")
    assert "other" not in {row["name"] for row in narrow["cache"]["objects"]}


@pytest.mark.parametrize("target, workers", [("host", 2), ("ps3", 6), ("tile", 8)])
def test_a_parallel_program_is_profiled_by_the_functions_of_its_source(tmp_path, target, workers):
    source = HERE / "workloads/optical_flow.c"
    program = build(tmp_path / "flow", target, "-DSMALL", f"--cores={workers}", source, mode="--strict")
    whole = run(program).profile
    assert sum(core["busy"] > whole["cycles"] / 4 for core in whole["cores"]) == workers
    assert whole["cache"]["lines"][0]["function"] == "shifted_error"
    assert_time_adds_up(whole)
    assert run(program).profile == whole
    narrow = run(program, WEFT_PROFILE_ONLY="match_block").profile["cache"]["lines"]
    functions = {row["function"] for row in narrow if row["file"] == str(source)}
    assert {"match_block", "shifted_error"} <= functions and not functions & {"main", "make_images"}


@pytest.mark.parametrize("name, value", [("WEFT_PROFILE_ONLY", "absent"), ("WEFT_TRACE_LIMIT", "-1"),
                                         ("WEFT_PROFILE", "/no/such/folder/p.json")])
def test_a_bad_setting_is_refused_before_the_program_starts(endings, name, value):
    result = subprocess.run([endings, "return"], env=environment(endings, **{name: value}),
                            capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (71, "")
    assert name in result.stderr and value in result.stderr


def test_any_file_name_gives_valid_json(tmp_path):
    source = tmp_path / 'caf\u00e9 "1".c'
    source.write_text('int main(void) {\n volatile int x = 0;\n#line 7 "old\\351.c"\n return x; }\n')
    profile = run(build(tmp_path / "program", "host", "-O0", source)).profile
    assert {row["file"] for row in profile["cache"]["lines"]} == {str(source), "old\u00e9.c"}
