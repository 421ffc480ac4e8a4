"""Who goes next, leases and retries, with the test playing the agents."""

import base64
import concurrent.futures
import hashlib
import hmac
import http.server
import json
import queue
import threading

from harness import HELLO, PATIENCE_S, Client, sha256, until
from scripted import ScriptedAgent, board


def reason(client, job):
    return client.job(job)["waiting"]["reason"]


def test_priority_then_age(farm, agent):
    jobs = [farm.submit(priority=priority) for priority in (0, -1, 5, 0)]
    assert [farm.job(job)["waiting"]["ahead"] for job in jobs] == [1, 3, 0, 2]
    assert [agent.finish() for _ in jobs] == [jobs[i]["id"] for i in (2, 0, 3, 1)]


def test_a_flood_does_not_hold_up_another_user(farm, agent):
    ci, alice = farm.client("ci"), farm.client("alice")
    ci.checks_schema = False
    flood = ci.post("/v1/batches", sources={"a.c": HELLO}, each_args=list(map(str, range(1000))),
                    priority=100)["jobs"]
    running = agent.take_run()
    mine = [alice.submit(HELLO + "\n") for _ in range(2)]
    assert [alice.job(job)["waiting"]["ahead"] for job in mine] == [0, 2]
    agent.complete(running)
    assert [agent.finish() for _ in range(4)] == [
        job["id"] for job in (mine[0], flood[1], mine[1], flood[2])]


def test_a_granted_priority_goes_ahead_of_other_users(farm, agent):
    farm.client("alice").submit()
    urgent = [farm.client("release", max_priority=5).submit(priority=9) for _ in range(2)]
    assert [agent.finish() for _ in urgent] == [job["id"] for job in urgent]


def test_tags_cores_and_names_choose_the_board(farm):
    agent = ScriptedAgent(farm, boards=[
        board("a"), board("b", tags=["x", "y"]), board("c", cores=8), board("d", tags=["x"])])
    for fields, name in [({"tags": "y,x"}, "b"), ({"cores": 5}, "c"), ({"board": "d"}, "d")]:
        farm.submit(**fields)
        assert agent.take_run()["board"] == name
    assert farm.submit(tags="x", cores=5, expect=422)["field"] == "cores"


def test_quotas(farm):
    agent = ScriptedAgent(farm, boards=[board("a"), board("b")])
    alice = farm.client("alice", max_queued=2, max_running=1)
    alice.submit()
    second = alice.submit()
    assert "2 jobs" in alice.submit(expect=429)["detail"]
    running = agent.take_run()
    assert agent.poll() is None and reason(alice, second) == "quota"
    agent.complete(running)
    assert agent.take_run()["job"] == second["id"]
    alice.submit()


def test_a_job_says_why_it_waits(start_daemon):
    farm = start_daemon("--workers", 0, "--lease", 3)
    job = farm.submit()
    assert reason(farm, job) == "no_agent"
    agent = ScriptedAgent(farm, boards=[board("b", problem="no power")])
    assert agent.poll() is None
    until(lambda: agent.poll() or "no power" in farm.job(job)["waiting"]["message"])
    farm.delete("/v1/boards/none", 404)
    until(lambda: reason(farm, job) == "offline")
    farm.delete("/v1/boards/b", 204)
    assert reason(farm, job) == "no_agent"


def test_drain(farm, agent):
    assert farm.post("/v1/boards/lab-host/drain", reason="new fan")["state"] == "drained"
    agent.restart()
    job = farm.submit()
    assert agent.poll() is None and "new fan" in farm.job(job)["waiting"]["message"]
    farm.delete("/v1/boards/lab-host", 409)
    farm.delete("/v1/boards/lab-host/drain")
    assert agent.finish() == job["id"]


def test_reserve(farm, agent):
    alice, bob = farm.client("alice", hardware=True), farm.client("bob", hardware=True)
    path = "/v1/boards/lab-host/reserve"
    farm.client("eve").post(path, 403)
    assert alice.post(path, 400, duration_s=9 * 3600)["field"] == "duration_s"
    assert alice.post(path)["reserved_by"] == "alice"
    bob.post(path, 409)
    bob.delete(path, 403)
    theirs, mine = bob.submit(), alice.submit()
    assert agent.finish() == mine["id"]
    assert agent.poll() is None and reason(bob, theirs) == "reserved"
    alice.post(path, duration_s=1)
    assert agent.finish() == theirs["id"]
    assert bob.post(path)["reserved_by"] == "bob"
    assert bob.delete(path).json()["reserved_by"] is None


def test_a_board_runs_one_job_and_is_not_held_for_builds(farm, agent):
    farm.submit()
    running = agent.take_run()
    second = farm.submit(HELLO + "\n")
    agent.complete(agent.take("build"))
    assert agent.poll() is None and reason(farm, second) == "busy"
    agent.complete(running)
    assert agent.poll(kinds=["build"]) is None
    assert agent.poll(kinds=["run"])["job"] == second["id"]


def test_cancel_keeps_the_board_until_the_run_is_dead(farm, agent):
    job, following = farm.submit(), farm.submit()
    task = agent.take_run()
    assert agent.renew(task) == {"cancel": False}
    assert farm.post(job["url"] + "/cancel")["state"] == "canceled"
    assert agent.renew(task) == {"cancel": True}
    assert agent.poll(holding=[task["lease"]]) is None
    agent.complete(task, 409, verified=True)
    assert agent.poll()["job"] == following["id"]
    assert farm.post(job["url"] + "/cancel")["verified"] is None


def test_infrastructure_faults_are_retried_elsewhere_three_times(farm):
    agent = ScriptedAgent(farm, boards=[board("a"), board("b")])
    job = farm.submit()
    tasks = []
    for _ in range(4):
        tasks.append(agent.take_run())
        agent.complete(tasks[-1], error="infrastructure")
    assert [task["board"] for task in tasks[:2]] == ["a", "b"]
    assert [task["fence"] for task in tasks] == [2, 3, 4, 5]
    job = farm.job(job)
    assert (job["state"], job["error"]["kind"], job["retries"]) == ("failed", "infrastructure", 3)

    job = farm.submit()
    agent.finish(error="signal")
    assert agent.poll() is None and farm.job(job)["error"]["kind"] == "signal"


def test_a_silent_agent_loses_its_task_and_its_result_is_refused(start_daemon):
    farm = start_daemon("--workers", 0, "--lease", 3)
    frozen = ScriptedAgent(farm, "frozen")
    job = farm.submit()
    stale = frozen.take_run()
    until(lambda: farm.job(job)["state"] == "queued")
    frozen.renew(stale, 409)
    assert frozen.poll(holding=[stale["lease"]]) is None

    other = ScriptedAgent(farm, "other")
    task = until(other.poll)
    other.complete({**task, "fence": stale["fence"]}, 409)
    frozen.complete(stale, 409, speedup=1)
    other.complete(task, speedup=2)
    other.complete(task, 409, speedup=3)
    job = farm.job(job)
    assert (job["speedup"], job["retries"], job["ran_on"]) == (2, 1, "other-host")


def test_a_task_that_never_reached_its_agent_frees_the_board(start_daemon):
    farm = start_daemon("--workers", 0, "--lease", 1)
    agent = ScriptedAgent(farm)
    farm.submit()
    lost = until(agent.poll)
    assert until(lambda: agent.poll(wait=0.2))["fence"] == lost["fence"] + 1


def test_restarts_and_releases_return_tasks(farm, agent):
    job = farm.submit()
    task = agent.take_run()
    agent.client.post(f"/v1/leases/{task['lease']}/complete", fence=task["fence"], released=True)
    assert farm.job(job)["retries"] == 0
    agent.take_run()
    replaced = agent.session
    agent.restart()
    assert agent.finish() == job["id"] and farm.job(job)["retries"] == 1

    agent.session = replaced
    agent.client.post("/v1/agents/lab/poll", 409, session=replaced)
    assert "name" in agent.register(409)["detail"]


def test_a_bad_outcome_or_registration_is_refused(farm, agent):
    farm.submit()
    task = agent.take("build")
    for body in ({"artifacts": [{"name": "a", "sha256": "0" * 64}]}, {"error": {"kind": "odd"}},
                 {"files": [{"name": "../a", "sha256": agent.client.put_blob(b"")}]}):
        agent.client.post(f"/v1/leases/{task['lease']}/complete", 422, fence=task["fence"], **body)
    agent.complete(task)

    rival = ScriptedAgent(farm, "rival")
    for boards, status in [([board("lab-host")], 409), ([board("sim")], 400),
                           ([board("x", cores=0)], 400), ("x", 400)]:
        rival.boards = boards
        rival.register(status)
    rival.name, rival.boards = "lab", []
    rival.register(403)


def test_small_files_may_come_within_a_result(farm, agent):
    job = farm.submit()
    task = agent.take_run()

    def complete(status, *contents, **fields):
        body = {"blobs": {sha256(content): base64.b64encode(content).decode() for content in contents},
                "artifacts": [{"name": str(i), "sha256": sha256(content)} for i, content in enumerate(contents)]}
        agent.client.post(f"/v1/leases/{task['lease']}/complete", status, fence=task["fence"], **body | fields)

    largest = [bytes([i]) * 65536 for i in range(task["enclosed_bytes"] // 65536)]
    complete(422, bytes(65537))
    complete(422, *largest, b"one more")
    for blobs in ([], {sha256(b"a"): "Yg=="}, {sha256(b""): None}):
        complete(422, blobs=blobs)
    contents = [b"", b"\0\xff", *largest[1:]]
    complete(200, *contents)
    job = farm.job(job)
    assert [farm.artifact(job, str(i)) for i in range(len(contents))] == contents


def test_the_build_cache_covers_flags_toolchain_and_cpu(farm, agent):
    def builds(**fields):
        job = farm.submit(**fields)
        before = farm.metric("weft_builds_started_total")
        agent.finish()
        job = farm.job(job)
        assert farm.artifact(job, "program") == b"binary"
        assert job["cached"] == (farm.metric("weft_builds_started_total") == before)
        return not job["cached"]

    assert builds() and not builds() and not builds(args="x", inputs={"a": "b"})
    assert builds(cores=2) and not builds(cores=2)
    assert builds(cache=False) and builds(cflags="-DX") and builds(cores=1) and builds(fp="fast")
    for key in ("toolchain", "cpu", "model"):
        agent.boards[0][key] = "new"
        agent.register()
        assert builds() and not builds()


def test_a_build_that_no_board_can_run_is_made_again(farm, agent):
    job = farm.submit()
    agent.complete(agent.take("build"), artifacts={"old": b""})
    agent.boards[0]["cpu"] = "another"
    agent.register()
    agent.complete(agent.take("build"), artifacts={"new": b""})
    assert agent.finish() == job["id"]
    assert [artifact["name"] for artifact in farm.job(job)["artifacts"]] == ["new"]


def test_identical_builds_are_merged(farm, agent):
    first, second, third = (farm.submit(args=str(i)) for i in range(3))
    canceled = agent.take("build")
    assert agent.poll() is None and reason(farm, third) == "build"
    farm.post(first["url"] + "/cancel")
    build = agent.take("build")
    assert (canceled["job"], build["job"]) == (first["id"], second["id"])
    assert agent.poll() is None
    agent.complete(build, error="compile")
    assert [farm.job(job)["error"]["kind"] for job in (second, third)] == ["compile"] * 2


def test_supersede(farm, agent):
    alice = farm.client("alice", max_queued=2)
    other_user, other_key = farm.submit(supersede="pr-7"), alice.submit(supersede="pr-8")
    older = alice.submit(supersede="pr-7")
    newer = alice.submit(supersede="pr-7")
    assert [farm.job(job)["state"] for job in (older, newer, other_key, other_user)] == [
        "canceled", "queued", "queued", "queued"]


def test_abandon(farm):
    watched = farm.submit(abandon_after_s=3)
    batch = "/v1/batches/" + farm.submit(path="/v1/batches", each_args=["1", "2"], abandon_after_s=3)["id"]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(Client(farm.url, farm.token).wait, watched)
        pool.submit(Client(farm.url, farm.token).get, batch, wait=PATIENCE_S)
        farm.submit(abandon_after_s=3.5)
        canceled = until(lambda: farm.get("/v1/jobs", state="canceled")["jobs"])
        farm.post(batch + "/cancel")
        assert farm.post(watched["url"] + "/cancel")["cancel_reason"] == "canceled by admin"
    assert len(canceled) == 1 and "abandoned" in farm.job(canceled[0])["cancel_reason"]


def test_a_batch_builds_once_and_gives_one_table(farm, agent, tmp_path):
    for name in ("a.c", "small", "=big"):
        (tmp_path / name).write_text(name)
    batch = json.loads(farm.curl(
        "-F", "source=@a.c", "-F", "each_input=@small", "-F", "each_input=@=big", "-F",
        "args=-i {}", "-F", "each_memory_mb=64,128", cwd=tmp_path, path="/v1/batches"))
    path = f"/v1/batches/{batch['id']}"
    for cycles, name in enumerate(["small", "small", "=big"]):
        task = agent.take_run()
        assert task["spec"]["args"] == ["-i", name] and len(task["spec"]["input"]) == 1
        agent.complete(task, run={"exit_code": 0, "cycles": cycles})
    assert not farm.get(path, wait=0.01)["ended"]
    assert farm.post(path + "/cancel")["ended"]
    assert farm.metric("weft_builds_started_total") == 1

    rows = [row.split(",") for row in farm.call("GET", path + "?format=csv").text.splitlines()]
    assert [(row[0], row[1], row[3], row[7]) for row in rows] == [
        ("input", "memory_mb", "state", "cycles"), ('"small"', '"64"', '"succeeded"', "0"),
        ('"small"', '"128"', '"succeeded"', "1"), ('"\'=big"', '"64"', '"succeeded"', "2"),
        ('"\'=big"', '"128"', '"canceled"', "")]


def test_a_batch_is_all_or_none(farm, agent):
    assert farm.submit(path="/v1/batches", each_cores="1,2,3", expect=422)["field"] == "cores"
    assert farm.submit(path="/v1/batches", each_colour="red", expect=400)["field"] == "colour"
    many = ",".join(map(str, range(40)))
    farm.submit(path="/v1/batches", each_priority=many, each_trace_limit=many, expect=400)
    assert farm.get("/v1/jobs")["jobs"] == []
    twice = [farm.submit(path="/v1/batches", each_cores="1,2", headers={"Idempotency-Key": "k"})
             for _ in range(2)]
    assert twice[0] == twice[1]


def test_webhooks_are_signed_and_retried_and_go_only_where_listed(start_daemon, cleanup):
    received = queue.Queue()
    statuses = iter([307, 200])

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.put((self.path, self.headers["Weft-Signature"], body))
            self.send_response(next(statuses))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    receiver = cleanup.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Receiver))
    threading.Thread(target=receiver.serve_forever, args=(0.02,)).start()
    cleanup.callback(receiver.shutdown)
    port = receiver.server_port
    farm = start_daemon("--workers", 0, "--webhook-host", f"127.0.0.1:{port}", env={})
    for url in (f"http://localhost:{port}/", f"http://127.0.0.1:{port}@localhost:{port}/",
                farm.url):
        assert farm.submit(webhook=url, expect=422)["field"] == "webhook"

    job = farm.submit(webhook=f"http://127.0.0.1:{port}/hook")
    ScriptedAgent(farm).finish()
    secret = farm.get("/v1/me")["webhook_secret"].encode()
    for _ in range(2):
        path, signature, body = received.get(timeout=PATIENCE_S)
        parts = dict(part.split("=") for part in signature.split(","))
        assert parts["v1"] == hmac.new(secret, parts["t"].encode() + b"." + body,
                                       hashlib.sha256).hexdigest()
        assert (path, json.loads(body)["id"]) == ("/hook", job["id"])
    until(lambda: farm.metric("weft_webhooks_delivered_total") == 1)


def test_a_batch_over_a_hosts_cores_builds_once(farm, agent):
    farm.submit(path="/v1/batches", each_cores="1,2")
    build = agent.take("build")
    assert build["spec"]["plan_cores"] == 2 and agent.poll() is None
    agent.complete(build)
    for cores in (1, 2):
        task = agent.take("run")
        agent.complete(task)
        assert task["cores"] == farm.get(f"/v1/jobs/{task['job']}")["cores"] == cores
    assert farm.submit(cores=2)["cached"] and not farm.submit(cores=1)["cached"]


def test_the_quota_on_uploads(farm, agent):
    alice, bob = farm.client("alice", max_upload_mb=1), farm.client("bob")
    used, unused, third = (bytes([number]) * 400_000 for number in range(3))
    job = alice.submit(inputs={"used": used})
    for client in (alice, alice, bob):
        client.put_blob(unused)
    assert "DELETE /v1/blobs" in alice.submit(inputs={"third": third}, expect=413)["detail"]
    alice.call("PUT", f"/v1/blobs/{sha256(third)}", 413, data=third)
    assert alice.get("/v1/me")["upload_bytes"] == 800_000 + len(HELLO)

    alice.delete("/v1/blobs")
    alice.put_blob(third)
    for client, content, status in [(alice, unused, 404), (bob, unused, 200), (alice, used, 200)]:
        client.call("GET", f"/v1/blobs/{sha256(content)}", status)
    alice.delete(job["url"])
    until(lambda: alice.get("/v1/me")["upload_bytes"] == len(third))


def test_a_job_for_all_cores_does_not_take_those_of_a_build_in_flight(farm, agent):
    farm.submit(cores=1, plan_cores=2)
    builds = [agent.take("build")]
    for fields in ({}, {"plan_cores": 2}):
        farm.submit(**fields)
        builds.append(agent.poll())
    for build in filter(None, builds):
        agent.complete(build)
    for cores in (1, 2, 2):
        task = agent.take("run")
        agent.complete(task)
        assert task["cores"] == cores


def test_giving_up_uploads_tells_nothing_of_other_users_jobs(farm, agent):
    alice, colleague = (farm.client(name, group="video") for name in ("alice", "colleague"))
    bob, secret, ours = farm.client("bob"), b"bob's input", b"the group's input"
    job = bob.submit(inputs={"in": secret})
    colleague.submit(inputs={"in": ours})
    for content in (secret, ours):
        alice.put_blob(content)
    alice.delete("/v1/blobs")
    assert alice.get("/v1/me")["upload_bytes"] == len(ours)
    alice.call("GET", f"/v1/blobs/{sha256(secret)}", 404)
    assert bob.call("GET", f"/v1/blobs/{sha256(secret)}").content == secret
    assert agent.finish() == job["id"]
