"""Several daemons on one PostgreSQL database and one bucket."""

import concurrent.futures
import random
import subprocess

import pytest

from harness import PREFIX, Client, sha256, until
from scripted import ScriptedAgent
from shared_store import KEYS


@pytest.fixture
def pair(start_daemon):
    east = start_daemon("--workers", 0, shared=True)
    return east, start_daemon("--workers", 0, beside=east)


def answers(client, path):
    return client.call("GET", path, any).status_code


def test_what_one_daemon_accepts_another_dispatches_and_serves(pair):
    east, west = pair
    agent = ScriptedAgent(west)
    content = random.Random(1).randbytes(9_000_000)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        finished = pool.submit(agent.finish, artifacts={"big": content})
        job = east.run(inputs={"big": content})
    assert finished.result() == job["id"]
    assert east.artifact(job, "big") == content
    part = west.call("GET", job["url"] + "/artifacts/big", 206, headers={"Range": "bytes=5-4999999"})
    assert part.content == content[5:5_000_000]
    until(lambda: east.stored_files() == [sha256(content)])

    assert west.job(job) == west.job(job)
    east.delete(job["url"])
    until(lambda: answers(west, job["url"]) == 404)


def test_tokens_reach_every_daemon(pair):
    east, west = pair
    made = east.post("/v1/tokens", user="alice")
    alice = Client(west.url, made["token"])
    until(lambda: answers(alice, "/v1/me") == 200)
    east.delete(f"/v1/tokens/{made['id']}")
    until(lambda: answers(alice, "/v1/me") == 401)


def test_daemons_outlast_a_crash_of_the_database(pair, shared_store):
    east, west = pair
    agent = ScriptedAgent(west)
    job = east.submit()
    task = agent.take_run()
    shared_store.crash_postgres()
    until(lambda: east.call("PUT", "/v1/users/x", any).ok and west.call("PUT", "/v1/users/x", any).ok)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(east.wait, job)
        agent.complete(task)
    assert waiting.result()["state"] == "succeeded"


def test_a_store_that_cannot_be_used_is_explained(shared_store, tmp_path):
    for farm, keys, words in [("missing", KEYS, '"missing" does not exist'), ("x", {}, "AWS_ACCESS_KEY_ID"),
                              ("x", {**KEYS, "AWS_SECRET_ACCESS_KEY": "wrong"}, "403")]:
        result = subprocess.run([PREFIX / "bin/weftd", "--workers", "0", "--state", tmp_path,
                                 *shared_store.arguments(farm)], env=keys, capture_output=True, text=True)
        assert result.returncode == 1 and words in result.stderr
