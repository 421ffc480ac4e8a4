"""What the host's runtime does to a process: its threads, its streams and its memory."""
import os
import resource

import pytest

from folders import PARALLEL


def test_how_many_threads(here):
    here.write({"t.c": PARALLEL + 'int main(void) { fill(3); printf("%d ", threads()); return a[3] != 1; }'})
    assert here.run("weftcc --cores=3 t.c && ./a.out && WEFT_THREADS=5 ./a.out && WEFT_THREADS=x ./a.out",
                    "--strict --force") == "3 5 3 "
    core = min(os.sched_getaffinity(0))
    assert here.run(f"weftcc t.c && taskset -c {core} ./a.out", "--strict --force") == "1 "


def test_workers_end_with_the_last_of_the_users_threads(here):
    here.write({"t.c": PARALLEL + """#include <pthread.h>
                int main(void) { fill(3); printf("%d %g", threads(), a[3]); pthread_exit(0); }"""})
    assert here.run("weftcc --cores=2 t.c && timeout -s KILL 60 ./a.out", "--strict --force") == "2 1"


@pytest.mark.parametrize("extra, locked", [
    ("", "0 0"),
    ("pthread_t t; pthread_create(&t, 0, nothing, 0); pthread_join(t, 0);", "1 1"),
])
def test_streams_are_locked_only_for_the_users_threads(here, extra, locked):
    here.write({"t.c": PARALLEL + """#include <pthread.h>
        #include <stdio_ext.h>
        static void *nothing(void *p) { return p; }
        static int locks(FILE *f) { return __fsetlocking(f, FSETLOCKING_QUERY) == FSETLOCKING_INTERNAL; }
        int main(void) { fill(3); %s printf("%%d %%d", locks(stdout), locks(fopen("t.c", "r"))); }""" % extra})
    assert here.run("weftcc t.c && ./a.out", "--strict --force") == locked


def test_a_recursion_enters_its_kernel_once(here):
    here.write({
        "spy.c": "#include <stdio.h>\nint entered; __attribute__((destructor)) void tell(void) { printf(\" %d\", entered); }\n"
                 "void __real_weft_parallel(void *, void *, long, long, long, int, double);\n"
                 "void __wrap_weft_parallel(void *p, void *c, long l, long u, long g, int s, double n)\n"
                 "{ __sync_add_and_fetch(&entered, 1); __real_weft_parallel(p, c, l, u, g, s, n); }",
        "q.c": """#include <stdio.h>
            static long queens(int n, int row, unsigned c, unsigned a, unsigned b) {
                long ways = row == n;
                for (int i = 0; i < n; i++)
                    if (!((c | a | b) >> i & 1))
                        ways += queens(n, row + 1, c | 1u << i, (a | 1u << i) << 1, (b | 1u << i) >> 1);
                return ways;
            }
            int main(int argc, char **argv) { printf("%ld", queens(7 + argc, 0, 0, 0, 0)); }""",
    })
    assert here.run("weftcc q.c --emit=out && make -s -C out CC='clang-19 -w -Wl,--wrap=weft_parallel' "
                    "OBJECTS=\"../spy.c $(cd out && ls *.[ci] | sed 's/.$/o/' | xargs)\" && out/a.out",
                    "--strict --force") == "92 1"


def test_large_blocks_behave_as_the_c_librarys(here):
    here.write({"h.c": """
        #include <errno.h>
        #include <stdint.h>
        #include <stdlib.h>
        #include <string.h>
        void *volatile kept;
        int main(void) {
            errno = 0;
            for (size_t bytes = 1000; bytes < 40000000; bytes = bytes * 2 + 1) {
                char *dirty = kept = malloc(bytes);
                memset(dirty, 1, bytes);
                dirty = kept = realloc(dirty, bytes + 3000000);
                if (dirty[bytes - 1] != 1) return 1;
                free(dirty);
                char *clean = kept = calloc(bytes, 1);
                for (size_t i = 0; i < bytes; i += 999) if (((char *)kept)[i]) return 2;
                free(clean);
            }
            void *block = 0;
            if (errno || posix_memalign(&block, 24, 40 << 20) != EINVAL || block) return 3;
            if (posix_memalign(&block, 8 << 20, 40 << 20) || (uintptr_t)(kept = block) % (8 << 20)) return 4;
            return (kept = malloc(SIZE_MAX - 9)) || (kept = calloc(SIZE_MAX / 2 + 1000000, 2));
        }
        int some_kernel(int x) { return x; }"""})
    assert resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY
    here.run("weftcc h.c && nm a.out | grep __wrap_malloc && ./a.out")


@pytest.mark.parametrize("count, command, expected", [
    ("1000000", "./a.out", "huge\n"),
    ("1000000", "WEFT_HUGE_PAGES=0 ./a.out", ""),
    ("(argc - 1) * 999000 + 9", "./a.out", ""),
    ("(argc - 1) * 999000 + 9", "WEFT_THREADS=2 ./a.out large", "huge\n"),
])
def test_statics_get_huge_pages_only_for_much_work(here, count, command, expected):
    here.write({
        "spy.c": 'int puts(const char *); int madvise(void) { return puts("huge") < 0; }',
        "a.c": f"""static double a[1000000];
                   int main(int argc, char **argv) {{
                       for (int i = 0; i < {count}; i++) a[i] = 1.0 / (i + argc);
                       return a[argc] == 0;
                   }}""",
    })
    built = "gcc -c spy.c && weftcc --cores=2 a.c spy.o"
    assert here.run(f"{built} && WEFT_THREADS=1 {command}", "--strict") == expected


def test_a_programs_own_allocator_gets_every_request(here):
    here.write({
        "own.c": """static char pool[9000000], *next = pool;
                    void *malloc(unsigned long n) { return (next += n) - n; } void free(void *p) {}
                    int is_own(char *p) { return p >= pool && p < next; }""",
        "use.c": "void *malloc(unsigned long); int is_own(char *); int main(void) { return !is_own(malloc(4000000)); }",
    })
    here.run("weftcc use.c own.c && ./a.out && gcc -c own.c && weftcc use.c own.o && ./a.out")
