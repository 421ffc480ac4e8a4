"""Real daemons and agents on loopback, and a client that checks each response against the API."""

import hashlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import jsonschema
import requests

TOP = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ.get("WEFT_PREFIX", TOP / "build/stage")).resolve()
OPENAPI = json.loads((TOP / "api/openapi.json").read_text())
PATIENCE_S = int(os.environ.get("WEFT_PATIENCE_S", 300))
ENDED = ("succeeded", "failed", "canceled")
HELLO = '#include <stdio.h>\nint main(void) { puts("hello"); }\n'

PATH_PATTERNS = [
    (re.compile(re.sub(r"{\w+}", "[^/]+", re.sub(r"s/{name}$", "s/.+", path) if "/jobs/" in path
                       else path)), operations)
    for path, operations in OPENAPI["paths"].items()
]


def until(condition):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def validate(value, schema):
    jsonschema.Draft202012Validator({**schema, "components": OPENAPI["components"]}).validate(value)


def check_against_openapi(response):
    path, method = urlsplit(response.request.url).path, response.request.method.lower()
    if response.status_code >= 400:
        described = OPENAPI["components"]["responses"]["Problem"]
    elif path == "/" or path.startswith("/web/"):
        return
    else:
        operations = next(found for pattern, found in PATH_PATTERNS if pattern.fullmatch(path))
        described = operations.get(method, operations.get("get"))["responses"]
        described = described[str(response.status_code)]
    if "content" in described:
        media = described["content"][response.headers["Content-Type"].split(";")[0]]
        if "schema" in media and method != "head":
            validate(response.json(), media["schema"])


def form_value(value):
    return json.dumps(value) if isinstance(value, bool) else value


class Client:
    """Calls with one token. `expect` is the status that must come back: any 2xx by default."""

    def __init__(self, url, token):
        self.url, self.token = url, token
        self.checks_schema = True
        self.session = requests.Session()
        self.session.trust_env = False
        if token:
            self.session.headers["Authorization"] = f"Bearer {token}"

    def call(self, method, path, expect=None, **options):
        response = self.session.request(method, self.url + path, timeout=PATIENCE_S + 30,
                                        allow_redirects=False, **options)
        if self.checks_schema:
            check_against_openapi(response)
        if expect is not any:
            assert response.status_code == expect if expect else response.ok, response.text
        return response

    def get(self, path, expect=None, **params):
        return self.call("GET", path, expect, params=params).json()

    def post(self, path, expect=None, **fields):
        return self.call("POST", path, expect, json=fields).json()

    def put(self, path, expect=None, **fields):
        return self.call("PUT", path, expect, json=fields).json()

    def delete(self, path, expect=None):
        return self.call("DELETE", path, expect)

    def submit(self, source=HELLO, *, inputs=None, path="/v1/jobs", expect=None, headers=None,
               **fields):
        """Sends a form. source is a program's text, or a dict of file names and contents."""
        sources = source if isinstance(source, dict) else {"main.c": source}
        files = [("source", file) for file in sources.items()]
        files += [("input", file) for file in (inputs or {}).items()]
        data = {name: form_value(value) for name, value in fields.items()}
        return self.call("POST", path, expect, files=files, data=data, headers=headers).json()

    def run(self, source=HELLO, **fields):
        """Submits a job, and returns it once it has ended."""
        return self.submit(source, expect=200, wait=PATIENCE_S, **fields)

    def job(self, job):
        return self.get(job["url"])

    def wait(self, job):
        job = self.get(job["url"], wait=PATIENCE_S)
        assert job["state"] in ENDED, job
        return job

    def artifact(self, job, name):
        url = {artifact["name"]: artifact["url"] for artifact in job["artifacts"]}[name]
        return self.call("GET", url).content

    def put_blob(self, content):
        self.call("PUT", f"/v1/blobs/{sha256(content)}", 201, data=content)
        return sha256(content)

    def metric(self, name):
        lines = self.call("GET", "/metrics").text.splitlines()
        return int(dict(line.rsplit(" ", 1) for line in lines if line[0] != "#")[name])

    def curl(self, *arguments, path="/v1/jobs", cwd=None):
        """Runs curl, and returns the body."""
        return subprocess.run(
            ["curl", "-sS", "--noproxy", "*", "-H", f"Authorization: Bearer {self.token}",
             *map(str, arguments), self.url + path],
            check=True, stdout=subprocess.PIPE, cwd=cwd).stdout


class Process:
    """One of the installed programs. It must end cleanly, which also rules out sanitizer reports."""

    def __init__(self, command, log_path, **options):
        self.log_path = log_path
        with open(log_path, "ab") as log:
            self.popen = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                                          stdout=subprocess.PIPE, stderr=log, **options)
        self.pid = self.popen.pid
        self.ended = False

    def log(self):
        return self.log_path.read_text(errors="replace")

    def end(self, number, status):
        if self.ended:
            return
        self.ended = True
        # Sent later, SIGCONT could cancel the stop for which the leak checker waits at exit.
        if number != signal.SIGKILL:
            self.popen.send_signal(signal.SIGCONT)
        self.popen.send_signal(number)
        try:
            assert self.popen.wait(PATIENCE_S) == status, self.log()
        finally:
            self.popen.kill()
            self.popen.stdout.close()

    def stop(self):
        self.end(signal.SIGTERM, 0)

    def kill(self):
        self.end(signal.SIGKILL, -signal.SIGKILL)


class Daemon(Client):
    """weftd on a free port, and the administrator's client. `wrapper` goes before its command."""

    farm = None  # its name in a shared store

    def __init__(self, state, *arguments, wrapper=(), prefix=PREFIX, **options):
        self.state, self.options = state, options
        self.command = [*wrapper, prefix / "bin/weftd", "--state", state, "--min-free-mb", 1,
                        *arguments]
        self.url = "http://127.0.0.1:0"
        self.start()
        super().__init__(self.url, self.read_token())

    def stored_files(self):
        """The digests of the large blobs."""
        return [path.name for path in self.state.glob("blobs/*")]

    def read_token(self):
        return (self.state / "admin.token").read_text().strip()

    def start(self):
        """Starts it, again on the same port."""
        self.process = Process([*self.command, "--listen", urlsplit(self.url).netloc],
                               self.state.with_suffix(".log"), **self.options)
        line = self.process.popen.stdout.readline().decode()
        assert "listening" in line, self.process.log()
        self.url = line.split()[-1]

    def stop(self):
        self.process.stop()

    def kill(self):
        self.process.kill()

    def client(self, name, role="user", **rights):
        """A client with a new token."""
        if rights:
            self.put(f"/v1/users/{name}", **rights)
        return Client(self.url, self.post("/v1/tokens", user=name, role=role)["token"])


class Agent(Process):
    """weft-agent, with a token of its own."""

    def __init__(self, daemon, folder, *arguments, url=None, **options):
        folder.mkdir(exist_ok=True)
        if not (folder / "token").exists():
            (folder / "token").write_text(daemon.client("agents", "agent").token)
        super().__init__([PREFIX / "bin/weft-agent", "--server", url or daemon.url, "--token-file",
                          folder / "token", "--state", folder / "state", *arguments],
                         folder / "log", **options)
