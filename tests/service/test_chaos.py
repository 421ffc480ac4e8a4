"""
Real jobs while daemons and agents are killed, connections cut, agents frozen past their lease and
the database crashed. WEFT_CHAOS_JOBS and WEFT_CHAOS_SEED choose a longer or another run.
"""

import collections
import concurrent.futures
import contextlib
import datetime
import os
import random
import signal
import socket
import socketserver
import threading
import time
from select import select
from urllib.parse import urlsplit

import pytest
import requests

from harness import ENDED, Client, until

JOBS = int(os.environ.get("WEFT_CHAOS_JOBS", 40))
SEED = int(os.environ.get("WEFT_CHAOS_SEED", 1))
LEASE_S = 1.5
JOBS_PER_FAULT = max(4, JOBS // 100)

# Says which job it is, and from when to when it had the board.
PROGRAM = """#include <stdio.h>
#include <time.h>
#include <unistd.h>
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
int main(int argc, char **argv)
{
    double start = now();
    usleep(20000);
    printf("%s %f %f", argv[1], start, now());
}
"""


class Balancer(socketserver.ThreadingTCPServer):
    """Passes each connection to one of the daemons, and can cut them all."""

    daemon_threads = True

    def __init__(self, daemons):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.ports = [urlsplit(daemon.url).port for daemon in daemons]
        self.open = set()

    def finish_request(self, client, address):
        self.open.add(client)
        with contextlib.suppress(OSError), socket.socket() as daemon:
            daemon.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            daemon.connect(("127.0.0.1", self.ports[address[1] // 2 % len(self.ports)]))
            other = {client: daemon, daemon: client}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (ready := select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)
        self.open.discard(client)

    def cut(self):
        for client in list(self.open):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


def persist(call, *arguments, **options):
    """Tries as a careful client would: again after a lost connection or a 503."""

    def attempt():
        with contextlib.suppress(requests.RequestException):
            answer = call(*arguments, expect=any, **options)
            assert answer.get("status", 503) == 503, answer
            return "status" not in answer and answer

    return until(attempt)


def seconds(change):
    return datetime.datetime.fromisoformat(change["at"]).timestamp()


def check_results(jobs):
    runs = collections.defaultdict(list)
    for number, job in enumerate(jobs):
        assert [change["state"] in ENDED for change in job["history"]].count(True) == 1
        if job["state"] != "succeeded":
            assert (job["error"]["kind"], job["retries"]) == ("infrastructure", 3)
            continue
        printed, start, end = map(float, job["run"]["stdout"].split())
        granted, ended = map(seconds, job["history"][-2:])
        assert printed == number
        assert granted <= start and end <= ended + 0.001, "the result is an earlier attempt's"
        runs[job["ran_on"]].append((granted, ended))
    for held in map(sorted, runs.values()):
        assert all(first[1] <= second[0] for first, second in zip(held, held[1:]))
    assert sum(map(len, runs.values())) > 0.9 * len(jobs)


@pytest.mark.parametrize("shared", [False, True], ids=["sqlite", "shared"])
def test_every_accepted_job_ends_once(shared, start_daemon, start_agent, cleanup, request, tmp_path):
    dice = random.Random(SEED)
    arguments = ("--workers", 0, "--lease", LEASE_S)
    daemons = [start_daemon(*arguments, shared=shared)]
    if shared:
        daemons.append(start_daemon(*arguments, beside=daemons[0]))
    balancer = cleanup.enter_context(Balancer(daemons))
    threading.Thread(target=balancer.serve_forever, args=(0.02,)).start()
    cleanup.callback(balancer.shutdown)

    def new_agent(name):
        return start_agent(daemons[0], "--name", name, folder=tmp_path / name, url=balancer.url)

    def kill_daemon():
        daemon = dice.choice(daemons)
        daemon.kill()
        daemon.start()

    def kill_agent():
        name = dice.choice(sorted(agents))
        agents[name].kill()
        agents[name] = new_agent(name)

    def freeze_agent():
        agent = agents[dice.choice(sorted(agents))]
        agent.popen.send_signal(signal.SIGSTOP)
        time.sleep(1.5 * LEASE_S)
        agent.popen.send_signal(signal.SIGCONT)

    faults = [kill_daemon, kill_agent, freeze_agent, balancer.cut]
    if shared:
        faults.append(request.getfixturevalue("shared_store").crash_postgres)

    def submit(numbers):
        client = Client(balancer.url, daemons[0].token)
        return [persist(client.submit, PROGRAM, args=str(number), verify=False, profile=False,
                        headers={"Idempotency-Key": str(number)}) for number in numbers]

    def wait(job):
        return until(lambda: (found := persist(client.get, job["url"], wait=5))["ended_at"] and found)

    agents = {name: new_agent(name) for name in ("east", "west")}
    client = Client(balancer.url, daemons[0].token)
    accepted, due = submit(range(JOBS_PER_FAULT)), []
    with concurrent.futures.ThreadPoolExecutor() as pool:
        while len(accepted) < JOBS:
            wait(accepted[-JOBS_PER_FAULT])
            more = pool.submit(submit, range(len(accepted), min(JOBS, len(accepted) + JOBS_PER_FAULT)))
            time.sleep(dice.uniform(0, 0.05))
            due = due or dice.sample(faults, len(faults))
            due.pop()()
            accepted += more.result()

    jobs = [wait(job) for job in accepted]
    check_results(jobs)
    assert sum(daemons[0].metric(f'weft_jobs{{state="{state}"}}') for state in ENDED) == JOBS
    assert persist(client.get, "/v1/boards")["queue"] == {"queued": 0, "building": 0, "running": 0}
    print(f"{JOBS} jobs, {sum(job['retries'] for job in jobs)} retries, "
          f"{sum(job['state'] != 'succeeded' for job in jobs)} out of retries")
