"""
What the benchmarks behind tests/bench/goals share.

Each prints a row for each goal on standard output, and details on standard error. A row begins with its
distance from the goal: up to 1 the goal is met, and at 2 the figure is twice too bad.
"""

import collections
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
WEFTCC = Path(os.environ.get("WEFT_PREFIX", TOP / "build/stage")).resolve() / "bin/weftcc"
BOARDS = ("ps3", "scima", "zynq", "tile")

Usage = collections.namedtuple("Usage", "seconds processor_seconds megabytes")


def at_most(goal, figure, what):
    print(f"{figure / goal:6.2f}  {what}: {figure:.3g} (at most {goal})", flush=True)


def at_least(goal, figure, what):
    print(f"{goal / figure:6.2f}  {what}: {figure:.3g} (at least {goal})", flush=True)


def detail(text):
    print(text, file=sys.stderr, flush=True)


def mean_and_range(figures):
    """Of a dict by program: the geometric mean, and words for the extremes."""
    low, high = min(figures, key=figures.get), max(figures, key=figures.get)
    return (statistics.geometric_mean(figures.values()),
            f"mean of {len(figures)} from {figures[low]:.3g} ({low}) to {figures[high]:.3g} ({high})")


def milliseconds(action):
    started = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - started)


def usage_of(command, **variables):
    """Runs a command, which must succeed. A child of Python's would count Python's memory as its own."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+", errors="replace") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(["/usr/bin/time", "-f%M", "-o", peak.name, *command], stdout=subprocess.DEVNULL,
                                   stderr=errors, env={**os.environ, **variables})
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status != 0:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))}: {peak.readline()}{errors.read()}")
        return Usage(seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)


def read_programs(usage, columns):
    """Of the command line: the columns that --only= chooses, the compiler's flags, and the C files."""
    only = [word for word in sys.argv[1:] if word.startswith("--only=")]
    chosen = only[-1].removeprefix("--only=").split(",") if only else columns
    flags = [word for word in sys.argv[1:] if word.startswith("-") and word not in only]
    sources = [Path(word) for word in sys.argv[1:] if not word.startswith("-")]
    if not sources or not set(chosen) <= set(columns):
        sys.exit(usage)
    return chosen, flags, sources


def run_benches(script):
    """Of a script's globals, calls the bench_ functions that the command line names, or all."""
    benches = {name.removeprefix("bench_"): bench for name, bench in script.items() if name.startswith("bench_")}
    if not set(sys.argv[1:]) <= set(benches):
        sys.exit(script["__doc__"])
    failed = []
    for name in sys.argv[1:] or benches:
        # The other rows are worth having when one fails.
        try:
            with contextlib.ExitStack() as stack:
                benches[name](stack)
        except (Exception, SystemExit):
            traceback.print_exc()
            failed.append(name)
    if failed:
        sys.exit(f"{Path(sys.argv[0]).name}: {', '.join(failed)} failed")
