"""Programs built for SCIMA do what their reference builds do, with each array where it belongs."""
import re
import subprocess

import pytest

import nests
import scima_runs
import simulated_runs
from compare import SCIMA_MODEL, Comparison
from scima_runs import CACHE_ONLY, HERE, PAPERS_METHOD, WEFTCC, Run, run_text

SOURCES = HERE / "scima"
SHORT = ["-DSMALL", "-DFRAMES=2", "-DSTEPS=4", "-DROUNDS=2"]
LATENCY, PAGE_CYCLES = 40, 4096 // 4


def checked(folder, source, *flags, options=()):
    expected = Comparison([source, *SCIMA_MODEL, *flags], folder).expected
    run = Run(folder, source, *flags, *options)
    assert run.outcome == expected
    assert run.busy + run.latency + run.throughput == run.cycles
    return run


def line_of(source, marker):
    return simulated_runs.marked_line(source, marker)


def arrays_at(run, source, marker="nest"):
    return {row["array"]: row for row in run.report["arrays"] if row["line"] == line_of(source, marker)}


def placements(run, source, marker="nest"):
    return {name: (row["class"], row["placement"]) for name, row in arrays_at(run, source, marker).items()}


def transforms_at(run, source, marker):
    return {name for loop in run.report["loops"] if loop["line"] == line_of(source, marker)
            for name in loop["transforms"]}


def moved(run, array, direction, lines):
    return sum(site["bytes"] for site in run.profile["dma"]["sites"]
               if (site["array"], site["direction"]) == (array, direction) and site["line"] in lines)


def lines_after(source, marker, count):
    return range(line_of(source, marker), line_of(source, marker) + count + 1)


def kernel_text(folder):
    return "".join(path.read_text() for path in (folder / "emitted").glob("*kernels*.c"))


CLASSES = {
    "class1_contiguous": {"a": (1, "stream"), "b": (1, "stream"), "c": (1, "stream")},
    "class2_strided": {"in": (2, "strided"), "out": (2, "strided")},
    "class3_irregular": {"table": (3, "cache"), "place": (1, "stream"), "found": (1, "stream")},
    "class4_reused_contiguous": {"x": (4, "resident"), "matrix": (1, "stream"), "y": (1, "stream")},
    "class5_reused_strided": {"b": (5, "resident"), "a": (4, "resident"), "c": (1, "stream")},
    "class6_reused_irregular": {"small": (6, "resident"), "bins": (6, "resident"), "key": (1, "stream"),
                                "out": (1, "stream")},
}


@pytest.mark.parametrize("name", CLASSES)
def test_class_and_placement(name, tmp_path):
    source = SOURCES / f"{name}.c"
    run = checked(tmp_path, source)
    assert placements(run, source) == CLASSES[name]
    assert all(row["reason"] for row in run.report["arrays"])
    assert run.cycles < Run(tmp_path, source, *CACHE_ONLY).cycles
    nest = lines_after(source, "nest", 5)
    if name == "class1_contiguous":
        assert {name: row["buffers"] for name, row in arrays_at(run, source).items()} == {
            "a": 1, "b": 1, "c": 2}
        assert (moved(run, "a", "get", nest), moved(run, "a", "put", nest)) == (0, 60000 * 8)
    if name == "class2_strided":
        assert moved(run, "in", "get", nest) == moved(run, "out", "put", nest) == 20000 * 8
    if name == "class4_reused_contiguous":
        assert moved(run, "x", "get", nest) == 2500 * 8
    if name == "class6_reused_irregular":
        assert placements(run, source, "too large")["large"] == (6, "cache")


def test_the_ways_follow_the_need(tmp_path):
    source = SOURCES / "class3_irregular.c"
    assert arrays_at(Run(tmp_path, source), source)["found"]["scm_ways"] == 1
    fixed = Run(tmp_path, source, "--scm-ways=2")
    assert arrays_at(fixed, source)["found"]["scm_ways"] == fixed.profile["scm_ways"] == 2


def test_fusion_splitting_and_sizes(tmp_path):
    source = SOURCES / "nests.c"
    run = checked(tmp_path, source, options=["--emit=emitted"])
    assert "fuse" in transforms_at(run, source, "producer") & transforms_at(run, source, "consumer")
    assert "fuse" not in transforms_at(run, source, "transposer")
    assert "split" in transforms_at(run, source, "crowded")
    assert {row["placement"] for row in arrays_at(run, source, "crowded").values()} == {"stream"}
    # Only the one long call whose arrays lie apart is staged.
    assert moved(run, "from", "get", lines_after(source, "open", 1)) == 30000 * 8
    shown = set(re.findall(r"#pragma scm (\w+)\((from|to)\b", kernel_text(tmp_path)))
    assert shown == {("begin", "from"), ("begin", "to"), ("load", "from"), ("store", "to"),
                     ("end", "from"), ("end", "to")}


def test_time_tiles_cut_the_traffic(tmp_path):
    source = SOURCES / "time_steps.c"
    run = checked(tmp_path, source, options=["--memory-bandwidth=2"])
    assert "time-tile" in transforms_at(run, source, "line") & transforms_at(run, source, "narrow")
    assert "time-tile" not in transforms_at(run, source, "wide")
    streamed = Run(tmp_path, source, "--memory-bandwidth=2", "--scm-ways=3")
    assert run.traffic < streamed.traffic / 2 and run.cycles < streamed.cycles


def test_no_fusion_under_a_test_that_walks_memory(tmp_path):
    source = SOURCES / "costly_tests.c"
    run = checked(tmp_path, source)
    assert "fuse" not in transforms_at(run, source, "first")
    assert run.cycles < Run(tmp_path, source, *CACHE_ONLY).cycles


def test_serial_code_is_not_copied_for_a_small_gain(tmp_path):
    """A copy is compiled apart from the user's code, and may run slower."""
    source = SOURCES / "serial_rest.c"
    run = checked(tmp_path, source, options=["--emit=emitted"])
    assert placements(run, source)["picture"] == (1, "stream")
    assert "65521" not in kernel_text(tmp_path)


def test_records_keep_their_alignment(tmp_path):
    source = SOURCES / "aligned_records.c"
    run = checked(tmp_path, source)
    assert {name for name, row in arrays_at(run, source).items() if row["buffers"]} == {"weights", "sums"}
    assert "aligned" in arrays_at(run, source)["to"]["reason"]


@pytest.mark.parametrize("name", ["blend_pipeline", "diamond_search", "jpeg_pipeline"])
def test_workload_is_no_slower(name, tmp_path):
    source = HERE / f"workloads/{name}.c"
    assert checked(tmp_path, source, *SHORT).cycles < 1.02 * Run(tmp_path, source, *SHORT, *CACHE_ONLY).cycles


@pytest.mark.parametrize("name", ["ps3/edges", "ps3/exact_puts", "ps3/irregular", "ps3/run_time_sizes",
                                  "hazards/unaligned_byte_chunks", "hazards/overlapping_pointer_args"])
def test_forced_into_the_scm(name, tmp_path):
    assert checked(tmp_path, HERE / f"{name}.c", options=["--force"]).profile["dma"]["transfers"] > 0


def test_random_nests(tmp_path):
    source = tmp_path / "nests.c"
    source.write_text(nests.program(8))
    assert checked(tmp_path, source, options=["--force"]).profile["dma"]["transfers"] > 0


def test_calc1_as_in_the_paper(tmp_path):
    runs = {name: run_text(tmp_path, text, "-DNY=48", "-DSTEPS=12", *options)
            for name, text, options in scima_runs.calc1_versions()}
    cache = runs.pop("cache only")
    for run in runs.values():
        assert run.outcome == cache.outcome
        assert run.latency < cache.latency and run.profile["scm_ways"] == 3
    assert runs["no hints"].cycles <= min(run.cycles for run in runs.values())
    assert max(runs[name].throughput for name in ("hints", "no hints")) < cache.throughput


def test_directives(tmp_path):
    source = SOURCES / "directives.c"
    run = checked(tmp_path, source)
    everywhere = range(1000)
    assert moved(run, "x", "get", everywhere) == moved(run, "y", "put", everywhere) == 8000
    assert moved(run, "y", "get", everywhere) == 0
    assert (moved(run, "grid", "get", everywhere), moved(run, "grid", "put", everywhere)) == (
        3 * 100 * 8, 3 * 64 * 8)
    assert moved(run, "cube", "put", everywhere) == 60 * 8
    assert moved(run, "box", "put", everywhere) == 120 * 8
    assert Run(tmp_path, source, *CACHE_ONLY).profile["dma"]["transfers"] == 0


@pytest.mark.parametrize("options", [[], PAPERS_METHOD])
def test_hints(options, tmp_path):
    source = SOURCES / "hints.c"
    run = checked(tmp_path, source, options=options)
    assert placements(run, source, "streams") == {"x": (1, "stream"), "y": (1, "stream")}
    assert placements(run, source, "blocks") == {"a": (4, "resident"), "b": (5, "resident"),
                                                 "c": (4, "resident")}
    wrong = checked(tmp_path, source, "-DWRONG", options=options)
    assert [(row["hinted"], row["class"]) for row in arrays_at(wrong, source, "streams").values()] == [
        (True, 4), (True, 4)]


def program_with(*lines):
    return "\n".join(["#define SIZE 64", "double a[100], b[9000], g[8][8], **rows; void use(double *);",
                      "int main(int n, char **words) {", *lines, "return a[0] != 0; }",
                      "void use(double *p) { *p = 1; }", ""])


BEGIN, END, LOAD = "#pragma scm begin(a, SIZE, 0)", "#pragma scm end(a)", "#pragma scm load(a, 0, SIZE)"
HERE_MARK = " /* here */"
REFUSALS = {
    "there is no #pragma scm fetch": ["#pragma scm fetch(a)" + HERE_MARK],
    "scm begin takes": ["#pragma scm begin(a, 4)" + HERE_MARK],
    "scm opt_reuseable takes": ["#pragma scm opt_reuseable(a" + HERE_MARK],
    "between the statements": [BEGIN, "if (n)", LOAD + HERE_MARK, "a[0] = 1;", END],
    "undeclared identifier": [BEGIN, "#pragma scm load(a, missing, 1)" + HERE_MARK, END],
    "has no scm end": [BEGIN + HERE_MARK],
    "must come first": [LOAD + HERE_MARK],
    "needs constants": ["#pragma scm begin(a, n, 0)" + HERE_MARK, END],
    "of the SCM's 49152 are free": [BEGIN, "#pragma scm begin(b, 6000, 0)" + HERE_MARK,
                                    "#pragma scm end(b)", END],
    "the block of a spans 2 GB": ["#pragma scm begin(a, 1 << 29, 0)" + HERE_MARK, END],
    "the block of b spans 2 GB": ["#pragma scm begin(b, 4, 1 << 30)" + HERE_MARK, "#pragma scm end(b)"],
    "k is const": ["static const int k[2] = { 1, 2 };", "#pragma scm begin(k, 2, 0)", "#pragma scm load(k, 0, 2)",
                   "#pragma scm store(k)" + HERE_MARK, "#pragma scm end(k)"],
    "does not fit the 64": [BEGIN, "#pragma scm load(a, 0, SIZE + 1)" + HERE_MARK, END],
    "lies outside a": [BEGIN, "#pragma scm load(a, 40, SIZE)" + HERE_MARK, END],
    "gives a 1 dimensions": [BEGIN, "#pragma scm load(a, 0, 0, 1, 1)" + HERE_MARK, END],
    "only its elements": [BEGIN, LOAD, "use(a);" + HERE_MARK, END],
    "may jump past": [BEGIN, "if (n) return 1;" + HERE_MARK, END],
    "must name its block": [BEGIN, "#pragma scm store(a)" + HERE_MARK, END],
    "must be known before": [BEGIN, "a[n] = 1; n++;", "#pragma scm store(a, n, 1)" + HERE_MARK, END],
    "must end in that line's block": [BEGIN, BEGIN + HERE_MARK, END, END],
    "not parts of one array": ["#pragma scm begin(rows, 2, 2, 0, 0)" + HERE_MARK, "#pragma scm end(rows)"],
    "holds no goto": [BEGIN + HERE_MARK, '__asm__("nop");', END],
    "locks the ways itself": ["void scima_lock_ways(int); scima_lock_ways(1);", BEGIN + HERE_MARK, END],
}


def compile_lines(folder, lines):
    source = folder / "source.c"
    source.write_text(program_with(*lines))
    return subprocess.run([WEFTCC, "--target=scima", "source.c", "-o", "program"], cwd=folder,
                          capture_output=True, text=True)


@pytest.mark.parametrize("words", REFUSALS)
def test_a_directive_that_cannot_be_honoured_is_an_error(words, tmp_path):
    built = compile_lines(tmp_path, REFUSALS[words])
    line = line_of(tmp_path / "source.c", "here")
    assert built.returncode == 1 and not (tmp_path / "program").exists()
    assert re.match(rf"source\.c:{line}:\d+: error: .*{re.escape(words)}", built.stderr), built.stderr


def test_a_hint_about_nothing_is_a_warning(tmp_path):
    built = compile_lines(tmp_path, ["#pragma scm opt_reuseable(b)", "while (n--) a[n] = 0;"])
    assert built.returncode == 0 and built.stderr.startswith("source.c:4:1: warning: ")


@pytest.mark.parametrize("words, lines", [
    ("a is used outside the block", [BEGIN, LOAD, "for (int i = 0; i < SIZE + n; i++)",
                                     "a[i] = i;" + HERE_MARK, "#pragma scm store(a)", END]),
    ("larger than its buffer", [BEGIN, "#pragma scm load(a, 0, SIZE + n)" + HERE_MARK, END]),
    ("a block that lies outside", [BEGIN, "#pragma scm load(a, 36 + n, SIZE)" + HERE_MARK, END]),
])
def test_what_only_a_run_can_show_is_a_fault(words, lines, tmp_path):
    assert compile_lines(tmp_path, lines).returncode == 0
    fault = simulated_runs.run(tmp_path / "program").profile["fault"]
    assert words in fault["message"] and fault["line"] == line_of(tmp_path / "source.c", "here")


@pytest.mark.parametrize("words", [["--target=scima", "--scm-ways=4"], ["--target=scima", "--line-bytes=48"],
                                   ["--target=scima", "--memory-bandwidth=0"], ["--memory-latency=40"]])
def test_bad_options(words):
    built = subprocess.run([WEFTCC, *words, "none.c"], capture_output=True, text=True)
    assert built.returncode == 1 and words[-1].split("=")[0] in built.stderr


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory):
    program = tmp_path_factory.mktemp("scima") / "by_hand"
    return simulated_runs.build(program, "scima", SOURCES / "by_hand.c")


def waited(result):
    assert result.returncode == 0
    simulated_runs.assert_time_adds_up(result.profile)
    return round(result.profile["dma"]["stall_ns"])


def sweep_misses(result):
    return sum(row["l1_misses"] for row in result.profile["cache"]["lines"]
               if row["line"] == line_of(SOURCES / "by_hand.c", "sweep"))


def test_locked_ways_leave_the_cache(by_hand):
    lines = 32768 // 32
    assert sweep_misses(simulated_runs.run(by_hand, "four_ways")) == lines
    assert sweep_misses(simulated_runs.run(by_hand, "one_way")) == 3 * lines


def test_blocks_and_strides(by_hand):
    result = simulated_runs.run(by_hand, "blocks")
    assert result.returncode == 0
    assert [(t.bytes, t.direction, t.end - t.start) for t in result.transfers][0] == (240, 0, 60)
    assert result.profile["dma"]["sites"][1]["sizes"] == {"24": 1}
    assert result.profile["off_chip"]["write_back_bytes"] > 0


def test_pages_keep_their_order(by_hand):
    waits = {case: waited(simulated_runs.run(by_hand, case)) for case in (
        "wait", "queued", "overlap", "other_page", "read_while_stored", "write_while_stored")}
    assert waits["overlap"] == waits["other_page"] == waits["read_while_stored"] == 0
    for case, pages in (("wait", 1), ("write_while_stored", 1), ("queued", 2)):
        assert 0 <= LATENCY + pages * PAGE_CYCLES - waits[case] < LATENCY


@pytest.mark.parametrize("latency, bandwidth, line", [(40, 4, 32), (160, 2, 128)])
def test_the_two_stalls_of_misses(latency, bandwidth, line, tmp_path):
    program = simulated_runs.build(tmp_path / "by_hand", "scima", SOURCES / "by_hand.c", f"--line-bytes={line}",
                                   f"--memory-latency={latency}", f"--memory-bandwidth={bandwidth}")
    profile = simulated_runs.run(program, "four_ways").profile
    core, misses = profile["cores"][0], profile["cache"]["l1_misses"]
    assert 0 <= misses - 32768 // line < 10
    assert (core["latency_stall"], core["throughput_stall"]) == (misses * latency, misses * line // bandwidth)
    assert profile["off_chip"]["bytes"] == misses * line


@pytest.mark.parametrize("case, words", [
    ("too_large", "larger than a page"), ("ragged", "not whole blocks"), ("outside", "not within"),
    ("both_ends", "both its ends"), ("all_ways", "cannot be locked"), ("unlocked", "are locked")])
def test_fault(case, words, by_hand):
    result = simulated_runs.run(by_hand, case)
    fault = result.profile["fault"]
    assert result.returncode == simulated_runs.BOARD_FAULT
    assert words in fault["message"] and fault["line"] == line_of(SOURCES / "by_hand.c", case)
