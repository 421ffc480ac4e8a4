"""tests/bench/compare: what it makes of a peer that is slow, and of one that is wrong, and its row for the goals."""
import subprocess
from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parents[1] / "bench"
PROGRAM = """
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>
int main(void) {
    struct timeval now;
    int answer = 1;
    gettimeofday(&now, NULL);
#ifndef __clang__
    %s;
#endif
    gettimeofday(&now, NULL);
    printf("0.001\\n%%d\\n", answer);
}"""
TIMED = [r"--timer=^(\d+\.\d+)$", f"--cflags=-Dgettimeofday=limited_clock '{BENCH}/limited_clock.c'"]


@pytest.mark.parametrize("in_gcc, options, mark", [
    ("sleep(1000)", ["--stop-at=2"], ">"),
    ("sleep(1000)", ["--stop-at=2", *TIMED], ">"),
    ("answer = 2", [], "wrong"),
], ids=["stopped", "stopped by its timer", "wrong"])
def test_a_peer_is_marked(in_gcc, options, mark, tmp_path):
    source = tmp_path / "p.c"
    source.write_text(PROGRAM % in_gcc)
    table = subprocess.run([BENCH / "compare", source, "--peers=gcc", "--runs=1", f"--cache={tmp_path}", *options],
                           capture_output=True, text=True, check=True).stdout
    assert table.splitlines()[2].split(" | ")[2].startswith(mark)


def test_the_row_for_the_goals_stands_alone(tmp_path):
    source = tmp_path / "p.c"
    source.write_text('#include <stdio.h>\nint main(void) { puts("0.5"); }')
    done = subprocess.run([BENCH / "compare", source, "--peers=gcc", "--runs=1", f"--cache={tmp_path}", "--rank",
                           TIMED[0]], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("  3.00  generated code") and done.stdout.endswith(": 1 (at least 3)\n")
    assert "| p | 500 | 500 | 500 |" in done.stderr
