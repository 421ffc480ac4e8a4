"""Random C expressions without undefined behaviour.

Every signed value carries the range that it lies in, so that nothing overflows and every subscript
is in bounds.
"""
from dataclasses import dataclass, field

SIDE = 64  # of a two-dimensional array
LENGTH = SIDE * SIDE  # elements that any view may use
SMALL = 1 << 14  # the product of two such values fits an int

# For each element type: how its values compute, and their range if that is as an int.
ELEMENTS = {
    "uint8_t": ("int", 0, 255),
    "int8_t": ("int", -128, 127),
    "int16_t": ("int", -32768, 32767),
    "uint16_t": ("int", 0, 65535),
    "int32_t": ("int", -(1 << 31), (1 << 31) - 1),
    "uint32_t": ("uint32_t", 0, 0),
    "uint64_t": ("uint64_t", 0, 0),
    "float": ("float", 0, 0),
    "double": ("double", 0, 0),
}
FLOATS = ("float", "double")


@dataclass
class Value:
    text: str
    kind: str = "int"
    low: int = 0
    high: int = 0


@dataclass
class View:
    """A way to name elements: `pattern` takes one subscript for each of `limits`."""

    pattern: str
    element: str
    limits: tuple
    is_output: bool = False


@dataclass
class Scope:
    views: list
    counters: list = field(default_factory=list)
    scalars: list = field(default_factory=list)
    may_continue: bool = False

    def nested(self):
        return Scope(list(self.views), list(self.counters), list(self.scalars), self.may_continue)


def of_element(text, element):
    return Value(text, *ELEMENTS[element])


def constant(number):
    return Value(str(number) if number >= 0 else f"({number})", "int", number, number)


def combine(left, op, right):
    ends = [
        {"+": a + b, "-": a - b, "*": a * b}[op]
        for a in (left.low, left.high)
        for b in (right.low, right.high)
    ]
    return Value(f"({left.text} {op} {right.text})", "int", min(ends), max(ends))


class Expressions:
    def __init__(self, random):
        self.random = random
        self.irregularity = 0.0  # how often a subscript is not simply a counter
        self.is_affine = False  # only what a polyhedral scheduler takes

    def chance(self, probability):
        return self.random.random() < probability

    def fit(self, index, limit):
        if index.low < 0:
            index = combine(index, "+", constant(-index.low))
        return index if index.high < limit else Value(f"{index.text} % {limit}", high=limit - 1)

    def irregular(self, scope, counter):
        pick, between = self.random.choice, self.random.randint
        other = pick(scope.counters)
        makers = [
            lambda: combine(counter, "+", constant(between(-3, 9))),
            lambda: combine(counter, "+", constant(pick([-1, 1]))),
            lambda: combine(constant(pick([-1, 2, 3, 4])), "*", counter),
            lambda: combine(combine(constant(2), "*", counter), "+", constant(1)),
            lambda: combine(counter, pick("+-"), other),
            lambda: combine(counter, "+", Value("shift", "int", -4, 4)),
            lambda: combine(Value("n", high=40), "-", counter),
            lambda: other,
            lambda: constant(between(0, 5)),
        ]
        makers += [] if self.is_affine else [
            lambda: combine(counter, "*", Value("step", "int", 0, 3)),
            lambda: Value(f"({counter.text} {pick(['/ 2', '>> 1', '% 7', '& 12'])})",
                          high=counter.high),
            lambda: Value(f"({counter.text} ^ 1)", high=counter.high + 1),
            lambda: Value(f"(uint8_t)({counter.text} + {between(200, 255)})", high=255),
            lambda: Value(f"(({counter.text} + 4294967290u) + 8u)", high=counter.high + 2),
            lambda: Value(f"({counter.text} > 0 ? {counter.text} - 1 : 0)", high=counter.high),
            lambda: Value(f"shuffled[{counter.text}]", high=1023),
            lambda: Value(f"repeated[{counter.text}]", high=SIDE - 1),
            lambda: combine(counter, "+", Value(f"offsets[{other.text} & 3]", "int", -2, 3)),
        ]
        return pick(makers)()

    def subscript(self, scope, counter, irregularity):
        return self.irregular(scope, counter) if self.chance(irregularity) else counter

    def access(self, scope, view, irregularity):
        if not scope.counters:
            return view.pattern.format(*(self.random.randrange(limit) for limit in view.limits))
        first, last = scope.counters[0], scope.counters[-1]
        if len(scope.counters) > 2 and self.chance(0.5):
            first, last = self.random.sample(scope.counters, 2)
        elif self.chance(0.1):
            first, last = last, first
        row, column = (self.subscript(scope, counter, irregularity) for counter in (first, last))
        if len(view.limits) == 2:
            indexes = [row, column]
        elif first is not last and self.chance(0.75):
            stride = self.random.choice([constant(SIDE), Value("w", high=48), Value("m", high=40)])
            indexes = [combine(combine(row, "*", stride), "+", column)]
        else:
            indexes = [self.random.choice([row, row, column])]
        if len(indexes) == 2 and first is last and self.chance(0.7):
            indexes[self.random.randrange(2)] = self.random.choice(
                [constant(2), Value("step", high=3)])
        if self.is_affine and len(indexes) == 2:
            indexes = [index if index.high - min(index.low, 0) < SIDE else last for index in indexes]
        return view.pattern.format(*(self.fit(*pair).text for pair in zip(indexes, view.limits)))

    def load(self, scope):
        inputs = [view for view in scope.views if not view.is_output]
        view = self.random.choice(inputs if inputs and self.chance(0.85) else scope.views)
        irregularity = self.irregularity if view.is_output else 0.4
        return of_element(self.access(scope, view, irregularity), view.element)

    def leaf(self, scope):
        if self.chance(0.6):
            return self.load(scope)
        named = scope.scalars * 2 + scope.counters + [constant(self.random.randint(-9, 99))]
        return self.random.choice(named)

    def convert(self, value, kind):
        """As `kind`; an int comes out small."""
        if kind in FLOATS:
            if value.kind not in FLOATS:
                value = self.convert(value, "int")
            return value if value.kind == kind else Value(f"({kind}){value.text}", kind)
        if value.kind in FLOATS:
            value = Value(f"to_int({value.text})", "int", -SMALL, SMALL)
        if kind != "int":
            return value if value.kind == kind else Value(f"({kind}){value.text}", kind)
        if value.kind != "int":
            return Value(f"(int)({value.text} >> 7 & 1023)", high=1023)
        if max(-value.low, value.high) <= SMALL:
            return value
        if self.chance(0.5):
            return Value(f"({value.text} % 1000)", "int", -999, 999)
        return Value(f"({value.text} & 4095)", high=4095)

    def condition(self, scope):
        pick = self.random.choice
        if scope.counters and self.chance(0.4):
            counter = pick(scope.counters).text
            other = pick(scope.counters).text
            text = pick([f"{counter} % 3 == 1", f"{counter} > 4", f"{counter} < {other}",
                         f"{counter} != m", f"({counter} & 1)", f"{counter} + 2 < n", "shift > 0"])
        else:
            left = self.load(scope)
            right = self.convert(self.leaf(scope), left.kind)
            text = f"{left.text} {pick(['<', '>', '<=', '>=', '!='])} {right.text}"
        if self.chance(0.15):
            return f"({text} {pick(['&&', '||'])} {self.condition(scope)})"
        return text

    def signed(self, a, b):
        pick = self.random.choice
        low, high = min(a.low, b.low), max(a.high, b.high)
        size = max(-low, high)
        makers = [
            lambda: combine(a, "+", b),
            lambda: combine(a, "-", b),
            lambda: combine(a, "*", b),
            lambda: Value(f"abs({a.text} - {b.text})", high=2 * size),
            lambda: Value(f"({a.text} {pick('/%')} {pick([2, 3, 8, 255])})", "int", -size, size),
            lambda: Value(f"({a.text} >> {pick([1, 2, 5])})", "int", -size, size),
            lambda: Value(f"({b.text} ? {a.text} / {b.text} : 0)", "int", -size, size),
            lambda: Value(f"({a.text} {pick('<>')} {b.text} ? {a.text} : {b.text})",
                          "int", low, high),
            lambda: Value(f"clamp({a.text})", high=255),
            lambda: Value(f"({a.text} < {b.text})", high=1),
        ]
        return pick(makers[:3] + makers)()

    def unsigned(self, a, b):
        pick = self.random.choice
        text = pick([f"({a.text} {pick('+-*^|&+*')} {b.text})"] * 4 + [
            f"({a.text} {pick(['<<', '>>'])} ({b.text} & 15))",
            f"({a.text} {pick('/%')} ({b.text} | 1))",
            f"({a.text} * 2654435761u)",
            f"({a.kind})mix((uint32_t){a.text})",
        ])
        return Value(text, a.kind)

    def floating(self, a, b):
        pick = self.random.choice
        f = "f" if a.kind == "float" else ""
        text = pick([f"({a.text} {pick('+-')} {b.text})"] * 3 + [
            f"({a.text} * 0.37{f} + {b.text})",
            f"({a.text} * {b.text} * 0.001{f})",
            f"({a.text} / (fabs{f}({b.text}) + 1.5{f}))",
            f"sqrt{f}(fabs{f}({a.text}))",
            f"({a.text} {pick('<>')} {b.text} ? {a.text} : {b.text})",
            f"({a.kind})blend({a.text}, {b.text})",
            f"{pick(['sin', 'floor'])}{f}({a.text})",
        ])
        return Value(text, a.kind)

    def value(self, scope, kind, depth=2):
        if depth == 0 or self.chance(0.2):
            return self.convert(self.leaf(scope), kind)
        a, b = (self.convert(self.value(scope, kind, depth - 1), kind) for _ in range(2))
        if self.chance(0.08):
            return Value(f"({self.condition(scope)} ? {a.text} : {b.text})", kind,
                         min(a.low, b.low), max(a.high, b.high))
        if kind in FLOATS:
            return self.floating(a, b)
        return self.signed(a, b) if kind == "int" else self.unsigned(a, b)
