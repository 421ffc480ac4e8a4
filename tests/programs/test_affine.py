"""Affine nests: the rescheduled program prints the reference's bytes, and the report says how.

AFFINE_SEEDS=first:end runs other random nests than the usual few.
"""
import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from compare import WEFTCC

HERE = Path(__file__).parent
PROGRAMS = HERE / "affine"
SEEDS = range(*map(int, os.environ.get("AFFINE_SEEDS", "0:2").split(":")))

# Empty, smaller than a tile, whole tiles, ragged, and more than one block in each direction.
SIZES = [(0, 5, 5), (5, 5, 0), (1, 1, 1), (7, 9, 11), (96, 64, 32), (45, 131, 77), (301, 270, 533)]


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def check(source, folder, flags, sizes):
    """Compares the outputs at each size, and returns the report's transformations by line."""
    reference, program, report = folder / "reference", folder / "program", folder / "report.json"
    common = [f"-I{PROGRAMS}", source, "-lm", "-o"]
    run("clang-19", "-O1", "-ffp-contract=off", *common, reference)
    run(WEFTCC, "--strict", "--cores=3", f"--report={report}", "-O2", *flags, *common, program)
    for size in sizes:
        assert run(program, *size) == run(reference, *size), f"at size {size}"
    loops = json.loads(report.read_text())["loops"]
    return {loop["line"]: loop.get("transforms", []) for loop in loops
            if loop["file"].endswith(source.name)}


@pytest.mark.parametrize("name, flags", [
    ("products", ["-march=native"]),
    ("solvers", ["-march=native"]),
    ("paths", ["-march=native"]),
    ("sweeps", ["-march=native", "--force"]),
    ("stencils", ["-march=native", "--force"]),
    ("pivots", ["-march=native", "--force"]),
    ("steps", ["-march=native", "--force"]),
    ("products", ["-march=x86-64", "--force"]),
    ("sweeps", ["-march=x86-64"]),
], ids=lambda value: value if isinstance(value, str) else " ".join(value))
def test_program(name, flags, tmp_path):
    source = PROGRAMS / f"{name}.c"
    transforms = check(source, tmp_path, flags, SIZES)
    expected = {number: match[1] for number, line in enumerate(source.read_text().split("\n"), 1)
                if (match := re.search(r"expect: (\S+)", line))}
    assert expected
    assert {line: word for line, word in expected.items() if word not in transforms[line]} == {}


@pytest.mark.parametrize("name", ["products", "stencils"])
def test_the_original_code_runs_without_scratch_memory(name, tmp_path):
    refusal = tmp_path / "refusal.c"
    refusal.write_text("""#include <stdio.h>
        void *memalign(size_t align, size_t bytes) { fputs("refused", stderr); return NULL; }""")
    check(PROGRAMS / f"{name}.c", tmp_path, [refusal], [SIZES[-2]])
    done = subprocess.run([tmp_path / "program", *map(str, SIZES[-2])], capture_output=True)
    assert b"refused" in done.stderr


def random_nest(rng):
    """Three loops in any order and direction, around an update that may feed on its own results."""
    order = rng.sample("ijk", 3)

    def sometimes(chance, text):
        return text if rng.random() < chance else ""

    def element(*counters):
        first, second = rng.sample(counters, 2) if len(counters) > 1 else counters * 2
        second += sometimes(0.1, f" + {first}")
        return f"{rng.choice('aabc')}[{first}{sometimes(0.2, ' + 1')}][{second}]"

    def header(depth):
        counter, outer = order[depth], order[:depth]
        lower, upper = (rng.choice(outer) + rng.choice(["", " + 1"])
                        if outer and rng.random() < 0.3 else end for end in ("0", "n"))
        if rng.random() < 0.2:
            return f"for (int {counter} = {upper} - 1; {counter} >= {lower}; {counter}--) {{"
        step = rng.choice([1] * 12 + [2, 3])
        return f"for (int {counter} = {lower}; {counter} < {upper}; {counter} += {step}) {{"

    def aside(depth):
        counters = order[:depth]
        return f"{element(*counters)} {rng.choice(['+=', '='])} {element(*counters)} >> 1;"

    target = rng.choice(["a[i][j]"] * 5 + ["a[0][j]", "a[1][i]", "a[i][i + j]"])
    term = f"({element('i', 'k')} >> 2) * {element('k', 'j')}"
    through_scalar = order[2] == "k" and rng.random() < 0.5
    total = "s" if through_scalar else target
    update = rng.choice([f"{total} = {total} * 3 + {term};"] * 3 + [
        f"if ({term} < {total}) {total} = {term};",
        f"if ({term} < {total}) {{ {total} = {term}; c[i][j] += k; }}",
        f"unsigned t = {term}; {total} = {total} * 5 + t; b[k][j] ^= t;"])
    border = sometimes(0.25, rng.choice(["if (j + k < n)", "if (i != k)", "if (k - j < 9)"]))
    start = f"unsigned s = {element('i', 'j')};" if through_scalar else ""
    finish = f"{target} {rng.choice(['=', '^='])} s;" if through_scalar else ""
    return "\n".join([header(0), sometimes(0.1, aside(1)), header(1), sometimes(0.2, aside(2)),
                      start, header(2), f"{border} {{ {update} }}", "}", finish,
                      sometimes(0.3, aside(2)), "}", "}"])


def random_stencil(rng):
    """A time loop around sweeps over a plane, in place or not."""
    def neighbour():
        return f"{rng.choice('aabc')}[i + {rng.randint(-2, 2)}][j + {rng.randint(-2, 2)}]"

    def sweep():
        loops = [rng.choice([f"for (int {x} = 2; {x} < n - 1; {x}++)"] * 4 +
                            [f"for (int {x} = n - 2; {x} >= 2; {x}--)"])
                 for x in rng.choice(["ij", "ij", "ij", "ji"])]
        target = rng.choice("aab")
        terms = rng.choice([[neighbour() for _ in range(rng.randint(1, 4))],
                            [f"{target}[i][j - 1]", f"c[i + {rng.randint(-1, 1)}][j]"]])
        return f"{' '.join(loops)} {target}[i][j] = 3 * ({' ^ '.join(terms)}) + j;"

    border = f"for (int j = 0; j < n; j++) a[{rng.choice(['0', 'n - 1'])}][j] += b[2][j] + t;"
    parts = [sweep() for _ in range(rng.choice([1, 1, 2, 3]))] + [border] * (rng.random() < 0.2)
    return "if (n > 2) for (int t = 0; t < n % 50; t++) {\n" + "\n".join(parts) + "\n}"


@pytest.mark.parametrize("generate", [random_nest, random_stencil])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_nests(generate, seed, tmp_path):
    rng = random.Random(seed)
    arrays = ", ".join(f"unsigned {name}[n + 1][2 * n + 1]" for name in "abc")
    count = 3
    kernels = "".join(f"KERNEL void nest{at}(int n, {arrays})\n{{\n{generate(rng)}\n}}\n"
                      for at in range(count))
    calls = "".join(f"""{{
        int *a = ints(size), *b = ints(size), *c = ints(size);
        nest{at}(n, (void *)a, (void *)b, (void *)c);
        SHOW("a{at}", a, size), SHOW("b{at}", b, size), SHOW("c{at}", c, size);
    }}""" for at in range(count))
    source = tmp_path / "nests.c"
    source.write_text(f"""#include "common.h"\n{kernels}
int main(int argc, char **argv)
{{
    int n = atoi(argv[argc - 1]), size = (n + 1) * (2 * n + 1);
    {calls}
}}
""")
    check(source, tmp_path, ["-march=native", "--force"], [(0,), (2,), (37,), (291,)])
