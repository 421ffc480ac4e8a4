"""Builds a program with the reference compiler and with weftcc, and compares what they do."""
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ.get("WEFT_PREFIX", ROOT / "build/stage")).resolve()
WEFTCC = PREFIX / "bin/weftcc"
# clang 19's loop vectorizer gets some values that wrap around wrong.
REFERENCE = ["clang-19", "-O2", "-ffp-contract=off", "-fno-vectorize"]
BUILD_SECONDS = 300
# With these the reference has the simulated PS3's data model and C library.
PS3_MODEL = ["-m32", "-msse2", "-mfpmath=sse", "-funsigned-char", "-malign-double", "-mlong-double-80",
             "-idirafter/usr/include/x86_64-linux-gnu"]
SCIMA_MODEL = [flag.replace("unsigned", "signed") for flag in PS3_MODEL]
ZYNQ_MODEL = PS3_MODEL
ZYNQ_BOARD = ["--target=arm-linux-gnueabihf", "-mcpu=cortex-a9", "-mfpu=neon", "-static", "-fuse-ld=lld"]
QEMU_ARM = ["qemu-arm", "-cpu", "cortex-a9"]

MODES = {
    "plain": [],
    "force": ["--force"],
    "front": ["--transcribe=functions"],
    "normal": ["--transcribe=normal"],
    "races": ["--force", "-fsanitize=thread"],
    "ps3": ["--force", "--target=ps3"],
    "zynq": ["--force", "--target=zynq"],
    "scima": ["--force", "--target=scima"],
}


class Unusable(Exception):
    """The reference compiler rejects the program, or its build does not end well."""


@dataclass
class Outcome:
    status: object  # None after a timeout
    output: bytes
    errors: bytes


def execute(command, seconds, folder, environment=()):
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd=folder,
                              timeout=seconds, env={**os.environ, **dict(environment)})
    except subprocess.TimeoutExpired as expired:
        return Outcome(None, expired.stdout or b"", b"timed out")
    return Outcome(done.returncode, done.stdout, done.stderr)


def first_difference(expected, actual):
    pairs = zip(expected.splitlines() + [b"(end)"], actual.splitlines() + [b"(end)"])
    return next((f"expected {a[:100]!r}, got {b[:100]!r}" for a, b in pairs if a != b), "")


class Comparison:
    """One program. `arguments` are the sources and flags that both compilers get."""

    def __init__(self, arguments, folder, seconds=60):
        # Old programs do what clang now takes for an error by default.
        self.arguments = ["-Wno-everything", *map(str, arguments), "-lm"]
        self.folder = Path(folder)
        self.seconds = seconds
        program = self.folder / "reference"
        built = execute([*REFERENCE, *self.arguments, "-o", program], BUILD_SECONDS, folder)
        if built.status != 0:
            raise Unusable(built.errors.decode(errors="replace"))
        self.expected = execute([program], seconds, folder)
        if self.expected.status is None or self.expected.status < 0:
            raise Unusable(f"the reference build ends with status {self.expected.status}")

    def difference(self, mode, threads=(1, 2, 3, 7)):
        """How weftcc's build differs from the reference, or None."""
        program = self.folder / mode
        built = execute([WEFTCC, "-O2", "--strict", *MODES[mode], *self.arguments, "-o", program],
                        BUILD_SECONDS, self.folder)
        if built.status != 0:
            return f"{mode}: build status {built.status}: {built.errors.decode(errors='replace')[:600]}"
        for count in threads:
            got = execute([program], 10 * self.seconds, self.folder, {"WEFT_THREADS": str(count)})
            if (got.status, got.output) != (self.expected.status, self.expected.output):
                return (f"{mode}, {count} threads: status {got.status} for {self.expected.status}; "
                        f"{first_difference(self.expected.output, got.output)} "
                        f"{got.errors.decode(errors='replace')[:600]}")
        return None
