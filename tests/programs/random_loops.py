"""Writes seeded C programs of independent loops, with every feature that the vectorizer handles.

Each expression carries the interval of its values, so that none has undefined behaviour.
`python3 random_loops.py SEED` prints one program.
"""
import random
import sys
from collections import namedtuple

LIMITS = {
    **{f"int{bits}_t": (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": (0, (1 << bits) - 1) for bits in (8, 16, 32, 64)},
}
REALS = ("float", "double")
TYPES = (*LIMITS, *REALS)
LENGTH, WIDEST_ROW = 200, 20
Value = namedtuple("Value", "text type low high")

PRELUDE = """\
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static uint64_t state = 1, digest;
static uint32_t counts[9];
static uint64_t draw(void)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 61 ? (state ^ state >> 29) >> (state >> 40 & 7) * 8 : -(state >> 58);
}
static void absorb(const void *data, size_t bytes)
{
#pragma weft serial
    for (size_t i = 0; i < bytes; i++)
        digest = digest * 1099511628211u ^ ((const unsigned char *)data)[i];
}
#define FILL(a) _Pragma("weft serial") for (size_t k = 0; k < sizeof a / sizeof *a; k++) a[k] = draw()
#define FILL_REAL(a) _Pragma("weft serial") for (size_t k = 0; k < sizeof a / sizeof *a; k++) a[k] = (int8_t)draw() / 8.0
"""


def any_of(text, type):
    return Value(text, type, *LIMITS.get(type, (0, 0)))


def converted(value, type):
    if value.type in REALS and type in LIMITS:
        text = f"(int32_t)(fabs({value.text}) < 1e4 ? {value.text} : 7)"
        value = Value(text, "int32_t", -10000, 10000)
    whole = any_of(f"(({type}){value.text})", type)
    if type in LIMITS and whole.low <= value.low and value.high <= whole.high:
        return whole._replace(low=value.low, high=value.high)
    return whole


def common_type(*values):
    ranks = ("int32_t", "uint32_t", "int64_t", "uint64_t", *REALS)
    return ranks[max(ranks.index(v.type) if v.type in ranks else 0 for v in values)]


def arithmetic(op, a, b):
    type = common_type(a, b)
    a, b = converted(a, type), converted(b, type)
    if type.startswith("int") and op in "+-*":
        ends = [eval(f"({x}) {op} ({y})") for x in (a.low, a.high) for y in (b.low, b.high)]
        if LIMITS[type][0] <= min(ends) and max(ends) <= LIMITS[type][1]:
            return Value(f"({a.text} {op} {b.text})", type, min(ends), max(ends))
        return arithmetic(op, converted(a, "u" + type), converted(b, "u" + type))
    return any_of(f"({a.text} {op} {b.text})", type)


class Loop:
    """One function, with one loop whose iterations are independent."""

    def __init__(self, rng, name):
        self.rng, self.name = rng, name
        self.types = rng.sample(TYPES, rng.choice((1, 1, 2, 3, 5)))
        self.stride = rng.choice((1, 1, 1, 2, 3, 4, 7, 8, WIDEST_ROW))
        self.paired = rng.random() < 0.2
        self.out_type = rng.choice(self.types)
        self.variables, self.counters, self.exits, self.arrays = [], ["i"], [], []
        self.carried, self.names = [], 0

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def index(self, limit):
        choice = self.rng.random()
        if choice < 0.4:
            return str(self.rng.randrange(limit))
        source = self.rng.choice(self.counters) if choice < 0.8 else self.integer(1).text
        return f"(uint32_t){source} % {limit}"

    def own_place(self):
        if self.paired:
            return "out[i * 8 + j]" if self.stride < 4 else "out[j * 24 + i]"
        return f"out[i * {self.stride} + {self.rng.randrange(self.stride)}]"

    def load(self):
        rng, type = self.rng, self.rng.choice(self.types)
        subscripts = [
            lambda: "i",
            lambda: f"i + {rng.choice(self.counters)}",
            lambda: f"i * {self.stride} + {rng.randrange(self.stride)}",
            lambda: f"i * {self.stride} + {rng.choice(self.counters)}",
            lambda: f"{LENGTH} - i",
            lambda: "i < 2 ? 0 : i - 2",
            lambda: "(i + n - 1) % n",
            lambda: "i + 2 < n ? i + 2 : n - 1",
            lambda: "i * (n & 7) + 1",
            lambda: self.index(LENGTH),
        ]
        choice = rng.random()
        if choice < 0.1:
            return any_of(f"table_{type}[{self.index(27)}]", type)
        if choice < 0.2:
            return any_of(self.own_place(), self.out_type)
        if choice < 0.35 and self.arrays:
            name, type = rng.choice(self.arrays)
            return any_of(f"{name}[{self.index(5)}]", type)
        return any_of(f"in_{type}[{rng.choice(subscripts)()}]", type)

    def leaf(self):
        choice = self.rng.random()
        if choice < 0.35 and self.variables:
            return any_of(*self.rng.choice(self.variables))
        if choice < 0.5:
            return Value(self.rng.choice(self.counters + ["n"]), "int32_t", 0, 2 * LENGTH)
        if choice < 0.62:
            constant = self.rng.choice((0, 1, 2, 3, 7, 100, 255, 256, 32767, 65535, -1, -128))
            return Value(f"({constant})", "int32_t", constant, constant)
        return self.load()

    def integer(self, depth):
        value = self.value(depth)
        return value if value.type in LIMITS else converted(value, "int32_t")

    def condition(self, depth):
        choice = self.rng.random()
        if choice < 0.25 and depth > 0:
            op = self.rng.choice(("&&", "||"))
            return f"({self.condition(depth - 1)} {op} {self.condition(depth - 1)})"
        if choice < 0.45:
            return f"({self.integer(depth).text} & {self.rng.choice((1, 2, 6))})"
        op = self.rng.choice(("<", "<=", ">", ">=", "==", "!="))
        return f"({self.value(depth).text} {op} {self.value(depth).text})"

    def division(self, depth):
        a, b = self.integer(depth), self.integer(depth)
        type = common_type(a, b)
        a, b, op = converted(a, type), converted(b, type), self.rng.choice("/%")
        if self.rng.random() < 0.4:
            return any_of(f"({a.text} {op} {self.rng.choice((2, 3, 8, 10, 255, 70001))})", type)
        return any_of(f"({b.text} == 0 || {b.text} == -1 ? 5 : {a.text} {op} {b.text})", type)

    def shift(self, depth):
        a = self.integer(depth)
        a = converted(a, common_type(a))
        count = self.rng.choice(("1", "4", "8", "15", "17", f"({self.integer(0).text} & 7)"))
        if self.rng.random() < 0.6:
            return a._replace(text=f"({a.text} >> {count})", low=min(a.low, 0), high=max(a.high, 0))
        type = a.type if a.type.startswith("u") else "u" + a.type
        return any_of(f"(({type}){a.text} << {count})", type)

    def magnitude(self, depth):
        a = converted(self.value(depth), self.rng.choice(("int16_t", "uint8_t", *REALS)))
        if a.type in LIMITS:
            return Value(f"abs({a.text} - {converted(self.leaf(), a.type).text})", "int32_t", 0, 65535)
        suffix = "f" if a.type == "float" else ""
        call = self.rng.choice(("sqrt", "floor", "ceil", "round", "sin", "cos", "cbrt"))
        return any_of(f"{call}{suffix}(fabs{suffix}({a.text}))", a.type)

    def value(self, depth):
        rng = self.rng
        if depth == 0 or rng.random() < 0.15:
            return self.leaf()
        depth -= 1
        kind = rng.randrange(12)
        if kind < 4:
            return arithmetic(rng.choice("+-*"), self.value(depth), self.value(depth))
        if kind == 4:
            return arithmetic(rng.choice("&|^"), self.integer(depth), self.integer(depth))
        if kind < 7:
            return converted(self.value(depth), rng.choice(self.types + list(LIMITS)))
        if kind == 7:
            a, b = self.value(depth), self.value(depth)
            type = common_type(a, b)
            test = rng.choice((self.condition(depth), f"{a.text} < {b.text}"))
            return any_of(f"({test} ? {a.text} : {b.text})", type)
        if kind == 8:
            return Value(f"!{self.condition(depth)}", "int32_t", 0, 1)
        return (self.division, self.shift, self.magnitude)[kind - 9](depth)

    def stored(self, type):
        """Reals stay finite, because the bits of a NaN are not defined."""
        value = converted(self.value(self.rng.randrange(1, 4)), type).text
        return value if type in LIMITS else f"fabs({value}) < 1e6 ? {value} : 1"

    def declaration(self):
        type = self.rng.choice(self.types + ["int32_t"])
        if self.rng.random() < 0.15:
            name, values = self.fresh("a"), [converted(self.leaf(), type).text for _ in range(5)]
            self.arrays.append((name, type))
            return f"{type} {name}[5] = {{ {', '.join(values)} }};"
        name, value = self.fresh("v"), self.stored(type)
        self.variables.append((name, type))
        return f"{type} {name} = {value};"

    def carry(self):
        name, kind = self.fresh("c"), self.rng.randrange(8)
        if kind == 6:
            return f"counts[{self.index(9)}] += (uint32_t){self.integer(1).text};"
        if kind == 7:
            self.carried.append((name, "int32_t"))
            array, op = f"in_{self.rng.choice(self.types)}", self.rng.choice(("<", ">="))
            return f"if ({array}[i] {op} {array}[{name}]) {name} = i;"
        type = self.rng.choice(("uint8_t", "uint32_t", "uint64_t") if kind < 3 else TYPES)
        self.carried.append((name, type))
        if kind == 0:
            return f"{name} {self.rng.choice('+^|&')}= ({type}){self.integer(2).text};"
        if kind < 3:
            a, b = (converted(self.load(), ("uint8_t", "int16_t")[kind - 1]).text for _ in "ab")
            return f"{name} += abs({a} - {b});" if kind == 1 else f"{name} += {a} * {b};"
        if kind == 3:
            return f"{name} = {self.stored(type)};"
        if kind == 4 and type in REALS:
            return f"{name} += {self.stored(type)};"
        if kind == 4 and type.startswith("u"):
            return f"{name} = {name} * 31u ^ {converted(self.value(2), type).text};"
        where, op = self.fresh("c"), self.rng.choice(("<", "<=", ">", ">="))
        self.carried.append((where, "int32_t"))
        return f"{{ {type} e = {self.stored(type)}; if (e {op} {name}) {{ {name} = e; {where} = i; }} }}"

    def inner_loop(self, depth):
        rng, counter = self.rng, self.fresh("k")
        varying = f"(int)({self.integer(1).text} & 7)"
        lower, upper = rng.choice((
            ("0", str(rng.choice((2, 3, self.stride, 19)))), ("0", "n % 5"), ("0", varying),
            ("i", "i + 3"), ("i + 1", "n / 8"), (varying, "9"),
        ))
        self.counters.append(counter)
        self.exits.append(("break;", "continue;"))
        body = self.block(depth - 1)
        self.exits.pop()
        test = f" && {self.condition(1)}" if rng.random() < 0.2 else ""
        self.counters.pop()
        end = self.fresh("end")
        if rng.random() < 0.15:
            return f"{{ int {counter} = 0; do {body} while (++{counter} < 6{test}); }}"
        return f"for (int {counter} = {lower}, {end} = {upper}; {counter} < {end}{test}; {counter}++) {body}"

    def statement(self, depth):
        rng, kind = self.rng, self.rng.randrange(12 if depth > 0 else 7)
        if kind < 3 and self.variables:
            name, type = rng.choice(self.variables)
            return f"{name} = {self.stored(type)};"
        if kind == 3 and self.arrays and rng.random() < 0.2:
            (name, type), pointer = rng.choice(self.arrays), self.fresh("p")
            step = f"if {self.condition(0)} {pointer}++;"
            return f"{{ {type} *{pointer} = {name} + 1; {step} {pointer}[2] = {pointer}[-1]; }}"
        if kind == 3 and self.arrays:
            name, type = rng.choice(self.arrays)
            return f"{name}[{self.index(5)}] = {self.stored(type)};"
        if kind == 4 and rng.random() < 0.9:
            return self.carry()
        if kind == 5:
            jumps = ["goto done;", *(self.exits[-1] * 3 if self.exits else ())]
            return f"if {self.condition(1)} {rng.choice(jumps)}"
        if kind < 7:
            return f"{self.own_place()} = {self.stored(self.out_type)};"
        if kind < 10:
            otherwise = f" else {self.block(depth - 1)}" if rng.random() < 0.5 else ""
            return f"if {self.condition(1)} {self.block(depth - 1)}{otherwise}"
        return self.inner_loop(depth)

    def block(self, depth):
        variables, arrays = len(self.variables), len(self.arrays)
        lines = [self.declaration() for _ in range(self.rng.randrange(2))]
        lines += [self.statement(depth) for _ in range(self.rng.randrange(1, 4))]
        del self.variables[variables:], self.arrays[arrays:]
        return "{\n" + "\n".join(lines) + "\n}"

    def function(self):
        rng = self.rng
        if self.paired:
            self.counters.append("j")
        lines = [self.declaration() for _ in range(rng.randrange(1, 4))]
        lines += [self.block(rng.randrange(4)), "done:;"]
        for name, _ in self.variables:
            total = arithmetic("+", any_of(self.own_place(), self.out_type), any_of(name, _))
            lines.append(f"{self.own_place()} = {converted(total, self.out_type).text};")
        end = rng.choice(("8", "n % 24") if self.paired else ("n", "n", "n", "64", "37"))
        carried = "".join(f"{type} {name} = 3;\n" for name, type in self.carried)
        absorbed = "".join(f"absorb(&({type}){{ {name} }}, sizeof {name});\n" for name, type in self.carried)
        return (
            f"static void {self.name}(int n)\n{{\nstatic {self.out_type} out[{LENGTH * WIDEST_ROW}];\n"
            f"{carried}for (int i = {rng.choice((0, 0, 1))}; i < {end}; i++)\n"
            + ("for (int j = 0; j < 8; j++)\n" if self.paired else "")
            + "{\n" + "\n".join(lines) + f"\n}}\nabsorb(out, sizeof out);\nabsorb(counts, sizeof counts);\n{absorbed}}}\n"
        )


def program(seed, loops=6):
    rng = random.Random(seed)
    text = PRELUDE
    for type in TYPES:
        text += f"static {type} in_{type}[{LENGTH * (WIDEST_ROW + 3)}], table_{type}[27];\n"
    text += "".join(Loop(rng, f"loop{n}").function() for n in range(loops))
    text += "int main(int argc, char **argv)\n{\n"
    for type in TYPES:
        fill = "FILL_REAL" if type in REALS else "FILL"
        text += f"{fill}(in_{type});\n{fill}(table_{type});\n"
    for n in range(loops):
        text += f"digest = 0;\nfor (int n = argc; n < {LENGTH}; n += n / 2 + 1)\nloop{n}(n);\n"
        text += f'printf("loop{n} %llx\\n", (unsigned long long)digest);\n'
    return text + "}\n"


if __name__ == "__main__":
    print(program(int(sys.argv[1])), end="")
