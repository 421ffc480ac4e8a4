"""The vectorizer: its results, its choices, and its maths functions."""
import json
import os
import subprocess
from pathlib import Path

import pytest

import random_loops
from compare import ROOT, WEFTCC, Comparison

HERE = Path(__file__).resolve().parent
# Each only takes instructions away, so the programs run on any machine.
UNITS = (["-march=native"], ["-march=native", "-mno-avx512f"], ["-march=native", "-mno-avx"])


WHOLE = [path for folder in ("whole", "assorted", "unseen") for path in sorted((HERE / folder).glob("*.c"))]


@pytest.mark.parametrize("source", WHOLE, ids=lambda path: path.stem)
def test_whole_program(source, tmp_path):
    assert Comparison([source, "-DSMALL"], tmp_path).difference("plain", threads=[1, 3]) is None


@pytest.mark.parametrize("seed", range(int(os.environ.get("WEFT_SEEDS", 6))))
def test_random_loops(seed, tmp_path):
    source = tmp_path / "loops.c"
    source.write_text(random_loops.program(seed))
    comparison = Comparison([source, *UNITS[max(seed % 6 - 3, 0)]], tmp_path)
    assert comparison.difference("force", threads=[1, 3]) is None


@pytest.mark.parametrize("unit", UNITS, ids=lambda flags: flags[-1])
def test_idle_lanes_touch_nothing(unit, tmp_path):
    comparison = Comparison([HERE / "lanes/page_ends.c", *unit], tmp_path)
    assert comparison.difference("force", threads=[1, 2]) is None


@pytest.mark.parametrize("unit", UNITS[:2], ids=lambda flags: flags[-1])
def test_tables(unit, tmp_path):
    assert Comparison([HERE / "lanes/tables.c", *unit], tmp_path).difference("force", threads=[2]) is None


def test_rows_of_tables_are_vectorized(tmp_path):
    found = transforms(HERE / "lanes/tables.c", tmp_path)
    assert all("prefix scan" in found[name] for name in ("align", "subsequence", "cheapest_path", "edit_row"))
    assert all("vectorized" in found[name] for name in ("knapsack", "coins"))


def transforms(source, folder):
    """By function, when planned for AVX-512. The program is not run."""
    subprocess.run([WEFTCC, "--strict", "--cores=2", "-march=icelake-server", "--report=report.json",
                    source, "-lm"], cwd=folder, check=True)
    found = {}
    for loop in json.loads((folder / "report.json").read_text())["loops"]:
        found.setdefault(loop["function"], set()).update(loop["transforms"])
    return found


@pytest.mark.parametrize("program, function, transform", [
    ("whole/mandelbrot", "main", "outer loop across lanes"),
    ("whole/kmeans", "assign", "rows transposed"),
    ("whole/black_scholes", "main", "vector maths functions"),
    ("whole/number_theory", "main", "vector division"),
    ("whole/nonce_search", "main", "extremum across lanes"),
    ("whole/image_filters", "blur", "borders peeled"),
    ("workloads/diamond_search", "block_sad", "two loops in one vector"),
])
def test_choice(program, function, transform, tmp_path):
    assert transform in transforms(HERE / f"{program}.c", tmp_path)[function]


def test_leaves_a_recurrence_alone(tmp_path):
    source = tmp_path / "sum.c"
    source.write_text("""
        double a[100000];
        int main(void) { double s = 0; for (int i = 0; i < 100000; i++) s += a[i]; return s > 0; }
    """)
    assert "vectorized" not in transforms(source, tmp_path)["main"]


def test_maths_functions_give_the_librarys_bits(tmp_path):
    subprocess.run(["clang-19", "-O2", "-march=native", "-ffp-contract=off", f"-I{ROOT}/runtime/vector",
                    HERE / "lanes/vector_math.c", "-lm"], cwd=tmp_path, check=True)
    lines = subprocess.check_output([tmp_path / "a.out", "4000000"], text=True).splitlines()
    has_unit = "avx512dq" in Path("/proc/cpuinfo").read_text()
    assert len(lines) == 8
    for _, wrong, left in map(str.split, lines):
        assert wrong == "0"
        assert float(left) < 0.9 if has_unit else float(left) == 1
