"""weftcc as a C compiler: its flags, its files, and its place in other people's builds.

--transcribe makes kernels of whatever a test compiles, so these tests do not depend on the planner's
choices.
"""
import json
import re

import pytest

from folders import EXPECTED, KERNELS, MAIN, PARALLEL, SCALE, Folder


def test_one_command(here):
    assert here.run("weftcc main.c scale.c && ./a.out") == EXPECTED
    assert here.kernels("a.out") == {"main", "scale"}
    assert ".weft" not in here.run("readelf -SW a.out")


def test_objects_need_no_sources_to_link(here):
    here.run("weftcc -c main.c scale.c && rm *.c && mkdir elsewhere")
    assert here.run("cd elsewhere && weftcc ../main.o ../scale.o -o p && ./p") == EXPECTED
    assert here.kernels("elsewhere/p") == {"main", "scale"}
    assert here.run("gcc main.o scale.o -o plain && ./plain") == EXPECTED


@pytest.mark.parametrize("archive, linked, kernels", [
    ("rcs", "libs.a", {"main", "scale"}),
    ("rcs", "-L. -ls -ls", {"main", "scale"}),
    ("rcsT", "-L . -l :libs.a", {"main", "scale"}),
    ("rcs", "-Wl,--whole-archive libs.a -Wl,--no-whole-archive", {"main", "scale", "unused"}),
    ("rcs", "-Wl,libs.a", {"main"}),
])
def test_only_the_members_that_the_linker_selects(here, archive, linked, kernels):
    here.write({"a_member_with_a_long_name.c": "int unused(int x) { return x; }"})
    here.run(f"weftcc -c *.c && ar {archive} libs.a a_member*.o scale.o")
    assert here.run(f"weftcc main.o {linked} -o p && ./p") == EXPECTED
    assert here.kernels("p") == kernels


def test_members_of_one_name(here):
    here.write({"other/scale.c": "int unused(void) { return 1; }"})
    here.run("weftcc -c other/scale.c -o other/scale.o && weftcc -c scale.c")
    assert here.run("ar qcs s.a other/scale.o scale.o && weftcc main.c s.a && ./a.out") == EXPECTED


@pytest.mark.parametrize("make_foreign", [
    "gcc -c scale.c -o foreign.o",
    "weftcc -S scale.c && weftcc -c scale.s -o foreign.o",
    "weftcc -Dscale=old -c scale.c && objcopy --redefine-sym old=scale scale.o foreign.o",
    "echo 'int other;' | weftcc -xc -c - -o a.o && gcc -c scale.c && weftcc -r a.o scale.o -o foreign.o",
])
def test_foreign_and_altered_objects_are_linked_as_they_are(here, make_foreign):
    assert here.run(f"{make_foreign} && weftcc main.c foreign.o -o p && ./p") == EXPECTED
    assert here.kernels("p") == {"main"}


def test_a_pointer_to_an_array_of_unknown_length(here):
    here.write({
        "a.c": """extern int squares[];
                  static void fill(int (*to)[]) { for (int i = 0; i < 5000; i++) (*to)[i] = i * i; }
                  int main(void) { fill(&squares); return squares[4999] != 4999 * 4999; }""",
        "squares.c": "int squares[5000];",
    })
    here.run("weftcc a.c squares.c -o p && ./p", "--strict --force")
    assert here.kernels("p")


def test_foreign_code_may_change_what_it_names(here):
    here.write({
        "a.c": """int step = 1; static int a[9000]; void set(void);
                  int main(void) { set(); for (int i = 0; i < 8999; i++) a[i + step] = a[i + 1] + 1;
                                   return a[0] + a[8999] != 1; }""",
        "set.c": "extern int step; void set(void) { step = 0; }",
    })
    here.run("gcc -c set.c && weftcc a.c set.o && ./a.out", "--strict --force")


def test_shared_library(here):
    here.write({"exports": "{ global: scale; absent; local: *; };"})
    here.run("weftcc -fPIC -shared scale.c -Wl,--version-script=exports -o libs.so", "--strict --force")
    assert here.run("weftcc main.c -L. -ls -Wl,-rpath,. && ./a.out") == EXPECTED
    assert "weft" not in here.run("nm -D libs.so")


@pytest.mark.parametrize("flags", [
    "-static", "-no-pie -fno-pic", "-O0 -g", "-m32", "-march=x86-64", "-flto -fuse-ld=gold",
    "-fsanitize=thread", "--fp=fast", "-std=c99 -pedantic -Wall -Wextra -Werror",
])
def test_flags(here, flags):
    assert here.run(f"weftcc {flags} main.c scale.c && ./a.out") == EXPECTED
    assert here.kernels("a.out") == {"main", "scale"}


def test_preprocessing_and_dependency_files(here):
    here.write({"inc/n.h": "#define N M", "n.c": '#include "n.h"\nint main(void) { return N; }'})
    assert "return 0;" in here.run("weftcc -E -I inc -D M=0 n.c")
    here.run("weftcc -MMD -Iinc -DM=0 -c n.c -o x.o && weftcc -MMD -Iinc -DM=0 n.c -o y")
    assert here.run("cat x.d y.d") == "x.o: n.c inc/n.h\ny: n.c inc/n.h\n"


def test_response_files(here):
    here.write({"a b.c": SCALE, "outer": "main.c @inner\n-o p\\ q", "inner": "'a b.c' " + "-DX=1 " * 20000})
    assert here.run("weftcc @outer && './p q'") == EXPECTED
    here.write({"loop": "@loop"})
    assert "includes itself" in here.attempt("weftcc @loop").stderr


def test_odd_names_and_encodings(here):
    text = b"\xef\xbb\xbf/* \xe9\x93\xfa */" + SCALE.replace("\n", "\r\n").rstrip().encode()
    name = 'caf\u00e9 (1) "$x\udce9.c'
    here.write({name: text.replace(b"total", "t\u00f6t$al".encode()), "-main.c": MAIN})
    assert here.run("weftcc -g ./-main.c caf* --report=r.json --emit=out && ./a.out") == EXPECTED
    assert here.kernels("a.out") == {"main", "scale"}
    assert here.run("make -s -C out && out/a.out") == EXPECTED


def test_diagnostics_are_clangs_and_come_once(here):
    here.write({"w.c": "int main(void) {\n    int unused;\n    return 0;\n}", "e.c": "int x = ;"})
    assert re.findall(r"\S+ warning:", here.attempt("weftcc -Wall w.c").stderr) == ["w.c:2:9: warning:"]
    for script, message in [("weftcc e.c -o e", "e.c:1:9: error: "),
                            ("weftcc main.c -o e", "undefined symbol: scale"),
                            ("weftcc absent.c -o e", "no such file")]:
        done = here.attempt(script)
        assert done.returncode == 1 and message in done.stderr
        assert not (here.path / "e").exists()


def test_an_output_never_overwrites_a_source(here):
    for script in ("weftcc main.c scale.c -o main.c", "weftcc -c main.c -o ./main.c"):
        assert here.attempt(script).returncode == 1
        assert (here.path / "main.c").read_text() == MAIN


@pytest.mark.parametrize("option, message", [
    ("--cores=0", "from 1 to"), ("--target=ps3 --cores=7", "from 1 to 6"), ("--fp=loose", "exact|fast"),
    ("--target=vax", "'vax'"), ("--report", "needs a value"), ("--force=1", "takes no value"),
    ("--report=absent/r.json", "cannot write absent/r.json"), ("--emit=main.c/x", "cannot make"),
    ("-o", "missing"), ("--emit=.", "would overwrite"),
])
def test_mistaken_options(here, option, message):
    done = here.attempt(f"weftcc main.c scale.c {option}", "")
    assert done.returncode == 1 and message in done.stderr


def test_kernels_have_the_users_lines(here):
    here.run("weftcc -g main.c scale.c")
    address = re.search(r"(\w+) t weft_scale_\d+$", here.run("nm a.out"), re.M)[1]
    assert re.search(r"scale\.c:[4-8]\b", here.run(f"llvm-addr2line-19 -e a.out {address}"))


def test_sites_of_every_shape(here):
    here.write({"s.c": r"""
        #include <stdio.h>
        #undef linux
        struct pair { float x; double y; };
        struct __attribute__((packed)) odd { char c; long l; unsigned a : 3, : 2; int b : 9; };
        union mixed { char c[3]; short s; } __attribute__((aligned(16)));
        static struct pair sum(struct pair p, int n) { while (n--) p.y += p.x; return p; }
        static void early(int *linux) { for (;;) if (++*linux > 4) return; }
        static int counter(void) { static int n = 5, m[400]; for (int i = 0; i < 2; i++) m[n++]++; return n; }
        int main(int argc, char **argv) {
            _Bool unset; register int i; int weft = 0, k = 0;
            struct odd o[2] = { 0 }; union mixed u[2] = { 0 }; struct pair p = { 1.5f, 2 };
            if (argc)
        #pragma unroll 2
                for (i = 0; i < 2; i++) { unset = i; o[i].a -= 1; o[i].b -= 3; o[i].l = o[i].a - 8; u[i].s = 9; }
            else
                weft = 1;
            do p.x += 1; while (p.x < 4);for (; k < 3; k++) weft += k;
            early(&weft);
            counter();
            printf("%d %d %u %d %ld %d %g %d %d\n", unset, i, o[1].a, o[1].b, o[1].l, u[1].s,
                   sum(p, 3).y, weft, counter());
        }"""})
    for sites in ("functions", "loops"):
        assert here.run(f"weftcc --transcribe={sites} s.c && ./a.out") == "1 2 7 -3 -1 9 15.5 5 9\n"
        assert {"sum", "counter", "main"} <= here.kernels("a.out")


def test_a_failure_of_wefts_own_leaves_the_serial_program(here):
    here.write({"clash.c": "int weft_scale_0(void) { return 0; } int weft_scale_1; int weft_scale_2;"})
    script = "gcc -c clash.c && weftcc --report=r.json scale.c main.c clash.o"
    done = here.attempt(f"{script} && ./a.out", "--transcribe=functions")
    assert done.stdout == EXPECTED and done.stderr.startswith("weftcc: warning: a.out is not")
    assert "built as it is" in here.notes("r.json")
    assert here.attempt(script).returncode == 1 and not (here.path / "a.out").exists()


def test_wrapped_symbols_keep_their_meaning(here):
    here.write({"wrap.c": "long __wrap_scale(long *a, int n) { return 7; }"})
    assert here.run("weftcc --report=r.json *.c -Wl,--wrap=scale && ./a.out") == "7\n"
    assert "--wrap" in here.notes("r.json")


def test_fast_math_changes_sums_only_when_asked_for(here):
    here.write({"f.c": """#include <math.h>
                static float a[4096];
                int main(int argc, char **argv) {
                    float sum = 1 << 24;
                    for (int i = 0; i < 4096; i++) a[i] = cosf((argc - 1) * i);
                    for (int i = 0; i < 4096; i++) sum += a[i];
                    return sum > 1 << 24;
                }"""})
    assert here.attempt("weftcc f.c -lm && ./a.out", "--strict").returncode == 0
    assert here.attempt("weftcc --fp=fast f.c -lm -o fast && ./fast", "--strict").returncode == 1
    assert "_ZGV" in here.run("weftcc --fp=fast --no-parallelize f.c -lm && nm a.out")


def test_kernels_call_the_same_library_functions(here):
    here.write({"m.c": """#include <ctype.h>
                #include <math.h>
                #include <stdio.h>
                static double a[200000][3];
                int main(void) {
                    for (int i = 0; i < 200000; i++) {
                        double x = i * 1.7e-5;
                        a[i][0] = sin(x), a[i][1] = cos(x), a[i][2] = pow(x, 0.5);
                    }
                    for (unsigned i = 0; i < sizeof a; i++) putchar(tolower(((unsigned char *)a)[i]));
                }"""})
    expected = here.run("clang-19 -O2 -ffp-contract=off m.c -lm && ./a.out | cksum")
    for options in (KERNELS, "--strict --force"):
        assert here.run("weftcc m.c -lm && ./a.out | cksum", options) == expected


CLAIMED = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int out[2000], place[1000];
static void put(volatile int *to, int x) { *to = x; }
void (*volatile fill)(volatile int *, int) = put;
int main(int argc, char **argv) {
    long sum = 0;
    for (int i = 0; i < 1000; i++) place[i] = i * 7 %% 1000;
    if (argc > 1) place[900] = place[3];
    for (int pass = 0; pass < 2; pass++) {
        void (*store)(volatile int *, int) = fill;
#pragma weft parallel
        for (int i = 0; i < 1000; i++) {
            %s
        }
        place[1] ^= place[2], place[2] ^= place[1], place[1] ^= place[2];
    }
    printf("%%ld %%d", sum, out[7]);
}"""


@pytest.mark.parametrize("body, accesses", [
    ("store(&out[place[i]], out[place[i]] * 3 + i); sum += i;", "900 reads at c.c:15 what iteration 3 writes at c.c:5"),
    ("int own; store(&own, i); store(&out[place[i]], own);", "900 writes at c.c:5 what iteration 3 writes at c.c:5"),
    ("int *t = malloc(8); store(t, i); memcpy(&out[place[i]], t, 3 + argc % 2); free(t);", "900 writes at c.c:15"),
    ("out[i + 1000] = out[i == 3 && argc > 1 ? 1900 : place[i]];", "900 writes at c.c:15 what iteration 3 reads"),
])
def test_claims_are_checked(here, body, accesses):
    here.write({"c.c": CLAIMED % body})
    assert here.run("weftcc --check-claims c.c && ./a.out", "") == here.run("gcc c.c -o plain && ./plain")
    done = here.attempt("./a.out with-a-conflict")
    assert done.returncode == 70
    assert re.search(f"the loop at c.c:14 is not parallel.*iteration {accesses}", done.stderr), done.stderr


def test_a_claim_is_checked_where_a_guard_would_have_refused_it(here):
    here.write({"c.c": """
        static int out[9000], place[9000];
        int main(int argc, char **argv) {
            for (int i = 0; i < 9000; i++) place[i] = i / argc;
            #pragma weft parallel
            for (int i = 0; i < 9000; i++) out[place[i]] = i;
            return !argv || out[5] != 5;
        }"""})
    assert here.attempt("weftcc -Wall -Werror --check-claims c.c && ./a.out", "").stderr == ""
    assert here.attempt("./a.out with-a-conflict").returncode == 70


def test_a_loop_past_the_budget_is_compiled_as_it_is(here):
    steps = "".join(f"a[i + {k * 7 % 997}] += b[i + {k}] ^ a[i + {k * 3 % 991}];" for k in range(900))
    here.write({"wide.c": "unsigned a[5000], b[5000] = { 1, 2, 3 };"
                          f"int main(void) {{ for (int i = 0; i < 900; i++) {{ {steps} }} return a[7] % 99; }}"})
    here.run("weftcc -O0 --report=r.json wide.c && gcc wide.c -o plain", "")
    assert here.attempt("./a.out").returncode == here.attempt("./plain").returncode > 0
    assert "too large to analyse" in json.loads((here.path / "r.json").read_text())["loops"][0]["reason"]


@pytest.mark.parametrize("other", ["", "extern inline void fill(double *, int);"])
def test_an_inline_function_needs_no_external_definition(here, other):
    fill = "inline void fill(double *p, int n) { for (int i = 0; i < n; i++) p[i] = i / 4.0; }"
    here.write({"other.c": fill + other, "uses.c": fill + """
        static double a[90000];
        int main(int argc, char **argv) {
            fill(a, 90000 * argc);
            double first = a[12];
            fill(a + 4, 80000 * argc);
            return first != 3 || a[12] != 2 || !argv;
        }"""})
    here.run("weftcc --strict -O2 uses.c other.c && ./a.out", "--force")


def test_no_parallelize(here):
    assert here.run("weftcc --no-parallelize --report=r.json main.c scale.c && ./a.out") == EXPECTED
    assert here.kernels("a.out") == set() and here.notes("r.json") == ""


@pytest.mark.parametrize("files, script", [
    ({"Makefile": "p: main.o scale.o\n\t$(CC) $^ -o $@\n"}, "make CC=weftcc && mkdir b && mv p b"),
    ({"CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nadd_library(s scale.c)\n"
                        "add_executable(p main.c)\ntarget_link_libraries(p s)\n"},
     "CC=weftcc cmake -B b && make -C b"),
    ({"meson.build": "project('p', 'c')\nassert(meson.get_compiler('c').has_function('puts'))\n"
                     "assert(not meson.get_compiler('c').has_argument('-Wno-such-warning'))\n"
                     "executable('p', 'main.c', link_with: static_library('s', 'scale.c'))\n"},
     "CC=weftcc meson setup b && ninja -C b"),
], ids=["make", "cmake", "meson"])
def test_build_systems(here, files, script):
    here.write(files)
    here.run(script, f"{KERNELS} --report-dir={here.path}/reports --emit-root={here.path}/sources")
    assert here.run("b/p") == EXPECTED
    assert here.kernels("b/p") == {"main", "scale"}
    assert (here.path / "reports/p.json").exists() and (here.path / "sources/p/Makefile").exists()


def test_openmp_is_honoured_only_when_asked_for(here):
    here.write({"omp.c": """int main(void) { int n = 0;
                            #pragma omp parallel num_threads(3) reduction(+ : n)
                            for (int i = 0; i < 5; i++) n++;
                            return n; }"""})
    assert here.attempt("weftcc omp.c && ./a.out").returncode == 5
    assert here.attempt("weftcc -fopenmp omp.c && ./a.out").returncode == 15


def test_tuning_runs_each_plan_on_the_given_input_and_keeps_one(tmp_path):
    folder = Folder(tmp_path)
    folder.write({"in": "7", "p.c": PARALLEL + """int main(int argc, char **argv) {
        int k;
        if (argc != 3 || scanf("%d", &k) != 1) return 1;
        fill(k);
        fprintf(fopen(argv[2], "a"), "%g\\n", a[14]);
    }"""})
    done = folder.attempt("weftcc p.c -o p --tune --tune-args='x \"a log\"' --tune-input=in", "--report=r")
    report = json.loads((tmp_path / "r").read_text())
    plans = [plan["name"] for plan in report["tuning"]["plans"]]
    assert plans[0] == "default" and "serial" in plans and all(plan in done.stderr for plan in plans)
    assert report["plan"] == report["tuning"]["chosen"] and (tmp_path / "p").exists()
    results = (tmp_path / "a log").read_text().split()
    assert set(results) == {"2"} and len(results) >= len(plans)
    assert "the program fails" in folder.attempt("weftcc p.c --tune", "").stderr
    assert "is not one of default|" in folder.attempt("weftcc p.c --plan=best", "").stderr


def test_fast_math_fuses_reassociates_and_calls_vector_functions(tmp_path):
    folder = Folder(tmp_path)
    folder.write({"f.c": """#include <math.h>
        double dot(const double *a, const double *b, int n) {
            double s = 0;
            for (int i = 0; i < n; i++) s += a[i] * b[i];
            return s;
        }
        void grow(double *restrict a, int n) { for (int i = 0; i < n; i++) a[i] = exp(a[i]); }"""})
    marks = [r"vfmadd\w+pd", r"_ZGV\w+_exp"]
    for fp, expected in [("exact", False), ("fast", True)]:
        code = folder.attempt("weftcc -march=haswell -shared -fPIC f.c -lm -o f.so; objdump -d f.so",
                              f"--fp={fp}").stdout
        assert "dot" in code and [bool(re.search(mark, code)) for mark in marks] == [expected] * 2
