"""A folder of small sources, in which tests run weftcc as a user's shell would."""
import json
import os
import re
import subprocess

from compare import WEFTCC

KERNELS = "--strict --transcribe=functions"

SCALE = """
static int calls;
static const int weights[3] = { 2, 3 };
long scale(long *a, int n) {
    static long total;
    for (int i = 0; i < n; i++) a[i] = a[i] * weights[i % 3] + i;
    for (int i = 0; i < n; i++) total += a[i];
    return total + ++calls;
}
"""
MAIN = """
#include <stdio.h>
long scale(long *, int);
static long data[1000];
int main(void) {
    scale(data, 1000);
    printf("%ld\\n", scale(data, 1000));
    return 0;
}
"""
EXPECTED = "1831169\n"

PARALLEL = """
#include <stdio.h>
static double a[100000];
static void fill(int k) { for (int i = 0; i < 100000; i++) a[i] = i / (double)k; }
static int threads(void) {
    char line[200];
    int count = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "Threads: %d", &count);
    return count;
}
"""


class Folder:
    def __init__(self, path):
        self.path = path
        (path / "tmp").mkdir()
        self.write({"scale.c": SCALE, "main.c": MAIN})

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def attempt(self, script, options=KERNELS):
        environment = {**os.environ, "PATH": f"{WEFTCC.parent}:{os.environ['PATH']}",
                       "WEFTCC_OPTIONS": options, "TMPDIR": str(self.path / "tmp")}
        environment.pop("WEFT_THREADS", None)
        done = subprocess.run(["sh", "-ec", script], cwd=self.path, env=environment, timeout=300,
                              stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        assert not list((self.path / "tmp").glob("weftcc*"))
        return done

    def run(self, script, options=KERNELS):
        done = self.attempt(script, options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def kernels(self, program):
        """The functions that have a kernel in the program."""
        return set(re.findall(r" weft_(?!static_)(\w+)_\d+$", self.run(f"nm '{program}'"), re.M))

    def notes(self, report):
        return " ".join(json.loads((self.path / report).read_text())["notes"])
