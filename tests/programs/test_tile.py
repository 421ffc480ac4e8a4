"""Programs built for the TILEPro64 do what their reference builds do, with their data homed well."""
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from compare import PS3_MODEL, ROOT, WEFTCC, Comparison, execute

HERE = Path(__file__).resolve().parent
TILE_MODEL = [*PS3_MODEL, "-fsigned-char"]
SHORT = ["-DSMALL", "-DFRAMES=3", "-DSTEPS=8", "-DQUALITIES=2"]
COUNTERS = ("local_reads", "local_writes", "remote_reads", "remote_writes")


def weftcc(folder, *words):
    return subprocess.run([WEFTCC, "--target=tile", "--strict", "-O2", *words, "-o", "program"],
                          cwd=folder, capture_output=True, text=True)


class Run:
    """Builds a program for the simulator, runs it, and checks it against the reference."""

    def __init__(self, folder, source, flags=(), options=(), **variables):
        self.reference = Comparison([source, *TILE_MODEL, *flags], folder)
        built = weftcc(folder, "--report=report", "--emit=emitted", *options, *self.reference.arguments)
        assert built.returncode == 0, built.stderr
        self.check(execute([folder / "program"], 600, folder, {"WEFT_PROFILE": "profile", **variables}))
        self.report = json.loads((folder / "report").read_text())
        self.profile = json.loads((folder / "profile").read_text())
        self.homes = {row["object"]: row["home"] for row in self.report.get("homes", [])}

    def check(self, got):
        expected = self.reference.expected
        assert (got.status, got.output, got.errors) == (expected.status, expected.output, expected.errors)

    def remote_share(self, name):
        rows = [row for row in self.profile["cache"]["objects"] if row["name"] == name]
        return (sum(row["remote_reads"] + row["remote_writes"] for row in rows) /
                sum(row[counter] for row in rows for counter in COUNTERS))


def programs(folder):
    return pytest.mark.parametrize("source", sorted((HERE / folder).glob("*.c")),
                                   ids=lambda path: path.stem)


@programs("workloads")
def test_workload(source, tmp_path):
    Run(tmp_path, source, SHORT)


@pytest.mark.parametrize("name", ["equalize", "motifs", "shortest_paths"])
def test_data_parallel_program_fills_the_board(name, tmp_path):
    profile = Run(tmp_path, HERE / f"data_parallel/{name}.c").profile
    assert sum(core["busy"] for core in profile["cores"]) > 20 * profile["cycles"]


def test_short_nests_collapse_and_consumers_overlap(tmp_path):
    source = HERE / "tile/many_cores.c"
    run = Run(tmp_path, source, options=["--force", "--cores=9"])
    loops = {loop["line"]: loop for loop in run.report["loops"]}
    marks = {number: match[1] for number, line in enumerate(source.read_text().splitlines(), 1)
             if (match := re.search(r"/\* (collapse|whole rows|overlap|waits) \*/", line))}
    assert len(set(marks.values())) == 4
    for number, mark in marks.items():
        applied = {"collapse", "overlap"}
        assert applied.intersection(loops[number]["transforms"]) == applied.intersection([mark]), number
        # A refusal counts only where the transform had a loop to work on.
        if mark == "whole rows":
            assert loops[number]["parallel"] or "too few iterations" in loops[number]["reason"]
        if mark == "waits":
            assert any(loops.get(earlier, {}).get("parallel") for earlier in range(number - 5, number))


def test_short_pipeline_of_unknown_length_reaches_every_core(tmp_path):
    (tmp_path / "sum.c").write_text("""
        #include <math.h>
        #include <stdio.h>
        int main(int argc, char **argv) {
            double sum = 0;
            for (int i = 0; i < 500 * argc; i++) sum += sin(i) * exp(cos(i)) + pow(i, 0.3) * tan(i);
            printf("%.6f", sum);
        }""")
    profile = Run(tmp_path, tmp_path / "sum.c").profile
    assert sum(core["busy"] > 60000 for core in profile["cores"]) > 48


def test_loops_shorter_than_a_fork_are_soon_run_alone(tmp_path):
    arguments = (tmp_path, HERE / "assorted/seam_carving.c", ["-DSMALL"])
    assert Run(*arguments).profile["cycles"] < 1.03 * Run(*arguments, ["--no-parallelize"]).profile["cycles"]


def test_overlap_hides_the_checksum(tmp_path):
    flags = ["-DWIDTH=512", "-DHEIGHT=512", "-DTILE=32", "-DQUALITIES=2"]
    run = Run(tmp_path, HERE / "workloads/tile_encoder.c", flags)
    checksum = sum(row["cycles"] for row in run.profile["cache"]["lines"] if row["function"] == "checksum_stream")
    others = sum(core["busy"] + core["memory_stall"] for core in run.profile["cores"]) - checksum
    assert run.profile["cycles"] < others / 64 + checksum


@programs("hazards")
def test_hazard(source, tmp_path):
    Run(tmp_path, source, options=["--force", "--cores=11"])


def homes(folder, case, *options):
    return Run(folder, HERE / "tile/homes.c", [f"-DCASE={case}"], ["--cores=48", *options])


def test_pages_go_to_the_tiles_that_sweep_them(tmp_path):
    chosen = homes(tmp_path, "swept_again_and_again")
    assert (chosen.homes["field"], chosen.homes["offsets"]) == ("consumer", "consumer")
    forced = homes(tmp_path, "swept_again_and_again", "--homing=allbutstack")
    assert forced.homes["field"] == "hashed" and forced.profile["homing"] == "allbutstack"
    for name in ("field", "calloc"):
        assert chosen.remote_share(name) < 0.5 and forced.remote_share(name) > 0.95
    assert chosen.profile["cycles"] < forced.profile["cycles"]


def test_the_length_of_a_path_changes_no_cycle(tmp_path):
    cycles = set()
    for name in ("a", "a" * 20, "a" * 55):
        (tmp_path / name).mkdir()
        source = shutil.copy(HERE / "tile/homes.c", tmp_path / name)
        cycles.add(Run(tmp_path / name, source, ["-DCASE=swept_again_and_again", "-DROWS=64"]).profile["cycles"])
    assert len(cycles) == 1


def test_pages_go_to_the_tiles_that_overwrite_them(tmp_path):
    run = homes(tmp_path, "filled_and_not_read")
    assert [run.homes[name] for name in ("filled", "gapped", "updated")] == ["producer", "hashed", "hashed"]
    assert run.remote_share("calloc") < 0.4
    assert homes(tmp_path, "filled_and_transposed").homes["field"] == "hashed"


def test_chosen_homes_beat_a_heap_that_is_not_hashed(tmp_path):
    arguments = (tmp_path, HERE / "workloads/tile_encoder.c", ["-DWIDTH=1024", "-DHEIGHT=1024", "-DQUALITIES=1"])
    assert Run(*arguments).profile["cycles"] < Run(*arguments, ["--homing=static"]).profile["cycles"]


def test_scratch_is_local_and_what_outlives_a_piece_is_not(tmp_path):
    run = homes(tmp_path, "scratch_of_each_thread")
    assert [run.homes[name] for name in ("workspace", "passing", "zeroed", "lasting")] == [
        "local", "local", "local", "hashed"]
    assert run.remote_share("memalign") < 0.01


def test_large_array_leaves_its_stack(tmp_path):
    run = homes(tmp_path, "array_on_a_stack")
    served = [core["served"] for core in run.profile["cores"]]
    assert run.homes["cells"] == "hashed" and served[0] < 0.3 * sum(served)


def test_table_is_copied_where_that_pays(tmp_path):
    flags = ["-DCASE=table_on_a_stack", "-DROWS=2048"]
    chosen = Run(tmp_path, HERE / "tile/homes.c", flags)
    forced = Run(tmp_path, HERE / "tile/homes.c", flags, ["--homing=allbutstack"])
    assert chosen.homes["table"] == "copied" and chosen.profile["cycles"] < forced.profile["cycles"]


def test_table_of_an_inner_loop_is_not_kept_from_an_earlier_call(tmp_path):
    flags = ["-DCASE=table_of_each_call", "-DROWS=2048"]
    assert Run(tmp_path, HERE / "tile/homes.c", flags, ["--cores=16"]).homes["table"] == "copied"


@pytest.mark.parametrize("case, mode, slowdown", [("stores_to_the_stack", "all", 1.1),
                                                  ("stores_to_shared_statics", "ro", 10)])
def test_hashed_stacks_fill_the_links_and_one_home_stops_scaling(tmp_path, case, mode, slowdown):
    run = Run(tmp_path, HERE / "tile/effects.c", [f"-DCASE={case}"], ["--homing=allbutstack"])
    run.check(execute([tmp_path / "program"], 600, tmp_path, {"WEFT_PROFILE": "forced", "LD_CACHE_HASH": mode}))
    assert json.loads((tmp_path / "forced").read_text())["cycles"] > slowdown * run.profile["cycles"]


def test_few_threads_borrow_idle_tiles(tmp_path):
    flags = ["-DWIDTH=512", "-DHEIGHT=512", "-DQUALITIES=1"]
    run = Run(tmp_path, HERE / "workloads/tile_encoder.c", flags, ["--cores=8"])
    served = sorted((core["served"] for core in run.profile["cores"] if not core["busy"]), reverse=True)
    assert served[23] > 3 * served[32]  # three or four pages of scratch for each thread


def test_directives_build_with_openmp_and_counters_match_the_profile(tmp_path):
    run = Run(tmp_path, HERE / "workloads/mpeg2_encoder.c", SHORT, ["--cores=3", "--homing=ro"],
              WEFT_COUNTERS="counters")
    assert run.profile["homing"] == "ro" and run.homes["coef"] == "local"
    rows = json.loads((tmp_path / "counters").read_text())["cores"]
    assert [row["core"] for row in rows] == [0, 1, 2]
    for row in rows:
        for counter in COUNTERS:
            assert 0 <= run.profile["cores"][row["core"]][counter] - row[counter] < 500

    emitted = tmp_path / "emitted"
    assert (emitted / "weft_main.omp.c").read_text().count("#pragma omp section\n") == 3
    assert "#pragma omp" not in (emitted / "weft_main.c").read_text()
    subprocess.run(["make", "-s", "-C", emitted, "program_openmp"], check=True)
    for limit in ("3", "2"):
        run.check(execute([emitted / "program_openmp"], 600, tmp_path, {"OMP_THREAD_LIMIT": limit}))


def run_by_hand(folder, source, *options):
    built = weftcc(folder, "--oscar", *options, source)
    assert (built.returncode, built.stderr) == (0, "")
    return execute([folder / "program"], 600, folder, {"WEFT_PROFILE": "profile"})


def test_every_directive(tmp_path):
    got = run_by_hand(tmp_path, HERE / "tile/directives.c")
    assert (got.status, got.output, got.errors) == (0, b"#pragma omp in a string is text: done\n", b"")


def test_example_keeps_each_part_on_its_core(tmp_path):
    cells = [(i + 1) * 37 % 1000 for i in range(16000)]
    for _ in range(20):
        cells = [(cells[i] + cells[i - 1]) // 2 for i in range(16000)]
    assert run_by_hand(tmp_path, ROOT / "examples/oscar_ring.c").output == b"%d\n" % sum(cells)
    objects = json.loads((tmp_path / "profile").read_text())["cache"]["objects"]
    parts = [row for row in objects if re.fullmatch(r"part\d", row["name"])]
    assert len(parts) == 4 and all(row["local_writes"] > 20 * row["remote_writes"] for row in parts)


def test_too_many_cores_is_an_error(tmp_path):
    source = ROOT / "examples/oscar_ring.c"
    assert "--cores=65 is not a number from 1 to 64" in weftcc(tmp_path, "--cores=65", source).stderr
    got = run_by_hand(tmp_path, source, "--cores=3")
    assert got.status == 1 and b"needs 4 cores, and the board offers 3" in got.errors


@pytest.mark.parametrize("text, line, words", [
    ("void f(void) {\n#pragma omp parallel for\nfor (;;); }", 2, "not a directive that Weft accepts"),
    ("int n; void f(int a, int n) {\n#pragma omp parallel sections\n{\nf(0, n); } }", 4, "cannot use 'n'"),
    ("int *p; void f(void) { int a = 1, *p;\n#pragma omp parallel sections\n{ p++; } }", 3, "cannot use 'p'"),
    ("void f(void) {\n#pragma omp parallel sections\nf(); }", 2, "followed by a block"),
    ("void f(void) {\n#pragma omp section\nf(); }", 2, "must stand directly in"),
    ("void f(void) {\n#pragma omp critical\n}", 2, "followed by a statement"),
    ("void f(int a) { if (a)\n#pragma omp flush\nf(0); }", 2, "between the statements"),
    ("void f(int a) {\n#pragma oscar dma_flag_send(a, 1)\n}", 2, "in the block of"),
    ("void f(int a) {\n#pragma oscar home(a)\n}", 2, "takes 2 arguments"),
    ("void f(int a) {\n#pragma oscar home(a,\n}", 2, "malformed list"),
    ("int a, b;\n#pragma omp threadprivate(b)\n", 1, "'a' is not threadprivate"),
    ("int a;\n#pragma oscar distributedshared(a)\n", 2, "takes one vpe(N)"),
    ("#pragma oscar onchipshared(a)\nint a;", 1, "declares above"),
])
def test_bad_directive_is_refused(tmp_path, text, line, words):
    (tmp_path / "bad.c").write_text(text)
    built = weftcc(tmp_path, "--oscar", "-c", "bad.c")
    assert built.returncode == 1 and built.stderr.startswith(f"bad.c:{line}:1: error: ")
    assert words in built.stderr


def test_program_with_threads_of_its_own_keeps_the_sleeping_pool(tmp_path):
    (tmp_path / "own.c").write_text("""
        #include <pthread.h>
        #include <stdio.h>
        static unsigned cells[100000];
        static void *fill(void *unused) {
            for (unsigned i = 0; i < 100000; i++) cells[i] = i * i / 7;
            return unused;
        }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, 0, fill, 0);
            pthread_join(thread, 0);
            printf("%u", cells[99999]);
            pthread_exit(0);
        }""")
    run = Run(tmp_path, tmp_path / "own.c", options=["--cores=4"])
    assert "it starts threads" in run.report["notes"][0]


@pytest.mark.parametrize("pins, busy_cores", [(0, 4), (1, 1)])
def test_program_that_places_itself_sees_every_tile(tmp_path, pins, busy_cores):
    (tmp_path / "place.c").write_text(f"""
        #define _GNU_SOURCE
        #include <stdio.h>
        #include <tmc/cpus.h>
        static unsigned cells[100000];
        int main(void) {{
            cpu_set_t tiles;
            tmc_cpus_get_my_affinity(&tiles);
            int pinned = tmc_cpus_set_my_cpu(tmc_cpus_find_nth_cpu(&tiles, 3));
            if (!{pins}) sched_setaffinity(0, sizeof tiles, &tiles);
            for (unsigned i = 0; i < 100000; i++) cells[i] = i * i / (i % 7 + 1);
            printf("%u %d %u", tmc_cpus_count(&tiles), pinned, cells[701]);
        }}""")
    assert weftcc(tmp_path, "--cores=4", "place.c", "-ltmc").returncode == 0
    assert execute([tmp_path / "program"], 600, tmp_path, {"WEFT_PROFILE": "profile"}).output == b"4 0 245700"
    cores = json.loads((tmp_path / "profile").read_text())["cores"]
    assert sum(core["busy"] > 100000 for core in cores) == busy_cores


@pytest.mark.parametrize("name, has_team", [("counters_start", True), ("omp_get_thread_num", False)])
def test_program_may_use_the_names_of_the_runtime(tmp_path, name, has_team):
    (tmp_path / "names.c").write_text(f"""
        #include <stdio.h>
        static unsigned cells[100000];
        int {name}(void) {{ return 0; }}
        int main(void) {{
            for (unsigned i = 0; i < 100000; i++) cells[i] = i * i / 7;
            printf("%u", cells[99999 - {name}()]);
        }}""")
    assert ("homes" in Run(tmp_path, tmp_path / "names.c", options=["--cores=4"]).report) == has_team
