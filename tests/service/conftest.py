import contextlib
import itertools

import pytest

pytest.register_assert_rewrite("harness", "scripted")

from harness import Agent, Daemon  # noqa: E402
from scripted import ScriptedAgent  # noqa: E402


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    """A daemon with its built-in worker, shared by all tests."""
    started = Daemon(tmp_path_factory.mktemp("daemon") / "state")
    yield started
    started.stop()


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start_daemon(tmp_path, cleanup):
    """start_daemon(*arguments) gives a daemon of the test's own."""
    numbers = itertools.count()

    def start(*arguments, state=None, **options):
        started = Daemon(state or tmp_path / f"state{next(numbers)}", *arguments, **options)
        cleanup.callback(started.stop)
        return started

    return start


@pytest.fixture
def start_agent(tmp_path, cleanup):
    """start_agent(daemon, *arguments) gives a running weft-agent."""
    numbers = itertools.count()

    def start(daemon, *arguments, folder=None, **options):
        started = Agent(daemon, folder or tmp_path / f"agent{next(numbers)}", *arguments, **options)
        cleanup.callback(started.stop)
        return started

    return start


@pytest.fixture
def farm(start_daemon):
    """A daemon without a worker, whose agents the test plays."""
    return start_daemon("--workers", 0)


@pytest.fixture
def agent(farm):
    """A scripted agent of that farm, with one host board."""
    return ScriptedAgent(farm)
