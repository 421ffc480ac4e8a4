"""An agent that a test plays step by step. It speaks the protocol, and builds and runs nothing."""

import base64
import json
import secrets
import struct

from harness import PATIENCE_S


def board(name, **fields):
    return {"name": name, "target": "host", "kind": "hardware", "sandboxed": True, "slots": 1,
            "cores": 2, "tags": [], "cpu": "cpu", "toolchain": "tools", "model": "model",
            "problem": None, **fields}


def outcome_with_transfers(count):
    """Of a run on six cores, in which a transfer from one of three sites starts every 100 cycles."""
    record = struct.Struct("<4Q2IH2BI")
    trace = b"".join(record.pack(0, 100 * i, 100 * i, 100 * i + 300, 128, i // 6 % 3, i % 6, 0, i // 6 % 3 == 2, 128)
                     for i in range(count))
    activity = [{"name": "running", "ph": "X", "pid": 1, "tid": 2 * (i % 6) + 1, "ts": 0.4 * i, "dur": 2.0}
                for i in range(min(count // 4, 250_000))]
    sites = [{"file": "a.c", "line": 10 + i, "array": "abc"[i], "direction": "get", "transfers": 1, "bytes": 1, "ns": ns}
             for i, ns in enumerate([5, 9, 7])]
    return {"artifacts": {"dma.trace": trace, "timeline.json": json.dumps({"traceEvents": activity}).encode()},
            "profile": {"complete": True, "cycles": 100 * count, "clock_mhz": 1000,
                        "cores": [{"core": i} for i in range(6)],
                        "dma": {"transfers": count, "bytes": 128 * count, "sites": sites}}}


class ScriptedAgent:
    def __init__(self, daemon, name="lab", boards=None):
        self.client = daemon.client(name, "agent")
        self.name = name
        self.boards = boards or [board(f"{name}-host")]
        self.restart()

    def restart(self):
        self.session = secrets.token_hex(8)
        self.register()

    def register(self, expect=200):
        return self.client.put(f"/v1/agents/{self.name}", expect, session=self.session,
                               boards=self.boards)

    def poll(self, wait=0, **fields):
        """Returns a task, or None."""
        response = self.client.call("POST", f"/v1/agents/{self.name}/poll", params={"wait": wait},
                                    json={"session": self.session, "holding": [], **fields})
        return response.json() if response.status_code == 200 else None

    def take(self, kind):
        task = self.poll(PATIENCE_S)
        assert task["kind"] == kind
        return task

    def renew(self, task, expect=200, offset=0, **streams):
        output = [{"stream": name, "offset": offset, "base64": base64.b64encode(text).decode()}
                  for name, text in streams.items()]
        return self.client.post(f"/v1/leases/{task['lease']}/renew", expect, fence=task["fence"],
                                output=output)

    def complete(self, task, expect=200, error=None, artifacts=None, **result):
        """error is a kind; artifacts is a dict of names and contents."""
        listed = [{"name": name, "sha256": self.client.put_blob(content)}
                  for name, content in (artifacts or {}).items()]
        return self.client.post(
            f"/v1/leases/{task['lease']}/complete", expect, fence=task["fence"], result=result,
            artifacts=listed, error=error and {"kind": error, "message": f"scripted {error}"})

    def take_run(self):
        """Completes builds until a run comes."""
        while (task := self.poll(PATIENCE_S))["kind"] == "build":
            self.complete(task, artifacts={"program": b"binary"})
        return task

    def finish(self, **outcome):
        """Takes the next job to its end, and returns its id."""
        task = self.take_run()
        self.complete(task, **outcome)
        return task["job"]
