"""The zynq target: pipelines from plain C on the simulator, and the ARM executables under qemu."""
import json
import re
import subprocess
from pathlib import Path

import pytest

import random_streams
import simulated_runs
from compare import PREFIX, QEMU_ARM, WEFTCC, ZYNQ_BOARD, ZYNQ_MODEL, Comparison

HERE = Path(__file__).resolve().parent
NO_BITSTREAM = "weft: the fabric has no bitstream, so the program runs on the ARM cores\n"


class Built:
    """A program for the simulator, which has printed what its reference build prints."""

    def __init__(self, folder, source, *flags, options=()):
        self.program, self.kept = folder / "program", folder / "kept"
        self.expected = Comparison([source, *flags, *ZYNQ_MODEL], folder).expected.output.decode()
        subprocess.run([WEFTCC, "-O2", "--strict", "--target=zynq", "--dump=verify", *options, *flags,
                        f"--report={folder}/report.json", f"--emit={self.kept}", source,
                        "-o", self.program, "-lm"], check=True)
        self.report = json.loads((folder / "report.json").read_text())
        self.profile = self.run()

    def run(self, **variables):
        result = simulated_runs.run(self.program, **variables)
        assert (result.returncode, result.stdout, result.stderr) == (0, self.expected, "")
        return result.profile

    def pipeline_at(self, line):
        return next(row for row in self.report["pipelines"] if row["line"] == line)


def kernels_planned(built):
    return {stage["kernel"] for row in built.report["pipelines"] for stage in row["stages"]}


def kernels_run(profile):
    return {kernel["name"] for kernel in profile["fabric"]["kernels"]}


@pytest.mark.parametrize("name, line, stages", [("blend_pipeline", 88, 4), ("jpeg_pipeline", 175, 3)])
def test_sample_becomes_a_pipeline_that_beats_the_cores(name, line, stages, tmp_path):
    built = Built(tmp_path, HERE / f"workloads/{name}.c", "-DSMALL", "-DFRAMES=8")
    pipeline = built.pipeline_at(line)
    assert len(pipeline["stages"]) >= stages and pipeline["modules"] > len(pipeline["stages"])
    assert {stage["kernel"] for stage in pipeline["stages"]} <= kernels_run(built.profile)
    assert built.profile["cycles"] < 0.95 * built.run(WEFT_FABRIC="0")["cycles"]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return Built(tmp_path_factory.mktemp("shapes"), HERE / "zynq/shapes.c", options=["--force"])


def test_loops_are_cut_or_refused_as_marked(shapes):
    verdicts = {loop["line"]: loop.get("fabric") for loop in shapes.report["loops"]}
    marks = {number: match[1]
             for number, line in enumerate((HERE / "zynq/shapes.c").read_text().splitlines(), 1)
             if (match := re.search(r"for .*/\* (.*) \*/$", line))}
    assert len(marks) > 10
    assert {number: verdicts[number] for number, mark in marks.items() if mark not in verdicts[number]} == {}
    run = kernels_run(shapes.profile)
    assert all(any(row["line"] == number and row["stages"][0]["kernel"] in run
                   for row in shapes.report["pipelines"])
               for number, mark in marks.items() if "stage" in mark)


def test_the_cores_give_the_same_without_the_fabric(shapes):
    assert not shapes.run(WEFT_FABRIC="0").get("fabric", {}).get("kernels")


def test_synthesis_source_is_c_with_a_function_for_each_stage(shapes, tmp_path):
    source = shapes.kept / "weft_kernels_hls.c"
    subprocess.run(["clang-19", "-std=c99", "-Wall", "-Werror", "-Wno-unknown-pragmas", "-Wno-unused",
                    "-c", source, "-o", tmp_path / "hls.o"], check=True)
    symbols = subprocess.run(["nm", tmp_path / "hls.o"], capture_output=True, text=True, check=True)
    assert set(re.findall(r" T (\w+)", symbols.stdout)) == kernels_planned(shapes)
    assert "#pragma HLS PIPELINE" in source.read_text()


def test_synthesis_source_computes_what_the_serial_program_does(shapes):
    kernels = " ".join(f"KERNEL({name})" for name in kernels_planned(shapes))
    subprocess.run(["make", "-s", "-C", shapes.kept, f"USER_CFLAGS=-O1 -I. '-DKERNELS={kernels}'",
                    f"USER_LIBS={HERE}/zynq/synthesis_host.c -idirafter /usr/include -pthread -lm"], check=True)
    result = run_on_arm(shapes.kept / "program")
    assert result.stdout == shapes.expected
    assert set(result.stderr.split()) == kernels_run(shapes.profile)


def test_a_fabric_with_too_few_modules_leaves_long_pipelines_to_the_cores(shapes):
    assert set() < kernels_run(shapes.run(WEFT_MODULES="2")) < kernels_run(shapes.profile)


def test_a_small_fabric_gets_a_pipeline_that_fits(tmp_path):
    text = (PREFIX / "lib/weft/targets/zynq.conf").read_text()
    text = re.sub(r"(?m)^modules=.*", "modules=3", text)
    (tmp_path / "small.conf").write_text(re.sub(r"(?m)^block_ram_bytes=.*", "block_ram_bytes=20000", text))
    built = Built(tmp_path, HERE / "workloads/blend_pipeline.c", "-DSMALL", "-DFRAMES=2",
                  options=[f"--target={tmp_path}/small.conf", "--force"])
    pipeline = built.pipeline_at(88)
    assert pipeline["modules"] <= 3 and pipeline["block_ram_bytes"] <= 20000


def test_short_loops_stay_on_the_cores_and_the_report_says_why(tmp_path):
    built = Built(tmp_path, HERE / "workloads/blend_pipeline.c", "-DBLOCKS=2", "-DBLOCK=64", "-DFRAMES=1")
    assert "pipelines" not in built.report
    assert re.search("would not pay|too little work",
                     next(loop["fabric"] for loop in built.report["loops"] if loop["line"] == 88))


@pytest.mark.parametrize("seed", range(2))
def test_random_streams(seed, tmp_path):
    source = tmp_path / "streams.c"
    source.write_text(random_streams.program(seed))
    built = Built(tmp_path, source, options=["--force"])
    assert any(len(row["stages"]) > 1 for row in built.report["pipelines"])


def run_on_arm(program):
    return subprocess.run([*QEMU_ARM, program], capture_output=True, text=True, check=True, timeout=120)


def test_without_a_bitstream_the_board_program_runs_on_the_cores_and_says_so(tmp_path):
    arguments = ["-O2", "-DFRAMES=200", HERE.parents[1] / "examples/equalizer.c"]
    subprocess.run(["clang-19", *ZYNQ_BOARD, *arguments, "-o", tmp_path / "serial"], check=True)
    subprocess.run([WEFTCC, "--strict", "--target=zynq", "--hardware", f"--emit={tmp_path}/kept",
                    *arguments, "-o", tmp_path / "parallel"], check=True)
    subprocess.run(["make", "-s", "-C", tmp_path / "kept"], check=True)
    expected = run_on_arm(tmp_path / "serial").stdout
    for program in ("parallel", "kept/parallel"):
        result = run_on_arm(tmp_path / program)
        assert (result.stdout, result.stderr) == (expected, NO_BITSTREAM)


def test_exact_mode_keeps_denormals_from_neon(tmp_path):
    source = HERE / "zynq/denormals.c"
    subprocess.run([WEFTCC, "-O2", "--strict", "--force", "--target=zynq", "--hardware", source,
                    "-o", tmp_path / "program"], check=True)
    assert run_on_arm(tmp_path / "program").stdout == Comparison([source], tmp_path).expected.output.decode()


def test_hardware_needs_a_target_that_clang_can_build_for():
    result = subprocess.run([WEFTCC, "--target=tile", "--hardware", "a.c"], capture_output=True, text=True)
    assert result.returncode == 1 and "--hardware is for" in result.stderr


# The type of x, and a loop's body.
LOOPS = {
    "multiply_chain": ("unsigned", "x = x * a[i] + 3;"),
    "hash": ("unsigned", "x = (x ^ a[i]) * 2654435761u; x ^= x >> 15;"),
    "float_sum": ("float", "x = x + a[i];"),
    "horner": ("double", "x = x * a[i] + 0.5;"),
    "quotient": ("double", "x = a[i] / x;"),
}


def mca_cycles(source, function):
    """For a turn of the function's loop."""
    assembly = subprocess.run(["clang-19", *ZYNQ_BOARD, "-O2", "-fno-unroll-loops", "-w", "-S", "-o-", source],
                              capture_output=True, text=True, check=True).stdout
    body = re.search(rf"(?ms)^{function}:.*?Inner Loop Header.*?$(.*?)^\tb(?:ne|lt|lo)\b", assembly)[1]
    # The view of resource pressure crashes on this model.
    report = subprocess.run(["llvm-mca-19", "-mtriple=armv7a-linux-gnueabihf", "-mcpu=cortex-a9",
                             "-mattr=+neon", "-resource-pressure=false", "-iterations=1000"],
                            input=body, capture_output=True, text=True, check=True).stdout
    return int(re.search(r"Total Cycles: +(\d+)", report)[1]) / 1000


def test_the_cores_costs_agree_with_llvm_mca(tmp_path):
    turns, source = 4000, tmp_path / "loops.c"
    source.write_text("".join(
        f"{kind} {name}_data[{turns}]; __attribute__((noinline)) {kind} {name}({kind} *a, {kind} x) "
        f"{{ for (int i = 0; i < {turns}; i++) {{ {body} }} return x; }}\n"
        for name, (kind, body) in LOOPS.items()) +
        "int main(int argc, char **argv) { volatile double sink;\n" +
        "".join(f"sink = {name}({name}_data, argc);\n" for name in LOOPS) + "}\n")
    program = simulated_runs.build(tmp_path / "loops", "zynq", "-fno-unroll-loops", source)
    lines = {row["line"]: row for row in simulated_runs.run(program).profile["cache"]["lines"]}
    for number, name in enumerate(LOOPS, 1):
        ours = (lines[number]["cycles"] - lines[number]["memory_stall"]) / turns
        assert ours == pytest.approx(mca_cycles(source, name), rel=0.25), name
