"""Builds and runs simulated programs, for test_sim*.py."""
import collections
import json
import os
import struct
import subprocess
from pathlib import Path

from compare import WEFTCC

HERE = Path(__file__).resolve().parent
SOURCES = HERE / "simulated"
TARGET_FLAGS = {"host": "--profile", "ps3": "--target=ps3", "tile": "--target=tile",
                "scima": "--target=scima", "zynq": "--target=zynq"}
BOARD_FAULT = 70

Transfer = collections.namedtuple(
    "Transfer", "address issue start end bytes site core tag direction useful_bytes")


def build(output, target, *words, mode="--no-parallelize"):
    """Names are relative to SOURCES."""
    subprocess.run([WEFTCC, TARGET_FLAGS[target], mode, "-O2", *words,
                    "-o", output, "-lm"], cwd=SOURCES, check=True)
    return output


def environment(program, **variables):
    own = {name: value for name, value in os.environ.items() if not name.startswith("WEFT_")}
    return {**own, "WEFT_PROFILE": f"{program}.json", "WEFT_DMA_TRACE": f"{program}.dma", **variables}


def read_profile(program):
    return json.loads(Path(f"{program}.json").read_text())


def run(program, *arguments, **variables):
    """The finished process, with its `profile` and `transfers`."""
    result = subprocess.run([program, *arguments], env=environment(program, **variables),
                            capture_output=True, text=True, timeout=120)
    result.profile = read_profile(program)
    records = struct.iter_unpack("<4Q2IH2BI", Path(f"{program}.dma").read_bytes())
    result.transfers = [Transfer(*record) for record in records]
    return result


def marked_line(name, marker):
    lines = (SOURCES / name).read_text().splitlines()
    [number] = [index for index, line in enumerate(lines, 1) if line.endswith(f"/* {marker} */")]
    return number


def assert_fault(result, name, marker, words):
    fault = result.profile["fault"]
    assert (result.returncode, result.profile["complete"]) == (BOARD_FAULT, False)
    assert (fault["file"], fault["line"]) == (name, marked_line(name, marker))
    assert words in fault["message"]
    assert result.stderr == f"{name}:{fault['line']}: board fault: {fault['message']}\n"


def assert_time_adds_up(profile):
    for core in profile["cores"]:
        parts = ("busy", "memory_stall", "dma_wait", "sync_wait", "idle")
        assert sum(core[part] for part in parts) == profile["cycles"]
    running = sum(core["busy"] + core["memory_stall"] for core in profile["cores"])
    by_line = sum(line["cycles"] for line in profile["cache"]["lines"])
    assert abs(running - by_line) <= len(profile["cache"]["lines"]) * 10
