#!/usr/bin/python3
"""Prints a C program of random loop nests: nests.py SEED [NEST].

Each nest is a function that is called a few times, with other sizes and with arguments that may
overlap. After each call the program prints the nest's number and a hash of all its data. Given NEST,
the program holds that nest alone.
"""
import sys
from pathlib import Path
from random import Random

from expressions import ELEMENTS, LENGTH, SIDE, Scope, View
from statements import Statements, braced

NESTS = 12
FIELDS = {"x": "float", "y": "float", "count": "uint32_t", "tag": "uint8_t", "low": "uint8_t",
          "high": "uint8_t"}


class Nest:
    def __init__(self, seed, number):
        self.random = Random(f"{seed} {number}")
        self.name = f"nest{number}"
        self.number = number
        self.globals = []
        self.parameters = []
        self.arguments = []  # for each parameter, a function that gives an argument
        self.arrays = []  # (name, element) of all that must be filled and hashed
        self.pools = {}  # element to the arrays that pointers may point into
        self.sharing = 0.0

    def add_array(self, element, shape):
        name = f"data{self.number}_{len(self.arrays)}"
        self.globals.append(f"static {element} {name}{shape};")
        self.arrays.append((name, element))
        return name

    def add_pointer(self, element, declarator, wrap):
        own = self.add_array(element, f"[{LENGTH + 2 * SIDE}]")
        self.pools.setdefault(element, []).append(own)
        self.parameters.append(f"{element} {declarator}")

        def argument():
            is_shared = self.random.random() < self.sharing
            pool = self.random.choice(self.pools[element]) if is_shared else own
            return wrap(f"{pool} + {self.random.choice([0, 0, 0, 1, 2, 5, 17, SIDE])}")

        self.arguments.append(argument)

    def add_view(self, element):
        pick = self.random.choice
        form = pick(["flat", "grid", "grid", "pointer", "pointer", "matrix", "rows", "field"])
        name = f"a{len(self.parameters)}"
        if form == "flat":
            array = self.add_array(element, f"[{LENGTH}]")
            return View(array + "[{}]", element, (LENGTH,))
        if form == "grid":
            array = self.add_array(element, f"[{SIDE}][{SIDE}]")
            return View(array + "[{}][{}]", element, (SIDE, SIDE))
        if form == "field":
            field = pick(list(FIELDS))
            return View("items[{}]." + field, FIELDS[field], (LENGTH,))
        if form == "pointer":
            self.add_pointer(element, "*" + name, lambda start: start)
            return View(name + "[{}]", element, (LENGTH,))
        if form == "matrix":
            self.add_pointer(element, f"{name}[][side]", lambda start: f"(void *)({start})")
        else:
            self.globals.append(f"static {element} *rows{self.number}_{name}[{SIDE}];")
            self.add_pointer(element, "**" + name, lambda start: (
                f"POINT_ROWS(rows{self.number}_{name}, {start}, "
                f"{pick([SIDE, SIDE, SIDE, 9])}, {pick([SIDE, SIDE, SIDE, 5])})"))
        return View(name + "[{}][{}]", element, (SIDE, SIDE))

    def call(self, is_first):
        pick, between = self.random.choice, self.random.randint
        self.sharing = 0 if is_first else 0.6
        n, m = (between(17, 40) if is_first else pick([0, 1, 2, between(3, 40), 32]) for _ in "nm")
        sizes = [n, m, pick([m, 48, 48, between(0, 48)]), pick([0, 1, between(2, 700), 700, 700]),
                 between(0, 3), between(-4, 4), SIDE]
        hide = "unknown({})" if self.random.random() < 0.7 else "{}"
        arguments = [hide.format(size) for size in sizes] + [make() for make in self.arguments]
        return [
            "reset();",
            *(f"FILL({name}, {element}, {at});" for at, (name, element) in enumerate(self.arrays)),
            f"{self.name}({', '.join(arguments)});",
            *(f"HASH({name}, {element});" for name, element in self.arrays),
            f"report({self.number});",
        ]

    def write(self):
        """The definitions, and the lines of main."""
        common = self.random.choice(list(ELEMENTS))
        views = [
            self.add_view(common if self.random.random() < 0.7 else self.random.choice(list(ELEMENTS)))
            for _ in range(self.random.randint(2, 4))
        ]
        views[0].is_output = True
        statements = Statements(self.random)
        body = statements.sweeps(Scope(views))
        parameters = [f"int {name}" for name in "n m w length step shift side".split()]
        function = braced(
            f"static void {self.name}({', '.join(parameters + self.parameters)})",
            [*statements.declarations, *body, "done:;",
             *(f"NOTE({result});" for result in statements.results)])
        calls = [line for at in range(self.random.randint(1, 3)) for line in self.call(at == 0)]
        return [*self.globals, *function, ""], calls


def program(seed, only=None):
    definitions, calls = [], []
    for number in range(NESTS) if only is None else [only]:
        more_definitions, more_calls = Nest(seed, number).write()
        definitions += more_definitions
        calls += more_calls
    prelude = Path(__file__).with_name("prelude.h").read_text()
    return "\n".join([prelude, *definitions, *braced("int main(void)", calls), ""])


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    print(program(*map(int, sys.argv[1:])), end="")
