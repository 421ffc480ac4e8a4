"""PostgreSQL and SeaweedFS on loopback, for the daemons that share a store."""

import contextlib
import glob
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import TOP, until

KEYS = {"AWS_ACCESS_KEY_ID": "weft", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
WEED = shutil.which("weed", path=f"{TOP}/build/tools/bin:{os.environ['PATH']}")
NO_WEED = "needs SeaweedFS: micromamba create -y -p build/tools -c conda-forge seaweedfs"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


class SharedStore(contextlib.ExitStack):
    def start(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.postgres_port, self.s3_port, *others = free_ports(9)
        self.start_s3(others)
        self.start_postgres()
        until(lambda: self.s3("PUT", "/weft")[0] in (200, 409))
        until(lambda: self.s3("PUT", "/weft/ready", "--data-binary", "x" * 5000)[0] == 200)

    def start_s3(self, ports):
        (self.folder / "s3").mkdir()
        (self.folder / "s3.json").write_text(json.dumps({"identities": [{
            "name": "weft", "actions": ["Admin"], "credentials": [
                {"accessKey": KEYS["AWS_ACCESS_KEY_ID"], "secretKey": KEYS["AWS_SECRET_ACCESS_KEY"]}]}]}))
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        with open(self.folder / "s3.log", "wb") as log:
            self.weed = subprocess.Popen(
                [WEED, "server", "-ip=127.0.0.1", "-dir=s3", "-master.telemetry=false", "-master.peers=none",
                 "-master.volumeSizeLimitMB=512", "-volume.max=32", "-s3", "-s3.config=s3.json",
                 f"-s3.port={self.s3_port}", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock",
                 "-filer.localSocket=filer.sock",
                 *(f"-{name}={port}" for name, port in zip([*names, "s3.port.grpc"], ports))],
                cwd=self.folder, stdout=log, stderr=log)
        self.callback(self.weed.wait)
        self.callback(self.weed.kill)

    def s3(self, method, path, *arguments):
        """Returns the status and the body."""
        assert self.weed.poll() is None, (self.folder / "s3.log").read_text()
        answer = subprocess.run(
            ["curl", "-s", "--noproxy", "*", "-X", method, "-w", "%{http_code}", "-u", ":".join(KEYS.values()),
             "--aws-sigv4", "aws:amz:us-east-1:s3", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD",
             "-H", "Content-Type: application/octet-stream", *arguments,
             f"http://127.0.0.1:{self.s3_port}{path}"], capture_output=True, text=True).stdout
        return int(answer[-3:]), answer[:-3]

    def postgres(self, program, *arguments):
        """PostgreSQL refuses to run as root."""
        nobody = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}
        subprocess.run([max(glob.glob(f"/usr/lib/postgresql/*/bin/{program}")), *arguments],
                       cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **nobody)

    def start_postgres(self):
        if os.getuid() == 0:
            os.chown(self.folder, 65534, 65534)
        self.postgres("initdb", "-D", "data", "-U", "weft", "-A", "trust", "-E", "UTF8", "--no-sync")
        # Only the process crashes here, and recovery would first sync each file of every earlier test's database.
        self.postgres("pg_ctl", "-D", "data", "-l", "postgres.log", "start", "-o",
                      f"-h 127.0.0.1 -p {self.postgres_port} -k '' -c fsync=off")
        self.callback(self.postgres, "pg_ctl", "-D", "data", "-m", "immediate", "stop")

    def crash_postgres(self):
        self.postgres("pg_ctl", "-D", "data", "-l", "postgres.log", "-m", "immediate", "restart")

    def new_farm(self):
        """Returns the name of an empty database and folder of the bucket."""
        name = "farm" + secrets.token_hex(4)
        self.postgres("createdb", "-h", "127.0.0.1", "-p", str(self.postgres_port), "-U", "weft", name)
        return name

    def url(self, farm):
        return f"postgresql://weft@127.0.0.1:{self.postgres_port}/{farm}"

    def query(self, farm, sql):
        return subprocess.check_output(["psql", "-XAtq", self.url(farm), "-c", sql], text=True)

    @contextlib.contextmanager
    def transaction(self, farm, sql):
        """Holds the locks that sql takes."""
        with subprocess.Popen(["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self.url(farm)], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as psql:
            print(f"BEGIN; {sql}; SELECT 'held';", file=psql.stdin, flush=True)
            assert "held\n" in psql.stdout
            yield

    def arguments(self, farm):
        return ["--database", self.url(farm),
                "--s3", f"http://127.0.0.1:{self.s3_port}/weft/{farm}"]

    def digests(self, farm):
        return re.findall(f"<Key>{farm}/([0-9a-f]{{64}})-", self.s3("GET", "/weft")[1])
