"""The weft command line, against real daemons."""

import http.server
import json
import os
import signal
import subprocess
import threading
from xml.etree import ElementTree

import pytest
from harness import HELLO, PREFIX, TOP, Client, until
from jobs import UNRULY, c_main, new_mark, processes_with

PLAIN = ("--no-parallelize", "--no-verify", "--no-profile")
BLUR = (TOP / "examples/blur.c").read_text()


class Weft:
    """Runs weft in a folder of its own, as one client."""

    def __init__(self, client, folder):
        self.folder = folder
        self.environment = {**os.environ, "WEFT_URL": client.url, "WEFT_TOKEN": client.token,
                            "XDG_CACHE_HOME": str(folder / ".cache")}

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)

    def start(self, *words):
        return subprocess.Popen([PREFIX / "bin/weft", *words], cwd=self.folder, env=self.environment,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def __call__(self, *words, status=0, typed=b""):
        process = self.start(*words)
        self.out, errors = process.communicate(typed, timeout=900)
        self.errors = errors.decode()
        assert process.returncode == status, self.errors
        return self.out.decode(errors="replace")


@pytest.fixture
def weft(daemon, tmp_path):
    return Weft(daemon.client(new_mark()), tmp_path)


def test_a_folder_runs_with_its_flags_input_and_arguments(weft):
    weft.write({"p/n.h": "#define M 2\n", "p/.old.c": "broken", "data": "d", "p/main.c": "#include <n.h>\n" + c_main(
        'printf("%d %s %c%c", N * M, argv[1], getchar(), fgetc(fopen("in", "r")));\n'
        'fputs("made", fopen("out", "w"));')})
    assert weft("run", "p", "-D", "N=3", "-I.", "--input", "in=data", "--stdin", "-", "--no-profile",
                "--", "it's --json", typed=b"t") == "6 it's --json td"
    assert "succeeded" in weft.errors and "verified  yes" in weft.errors and "\033" not in weft.errors
    assert weft("logs") == "6 it's --json td"
    assert "files/out" in weft("get", "last")
    weft("get", "last", "files/out")
    assert (weft.folder / "out").read_text() == "made"
    weft("get", "last", "files/out", status=2)
    assert json.loads(weft("status", "--json"))["id"] in weft("list", "--state", "succeeded")


@pytest.mark.parametrize("how, status, output", [
    ("bytes", 0, b"so far\na\0b\xff\xfe"),
    ("exit", 3, b"so far\n"),
    ("crash", 139, b"so far\n"),
    ("nest", 121, b"so far\n"),
])
def test_output_and_status_are_the_programs(weft, how, status, output):
    weft.write({"main.c": UNRULY})
    weft("run", "main.c", *PLAIN, "--", how, status=status)
    assert weft.out == output


def test_long_output_arrives_whole(weft):
    weft.write({"a.c": c_main('for (int i = 0; i < 200000; i++) printf("%d\\n", i);')})
    assert weft("run", "a.c", *PLAIN).split() == [str(i) for i in range(200000)]


@pytest.mark.parametrize("words, status, said", [
    (["run", "a.c", "--core", "2"], 2, "no option --core"),
    (["run", "a.c", "--cores", "many"], 2, "cores: 'many'"),
    (["run", "a.c", "-fplugin=x"], 2, "cflags"),
    (["run", "lost.c"], 2, "cannot read"),
    (["run", "a.c", "--target", "vax"], 2, "vax"),
    (["run", "bad.c", *PLAIN], 121, "bad.c:1:2: "),
    (["status", "nothing"], 2, "404"),
    (["frobnicate"], 2, "no command"),
])
def test_a_mistake_is_named(weft, words, status, said):
    weft.write({"a.c": HELLO, "bad.c": "#error \033]0;x\n"})
    weft(*words, status=status)
    assert said in weft.errors and "\033" not in weft.errors


def test_a_signal_cancels_the_job(weft):
    weft.write({"main.c": UNRULY})
    process = weft.start("run", "main.c", *PLAIN, "--", "spin", new_mark())
    assert process.stdout.readline() == b"so far\n"
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 143
    weft("logs", status=122)


def test_a_run_survives_a_restart_and_an_absent_daemon_is_the_farms_fault(farm, start_agent, tmp_path):
    weft, mark = Weft(farm, tmp_path), new_mark()
    start_agent(farm)
    until(lambda: farm.get("/v1/boards")["boards"])
    weft.write({"a.c": c_main('puts("one"); fflush(stdout); signal(SIGUSR1, exit); '
                              'printf("two\\n"); pause();', "signal", "unistd")})
    process = weft.start("run", "a.c", *PLAIN, "--timeout-s", "300", "--", mark)
    assert process.stdout.readline() == b"one\n"
    farm.kill()
    weft("boards", status=125)
    farm.start()
    os.kill(next(pid for pid in processes_with(mark) if pid != process.pid), signal.SIGUSR1)
    assert (process.stdout.read(), process.wait(60)) == (b"two\n", signal.SIGUSR1)


def test_a_slower_version_fails_its_gate_in_every_format(weft):
    name = "src/a <b>|c.c"
    common = ("run", "src", "-DSMALL", "--target", "ps3", "--no-verify")
    gate = ("--baseline", "main", "--junit", "j.xml", "--sarif", "s.json", "--markdown", "m.md")
    weft.write({name: BLUR})
    first = json.loads(weft(*common, "--labels", "main", "--json"))["id"]
    weft(*common, *gate)
    assert ElementTree.parse(weft.folder / "j.xml").getroot().get("failures") == "0"

    slower = BLUR.replace("* 16777619U;", "* 16777619U % (checksum | 7) / 3;")
    line = slower[:slower.index("16777619U")].count("\n") + 1
    weft.write({name: slower})
    weft(*common, *gate, status=120)
    failure = ElementTree.parse(weft.folder / "j.xml").find("testcase/failure")
    assert f"a <b>|c.c:{line}" in failure.get("message")
    assert f"a \\<b\\>\\|c.c:{line}" in (weft.folder / "m.md").read_text()
    results = json.loads((weft.folder / "s.json").read_text())["runs"][0]["results"]
    assert {result["ruleId"] for result in results} == {"parallel-loop", "serial-loop"}
    assert results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == \
        "src/a%20%3Cb%3E%7Cc.c"
    assert weft("diff", first, "last").splitlines()[3].startswith(f"a <b>|c.c:{line} ")
    explained = weft("explain").splitlines()
    assert "parallel" in explained[1 + next(n for n, text in enumerate(explained) if "y = 1;" in text)]


def test_explain_says_where_arrays_went(weft):
    weft.write({"blur.c": BLUR})
    for target, words in [("scima", "blurred: class 1, "), ("tile", "blurred: hashed; ")]:
        weft("run", "blur.c", "-DSMALL", "--target", target, "--no-verify")
        assert words in weft("explain")


def test_a_loop_in_the_fabric_has_its_share_of_the_run(weft):
    weft.write({"main.c": (TOP / "examples/equalizer.c").read_text()})
    job = json.loads(weft("run", "main.c", "--target", "zynq", "--no-verify", "--json"))
    hottest = job["report"]["loops"][0]
    assert "pipeline" in hottest["transforms"] and hottest["share"] > 0.3
    assert not any(row["file"].startswith("/") for row in job["profile"]["cache"]["lines"])


def test_a_program_with_its_own_directives_runs_on_the_tiles(weft):
    cells = [(i + 1) * 37 % 1000 for i in range(16000)]
    for _ in range(20):
        cells = [(cells[i] + cells[i - 1]) // 2 for i in range(16000)]
    weft.write({"ring.c": (TOP / "examples/oscar_ring.c").read_text()})
    assert weft("run", "ring.c", "--target", "tile", "--oscar") == f"{sum(cells)}\n"


def test_a_profile_from_a_board_is_not_called_simulated(farm, agent, tmp_path):
    job = farm.submit()
    site = {"file": "", "line": 0, "direction": "get", "array": "x", "transfers": 1, "bytes": 16, "ns": 5}
    agent.finish(profile={"method": "measured", "complete": True, "cycles": 9,
                          "dma": {"transfers": 1, "bytes": 16, "sites": [site]}})
    weft = Weft(farm, tmp_path)
    assert "  get x, 1 transfers, 16 bytes, 5 ns (measured)" in weft("status", job["id"])
    assert "simulated" not in weft("diff", job["id"], job["id"])


def test_a_sweep_gives_a_table_and_a_plot(weft):
    weft.write({"blur.c": BLUR})
    table = weft("sweep", "blur.c", "-DSMALL", "--target", "ps3", "--cores", "2,6", "--svg", "p.svg")
    (_, two, six) = [row.split() for row in table.splitlines()]
    assert (two[0], six[0]) == ("2", "6") and float(six[1]) > float(two[1])
    bars = ElementTree.parse(weft.folder / "p.svg").findall("{*}rect")[1:]
    assert int(bars[0].get("width")) < int(bars[1].get("width"))


def test_local_needs_no_daemon_and_keeps_its_jobs(weft):
    del weft.environment["WEFT_TOKEN"]
    weft.write({"a.c": HELLO})
    assert weft("run", "--local", "a.c", *PLAIN) == "hello\n"
    weft("get", "--local", "last", "program")
    assert subprocess.run([weft.folder / "program"], stdout=subprocess.PIPE).stdout == b"hello\n"
    assert processes_with(str(weft.folder / ".cache/weft/local")) == []


def test_boards_and_tokens(farm, agent, tmp_path):
    weft = Weft(farm, tmp_path)
    board = json.loads(weft("boards", "--json"))["boards"][0]["name"]
    assert "admin" in weft("reserve", board, "--duration-s", "60")
    assert "admin" not in weft("reserve", board, "--release")
    made = json.loads(weft("token", "create", "--user", "ci", "--expires-in-s", "600", "--json"))
    assert made["id"] in weft("token", "list")
    weft("token", "revoke", made["id"])
    weft.environment["WEFT_TOKEN"] = made["token"]
    weft("list", status=2)
    assert "401" in weft.errors


def test_a_download_that_breaks_off_is_whole_in_the_end(tmp_path, cleanup):
    content, breaks = os.urandom(900_000), [300_001, 7, 650_000]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            is_file = self.path == "/file"
            body = content if is_file else json.dumps({"artifacts": [{"name": "a", "url": "/file"}]}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:breaks.pop(0)] if is_file and breaks else body)

    server = cleanup.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever).start()
    cleanup.callback(server.shutdown)
    weft = Weft(Client(f"http://127.0.0.1:{server.server_port}", "token"), tmp_path)
    weft("get", "0" * 24, "a", "--output", "-")
    assert weft.out == content and not breaks
