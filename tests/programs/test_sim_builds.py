"""The short cuts of a simulator's build: the prebuilt runtime, split modules, and unoptimized first objects."""
import shutil

import pytest

from compare import WEFTCC
from folders import PARALLEL
from simulated_runs import TARGET_FLAGS

SHARED_LOOP = PARALLEL + 'int main(int argc, char **argv) { fill(argc); printf("%g\\n", a[99999]); }'
LOGGING_CLANG = f'#!/bin/sh\necho "$@" >>commands\nexec {shutil.which("clang-19")} "$@"\n'


def build_and_log(here, command):
    """The names of the files that clang was given."""
    here.write({"spy/clang-19": LOGGING_CLANG, "commands": ""})
    here.run(f"chmod +x spy/clang-19; PATH=$PWD/spy:$PATH {command}", options="--strict")
    return [word.rpartition("/")[2] for word in (here.path / "commands").read_text().split()]


@pytest.mark.parametrize("target", TARGET_FLAGS)
def test_the_prebuilt_runtime_is_what_a_build_would_make(here, target):
    here.write({"p.c": SHARED_LOOP})
    prefix = WEFTCC.parents[1]
    here.run(f"mkdir -p bare/bin bare/lib; cp {WEFTCC} bare/bin; cp -r {prefix}/lib/weft bare/lib;"
             "rm bare/lib/weft/sim/*.runtime")
    flags = f"{TARGET_FLAGS[target]} --force p.c"
    runtime = {path.name for path in prefix.glob("lib/weft/*/*.c")} | {"weft_team.c"}
    assert runtime.isdisjoint(build_and_log(here, f"weftcc {flags} -o prebuilt"))
    assert "spans.c" in build_and_log(here, f"bare/bin/weftcc {flags} -o compiled")
    assert here.run("for p in prebuilt compiled; do WEFT_PROFILE=$p.json ./$p; done") == "99999\n" * 2
    here.run("cmp prebuilt.json compiled.json")


def test_other_lines_than_the_target_files_get_a_runtime_of_their_own(here):
    here.write({"p.c": SHARED_LOOP})
    assert "scm.c" in build_and_log(here, "weftcc --target=scima --force --line-bytes=256 p.c -o p")
    assert here.run("./p") == "99999\n"


def long_function(name, extra=""):
    steps = "".join(f"table[(k + {i}) % 64] += table[table[{i % 64}] % 64] + ++own;\n" for i in range(60))
    return (f"__attribute__((noinline)) static unsigned {name}(unsigned k) {{ static unsigned calls;\n"
            f"{steps}{extra} return table[k % 64] + ++calls + hook(); }}\n")


@pytest.mark.parametrize("extra, is_split", [
    ("", True),
    ('__asm__ volatile("incl table(%%rip)" ::: "memory");', False),
    ("static void *next[] = { &&even, &&odd }; goto *next[k % 2]; even: own++; odd:;", False),
], ids=["plain", "assembly", "labels"])
def test_long_files_keep_their_own_local_names(here, extra, is_split):
    for unit in "ab":
        here.write({f"{unit}.c": f"""
            __attribute__((used)) static unsigned table[64];
            static _Thread_local unsigned own;
            __attribute__((weak)) unsigned hook(void) {{ return '{unit}'; }}
            __attribute__((constructor)) static void begin(void) {{ table[3] += '{unit}'; }}
            {long_function("first", extra)}{long_function("second")}{long_function("third")}
            static unsigned (*const volatile steps[])(unsigned) = {{ first, second, third }};
            unsigned {unit}(unsigned k) {{ return steps[0](k) + steps[1](k) + steps[2](k); }}"""})
    here.write({"main.c": """#include <stdio.h>
        unsigned a(unsigned), b(unsigned);
        int main(void) { for (int i = 0; i < 3; i++) printf("%u\\n", a(i) ^ 3 * b(i)); }"""})
    here.run("weftcc --profile --no-parallelize a.c b.c main.c -o p; clang-19 -no-pie a.c b.c main.c -o native")
    assert here.run("./p") == here.run("./native")
    assert ("second.part" in here.run("nm p")) == is_split


def test_a_source_that_needs_the_optimizer_builds(here):
    here.write({"p.c": """
        #ifndef __OPTIMIZE__
        #warning not optimized
        #endif
        static inline int get(int n) { int r; __asm__("mov %1, %0" : "=r"(r) : "i"(n)); return r; }
        int main(void) { return get(7); }"""})
    built = here.attempt("weftcc --profile --no-parallelize p.c -o p; ./p")
    assert (built.returncode, built.stderr) == (7, "")


@pytest.mark.parametrize("target", ["host", "tile"])
def test_constructors_and_destructors_run_in_their_order(here, target):
    functions = "".join(f'__attribute__(({kind}{priority})) static void {kind}_{at}(void) {{ puts("{kind} {at}"); }}\n'
                        for kind in ("constructor", "destructor")
                        for at, priority in enumerate(["", "(2000)", "(300)", "", "(2000)"]))
    here.write({"p.c": f'#include <stdio.h>\n{functions}int main(void) {{ puts("main"); }}'})
    here.run(f"weftcc {TARGET_FLAGS[target]} --no-parallelize p.c -o p; clang-19 p.c -o native")
    assert here.run("./p") == here.run("./native")


def test_assembly_that_does_not_assemble_fails_the_build(here):
    here.write({"p.c": 'static inline void run(int n) { __asm__ volatile("nonsense %0" :: "i"(n)); }\n'
                       "int main(void) { run(7); }"})
    built = here.attempt("weftcc --profile --no-parallelize p.c -o p")
    assert built.returncode == 1 and "nonsense" in built.stderr


def test_an_spes_registers_outlast_the_slow_check_of_an_access(here):
    """Variable arguments are outside the local store, so each of them takes that path."""
    here.write({"sum.c": """
        #include <stdarg.h>
        #include <stdio.h>
        __attribute__((noinline)) static void report(int count, ...) {
            va_list terms;
            va_start(terms, count);
            double sum = 0, squares = 0;
            int weighted = 0;
            for (int i = 0; i < count; i++) {
                double term = va_arg(terms, double);
                sum += term, squares += term * term, weighted += i * va_arg(terms, int);
            }
            va_end(terms);
            printf("%g %g %d\\n", sum, squares, weighted);
        }
        int main(unsigned long long id) { report(3, 1.5, 10, 2.5, 20, 4.0, 30); }""", "p.c": """
        #include <libspe2.h>
        extern spe_program_handle_t sum;
        int main(void) {
            unsigned entry = SPE_DEFAULT_ENTRY;
            spe_context_ptr_t context = spe_context_create(0, 0);
            spe_program_load(context, &sum);
            return spe_context_run(context, &entry, 0, 0, 0, 0);
        }"""})
    assert here.run("weftcc --target=ps3 --no-parallelize p.c sum.c -o p; ./p") == "8 24.5 80\n"
