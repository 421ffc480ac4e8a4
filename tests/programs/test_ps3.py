"""Programs built for the PS3 do what their reference builds do, and move their data as planned."""
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "fuzz"))

import nests  # noqa: E402
from compare import PS3_MODEL, ROOT, WEFTCC, Comparison, execute  # noqa: E402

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

    def reasons(self):
        return " ".join(loop.get("reason") or "" for loop in self.report["loops"])


def programs(folder):
    return pytest.mark.parametrize("source", sorted((HERE / folder).glob("*.c")),
                                   ids=lambda path: path.stem)


@programs("workloads")
def test_workload_uses_all_spes(source, tmp_path):
    assert Run(tmp_path, source, SHORT).busy_spes == 6


@programs("ps3")
def test_forced_onto_spes(source, tmp_path):
    assert Run(tmp_path, source, options=["--force"]).busy_spes == 6


@pytest.mark.parametrize("name", ["arithmetic_tasks", "jpeg_pipeline"])
def test_one_spe_can_run_pieces_that_wait_for_one_another(name, tmp_path):
    run = Run(tmp_path, HERE / f"workloads/{name}.c", SHORT, ["--force", "--cores=1"])
    assert run.busy_spes == 1
    transforms = {name for loop in run.report["loops"] for name in loop["transforms"]}
    assert transforms & {"task", "pipeline"}


@pytest.mark.parametrize("name", ["unaligned_byte_chunks", "minmax_nan_signed_zero"])
def test_hazard(name, tmp_path):
    assert Run(tmp_path, HERE / f"hazards/{name}.c", options=["--force"]).busy_spes == 6


def test_the_hand_written_yardstick_computes_the_same(tmp_path):
    reference = Comparison([HERE / "workloads/arithmetic_tasks.c", "-DSMALL"], tmp_path)
    subprocess.run([WEFTCC, "--target=ps3", "--no-parallelize", "-O3", "-DSMALL", "-o", "program",
                    *sorted((HERE / "ps3/by_hand").glob("*.c"))], cwd=tmp_path, check=True)
    assert execute([tmp_path / "program"], 600, tmp_path).output == reference.expected.output


def test_random_nests(tmp_path):
    source = tmp_path / "nests.c"
    source.write_text(nests.program(8))
    assert Run(tmp_path, source, options=["--force"]).busy_spes > 0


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
    assert site["strategy"] == method
    assert Counter({int(size): count / MACROBLOCKS for size, count in site["sizes"].items()}) == sizes
    assert {name: round(ns / MACROBLOCKS, -2) for name, ns in site["predicted_ns"].items()} == {
        "each": 7300, "near": 4200, "whole": 7500}


def test_auto_fetches_what_neighbours_share_once(tmp_path):
    [site] = Run(tmp_path, DIAMOND, ["-DFRAMES=1"]).sites("ref", "get")
    assert site["bytes"] < 144 * 16 * MACROBLOCKS / 3
    assert round(site["predicted_ns"]["near"] / MACROBLOCKS, -2) == 4200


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
    assert {site["strategy"] for site in run.sites("a", "get")} == {"auto"}


@pytest.mark.parametrize("name", ["ps3/differences", "workloads/jpeg_pipeline"])
def test_board_sources_run_as_big_endian_powerpc(name, tmp_path):
    """gcc builds them as strict gnu99, with a stand-in for the SDK and one SPE."""
    source, stand_in = HERE / f"{name}.c", HERE / "ps3/powerpc"
    subprocess.run([WEFTCC, "--target=ps3", "--strict", "--force", "-O2", "-DSMALL", "-DFRAMES=1",
                    "--emit=emitted", source, "-o", "program", "-lm"], cwd=tmp_path, check=True)
    gcc = ["powerpc-linux-gnu-gcc-12", "-std=gnu99", "-O1", "-ffp-contract=off", "-fno-strict-aliasing",
           "-Werror=c99-c11-compat", "-Werror=implicit-function-declaration", "-Wno-psabi", "-static",
           f"-I{stand_in}", f"-I{ROOT / 'runtime/sim/sdk/cell'}", f"-I{source.parent}"]
    emitted = tmp_path / "emitted"
    subprocess.run([*gcc, "-Dmain=spe_main", "-Dweft_post=spe_post", "-Dweft_await=spe_await", "-c",
                    "weft_spe_0.c"], cwd=emitted, check=True)
    sources = re.search(r"^SOURCES =(.*)", (emitted / "Makefile").read_text(), re.M)[1].split()
    subprocess.run([*gcc, *sources, "weft_spe_0.o", stand_in / "one_spe.c", "-lm", "-pthread",
                    "-o", "../parallel"], cwd=emitted, check=True)
    subprocess.run([*gcc, "-DSMALL", "-DFRAMES=1", source, "-lm", "-o", "serial"], cwd=tmp_path, check=True)
    serial, parallel = (execute(["qemu-ppc", program], 300, tmp_path) for program in ("serial", "parallel"))
    assert (parallel.status, parallel.output) == (0, serial.output)
    assert int(parallel.errors.split()[0]) > 10  # transfers
