"""Hand-written TMC programs on the TILEPro64 simulator."""
import pytest

from simulated_runs import assert_time_adds_up, build, run

COUNTERS = ("local_reads", "remote_reads", "local_writes", "remote_writes")
MODES = {"all": set(), "allbutstack": {"(stacks)"}, "static": {"(stacks)", "calloc"},
         "ro": {"(stacks)", "calloc"}, "none": {"(stacks)", "calloc"}}


def test_loads_take_the_documented_cycles(tmp_path):
    result = run(build(tmp_path / "latency", "tile", "tile_latency.c", "-ltmc"))
    assert dict(line.split() for line in result.stdout.splitlines()) == {
        "l1": "2", "l2": "8", "neighbour": "32", "far_corner": "60", "memory": "80"}


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    program = build(tmp_path_factory.mktemp("tile") / "homing", "tile", "tile_homing.c", "-ltmc")
    results = {mode: run(program, LD_CACHE_HASH=mode) for mode in MODES}
    assert {result.stdout for result in results.values()} == {f"{64 * 3 * 4096 * 10}\n"}
    assert run(program).profile == results["allbutstack"].profile
    return {mode: result.profile for mode, result in results.items()}


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_homes_its_kinds_of_memory_locally(profiles, mode):
    profile = profiles[mode]
    assert_time_adds_up(profile)
    large = [row for row in profile["cache"]["objects"] if row["l1_misses"] > 100000]
    assert {row["name"] for row in large} == {"(stacks)", "calloc", "slices"}
    assert {row["name"] for row in large if row["local_writes"] > row["remote_writes"]} == MODES[mode]
    for counter in COUNTERS:
        for rows in (profile["cores"], profile["cache"]["lines"], profile["cache"]["objects"]):
            assert sum(row[counter] for row in rows) == profile["cache"][counter]


def test_one_home_for_everyones_data_is_a_bottleneck_and_is_named(profiles):
    hottest = profiles["ro"]["hottest_home"]
    assert (hottest["core"], hottest["object"]) == (0, "slices")
    stalls = {mode: profile["cache"]["memory_stall"] for mode, profile in profiles.items()}
    assert stalls["ro"] > 5 * stalls["static"]
    # The home takes 3 cycles for each store, however many tiles send them.
    assert profiles["ro"]["cycles"] > 64 * 30000 + 3 * 63 * 4096 * 4


def test_zeroed_page_is_homed_on_the_first_tile_to_use_it(tmp_path):
    profile = run(build(tmp_path / "homing", "tile", "-DUNTOUCHED", "tile_homing.c"), LD_CACHE_HASH="ro").profile
    slices, = (row for row in profile["cache"]["objects"] if row["name"] == "slices")
    # Four tiles share each page, and one of them is its home.
    assert 0.15 < slices["local_writes"] / (slices["local_writes"] + slices["remote_writes"]) < 0.3


def test_fewer_cores_leave_spare_tiles_as_homes(tmp_path):
    result = run(build(tmp_path / "homing", "tile", "--cores=5", "tile_homing.c"))
    spare = result.profile["cores"][5:]
    assert result.stdout == f"{5 * 3 * 4096 * 10}\n" and len(spare) == 59
    assert all(core["busy"] == 0 and core["served"] > 0 for core in spare)
