"""Hand-written libspe2 programs on the PS3 simulator."""
import collections
import json

import pytest

from simulated_runs import assert_fault, assert_time_adds_up, build, run

SPES = 6
CHUNK_WORDS = 4096
BYTES_PER_CYCLE = 8


def plain_sum(spes):
    return sum(range(spes * CHUNK_WORDS))


@pytest.fixture(scope="module", params=["-O2", "-O0"])
def features(request, tmp_path_factory):
    output = tmp_path_factory.mktemp("cell") / "features"
    return build(output, "ps3", request.param, "launch.c", "spe_features.c")


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return build(tmp_path_factory.mktemp("cell") / "faults", "ps3", "launch.c", "spe_faults.c")


@pytest.mark.parametrize("name, spes, output", [
    ("double_buffered", 6, f"counter 0 sum {3 * plain_sum(6)}\n"),
    ("lists", 1, f"sum {plain_sum(1) - sum(range(1000, 1008)) - 11 - sum(range(44, 48))}\n"),
    ("ring", 6, f"counter 0 sum {plain_sum(6)}\n"),
    ("atomics", 6, f"counter 1200 sum {plain_sum(6)}\n"),
    ("mailboxes", 1, f"counter 0 sum {plain_sum(1)}\n"),
    ("flag_fenced", 1, "saw 99\ncounter 1 sum 99\n"),
    ("flag_unfenced", 1, "saw 0\ncounter 1 sum 99\n"),
])
def test_a_right_program_gives_its_result_and_a_consistent_profile(features, name, spes, output):
    result = run(features, name, str(spes))
    assert result.stdout.endswith(output) and result.returncode == 0
    assert_time_adds_up(result.profile)

    dma = result.profile["dma"]
    assert dma["transfers"] == dma["recorded"] == len(result.transfers)
    assert [t.issue for t in result.transfers] == sorted(t.issue for t in result.transfers)
    assert all(t.issue <= t.start <= t.end <= result.profile["cycles"] for t in result.transfers)
    assert {t.core for t in result.transfers} - {0} == set(range(1, spes + 1))
    for index, site in enumerate(dma["sites"]):
        own = [t for t in result.transfers if t.site == index]
        assert {("get", "put")[t.direction] for t in own} == {site["direction"]}
        assert site["sizes"] == collections.Counter(str(t.bytes) for t in own)
        assert (site["transfers"], site["bytes"], site["useful_bytes"], site["cycles"]) == (
            len(own), sum(t.bytes for t in own), sum(t.useful_bytes for t in own),
            sum(t.end - t.start for t in own))

    again = run(features, name, str(spes), PADDING="x" * 777)
    assert (again.profile, again.transfers) == (result.profile, result.transfers)


def test_each_context_has_its_own_variables_heap_and_exit_code(features):
    result = run(features, "own_memory", "6")
    assert result.stdout == "stopped with 17\n" * 6 + f"counter 0 sum {plain_sum(6)}\n"
    assert result.returncode == 0b111111


def test_sites_come_from_labels_or_from_the_source(features):
    sites = run(features, "double_buffered", "2").profile["dma"]["sites"]
    [labelled] = [site for site in sites if site["file"] == "user.c"]
    assert {key: labelled[key] for key in ("line", "array", "strategy", "useful_bytes", "predicted_ns")} == {
        "line": 12, "array": "image", "strategy": "near", "useful_bytes": 32000,
        "predicted_ns": {"each": 320, "near": 128}}
    assert {(site["array"], site["strategy"]) for site in sites if site is not labelled} == {
        ("shared", "manual")}


def test_totals_stay_exact_when_the_trace_is_capped(features):
    whole = run(features, "double_buffered", "6")
    capped = run(features, "double_buffered", "6", WEFT_TRACE_LIMIT="10")
    assert capped.transfers == whole.transfers[:10]
    assert capped.profile["dma"] == {**whole.profile["dma"], "recorded": 10}


def test_a_full_queue_stalls_and_the_decrementer_times_it(features):
    result = run(features, "queue")
    first, *_, last = result.transfers[1:]
    assert last.issue >= min(t.end for t in result.transfers[1:])
    cycles = max(t.end for t in result.transfers) - first.issue
    assert cycles == pytest.approx(16 * 16384 / BYTES_PER_CYCLE, rel=0.05)
    assert int(result.stdout.split()[1]) == pytest.approx(cycles / 40, rel=0.02)


def test_six_spes_share_the_bandwidth_of_memory(features):
    large = [t for t in run(features, "stream", "6").transfers if t.bytes == 16384]
    cycles = max(t.end for t in large) - min(t.issue for t in large)
    assert len(large) * 16384 / cycles == pytest.approx(BYTES_PER_CYCLE, rel=0.01)
    ends = [max(t.end for t in large if t.core == core) for core in range(1, SPES + 1)]
    assert max(ends) - min(ends) < cycles / 50


def test_the_timeline_has_every_transfer_and_no_overlap(features, tmp_path):
    result = run(features, "double_buffered", "6", WEFT_TIMELINE=str(tmp_path / "timeline.json"))
    slices = [event for event in json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
              if event["ph"] == "X"]
    assert sum(event["name"] in ("get", "put") for event in slices) == len(result.transfers)
    assert {"running", "DMA wait", "sync wait"} <= {event["name"] for event in slices}
    ends = collections.defaultdict(float)
    for event in slices:
        assert event["ts"] >= ends[event["tid"]] - 1e-6
        ends[event["tid"]] = event["ts"] + event["dur"]


def test_programs_find_their_handles_and_their_plain_c(tmp_path):
    spe = "int twice(int);\nint main(unsigned long long id) { return twice(%d); }\n"
    files = {
        "blur_spu.c": spe % 3,
        "sum_spu.c": spe % 20,
        "helper.c": "int calls;\nint twice(int x) { return 2 * x + calls++; }\n",
        "ppe.c": """#include <libspe2.h>
            extern spe_program_handle_t spe_sum, blur_handle;
            int twice(int);
            static int run(spe_program_handle_t *program) {
                spe_context_ptr_t context = spe_context_create(0, 0);
                unsigned entry = SPE_DEFAULT_ENTRY;
                spe_stop_info_t stop;
                spe_program_load(context, program);
                spe_context_run(context, &entry, 0, 0, 0, &stop);
                return stop.result.spe_exit_code;
            }
            int main(void) {
                printf("%d ", twice(1));
                printf("%d %d %d", run(&spe_sum), run(&blur_handle), run(spe_image_open("./sum_spu.elf")));
            }""",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = run(build(tmp_path / "program", "ps3", *(tmp_path / name for name in files)))
    assert result.stdout == "2 40 6 40"


def test_more_contexts_than_spes_take_turns(tmp_path):
    program = build(tmp_path / "program", "ps3", "--cores=2", "launch.c", "spe_features.c")
    result = run(program, "ring", "6")
    assert (result.returncode, len(result.profile["cores"])) == (0, 3)


@pytest.mark.parametrize("level", ["-O2", "-O0"])
def test_intrinsics_and_single_precision(tmp_path, level):
    result = run(build(tmp_path / "program", "ps3", level, "launch.c", "spe_intrinsics.c"))
    assert (result.stdout, result.returncode) == (f"counter 0 sum {plain_sum(1)}\n", 0)


UNCONFIRMED = "before its transfer was confirmed complete"


@pytest.mark.parametrize("name, words", {
    "odd_size": "bad DMA size", "large_size": "bad DMA size", "list_element": "bad DMA size",
    "misaligned": "bad DMA alignment", "skewed": "same low four bits",
    "misaligned_atomic": "multiples of 128", "bad_tag": "bad DMA tag",
    "unmapped": "not mapped", "local_address": "it is a local-store address",
    "remote_buffer": "main-memory pointer", "main_pointer": "main-memory pointer",
    "missing_wait": f"read {UNCONFIRMED}: wait for tag 1 after the get",
    "early_write": f"written {UNCONFIRMED}: wait for tag 2 after the put",
    "neighbour_write": f"written {UNCONFIRMED}", "early_copy": f"read {UNCONFIRMED}",
    "early_put": f"sent {UNCONFIRMED}", "early_refill": f"refilled {UNCONFIRMED}",
    "deep_recursion": "local store is overfull", "large_array": "local store is overfull",
    "deadlock": "waits for its inbound mailbox", "polling_deadlock": "deadlock",
}.items())
def test_a_broken_rule_stops_the_run_at_its_line(faults, name, words):
    assert_fault(run(faults, name), "spe_faults.c", name, words)


def test_the_same_program_runs_when_it_breaks_no_rule(faults):
    result = run(faults, "nothing")
    assert result.returncode == 0 and "fault" not in result.profile


def test_variables_that_do_not_fit_are_named(tmp_path):
    result = run(build(tmp_path / "program", "ps3", "launch.c", "spe_overfull.c"))
    assert_fault(result, "spe_overfull.c", "table", "local store is overfull")
