"""Daemons for the benchmarks of the service and its clients, made with the tests' own harness."""

import re
import sys
import tempfile
from pathlib import Path

from rows import TOP

sys.path.insert(0, str(TOP / "tests/service"))

from harness import Daemon  # noqa: E402
from scripted import ScriptedAgent  # noqa: E402


def start(stack, *arguments):
    daemon = Daemon(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "state", *arguments)
    daemon.checks_schema = False
    stack.callback(daemon.stop)
    return daemon


def start_farm(stack):
    """A daemon without a worker, and a scripted agent."""
    farm = start(stack, "--workers", 0, "--lease", 600)
    agent = ScriptedAgent(farm)
    agent.client.checks_schema = False
    return farm, agent


def memory_mb(daemon, field):
    return int(re.search(field + r":\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]) / 1024
