import contextlib
import itertools
import os

import pytest

pytest.register_assert_rewrite("harness", "scripted", "shared_store")

from harness import Agent, Daemon  # noqa: E402
from scripted import ScriptedAgent  # noqa: E402
from shared_store import KEYS, NO_WEED, WEED, SharedStore  # noqa: E402

# WEFT_TEST_STORE=shared runs the same tests on PostgreSQL and S3.
SHARED_BY_DEFAULT = os.environ.get("WEFT_TEST_STORE") == "shared"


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


@pytest.fixture(scope="session")
def shared_store():
    if not WEED:
        (pytest.fail if SHARED_BY_DEFAULT else pytest.skip)(NO_WEED)
    with SharedStore() as store:
        store.start()
        yield store


@pytest.fixture
def start_daemon(tmp_path, cleanup, request):
    """
    start_daemon(*arguments) gives a daemon of the test's own. With shared=True its store is
    PostgreSQL and S3, and with beside=daemon it is that daemon's.
    """
    numbers = itertools.count()

    def start(*arguments, state=None, shared=SHARED_BY_DEFAULT, beside=None, **options):
        if beside and not beside.farm:
            state = beside.state
        state = state or tmp_path / f"state{next(numbers)}"
        if beside.farm if beside else shared:
            store = request.getfixturevalue("shared_store")
            farm = beside.farm if beside else store.new_farm()
            started = Daemon(state, *store.arguments(farm), *arguments,
                             env={**options.pop("env", os.environ), **KEYS}, **options)
            started.farm, started.stored_files = farm, lambda: store.digests(farm)
        else:
            started = Daemon(state, *arguments, **options)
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
