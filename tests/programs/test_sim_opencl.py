"""OpenCL programs built with --target=zynq: their profiles, their faults and the estimate."""
import re
import subprocess

import pytest

from compare import PREFIX
from simulated_runs import HERE, SOURCES, assert_fault, assert_time_adds_up, build, run

EXAMPLE = HERE.parents[1] / "examples/opencl"
ACTIVITIES = ("idle", "busy", "empty_wait", "full_wait", "nested_wait", "dma_wait", "control_wait")


def edge_pixels():
    count = 0
    for y in range(192):
        grey = [220 if (x - 128)**2 + (y - 96)**2 < 2500 else x // 4 for x in range(256)]
        slope = [abs(right - left) for left, right in zip(grey, grey[1:])]
        count += sum(each > max(slope) // 2 for each in slope) if max(slope) > 32 else 0
    return f"{count} edge pixels\n"


@pytest.fixture(scope="module", name="edges")
def fixture_edges(tmp_path_factory):
    return build(tmp_path_factory.mktemp("edges") / "edges", "zynq", EXAMPLE / "edges.c",
                 EXAMPLE / "edges.cl", "-lOpenCL")


@pytest.fixture(scope="module", name="faults")
def fixture_faults(tmp_path_factory):
    return build(tmp_path_factory.mktemp("faults") / "faults", "zynq", "opencl_faults.c",
                 "opencl_faults.cl")


def test_the_profile_has_every_transfer_module_and_fifo(edges, monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    result = run(edges)
    assert (result.stdout, result.stderr) == (edge_pixels(), "")
    profile, fabric = result.profile, result.profile["fabric"]
    assert_time_adds_up(profile)
    assert (fabric["method"], fabric["dispatch"]) == ("estimated", "rch")
    assert 192 * 256 < fabric["active_clocks"] < profile["seconds"] * 200e6
    for module in fabric["modules"]:
        assert sum(module[each] for each in ACTIVITIES) == fabric["clocks"]
        own = [each for each in result.transfers if each.core == module["core"]]
        assert (len(own), sum(each.bytes for each in own)) == (module["transfers"], module["bytes"])
    assert len(result.transfers) == profile["dma"]["transfers"]
    assert all(each.issue < each.start < each.end <= profile["cycles"] for each in result.transfers)
    moved = {(site["array"], site["direction"]): site["bytes"] for site in profile["dma"]["sites"]}
    assert (moved["picture", "get"], moved["edges", "put"]) == (192 * 256 * 4, 99 * 256)
    assert sorted((fifo["writer"], fifo["reader"], fifo["packets"]) for fifo in fabric["fifos"]) == [
        ("differentiate", "mark", 192), ("to_grey", "differentiate", 192)]
    assert all(0 < fifo["mean_occupancy"] <= fifo["peak_occupancy"] <= 4 for fifo in fabric["fifos"])
    assert fabric["control"]["nested_launches"] == 99
    assert run(edges).profile == profile


def test_software_control_is_slowest_and_ideal_control_is_free(edges, monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    results = [run(edges, WEFT_DISPATCH=each) for each in ("ideal", "rch", "software")]
    assert {result.stdout for result in results} == {edge_pixels()}
    ideal, rch, software = (result.profile["fabric"] for result in results)
    assert ideal["active_clocks"] < rch["active_clocks"] < software["active_clocks"]
    assert 0 == ideal["control"]["busy"] < rch["control"]["busy"] < software["control"]["busy"]
    assert "WEFT_DISPATCH is not one of" in run(edges, WEFT_DISPATCH="fast").stderr


def test_a_pipeline_longer_than_the_fabric_says_who_has_no_module(edges, monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    message = run(edges, WEFT_MODULES="100,50").profile["fault"]["message"]
    assert "kernel 'differentiate' waits for room in the pipe 'out'" in message
    assert message.endswith("kernel 'mark' waits for a free module")


@pytest.mark.parametrize("kernel, marker, words", [
    ("listen", "deadlock", "deadlock: kernel 'listen' waits for a packet from the pipe 'in'"),
    ("pester", "polling", "deadlock: kernel 'pester' waits for a packet from the pipe 'in'"),
    ("flood", "full", "kernel 'flood' cannot enqueue a kernel: the device queue is full"),
    ("stale", "flush", "missing cache flush: kernel 'stale' would read stale data from 'x'"),
])
def test_a_fault_names_the_kernel(faults, kernel, marker, words):
    assert_fault(run(faults, kernel), "opencl_faults.cl", marker, words)


def test_source_is_compiled_while_the_program_runs(faults):
    head = "kernel void k(read_only pipe int in, global int *x) "
    assert run(faults, "k", head + "{ *x += ANSWER * exp(0.f * *x); }").stdout == "43\n"
    failed = run(faults, "k", head + "{ *x = y; }")
    assert failed.returncode == 1 and "error: in kernel 'k': use of undeclared" in failed.stderr


def weftcc(*words):
    return subprocess.run([PREFIX / "bin/weftcc", *words], capture_output=True, text=True)


def test_an_error_outside_the_kernels_names_them_all(tmp_path):
    source = tmp_path / "bad.cl"
    source.write_text("int helper(void) { return y; }\nkernel void a(void) {}\n/* kernel void c() */\n"
                      "__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void b(void) {}\n")
    result = weftcc("--target=zynq", "-c", source, "-o", tmp_path / "bad.o")
    assert result.returncode == 1 and f"{source}:1:27: error: for kernels 'a', 'b': " in result.stderr
    assert "needs --target=zynq" in weftcc("-c", source).stderr


def test_a_kernel_that_needs_the_hosts_macros_is_left_to_the_host(tmp_path):
    source, program = tmp_path / "k.cl", tmp_path / "program"
    source.write_text("kernel void k(read_only pipe int in, global int *x) { *x = ANSWER; }")
    result = weftcc("--target=zynq", "--no-parallelize", SOURCES / "opencl_faults.c", source, "-o",
                    program)
    assert "left to clBuildProgram" in result.stderr and "error" not in result.stderr
    assert run(program, "k", source.read_text()).stdout == "42\n"


def test_a_loops_interval_is_its_tightest_limit(tmp_path):
    loops = {
        "x[i] = x[i] * 5 + 1;": (1, "the clock"),
        "sum += f[i];": (4, "a recurrence"),
        "sum = sum * f[i] + 1;": (7, "a recurrence"),
        "ram[x[i]]++;": (4, "a recurrence"),
        "x[i] = ram[i] + ram[3 * i] + ram[5 * i] + ram[7 * i] + ram[9 * i];": (3, "a RAM's ports"),
        "v[i] = sin(v[i]) * cos(v[i]);": (2, "the DSP slices"),
    }
    source = tmp_path / "loops.cl"
    source.write_text("".join(
        f"kernel void k{at}(global int *x, global float *f, global float16 *v, local int *ram, int n)"
        f"{{ float sum = 0; for (int i = 0; i < n; i++) {{ {body} }} *f = sum; }}\n"
        for at, body in enumerate(loops)))
    result = weftcc("--target=zynq", "--dump=fabric", "-c", source, "-o", tmp_path / "loops.o")
    found = re.findall(r"interval (\d+) \((.*)\)", result.stderr)
    assert [(int(clocks), limit) for clocks, limit in found] == list(loops.values())


def test_the_library_links_into_an_arm_program_that_finds_no_device(tmp_path):
    support, tables, program = PREFIX / "lib/weft/opencl", tmp_path / "tables.c", tmp_path / "edges"
    assert weftcc("--target=zynq", "--kernels=tables", SOURCES / "opencl_faults.cl", "-o",
                  tables).returncode == 0
    subprocess.run(["clang-19", "--target=arm-linux-gnueabihf", "-fuse-ld=lld", "-static", "-w",
                    "-idirafter/usr/include", f"-I{support}/include", EXAMPLE / "edges.c", tables,
                    support / "libOpenCL-arm.a", "-o", program], check=True)
    result = subprocess.run(["qemu-arm", program], capture_output=True, text=True)
    assert result.stderr == "finding a device failed with error -1\n"
