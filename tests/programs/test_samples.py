"""Every sample program does what its reference build does, however it is planned."""
import json
import re
import subprocess
from pathlib import Path

import pytest

import nests
import recursions
from compare import WEFTCC, Comparison

HERE = Path(__file__).resolve().parent


def samples(folder):
    return pytest.mark.parametrize("source", sorted((HERE / folder).glob("*.c")),
                                   ids=lambda path: path.stem)


@samples("workloads")
def test_workload(source, tmp_path):
    comparison = Comparison([source, "-DSMALL"], tmp_path)
    assert comparison.difference("plain") is None
    assert comparison.difference("force") is None


@samples("hazards")
def test_hazard(source, tmp_path):
    comparison = Comparison([source], tmp_path)
    assert comparison.difference("plain") is None
    assert comparison.difference("force") is None
    assert comparison.difference("races", threads=[3]) is None


@samples("language")
def test_language(source, tmp_path):
    comparison = Comparison([source], tmp_path)
    for mode in ("normal", "force"):
        assert comparison.difference(mode, threads=[3]) is None


@samples("stacks")
def test_the_stack_is_enough_where_it_was(source, tmp_path):
    assert Comparison([source], tmp_path).difference("plain", threads=[1, 3]) is None


@pytest.mark.parametrize("seed", range(2))
def test_random_nests(seed, tmp_path):
    source = tmp_path / "nests.c"
    source.write_text(nests.program(seed))
    assert Comparison([source], tmp_path).difference("force") is None


def test_random_recursions(tmp_path):
    source = tmp_path / "recursions.c"
    source.write_text(recursions.program(0))
    assert Comparison([source], tmp_path).difference("races", threads=[3]) is None


@samples("idioms")
def test_idiom(source, tmp_path):
    report = tmp_path / "report.json"
    comparison = Comparison([source], tmp_path)
    assert comparison.difference("force") is None
    assert comparison.difference("races", threads=[3]) is None
    assert comparison.difference("plain") is None
    subprocess.run([WEFTCC, "-O2", "--strict", "--cores=2", f"--report={report}", source,
                    "-o", tmp_path / "reported", "-lm"], check=True)
    verdicts = {loop["line"]: loop["parallel"] for loop in json.loads(report.read_text())["loops"]
                if loop["file"] == str(source)}
    marks = {number: match[1] == "parallel"
             for number, line in enumerate(source.read_text().splitlines(), 1)
             if (match := re.search(r"/\* (parallel|serial) \*/", line))}
    assert marks and {number: verdicts[number] for number in marks} == marks


def test_a_scattering_pipeline_and_a_repeated_sweep_are_timed_alone_too(tmp_path):
    subprocess.run([WEFTCC, "-O2", "--strict", "--cores=2", f"--emit={tmp_path}/kept",
                    HERE / "idioms/contests.c", "-lm", "-o", tmp_path / "program"], check=True)
    kernels = "".join(path.read_text() for path in (tmp_path / "kept").glob("*_kernels_*.c"))
    assert kernels.count("weft_contest_enter(") == kernels.count("weft_contest_leave(") == 2
    long_runs = Comparison([HERE / "idioms/contests.c", "-DSCALE=200"], tmp_path)
    assert long_runs.difference("plain", threads=[2]) is None


def test_recursions_on_disjoint_ranges_are_tasks(tmp_path):
    source = HERE / "idioms/recursion.c"
    subprocess.run([WEFTCC, "-O2", "--strict", f"--report={tmp_path}/report.json", source, "-lm",
                    "-o", tmp_path / "program"], check=True)
    notes = " ".join(json.loads((tmp_path / "report.json").read_text())["notes"])
    verdicts = dict(re.findall(r"calls of (\w+)\(\) at \S+ (run as tasks|stay serial)", notes))
    marks = {name: "stay serial" if no else "run as tasks"
             for no, name in re.findall(r"/\* (no )?tasks \*/\nstatic \w+ (\w+)", source.read_text())}
    assert len(marks) > 10 and {name: verdicts[name] for name in marks} == marks


def test_a_clamp_keeps_its_lower_limit(tmp_path, monkeypatch):
    """clang 19 drops the branch around a helper whose range it has inferred; soonest at -O1."""
    monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", "#O1")
    assert Comparison([HERE / "language/clamp.c"], tmp_path).difference("force", [1]) is None


def test_independent_recurrences_are_tasks(tmp_path):
    source = HERE / "workloads/arithmetic_tasks.c"
    subprocess.run([WEFTCC, "-O2", "--strict", "--cores=2", f"--report={tmp_path}/report.json",
                    f"--emit={tmp_path}/kept", source, "-o", tmp_path / "program"], check=True)
    tasks = json.loads((tmp_path / "report.json").read_text())["tasks"]
    lines = {node["id"]: node["line"] for node in tasks["nodes"]}
    assert sorted(lines.values()) == [92, 93, 94, 95, 97, 99, 102]
    assert sorted((lines[edge["from"]], lines[edge["to"]], edge["kind"])
                  for edge in tasks["edges"]) == [(92, 97, "data"), (97, 99, "then"), (97, 102, "else")]
    graph = (tmp_path / "kept/tasks.dot").read_text()
    assert graph.count("label=\"") == 7 and graph.count("->") == 3


def test_graphs_have_branches_and_layers(tmp_path):
    subprocess.run([WEFTCC, "-O2", "--strict", "--cores=2", f"--report={tmp_path}/report.json",
                    HERE / "idioms/graphs.c", "-lm", "-o", tmp_path / "program"], check=True)
    nodes = json.loads((tmp_path / "report.json").read_text())["tasks"]["nodes"]
    at = {node["line"]: node for node in nodes}
    orders = {f"t{node['id']}": str(node["order"]) for node in nodes}
    starts = {node["order"]: re.sub(r"t\d+", lambda name: orders[name[0]], node["starts"])
              for node in nodes if node["schedule"] == "dynamic"}
    assert starts[1] == "at once" and starts[4] == "1 ends and 2 goes then"
    assert starts[9] == "(3 ends or 2 goes else) and (7 ends or 2 goes then)"
    assert at[40]["parallel"] and at[40]["graph"] == at[39]["graph"]
    assert at[49]["schedule"] == "static" and at[51]["starts"] == "at once"


@pytest.mark.parametrize("handover, spreads", [(2000, False), (50, True)])
def test_single_statements_are_spread_where_handovers_are_cheap(handover, spreads, tmp_path):
    target = tmp_path / "machine.conf"
    host = (WEFTCC.parents[1] / "lib/weft/targets/host.conf").read_text()
    target.write_text(re.sub(r"handover_cycles=\d+", f"handover_cycles={handover}",
                             re.sub(r"fork_join_cycles=\d+", f"fork_join_cycles={4 * handover}", host)))
    subprocess.run([WEFTCC, "-O2", "--strict", "--cores=2", f"--target={target}",
                    f"--report={tmp_path}/report.json", HERE / "idioms/graphs.c", "-lm",
                    "-o", tmp_path / "program"], check=True)
    nodes = json.loads((tmp_path / "report.json").read_text())["tasks"]["nodes"]
    assert any(node["line"] in range(64, 68) for node in nodes) == spreads


def test_short_sweeps_need_no_barriers(tmp_path):
    subprocess.run([WEFTCC, "-O2", "--strict", "--cores=2", f"--report={tmp_path}/report.json",
                    HERE / "idioms/sweeps.c", "-lm", "-o", tmp_path / "program"], check=True)
    loops = json.loads((tmp_path / "report.json").read_text())["loops"]
    assert sorted(loop["line"] for loop in loops if "align" in loop["transforms"]) == [11, 13, 15]


def test_short_countdown_stays_in_the_users_text(tmp_path):
    (tmp_path / "copy.c").write_text(
        "void copy(char *to, char *from, unsigned n) { do *to++ = *from++; while (--n); }\n")
    subprocess.run([WEFTCC, "-O2", "--strict", "--emit=out", "-shared", "-fPIC", "copy.c"],
                   cwd=tmp_path, check=True)
    text = next((tmp_path / "out").glob("copy*.i")).read_text()
    assert "weft_go = (" in text and "weft_go = 1" not in text


def test_work_stays_between_the_clock_readings_that_time_it(tmp_path):
    source = tmp_path / "timed.c"
    source.write_text("""
        #include <stdio.h>
        #include <time.h>
        static unsigned walk(unsigned x) {
            for (int i = 0; i < 1000000; i++) x = x * 69069 + x / 7 + 1;
            return x;
        }
        static clock_t settle(unsigned *x) { *x = walk(*x); return clock(); }
        int main(void) {
            unsigned a = 1;
            clock_t start = settle(&a);
            unsigned b = walk(2);
            printf("%u %u %d", a, b, clock() >= start);
        }""")
    subprocess.run([WEFTCC, "-O2", "--strict", "--cores=2", f"--report={tmp_path}/report.json",
                    source, "-o", tmp_path / "program"], check=True)
    assert json.loads((tmp_path / "report.json").read_text())["tasks"]["nodes"] == []


def test_a_may_alias_store_changes_a_bound(tmp_path):
    source = tmp_path / "punned.c"
    source.write_text("""
        #include <stdio.h>
        typedef float loose __attribute__((may_alias));
        static int cells[100000];
        static void *volatile hidden = cells;
        static void clear(loose *to, int *count) {
            for (int i = 0; i < *count; i++) to[i] = 0;
        }
        int main(void) {
            for (int i = 0; i < 100000; i++) cells[i] = 100000;
            clear(hidden, &cells[500]);
            printf("%d", cells[501]);
        }""")
    assert Comparison([source], tmp_path).difference("force") is None


def test_values_that_wrap_around_are_right_in_the_users_own_text(tmp_path):
    comparison = Comparison([HERE / "language/wrapping.c"], tmp_path)
    assert comparison.difference("plain", threads=[1]) is None


def transforms_of(source, folder):
    subprocess.run([WEFTCC, "--strict", "--cores=2", "--report=report.json", source], cwd=folder, check=True)
    return {loop["line"]: loop for loop in json.loads((folder / "report.json").read_text())["loops"]}


def test_unlocked_generators_give_the_librarys_numbers(tmp_path):
    source = tmp_path / "drawn.c"
    source.write_text("""#include <stdio.h>
        #include <stdlib.h>
        static int early;
        __attribute__((constructor(101))) static void start(void) { early = rand(); }
        int main(void) {
            int n = 3000000 + early % 2, *a = malloc(n * sizeof *a), *unread = malloc(n * sizeof *a);
            for (int i = 0; i < n; i++) a[i] = rand();
            for (int i = 0; i < n; i++) unread[i] = a[i] / 3;
            srand(7);
            printf("%d %d %ld", early, a[n - 1], random());
            srandom(0);
            printf(" %d", rand());
        }""")
    assert Comparison([source], tmp_path).difference("plain", threads=[1, 2]) is None
    assert b"initstate_r" in (tmp_path / "plain").read_bytes()
    loops = transforms_of(source, tmp_path)
    assert "first-touch" in loops[7]["transforms"]
    assert loops[8]["reason"] == "nothing reads what it stores"


def report_of(source, folder):
    subprocess.run([WEFTCC, "-O2", "-march=native", "--strict", "--cores=2", source, "-lm",
                    f"--report={folder}/report.json", "-o", folder / "program"], check=True)
    return json.loads((folder / "report.json").read_text())


def test_sorts_inline_only_comparisons_that_cannot_tell(tmp_path):
    source = HERE / "idioms/sorts.c"
    inlined = set(re.findall(r"with (\w+)\(\) inlined", " ".join(report_of(source, tmp_path)["notes"])))
    assert inlined == set(re.findall(r"/\* inlined \*/\nstatic int (\w+)", source.read_text()))


@pytest.mark.parametrize("name, transforms", [
    ("generators", {"scout", "generator leaps ahead", "hash as a sum of powers"}),
    ("fronts", {"wavefront", "stores a strip late", "borders peeled"}),
    ("findings", {"collect", "findings after each strip"}),
    ("screens", {"test first, for each strip", "first match apart"}),
    ("recurrences", {"privatize", "temporary arrays in lanes"}),
    ("delays", {"delayed values in a buffer"}),
    ("blocks", {"privatize", "temporary arrays in lanes"}),
])
def test_an_idiom_gets_its_transforms(name, transforms, tmp_path):
    loops = report_of(HERE / f"idioms/{name}.c", tmp_path)["loops"]
    assert transforms <= {transform for loop in loops for transform in loop["transforms"]}


def test_no_scout_repeats_draws_that_stay_in_order(tmp_path):
    loops = report_of(HERE / "workloads/jpeg_pipeline.c", tmp_path)["loops"]
    transforms = {transform for loop in loops for transform in loop["transforms"]}
    assert "pipeline" in transforms and "scout" not in transforms
