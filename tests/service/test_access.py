"""Tokens, roles, groups, TLS, and limits on clients."""

import concurrent.futures
import re
import socket
import stat
import subprocess
from urllib.parse import urlsplit

from harness import OPENAPI, TOP, Client, sha256, until
from scripted import ScriptedAgent, board

OPERATIONS = [(method.upper(), path, operation["x-roles"])
              for path, operations in OPENAPI["paths"].items()
              for method, operation in operations.items()]


def test_the_reference_lists_every_route():
    table = re.findall(r'{ "(\w+)", +"(.*?)"', (TOP / "server/http/routes.c").read_text())
    served = {(method, path.replace("*", "{}")) for method, path in table}
    listed = {(method, re.sub(r"{\w+}", "{}", path)) for method, path, _ in OPERATIONS}
    assert served - listed == {("GET", "/"), ("GET", "/web/{}")} and listed <= served


def test_every_route_against_every_role(farm):
    clients = {role: farm.client(f"some-{role}", role) for role in ("user", "agent", "admin")}
    clients.update(nobody=Client(farm.url, None), stranger=Client(farm.url, "weft_0"))
    for method, path, roles in OPERATIONS:
        for role, client in clients.items():
            status = client.call(method, re.sub(r"{\w+}", "x", path), any).status_code
            if role in roles or not roles:
                assert status not in (401, 403) and status < 500, (method, path, role)
            else:
                assert status == (401 if role in ("nobody", "stranger") else 403), (method, path, role)


def test_one_user_against_anothers_jobs(farm, agent):
    alice = farm.client("alice", group="video")
    colleague, outsider = farm.client("bob", group="video"), farm.client("eve", group="audio")
    batch = alice.submit(path="/v1/batches", labels="main", inputs={"secret": b"key"})
    agent.finish(profile={"complete": True, "cycles": 1})
    job = alice.job(batch["jobs"][0])

    for method, path, _ in OPERATIONS:
        if re.match("/v1/(jobs|batches)/", path):
            path = path.format(id=batch["id"] if "batches" in path else job["id"],
                               name="program" if "artifacts" in path else "main.c")
            outsider.call(method, path, 404)
            colleague.call(method, path, 200 if method == "GET" else 403)
    for filters in ({}, {"owner": "alice"}, {"label": "main"}, {"batch": batch["id"]}, {"state": "succeeded"}):
        assert outsider.get("/v1/jobs", **filters)["jobs"] == []
    assert len(colleague.get("/v1/jobs")["jobs"]) == 1

    for content in (b"key", b"binary"):
        outsider.call("HEAD", f"/v1/blobs/{sha256(content)}", 404)
        outsider.get(f"/v1/blobs/{sha256(content)}", 404)
        outsider.submit(input=f"x=sha256:{sha256(content)}", expect=422)
    colleague.call("HEAD", f"/v1/blobs/{sha256(b'key')}", 200)
    for baseline in (job["id"], "main"):
        spying = outsider.submit(baseline=baseline)
        agent.finish(profile={"complete": True, "cycles": 1})
        assert "is not a job" in outsider.get(spying["url"] + "/gate", 412)["detail"]

    farm.put("/v1/users/alice", group=None)
    colleague.get(job["url"], 404)
    alice.get(job["url"])


def test_real_hardware_is_a_right(farm):
    agent = ScriptedAgent(farm, boards=[board("ps3", target="ps3", sandboxed=False)])
    alice = farm.client("alice")
    assert "right" in alice.submit(target="ps3", board="hardware", expect=422)["detail"]
    farm.put("/v1/users/alice", hardware=True)
    alice.submit(target="ps3", board="hardware")
    farm.put("/v1/users/alice", hardware=False)
    assert agent.poll() is None


def test_tokens_are_hashed_expire_and_are_revoked_at_once(farm):
    assert stat.S_IMODE((farm.state / "admin.token").stat().st_mode) == 0o600
    made = farm.post("/v1/tokens", user="alice", note="laptop")
    alice = Client(farm.url, made["token"])
    assert [token["note"] for token in alice.get("/v1/tokens")["tokens"]] == ["laptop"]
    alice.delete("/v1/tokens/" + farm.get("/v1/me")["token"]["id"], 404)
    for path in farm.state.glob("weft.db*"):
        assert made["token"].encode() not in path.read_bytes() and not path.stat().st_mode & 0o077

    job = alice.submit()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(Client(farm.url, made["token"]).get, job["url"], 401, wait=3000)
        until(lambda: farm.metric("weft_http_requests") == 2)
        farm.delete(f"/v1/tokens/{made['id']}", 204)
        alice.get("/v1/me", 401)
        waiting.result()

    brief = Client(farm.url, farm.post("/v1/tokens", user="bob", expires_in_s=0.2)["token"])
    until(lambda: brief.call("GET", "/v1/me", any).status_code == 401)


def test_a_lost_admin_token_is_replaced(farm):
    farm.stop()
    farm.start()
    assert farm.read_token() == farm.token
    farm.stop()
    (farm.state / "admin.token").unlink()
    farm.start()
    assert Client(farm.url, farm.read_token()).get("/v1/me")["token"]["role"] == "admin"


def test_the_audit_log(farm):
    alice = farm.client("alice", max_queued=5)
    job = alice.submit()
    alice.post(job["url"] + "/cancel")
    farm.delete(job["url"])
    first = farm.get("/v1/audit", limit=3)
    entries = first["entries"] + farm.get("/v1/audit", cursor=first["next"])["entries"]
    assert [(entry["actor"], entry["action"]) for entry in entries[::-1]] == [
        ("admin", "user.change"), ("admin", "token.create"), ("alice", "job.submit"),
        ("alice", "job.cancel"), ("admin", "job.delete")]
    assert (entries[0]["subject"], entries[0]["address"]) == (job["id"], "127.0.0.1")


def test_tls(start_daemon, tmp_path):
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=weft"
                   " -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert".split(),
                   cwd=tmp_path, check=True, capture_output=True)
    farm = start_daemon("--workers", 0, "--tls-cert", tmp_path / "cert", "--tls-key", tmp_path / "key")
    assert farm.url.startswith("https://")
    farm.session.verify = str(tmp_path / "cert")
    content = bytes(range(256)) * 4000
    assert farm.call("GET", f"/v1/blobs/{farm.put_blob(content)}").content == content
    assert farm.submit(wait=0.05)["state"] == "queued"


def test_a_user_is_held_to_a_rate_and_to_a_number_of_open_requests(start_daemon):
    farm = start_daemon("--workers", 0, "--rate", 1, "--max-requests", 1)
    alice, bob = farm.client("alice"), farm.client("bob")
    refused = until(lambda: [r for r in [alice.call("GET", "/v1/me", any)] if r.status_code == 429])
    assert refused[0].headers["Retry-After"] == "1" and "a second" in refused[0].text

    job = bob.submit()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(Client(farm.url, bob.token).wait, job)
        until(lambda: farm.metric("weft_http_requests") == 2)
        assert "at once" in bob.get("/v1/me", 429)["detail"]
        farm.post(job["url"] + "/cancel")


def test_slow_clients_cannot_shut_others_out(start_daemon, cleanup):
    farm = start_daemon("--workers", 0, "--max-connections", 32)
    job = farm.submit()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(Client(farm.url, farm.token).wait, job)
        until(lambda: farm.metric("weft_http_requests") == 2)
        for i in range(200):
            slow = cleanup.enter_context(socket.create_connection(("127.0.0.1", urlsplit(farm.url).port)))
            slow.sendall([b"GET /healthz HTTP/1.1\r\nHo",
                          b"POST /v1/jobs HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n"][i % 2])
        Client(farm.url, farm.token).post(job["url"] + "/cancel")
        assert waiting.result()["state"] == "canceled"


def test_pages_come_under_a_strict_policy_and_only_from_their_folder(farm):
    nobody = Client(farm.url, None)
    assert nobody.call("GET", "/", 302).headers["Location"] == "web/"
    policy = nobody.call("GET", "/web/", any).headers["Content-Security-Policy"]
    assert "script-src 'self';" in policy and "unsafe" not in policy
    for path in ("/web/../openapi.json", "/web/%2e%2e/targets/ps3.conf", "/web//etc/passwd"):
        assert b'"status":404' in farm.curl("--path-as-is", path=path)
