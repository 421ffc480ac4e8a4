"""Writes seeded C programs in which a serial loop repeats a few loops and stores over small arrays, so
that what a core keeps of an array is overwritten in every way. All arithmetic is unsigned, and every
subscript is in range.

`python3 rounds.py SEED` prints one program.
"""
import random
import sys

ARRAYS = ("a", "b", "c", "p", "q")
MARGIN = 40


def sweep(rng, count):
    """Independent iterations, unless the pointers have come to overlap."""
    target, *sources = rng.sample(ARRAYS, 3)
    at = rng.choice(["i", "i", "i", f"i + {rng.randrange(MARGIN)}", f"{count} - i"])
    terms = [f"{name}[i + {rng.choice([0, 0, rng.randrange(MARGIN)])}]" for name in sources]
    store = f"{target}[{at}] {rng.choice(['=', '+=', '^='])} {terms[0]} * 3 + ({terms[1]} >> 1) + i;"
    condition = rng.choice(["", "", "", f"if ({terms[0]} % 5) "])
    lower = rng.choice(["0", "0", "0", "3", "round * 9"])
    return f"for (int i = {lower}; i < {count}; i += {rng.choice([1, 1, 1, 1, 2])}) {condition}{store}"


def rows(rng, count):
    target, source = rng.sample(ARRAYS, 2)
    width = rng.choice(["31", "width"])
    return (f"for (int y = 1; y < {count // 31 - 1}; y++) for (int x = 1; x < {width} - 1; x++) "
            f"{target}[y * {width} + x] = {source}[(y - 1) * {width} + x] + {source}[(y + 1) * {width} + x - 1];")


def recurrences(rng, count):
    """Tasks. `t` and `u` are used nowhere else, and may be dead."""
    tasks = []
    for target in ("t", "u", *rng.choices(("t", "u", "a", "b", "c"), k=3)):
        source = rng.choice(("a", "b", "c") if len(tasks) < 2 and rng.random() < 0.8 else ("t", "u", "a"))
        end = rng.choice([count + MARGIN, count + MARGIN, count])
        tasks.append(f"{{ unsigned s = round; for (int i = 0; i < {end}; i++) "
                     f"{target}[i] {rng.choice(['=', '=', '+='])} s = s * 5 + (s >> 3) + {source}[i]; }}")
    return "\n        ".join(tasks)


def disturbance(rng, count):
    target, source = rng.sample(ARRAYS, 2)
    action = rng.choice([f"{target}[{source}[round] % {count}] += round;",
                         f"{target}[{rng.randrange(count)}] = {source}[7] + 1;",
                         f"memset({target} + {rng.randrange(count - 99)}, round, 99);",
                         "{ unsigned *swap = p; p = q; q = swap; }",
                         f"p = round % 2 ? c + 1 : heap + {rng.randrange(MARGIN)};"])
    return rng.choice(["", f"if (round % 4 == {rng.randrange(4)}) "]) + action


def program(seed):
    rng = random.Random(seed)
    count = rng.randrange(400, 3000)
    steps = [sweep, *rng.choices([sweep, rows, disturbance, recurrences], [3, 1, 4, 1], k=4)]
    rng.shuffle(steps)
    body = "\n        ".join(step(rng, count) for step in steps)
    return f"""\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
enum {{ LENGTH = {count + 2 * MARGIN + 2} }};
static unsigned a[LENGTH], b[LENGTH], c[LENGTH], t[LENGTH], u[LENGTH];
static volatile int hidden = 31;
int main(void)
{{
    unsigned *heap = calloc(2 * LENGTH, sizeof *heap), *p = heap, *q = heap + LENGTH, hash = 0;
    int width = hidden;
    for (int round = 0; round < 12; round++) {{
        {body}
    }}
#pragma weft serial
    for (int i = 0; i < LENGTH; i++)
        hash = hash * 16777619u ^ (a[i] + 3 * b[i] + 5 * c[i] + 7 * heap[i] + 11 * heap[LENGTH + i]);
    printf("%08x\\n", hash);
    return 0;
}}
"""


if __name__ == "__main__":
    print(program(int(sys.argv[1])), end="")
