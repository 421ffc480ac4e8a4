"""Programs built for the PS3 do what their reference builds do, and move their data as planned."""
import json
import os
import re
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import nests
import rounds
from compare import PS3_MODEL, WEFTCC, Comparison, execute

HERE = Path(__file__).resolve().parent
DIAMOND = HERE / "workloads/diamond_search.c"
MACROBLOCKS = 116 * 63
SHORT = ["-DSMALL", "-DFRAMES=6", "-DSTEPS=8"]


class Run:
    """Builds a program for the simulator, runs it, and checks it against the reference."""

    def __init__(self, folder, source, flags=(), options=()):
        reference = Comparison([source, *PS3_MODEL, *flags], folder)
        subprocess.run([WEFTCC, "--target=ps3", "--strict", "-O2", "--report=report", "--emit=emitted",
                        *options, *reference.arguments, "-o", "program"], cwd=folder, check=True)
        got = execute([folder / "program"], 600, folder, {"WEFT_PROFILE": "profile"})
        assert (got.status, got.output, got.errors) == (
            reference.expected.status, reference.expected.output, reference.expected.errors)
        self.output = got.output.decode()
        self.report = json.loads((folder / "report").read_text())
        self.profile = json.loads((folder / "profile").read_text())
        self.busy_spes = sum(core["kind"] == "spe" and core["busy"] > 0
                             for core in self.profile["cores"])

    def sites(self, array, direction):
        return [site for site in self.profile["dma"]["sites"]
                if (site["array"], site["direction"]) == (array, direction)]

    def moved(self, array, direction):
        return sum(site["bytes"] for site in self.sites(array, direction))

    def transforms(self):
        return {name for loop in self.report["loops"] for name in loop["transforms"]}

    def reasons(self):
        return " ".join(loop.get("reason") or "" for loop in self.report["loops"])


def programs(folder, but=()):
    return pytest.mark.parametrize("source", [path for path in sorted((HERE / folder).glob("*.c")) if path.stem not in but],
                                   ids=lambda path: path.stem)


@programs("workloads")
def test_workload_uses_all_spes(source, tmp_path):
    assert Run(tmp_path, source, SHORT).busy_spes == 6


@programs("ps3", but=("copies", "kept_pieces", "kept_tasks", "literals", "scratch_and_strings"))
def test_forced_onto_spes(source, tmp_path):
    run = Run(tmp_path, source, options=["--force"])
    assert run.busy_spes == 6
    assert "vectorized" in run.transforms()


@pytest.mark.parametrize("name", ["arithmetic_tasks", "jpeg_pipeline"])
def test_one_spe_can_run_pieces_that_wait_for_one_another(name, tmp_path):
    run = Run(tmp_path, HERE / f"workloads/{name}.c", SHORT, ["--cores=1"])
    assert run.busy_spes == 1
    assert run.transforms() & {"task", "pipeline"}


@pytest.mark.parametrize("name", ["unaligned_byte_chunks", "minmax_nan_signed_zero"])
def test_hazard(name, tmp_path):
    assert Run(tmp_path, HERE / f"hazards/{name}.c", options=["--force"]).busy_spes == 6


def test_the_report_has_no_parallel_loop_from_a_plan_that_was_dropped(tmp_path):
    run = Run(tmp_path, HERE / "hazards/callee_hidden_state.c")
    assert any(loop["parallel"] for loop in run.report["loops"]) == (run.busy_spes > 0)


def test_the_hand_written_yardstick_computes_the_same(tmp_path):
    reference = Comparison([HERE / "workloads/arithmetic_tasks.c", "-DSMALL"], tmp_path)
    subprocess.run([WEFTCC, "--target=ps3", "--no-parallelize", "-O3", "-DSMALL", "-o", "program",
                    *sorted((HERE / "ps3/by_hand").glob("*.c"))], cwd=tmp_path, check=True)
    assert execute([tmp_path / "program"], 600, tmp_path).output == reference.expected.output


def test_random_nests(tmp_path):
    source = tmp_path / "nests.c"
    source.write_text(nests.program(8))
    assert Run(tmp_path, source, options=["--force"]).busy_spes > 0


def test_random_rounds(tmp_path):
    source = tmp_path / "rounds.c"
    source.write_text(rounds.program(1))
    assert "keep" in Run(tmp_path, source, options=["--force", "--cores=3"]).transforms()


def test_puts_move_only_the_bytes_that_were_written(tmp_path):
    # With five SPEs the PPE takes no share.
    run = Run(tmp_path, HERE / "ps3/exact_puts.c", options=["--force", "--cores=5"])
    written = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", run.output)}
    written_back = sum(site["bytes"] for site in run.sites("write-back", "put"))
    assert {name: sum(site["bytes"] for site in run.sites(name, "put")) for name in written} == written
    assert written_back <= 4 * 5  # the count of `sometimes`, from each SPE
    assert not run.sites("odd_bytes", "get") and not run.sites("inner", "get")


def test_inexact_library_calls_stay_on_the_ppe(tmp_path):
    run = Run(tmp_path, HERE / "ps3/arithmetic.c", options=["--force"])
    assert "sin at line" in run.reasons()


def test_room_is_made_for_code_that_turns_out_large(tmp_path):
    run = Run(tmp_path, HERE / "workloads/aac_encoder.c", ["-DFRAMES=256"])
    assert "does not fit" not in run.reasons()
    assert any(loop["parallel"] for loop in run.report["loops"] if loop["line"] == 270)


def test_a_workload_whose_scratch_fills_the_local_store_runs_there(tmp_path):
    run = Run(tmp_path, HERE / "workloads/tile_encoder.c", ["-DWIDTH=512", "-DHEIGHT=384", "-DQUALITIES=1"])
    assert run.moved("stream", "get") > 0 and "leaves too little" not in run.reasons()


def test_caches_shrink_to_make_room_for_private_arrays(tmp_path):
    source = tmp_path / "crowded.c"
    source.write_text("""
        #include <stdio.h>
        static unsigned table[1 << 17], out[12][1 << 16];
        int main(void)
        {
            for (unsigned i = 0; i < 1 << 17; i++)
                table[i] = i * i * 2654435761u;
            for (int row = 0; row < 12; row++) {
                unsigned own[48000], hash = row;
                for (int i = 0; i < 48000; i++)
                    own[i] = i * 40503u + row;
                for (int i = 0; i < 5000; i++) {
                    hash = hash * 33 + own[hash % 48000] + table[hash >> 15];
                    out[row][hash >> 7 & 65535] += hash;
                }
            }
            unsigned sum = 0;
            for (int i = 0; i < 12 << 16; i++)
                sum = sum * 31 + out[i >> 16][i & 65535];
            printf("%u\\n", sum);
        }""")
    run = Run(tmp_path, source, options=["--force"])
    for array in ("table", "out"):
        assert sum(site["transfers"] for site in run.sites(array, "get") if site["strategy"] == "cache") > 30000


def test_scratch_that_is_cleared_first_is_private_whatever_else_is_written(tmp_path):
    run = Run(tmp_path, HERE / "ps3/varied/prime_counts.c")
    assert "privatize" in run.transforms() and not run.sites("composite", "get")
    assert "for (long long" not in (tmp_path / "emitted/weft_spe_0.c").read_text()


def test_spes_run_string_functions_and_scratch_of_a_size_from_the_input(tmp_path):
    run = Run(tmp_path, HERE / "ps3/scratch_and_strings.c", options=["--force", "--cores=2"])
    launches_that_fit, rows = 2, 48
    assert run.moved("from_array", "put") == launches_that_fit * rows * 4
    assert run.moved("found", "put") == 600 * 4
    assert [loop["line"] for loop in run.report["loops"] if loop["parallel"] and loop["line"] < 50] == [43, 15, 23]


def test_spes_compare_strings_only_where_the_sign_is_all_that_shows(tmp_path):
    source = tmp_path / "signs.c"
    source.write_text("""
        #include <stdio.h>
        #include <string.h>
        #define EACH(statement) for (int i = 1; i < 300; i++) { statement; } show()
        static char words[300][8];
        static int out[300], last;
        __attribute__((noinline)) static void show(void)
        {
            for (int i = 0; i < 300; i++)
                printf("%d ", out[i] + last);
        }
        static int order(const char *a, const char *b)
        {
            int first = strncmp(a, b, 2);
            return first ? first : -strcmp(a, b);
        }
        int main(int argc, char **argv)
        {
            for (int i = 0; i < 300; i++)
                sprintf(words[i], "%d", i * i * 37 % 1009);
            EACH(out[i] = order(words[i], words[i - 1]) < 0);
            EACH(out[i] = order(words[i], words[i - 1]));
            EACH(out[i] = strcmp(words[i], words[i - 1]) == 1);
            EACH(out[i] += memcmp(words[i], words[i - 1], argc + 2));
            EACH(out[i] = (last = strcmp(words[i], words[0])) > 0);
        }""")
    run = Run(tmp_path, source, options=["--force", "--cores=2"])
    assert [loop["line"] for loop in run.report["loops"] if loop["parallel"]] == [21]


def test_a_literal_whose_address_shows_is_the_one_in_main_memory(tmp_path):
    run = Run(tmp_path, HERE / "ps3/literals.c", options=["--force", "--cores=2"])
    assert {loop["line"] for loop in run.report["loops"] if loop["parallel"]} >= {*range(19, 27), 28}
    assert {site["direction"] for site in run.profile["dma"]["sites"] if site["line"] == 28} == {"put"}


def test_an_allocation_that_is_kept_as_an_integer_is_not_private(tmp_path):
    source = tmp_path / "handles.c"
    source.write_text("""
        #include <stdint.h>
        #include <stdio.h>
        #include <stdlib.h>
        #define FILL unsigned *cells = malloc(64); for (int k = 0; k < 16; k++) cells[k] = i * i * k % 1009
        static uintptr_t handles[500], places[500];
        int main(void)
        {
            for (int i = 0; i < 500; i++) {
                FILL;
                handles[i] = (uintptr_t)cells;
            }
            for (int i = 0; i < 500; i++) {
                FILL;
                unsigned *most = cells;
                for (unsigned *cell = cells; cell < cells + 16; cell++)
                    most = *cell > *most ? cell : most;
                places[i] = most - cells;
                free(cells);
            }
            for (int i = 0; i < 500; i++)
                printf("%u ", ((unsigned *)handles[i])[places[i]]);
        }""")
    run = Run(tmp_path, source, options=["--force", "--cores=2"])
    assert run.moved("handles", "put") == 0 and run.moved("places", "put") == 500 * 4


def test_subscripts_from_data_are_checked_and_get_windows(tmp_path):
    """Each case strays once, and is undone."""
    run = Run(tmp_path, HERE / "idioms/compartments.c")
    assert sum("attempt" in loop["transforms"] for loop in run.report["loops"]) >= 4
    assert {site["strategy"] for site in run.sites("counts", "put")} == {"marked"}
    assert run.moved("state", "put") > 0


def test_few_uneven_iterations_are_balanced_despite_their_counts(tmp_path):
    source = tmp_path / "triples.c"
    source.write_text("""
        #include <stdio.h>
        int main(void)
        {
            int counts[8] = { 0 };
            for (int a = 0; a < 48; a++)
                for (int b = a; b < 48; b++)
                    for (int c = b; c < 48; c++)
                        for (int d = 0; d < 200; d++)
                            counts[(a * b + c * d) >> 3 & 7]++;
            printf("%d %d\\n", counts[0], counts[7]);
        }""")
    busy = [core["busy"] for core in Run(tmp_path, source).profile["cores"] if core["kind"] == "spe"]
    assert 0 < max(busy) < 1.2 * min(busy)


def test_a_division_that_leaves_its_loop_does_not_keep_work_on_the_ppe(tmp_path):
    assert Run(tmp_path, HERE / "ps3/varied/batched_fft.c").moved("power", "put") > 0


def test_a_large_table_is_resident_beside_cached_accesses(tmp_path):
    run = Run(tmp_path, HERE / "ps3/varied/tree_votes.c")
    assert {site["strategy"] for site in run.sites("forest", "get")} == {"resident"}


def test_rows_that_a_short_loop_chooses_get_windows(tmp_path):
    run = Run(tmp_path, HERE / "ps3/mixed/median_filter.c")
    assert {site["strategy"] for site in run.profile["dma"]["sites"] if site["line"] == 16} == {"tiled"}


def test_large_copies_between_launches_run_on_the_spes(tmp_path):
    run = Run(tmp_path, HERE / "ps3/copies.c", options=["--cores=5"])
    rounds, array_bytes = 6, 70001 * 4
    assert {site["line"]: site["bytes"] for site in run.sites("to", "put") if site["line"] < 25} == {
        19: rounds * (array_bytes - 7), 22: rounds * (array_bytes // 2 + 1)}


def test_launches_stop_when_the_ppe_must_fetch_more_than_they_save(tmp_path):
    """Its tiles are too large for a local store, but not for the PPE's cache."""
    run = Run(tmp_path, HERE / "workloads/tile_encoder.c",
              ["-DTILE=160", "-DWIDTH=800", "-DHEIGHT=800", "-DQUALITIES=3"])
    plane_bytes, tiles = 160 * 160 * 4, 5 * 5 * 3
    assert 0 < run.moved("coef", "put") < 3 * plane_bytes * tiles / 10


def test_a_kernel_that_the_local_store_cannot_hold_runs_on_the_ppe(tmp_path):
    conf = (WEFTCC.parents[1] / "lib/weft/targets/ps3.conf").read_text()
    (tmp_path / "small.conf").write_text(
        conf.replace("local_store_bytes=262144", "local_store_bytes=65536"))
    run = Run(tmp_path, DIAMOND, ["-DFRAMES=1"], ["--target=./small.conf"])
    assert not run.sites("ref", "get")


@pytest.mark.parametrize("method, sizes", [
    ("each", {16: 144}),
    ("near", {16: 32, 48: 32, 80: 16}),
    ("whole", {16384: 9, 4240: 1}),
])
def test_fusion_finds_the_published_transfers(method, sizes, tmp_path):
    run = Run(tmp_path, DIAMOND, ["-DFRAMES=1"], [f"--dma={method}"])
    [site] = run.sites("ref", "get")
    assert (site["strategy"], site["useful_bytes"]) == (method, 144 * 16 * MACROBLOCKS)
    assert Counter({int(size): count / MACROBLOCKS for size, count in site["sizes"].items()}) == sizes
    assert {name: round(ns / MACROBLOCKS, -2) for name, ns in site["predicted_ns"].items()} == {
        "each": 7300, "near": 4200, "whole": 7500}


def test_auto_fetches_what_neighbours_share_once(tmp_path):
    [site] = Run(tmp_path, DIAMOND, ["-DFRAMES=1"]).sites("ref", "get")
    assert site["bytes"] < 144 * 16 * MACROBLOCKS / 3
    assert round(site["predicted_ns"]["near"] / MACROBLOCKS, -2) == 4200
    assert max(site["ns"], site["predicted_ns"][site["strategy"]]) < site["predicted_ns"]["near"] / 25


def test_transfers_are_hidden_behind_computing_and_rows_come_by_lists(tmp_path):
    source = tmp_path / "hidden.c"
    source.write_text("""
        #include <stdio.h>
        static unsigned block[4096][1024], updated[4096][64];
        int main(int argc, char **argv)
        {
            block[77][9] = updated[77][3] = argc;
            for (int i = 0; i < 4096; i++)
                for (int j = 0; j < 64; j++)
                    for (int k = 0; k < 16; k++)
                        updated[i][j] = updated[i][j] * 69069 + (block[i][j] >> k);
            printf("%u %u\\n", updated[77][3], updated[77][9]);
        }""")
    run = Run(tmp_path, source, options=["--cores=1"])
    for array, direction in (("block", "get"), ("updated", "get"), ("updated", "put")):
        [site] = run.sites(array, direction)
        assert site["useful_bytes"] == 4096 * 64 * 4 <= site["bytes"] < 1.1 * site["useful_bytes"]
        assert site["stall_ns"] < site["ns"] / 5
    # A command of its own takes 50 ns.
    [rows] = run.sites("block", "get")
    assert rows["transfers"] == 4096 and rows["ns"] < 4096 * 30


def test_a_method_that_does_not_fit_falls_back_and_says_so(tmp_path):
    source = tmp_path / "columns.c"
    source.write_text("""
        #include <stdio.h>
        static int a[64][4096], sums[4096];
        int main(void)
        {
            for (int i = 0; i < 64; i++)
                a[i][i * 37] = i;
            for (int j = 0; j < 4096; j++)
                for (int i = 0; i < 64; i++)
                    sums[j] = sums[j] * 3 % 1001 + a[i][j];
            printf("%d\\n", sums[37 * 9]);
        }""")
    run = Run(tmp_path, source, options=["--dma=whole"])
    assert any("dma=whole does not fit" in note for note in run.report["notes"])
    assert {site["strategy"] for site in run.sites("a", "get")} == {"tiled"}


def test_tables_stay_in_the_local_stores_until_they_change(tmp_path):
    run = Run(tmp_path, HERE / "ps3/kept_tables.c", options=["--force", "--cores=2"])
    fetched = {name: sum(site["bytes"] for site in run.sites(name, "get") if site["strategy"] == "resident")
               for name in ("lasting", "changing")}
    passes, rounds, spes, table_bytes = 2, 20, 2, 4096
    assert fetched["changing"] >= passes * rounds * spes * table_bytes
    assert 0 < fetched["lasting"] < fetched["changing"] / 3


def test_pieces_keep_their_parts_of_arrays_between_launches(tmp_path):
    """The output shows that they lose what the PPE, a fallback or another SPE has written."""
    run = Run(tmp_path, HERE / "ps3/kept_pieces.c", options=["--force", "--cores=3"])
    rounds, array_bytes, grid_bytes = 24, 6001 * 4, 75 * 75 * 4
    assert "keep" in run.transforms()
    assert {site["strategy"] for site in run.sites("staying", "get")} == {"kept"}
    assert array_bytes <= run.moved("staying", "get") < 1.2 * array_bytes
    assert run.moved("passed", "get") < 0.1 * array_bytes
    assert run.moved("now", "get") < 0.2 * rounds * grid_bytes
    assert run.moved("mirrored", "get") > 0.6 * (rounds - 1) * array_bytes


def test_tasks_of_a_chain_find_their_data_on_one_spe(tmp_path):
    run = Run(tmp_path, HERE / "ps3/kept_tasks.c", options=["--force"])
    rounds, array_bytes = 3, 5001 * 4
    assert run.moved("dead", "get") <= 32 and run.moved("dead", "put") == 0
    # Two tasks write this one in turn, and a third reads it.
    assert run.moved("crossing", "get") <= 32 and run.moved("crossing", "put") == rounds * array_bytes
    # The next round needs this one, and has it, but the PPE might run that round.
    assert run.moved("carried", "get") < 1.1 * array_bytes and run.moved("carried", "put") == rounds * array_bytes
    # Another chain reads this one.
    assert run.moved("updated", "get") >= rounds * array_bytes


def test_rows_on_either_side_of_a_pivot_are_shared(tmp_path):
    run = Run(tmp_path, HERE / "ps3/costly/shortest_paths.c", ["-DN=60"], ["--force", "--cores=2"])
    assert {"pivot", "vectorized"} <= run.transforms() and run.moved("distance", "get") > 60 * 60 * 4 * 50


def test_a_member_array_comes_with_its_record(tmp_path):
    run = Run(tmp_path, HERE / "ps3/structured/word_distances.c")
    assert sum(site["transfers"] for site in run.sites("dictionary", "get")) == 6


def test_a_gather_around_a_centre_leaves_the_output_its_window(tmp_path):
    run = Run(tmp_path, HERE / "ps3/ordinary/turned_picture.c")
    assert {site["strategy"] for site in run.sites("turned", "put")} == {"exact"}
    assert "cache" not in {site["strategy"] for site in run.sites("turned", "get")}


def test_a_pointer_walk_is_tiled_and_the_ppe_takes_a_share(tmp_path):
    run = Run(tmp_path, HERE / "ps3/ordinary/sensor_quartiles.c")
    sensors, sensor_bytes = 8000, 108
    [site] = [site for site in run.sites("sensors", "get") if site["line"] < 30]
    assert 0.5 < site["bytes"] / (sensors * sensor_bytes) < 0.95
    assert site["transfers"] < sensors / 10


def test_small_statements_are_merged_into_the_tasks_beside_them(tmp_path):
    source = tmp_path / "merged.c"
    source.write_text("""
        #include <stdio.h>
        int main(int argc, char **argv)
        {
            unsigned a, b;
            a = argc * 3;
            for (int i = 0; i < 400000; i++)
                a = a * 1664525 + (a >> 7) + i;
            a ^= a >> 9;
            b = argc * 5;
            for (int i = 0; i < 400000; i++)
                b = b * 22695477 + (b >> 9) + i;
            b ^= b >> 11;
            printf("%u %u\\n", a, b);
        }""")
    run = Run(tmp_path, source, options=["--force"])
    assert [node["line"] for node in run.report["tasks"]["nodes"]] == [7, 11]
    assert run.busy_spes >= 2


def test_a_clamped_stencil_moves_by_rows(tmp_path):
    run = Run(tmp_path, HERE / "ps3/costly/clamped_blur.c")
    strategies = {site["strategy"] for name in "ab" for site in run.sites(name, "get")}
    assert "tiled" in strategies and "cache" not in strategies


def test_launches_that_turn_out_to_lose_go_back_to_the_ppe(tmp_path):
    source = tmp_path / "launches.c"
    source.write_text("""
        #include <stdio.h>
        static int a[512];
        int main(void)
        {
            for (int round = 0; round < 3000; round++)
                for (int i = 0; i < 512; i++)
                    a[i] = (a[i] ^ round) + i;
            printf("%d\\n", a[77]);
        }""")
    # This target file says that launches cost next to nothing.
    conf = (WEFTCC.parents[1] / "lib/weft/targets/ps3.conf").read_text()
    (tmp_path / "hopeful.conf").write_text(
        re.sub(r"(?m)^(fork_join|stream|start)_cycles=.*", r"\1_cycles=1", conf))
    run = Run(tmp_path, source, options=["--target=./hopeful.conf"])
    assert 0 < sum(site["transfers"] for site in run.sites("job", "get")) < 6 * 300


def test_a_null_pointer_is_blamed_on_the_line_that_uses_it(tmp_path):
    (tmp_path / "null.c").write_text("""int *volatile nowhere, copy[90000];
        int main(void)
        {
            const int *from = nowhere;
            for (int i = 0; i < 90000; i++)
                copy[i] = from[i] * 3;
            return copy[7];
        }""")
    subprocess.run([WEFTCC, "--target=ps3", "--force", "--cores=2", "-O2", "null.c", "-o", "program"],
                   cwd=tmp_path, check=True)
    got = execute([tmp_path / "program"], 60, tmp_path)
    assert got.status == 70
    assert got.errors.startswith(b"null.c:6: board fault: ")


def test_decrementer_times_agree_with_the_simulators_own(tmp_path):
    """The board's sources run as a hand-written program, which the simulator also profiles."""
    subprocess.run([WEFTCC, "--target=ps3", "--force", "--cores=1", "--dma=near", "-O2", "-DFRAMES=1",
                    "--emit=emitted", DIAMOND, "-o", "program"], cwd=tmp_path, check=True)
    emitted = tmp_path / "emitted"
    (emitted / "ask.c").write_text("""#include <stdlib.h>
        __attribute__((constructor(200))) static void ask(void) { setenv("WEFT_PROFILE", "measured", 1); }""")
    (emitted / "weft_spe_0.c").write_text("#include <spu_mfcio.h>\n" + (emitted / "weft_spe_0.c").read_text())
    sources = re.search(r"^SOURCES =(.*)", (emitted / "Makefile").read_text(), re.M)[1].split()
    subprocess.run([WEFTCC, "--target=ps3", "--cores=1", "--no-parallelize", "-O2", "-DWEFT_MEASURES",
                    "-fno-strict-aliasing", "ask.c", *sources, "weft_spe_0.c", "-o", "../board", "-lm"],
                   cwd=emitted, check=True)
    assert execute([tmp_path / "board"], 600, tmp_path, {"WEFT_PROFILE": "simulated"}).status == 0
    measured, simulated = (json.loads((tmp_path / name).read_text()) for name in ("measured", "simulated"))
    [ours] = [site for site in measured["dma"]["sites"] if site["strategy"] == "near" and site["array"] == "ref"]
    theirs = max(simulated["dma"]["sites"], key=lambda site: site["transfers"])
    assert (measured["method"], set(ours)) == ("measured", set(theirs))
    assert ours["sizes"] == {"16": 32 * MACROBLOCKS, "48": 32 * MACROBLOCKS, "80": 16 * MACROBLOCKS}
    assert round(ours["predicted_ns"]["near"] / MACROBLOCKS, -2) == 4200
    in_flight = sum(site["ns"] for site in simulated["dma"]["sites"] if "spe_transfer" in site["file"])
    assert measured["dma"]["ns"] == pytest.approx(in_flight, rel=0.25)


POWERPC_TOOLS = {**os.environ, "PATH": f"{HERE / 'ps3/powerpc/tools'}:{os.environ['PATH']}"}


def test_buffers_lie_on_128_byte_boundaries(tmp_path):
    """So both ends of a transfer have the same place in their lines, wherever the data starts."""
    source = tmp_path / "lines.c"
    source.write_text("""
        #include <stdio.h>
        static int in[40100], out[40100], some[40100], table[300], large[1 << 17], rows[90][2001];
        int main(int argc, char **argv)
        {
            in[77] = table[9] = large[0] = rows[7][9] = argc;
            for (int i = 0; i < 40000; i++) {
                out[i + 13] = in[i + 5] + table[i & 255] + large[in[i + 5] * 999 & 131071];
                if (i % 500)
                    some[i + 23] = i;
            }
            for (int y = 0; y < 90; y++)
                for (int x = 7; x < 407; x++)
                    rows[y][x] = rows[y][x] * 3 + out[x];
            printf("%d %d %d\\n", out[85], some[99], rows[7][9]);
        }""")
    run = Run(tmp_path, source, options=["--force", "--cores=1"])
    assert {"tiled", "resident", "exact", "marked", "cache"} <= {
        site["strategy"] for site in run.profile["dma"]["sites"]}
    subprocess.run(["make", "-s", "-C", "emitted"], cwd=tmp_path, env=POWERPC_TOOLS, check=True)
    got = execute(["qemu-ppc", "emitted/program"], 300, tmp_path)
    long, skewed = map(int, re.search(rb"(\d+) long, (\d+) skewed", got.errors).groups())
    assert got.output.decode() == run.output and long > 100 and skewed == 0


@pytest.mark.parametrize("name", ["ps3/differences", "ps3/vectors", "ps3/wrong_values", "ps3/kept_pieces",
                                  "workloads/jpeg_pipeline"])
def test_the_makefile_builds_for_big_endian_powerpc(name, tmp_path):
    """Stand-ins for the SDK's tools build the sources as strict gnu99, with one SPE."""
    source, flags = HERE / f"{name}.c", ["-DSMALL", "-DFRAMES=1"]
    subprocess.run([WEFTCC, "--target=ps3", "--strict", "--force", "-O2", *flags, "--emit=emitted", source,
                    "-o", "program", "-lm"], cwd=tmp_path, check=True)
    subprocess.run(["make", "-s", "-C", "emitted"], cwd=tmp_path, env=POWERPC_TOOLS, check=True)
    subprocess.run(["cross-gcc", "-static", *flags, source, "-lm", "-o", "serial"], cwd=tmp_path, env=POWERPC_TOOLS,
                   check=True)
    serial = execute(["qemu-ppc", "serial"], 300, tmp_path)
    for variables in ({}, {"WEFT_PROFILE": "profile", "WEFT_DMA_TRACE": "trace"}):
        parallel = execute(["qemu-ppc", "emitted/program"], 300, tmp_path, variables)
        assert (parallel.status, parallel.output) == (0, serial.output)
        assert int(parallel.errors.split()[0]) > 10  # transfers
    dma = json.loads((tmp_path / "profile").read_text())["dma"]
    records = list(struct.iter_unpack("<4Q2IH2BI", (tmp_path / "trace").read_bytes()))
    assert len(records) == dma["recorded"] == dma["transfers"] > 10
    assert [sum(record[4] for record in records if record[5] == index) for index in range(len(dma["sites"]))] == [
        site["bytes"] for site in dma["sites"]]
    assert all(issue <= start <= end for _, issue, start, end, *_ in records)
