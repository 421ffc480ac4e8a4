"""Random loops and the statements inside them. Each maker gives a list of lines."""
from expressions import ELEMENTS, FLOATS, SIDE, Expressions, Value, View, of_element


def indented(lines):
    return ["    " + line for line in lines]


def braced(head, lines, tail="}"):
    return [f"{head} {{".lstrip(), *indented(lines), tail]


class Statements(Expressions):
    """Writes the body of one function."""

    def __init__(self, random):
        super().__init__(random)
        self.irregularity = random.choice([0, 0, 0.1, 0.3, 0.6])
        self.is_affine = self.chance(0.35)
        self.declarations = []  # at the top of the function
        self.results = []  # the scalars that are live at its end
        self.names = 0

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def live_out(self, stem, element, first):
        name = self.name(stem)
        self.declarations.append(f"{element} {name} = {first};")
        self.results.append(name)
        return name

    def output(self, scope):
        view = self.random.choice([view for view in scope.views if view.is_output])
        return self.access(scope, view, self.irregularity), view.element

    def update(self, scope, target, element):
        kind = ELEMENTS[element][0]
        value = self.value(scope, kind).text
        if kind in FLOATS:
            ops = ["=", "=", "+=", "-="]
        else:
            ops = ["=", "=", "^=", "|="] + ([] if element == "int32_t" else ["+=", "-="])
        return [f"{target} {self.random.choice(ops)} {value};"]

    def store(self, scope, _):
        return self.update(scope, *self.output(scope))

    def temporary(self, scope, _):
        value = self.value(scope, self.random.choice(["int", "uint32_t", *FLOATS]))
        name = self.name("t")
        scope.scalars.append(Value(name, value.kind, value.low, value.high))
        if self.chance(0.6):
            return [f"{value.kind} {name} = {value.text};"]
        self.declarations.append(f"{value.kind} {name} = 0;")
        if self.chance(0.5):
            self.results.append(name)
        return [f"{name} = {value.text};"]

    def branch(self, scope, depth):
        lines = braced(f"if ({self.condition(scope)})", self.block(scope, depth, 1))
        if self.chance(0.4):
            lines[-1:] = braced("} else", self.block(scope, depth, 1))
        return lines

    def switch(self, scope, _):
        lines = []
        for label in self.random.sample(["case 0:", "case 1:", "case 2 ... 3:", "default:"], 3):
            ending = ["break;"] if self.chance(0.7) else []
            lines += [label, *indented(self.store(scope, 0) + ending)]
        return braced(f"switch ({self.value(scope, 'uint32_t', 1).text} % 5)", lines)

    def reduction(self, scope, _):
        element = self.random.choice(["uint32_t", "uint64_t", "uint8_t", "int16_t", *FLOATS])
        kind = ELEMENTS[element][0]
        ops = {"float": "+-", "double": "+-", "int": "+-^|"}.get(kind, "++-*^|&")
        total = self.live_out("total", element, 7)
        lines = [f"{total} {self.random.choice(ops)}= {self.value(scope, kind, 1).text};"]
        if self.chance(0.1):
            scope.scalars.append(of_element(total, element))
        return lines

    def extremum(self, scope, _):
        value = self.value(scope, self.random.choice(["int", "uint32_t", *FLOATS]), 1)
        best, op = self.live_out("best", value.kind, 50), self.random.choice(["<", ">", "<=", ">="])
        if self.chance(0.4):
            return [f"{best} = {value.text} {op} {best} ? {value.text} : {best};"]
        lines = [f"{best} = {value.text};"]
        for counter in scope.counters[:self.random.randint(0, 2)]:
            lines.append(f"{self.live_out('where', 'int', -1)} = {counter.text};")
        return braced(f"if ({value.text} {op} {best})", lines)

    def histogram(self, scope, _):
        where = f"bins[{self.value(scope, 'uint32_t', 1).text} % {self.random.choice([5, 64])}]"
        return [self.random.choice([f"{where}++;", f"{where} += {self.value(scope, 'int').text};"])]

    def carried(self, scope, _):
        """A scalar that one iteration may leave for the next."""
        element = self.random.choice(["uint32_t", "double"])
        name = self.live_out("carry", element, 3)
        scope.scalars.append(Value(name, element))
        lines = self.store(scope, 0) if self.chance(0.5) else []
        update = f"{name} = {self.value(scope, element, 1).text};"
        return lines + (braced(f"if ({self.condition(scope)})", [update])
                        if self.chance(0.5) else [update])

    def induction(self, scope, _):
        element = self.random.choice(["uint8_t", "uint16_t", "uint32_t"])
        name = self.live_out("walk", element, self.random.choice([0, 250, -9]))
        scope.scalars.append(of_element(name, element))
        step = f"{name} += {self.random.choice(['1', '3', '-1', 'step', 'shift'])};"
        lines = [step] if self.chance(0.8) else [f"if ({self.condition(scope)})", "    " + step]
        view = self.random.choice([view for view in scope.views if view.is_output])
        if element == "uint8_t" and view.limits[0] > 255:
            lines += self.update(scope, view.pattern.format(name), view.element)
        return lines

    def call(self, scope, _):
        pick = self.random.choice
        counter = pick(scope.counters).text
        word = self.value(scope, "uint32_t", 1).text
        row = f"{counter} % {SIDE - 1}"
        width = pick(["m", "8", f"{SIDE + 1}"])
        return [pick([
            f"bump(&words[{counter}], {word});",
            f"fill_row(&words[{row} * {pick(['w', SIDE])}], {width}, {word});",
            f"words[{counter}] = apply({word});",
            f"words[{counter}] = next_random() + {word};",
            f"words[{counter}] = depth_of({word} & 15);",
            f"memset(&words[{row} * {SIDE}], {counter}, {width} * sizeof *words);",
            f"memmove(&words[{row} * w], &words[{pick([2048, 3])} + {counter}], 4 * m);",
            f"if ({word} % 97 == 0) printf(\"%d\\n\", (int){counter});",
        ])]

    def scratch(self, scope, _):
        """An array that an iteration fills, wholly or not, and then reads."""
        element = self.random.choice(["uint32_t", "float"])
        name, k = self.name("scratch"), self.name("k")
        place = self.random.choice(["inside", "outside", "static", "heap"])
        inner = scope.nested()
        inner.counters.append(Value(k, high=7))
        count = "8" if place in ("inside", "heap") else self.random.choice(["8", "8", "step + 5"])
        lines = braced(f"for (int {k} = 0; {k} < {count}; {k}++)",
                       [f"{name}[{k}] = {self.value(inner, element, 1).text};"])
        inner = scope.nested()
        inner.views += [View(name + "[{}]", element, (8,))] * 4
        lines += self.store(inner, 0)
        if place == "heap":
            return [f"{element} *{name} = malloc(8 * sizeof *{name});", *lines, f"free({name});"]
        if place == "inside":
            return [f"{element} {name}[8];", *lines]
        self.declarations.append(f"{'static ' * (place == 'static')}{element} {name}[8] = {{ 1 }};")
        if self.chance(0.5):
            self.results.append(f"{name}[6]")
        return lines

    def jump(self, scope, _):
        ways = ["break;", "goto done;"] + ["continue;"] * 3 * scope.may_continue
        return [f"if ({self.condition(scope)} && {self.condition(scope)})",
                "    " + self.random.choice(ways)]

    def inner_sum(self, scope, depth):
        """The shape of a dot product or a block match."""
        if depth == 0:
            return self.store(scope, depth)
        kind = self.random.choice(["uint32_t", *FLOATS])
        total = self.name("sum")
        term = "int" if kind == "uint32_t" else kind
        lines = self.loop(scope, 1, lambda inner: [f"{total} += {self.value(inner, term).text};"])
        scope.scalars += [Value(total, kind)] * 3
        return [f"{kind} {total} = 0;", *lines, *self.store(scope, 0)]

    def block(self, scope, depth, most):
        scope = scope.nested()
        makers = {
            self.store: 30, self.temporary: 8, self.branch: 6, self.switch: 1, self.reduction: 5,
            self.extremum: 3, self.histogram: 2, self.carried: 2, self.induction: 2, self.call: 3,
            self.scratch: 2, self.jump: 2, self.inner_sum: 5, self.loop: 8 * (depth > 0),
        }
        if self.is_affine:
            makers = {self.store: 12, self.temporary: 1, self.inner_sum: 2, self.loop: 8 * (depth > 0)}
        count = self.random.randint(1, most)
        chosen = self.random.choices(list(makers), list(makers.values()), k=count)
        return [line for make in chosen for line in make(scope, depth)]

    def bounds(self, scope, depth):
        """The first value, the end, and the most that the end can be."""
        pick = self.random.choice
        is_flat = all(len(view.limits) == 1 for view in scope.views)
        if not scope.counters and depth == 1 and (is_flat or self.chance(0.1)):
            return pick(["0", "0", "1", "step"]), pick(["length", "length - 1", "600"]), 700
        outer = [counter.text for counter in scope.counters if counter.high <= 40]
        ends = ["n", "m", "n", "m", "n - 1", "m / 2", "8", "33", "3"] + outer
        if outer and not self.is_affine:
            ends.append(f"repeated[{outer[0]}] % 9")
        return pick(["0"] * 6 + ["1", "step"] + outer), pick(ends), 40

    def loop(self, scope, depth, make_body=None):
        first, end, most = self.bounds(scope, depth)
        i = self.name("i")
        inner = scope.nested()
        inner.counters.append(Value(i, high=most))
        form = self.random.choices(
            ["up", "inclusive", "strided", "down", "wide", "outside", "while", "do", "countdown",
             "pointer"], [40 if self.is_affine else 14, 2, 2, 2, 2, 2, 1, 1, 1, 2])[0]
        inner.may_continue = form not in ("while", "do")
        flat = [view for view in scope.views if view.limits[0] > 2100 and "." not in view.pattern]
        if form == "pointer" and flat:
            view = self.random.choice(flat)
            inner.views += [View(f"p{i}[{{}}]", view.element, (1,), view.is_output)] * 3
        elif form == "pointer":
            form = "up"

        if make_body:
            body = make_body(inner)
        elif depth > 1 and self.chance(0.7):
            body = self.loop(inner, depth - 1)
        else:
            body = self.block(inner, depth - 1, 3)

        if form == "pointer":
            start = view.pattern.format(self.fit(self.random.choice(inner.counters[:-1] or
                                                                    [Value("0")]), 64).text)
            stride = self.random.choice([1, 1, 2])
            return braced("", [f"{view.element} *p{i} = &{start};", *braced(
                f"for (int {i} = {first}; {i} < {end}; {i}++, p{i} += {stride})", body)])
        return self.counted(form, i, first, end, body)

    def counted(self, form, i, first, end, body):
        if form == "outside":
            self.declarations.append(f"int {i} = -1;")
            self.results.append(i)
            return braced(f"for ({i} = {first}; {i} < {end}; {i}++)", body)
        if form == "wide":
            wide = self.random.choice(["unsigned", "size_t", "long", "unsigned short"])
            return braced(f"if ({end} >= 0)", braced(
                f"for ({wide} u{i} = {first}; u{i} < ({wide})({end}); u{i}++)",
                [f"int {i} = (int)u{i};", *body]))
        if form == "while":
            return braced("", [f"int {i} = {first};",
                               *braced(f"while ({i} < {end})", [*body, f"{i}++;"])])
        if form == "do":
            return braced("", [f"int {i} = {first};", *braced("do", body, f"}} while (++{i} < {end});")])
        if form == "countdown":
            return braced("", [f"int {i} = {end};", *braced(f"while ({i}-- > 0)", body)])
        stride = self.random.choice(["2", "3", "8", "step + 1"])
        return braced({
            "up": f"for (int {i} = {first}; {i} < {end}; {i}++)",
            "inclusive": f"for (int {i} = {first}; {i} <= {end}; ++{i})",
            "strided": f"for (int {i} = {first}; {i} < {end}; {i} += {stride})",
            "down": f"for (int {i} = {end} - 1; {i} >= {first}; {i}--)",
        }[form], body)

    def sweeps(self, scope):
        """Loops in a row, perhaps repeated; a later one may read what an earlier one wrote."""
        lines = []
        for _ in range(self.random.choice([1, 1, 1, 2, 2, 3])):
            lines += self.loop(scope, self.random.choice([1, 1, 2, 2, 2, 3]))
            outputs = self.random.sample(scope.views, self.random.choice([1, 1, 2]))
            scope = scope.nested()
            scope.views = [View(view.pattern, view.element, view.limits, view in outputs)
                           for view in scope.views]
        if self.chance(0.2):
            return braced("for (int time = 0; time < step + 1; time++)", lines)
        return lines
