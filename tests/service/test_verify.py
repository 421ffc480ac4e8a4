"""What `verify` decides. Only the parallel build keeps the job's -O0, so SERIAL tells them apart."""

import pytest
from jobs import artifact_names, c_main

HEADERS = ("time", "unistd", "sys/time", "sys/times", "sys/resource", "sys/random", "sys/wait")
PRELUDE = "#ifdef __OPTIMIZE__\n#define SERIAL 1\n#else\n#define SERIAL 0\n#endif\n"
# One program for all cases, so that it is built once for each set of options.
CASES = {
    "same": 'puts("same"); fputs("x", fopen("out", "w"));',
    "stderr": 'fprintf(stderr, "%d", SERIAL);',
    "same-failure": "return 4;",
    "stdout": 'printf("first\\nsecond %d\\n", SERIAL);',
    "status": "return SERIAL;",
    "crash": "if (!SERIAL) abort();",
    "content": 'fprintf(fopen("out", "w"), "%d", SERIAL);',
    "extra-file": 'if (!SERIAL) fopen("extra", "w");',
    "missing-file": 'if (SERIAL) fopen("lost", "w");',
    "clocks": """
        struct timespec a, b; struct timeval c; struct rusage d; struct tms e;
        clock_gettime(CLOCK_MONOTONIC, &a); gettimeofday(&c, NULL); getrusage(RUSAGE_SELF, &d);
        do clock_gettime(CLOCK_MONOTONIC, &b); while (b.tv_nsec == a.tv_nsec);
        printf("%ld %ld %ld ", (long)a.tv_nsec, (long)c.tv_usec, (long)d.ru_utime.tv_usec);
        printf("%ld %ld %ld\\n", (long)clock(), (long)times(&e), (long)time(NULL));""",
    "random": """
        unsigned a, b; getrandom(&a, sizeof a, 0); fread(&b, sizeof b, 1, fopen("/dev/urandom", "r"));
        fprintf(fopen("out", "w"), "%u %u %d", a, b, (int)getpid());""",
    "child-pid": """
        if (!SERIAL) system("true");
        pid_t child = fork();
        if (child == 0) _exit(0);
        wait(NULL); printf("%d\\n", (int)child);""",
    "clock-and-fault": 'struct timeval t; gettimeofday(&t, NULL); '
                       'printf("%ld %d\\n", (long)t.tv_usec, SERIAL);',
    "unpinnable": 'char id[40] = ""; fread(id, 36, 1, fopen("/proc/sys/kernel/random/uuid", "r")); '
                  "puts(id);",
    "slow-serial": "if (SERIAL) sleep(100);",
    "numbers": 'printf("sum %12.7f of 3\\n", SERIAL ? 10.0 : 9.9999999);',
    "binary": 'double x = SERIAL ? 10.0 : 9.9999999; fwrite(&x, sizeof x, 1, fopen("out", "w"));',
}
PROGRAM = PRELUDE + c_main("\n".join(f'if (!strcmp(argv[1], "{name}")) {{ {body} }}'
                                     for name, body in CASES.items()), "string", *HEADERS)


def run(daemon, case, **fields):
    return daemon.run(PROGRAM, args=case, cflags="-O0", profile=False, **fields)


@pytest.mark.parametrize("case", ["same", "stderr"])
def test_equal_results_verify(daemon, case):
    job = run(daemon, case)
    assert (job["state"], job["verified"], job.get("verify_note")) == ("succeeded", True, None)
    assert job["speedup"] > 0 and job["serial"]["exit_code"] == 0


def test_a_failure_that_both_builds_share_verifies(daemon):
    job = run(daemon, "same-failure")
    assert (job["error"]["kind"], job["verified"], job["run"]["exit_code"]) == ("exit", True, 4)


@pytest.mark.parametrize("case, words", [
    ("stdout", 'line 2 (byte 13) the serial build has "second 1", and this one has "second 0"'),
    ("status", "the serial build exited with status 1, and this one exited with status 0"),
    ("crash", "this one was killed by SIGABRT"),
    ("content", "the file out differs"),
    ("extra-file", "did not write the file extra"),
    ("missing-file", "only the serial build wrote the file lost"),
    ("clock-and-fault", "stdout differs"),
])
def test_a_difference_is_a_mismatch(daemon, case, words):
    job = run(daemon, case)
    assert (job["error"]["kind"], job["verified"], job["speedup"]) == ("mismatch", False, None)
    assert words in job["error"]["message"]
    assert "serial.stdout" in artifact_names(job)


@pytest.mark.parametrize("case", ["clocks", "random", "child-pid"])
def test_chance_is_pinned(daemon, case):
    job = run(daemon, case)
    assert (job["state"], job["verified"]) == ("succeeded", True)
    assert "pinned" in job["verify_note"]


@pytest.mark.parametrize("case", ["clocks", "random"])
def test_chance_is_pinned_on_a_simulator(daemon, case):
    job = run(daemon, case, target="ps3")
    assert (job["error"], job["verified"]) == (None, True)


@pytest.mark.parametrize("case, fields, words", [
    ("unpinnable", {}, "vary from run to run"),
    ("slow-serial", {"timeout_s": 2}, "the serial build passed the time limit of 2 s"),
    ("numbers", {"fp": "fast"}, "no tolerance was given"),
    ("binary", {"fp": "fast", "tolerance": 1e-6}, "only to numbers in text"),
])
def test_what_cannot_be_decided_says_why(daemon, case, fields, words):
    job = run(daemon, case, **fields)
    assert (job["state"], job["verified"]) == ("succeeded", None)
    assert words in job["verify_note"]


@pytest.mark.parametrize("tolerance, verified", [(1e-6, True), (1e-9, False)])
def test_a_tolerance_bounds_the_relative_error(daemon, tolerance, verified):
    assert run(daemon, "numbers", fp="fast", tolerance=tolerance)["verified"] is verified


@pytest.mark.parametrize("places, verified", [(1000, True), (999, False)])
def test_a_race_that_gives_the_right_results_is_found(daemon, places, verified):
    job = daemon.run(f"""static int out[1000], place[1000];
        static void mark(volatile int *to) {{ *to = 1; }}
        int main(void) {{
            for (int i = 0; i < 1000; i++) place[i] = i % {places};
        #pragma weft parallel
            for (int i = 0; i < 1000; i++) mark(&out[place[i]]);
            return !out[5];
        }}""", profile=False)
    assert job["verified"] is verified
    assert ("iteration 999 writes" in (job.get("verify_note") or "")) is not verified
    assert "not checked" not in (job.get("verify_note") or "")


def test_both_builds_have_one_build_time(daemon):
    makefile = "p: p.c\n\techo '$(WEFTCC_OPTIONS)' | grep -q no-parallelize && sleep 1.2 || true\n" \
               "\t$(CC) p.c -o p\n"
    job = daemon.run({"Makefile": makefile, "p.c": c_main("puts(__DATE__ __TIME__ __FILE__);")},
                     build="make", program="p", profile=False)
    assert job["verified"] is True


def test_timed_runs_do_not_overlap_other_work(start_daemon):
    own = start_daemon("--workers", 3)
    span = c_main("""struct timespec a, b; clock_gettime(CLOCK_REALTIME, &a); usleep(400000);
        clock_gettime(CLOCK_REALTIME, &b);
        printf("%ld.%09ld %ld.%09ld", a.tv_sec, a.tv_nsec, b.tv_sec, b.tv_nsec);""", *HEADERS)
    timed = own.submit(span, verify=False, profile=False)
    stamp = "all:\n\t@date +%s.%N; sleep 0.2; date +%s.%N; false\n"
    builds = [own.submit({"Makefile": stamp + f"# {n}"}, build="make", program="p", verify=False,
                         profile=False) for n in range(12)]
    start, end = map(float, own.wait(timed)["run"]["stdout"].split())
    for build in builds:
        first, last = map(float, own.artifact(own.wait(build), "build.log").split()[:2])
        assert last < start or first > end


def test_a_misspelled_profile_only_is_no_mismatch(daemon):
    job = daemon.run("int main(void) { return 0; }", target="ps3", profile_only="mian")
    assert (job["error"]["kind"], job["verified"]) == ("exit", None)
    assert "no code for a function mian" in job["error"]["message"]
