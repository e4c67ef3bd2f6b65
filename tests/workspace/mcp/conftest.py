import asyncio
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.parts import need
from remit.sandbox import Layout, Sandbox, remove_tree
from remit.settings.user import McpServer
from remit.workspace.mcp.bridge import Bridge

HERE = Path(__file__).parent
TOKEN = 's3cr3t/t0ken+"of-the-test'


@dataclass
class Ran:
    status: int | None
    out: str
    err: str


class Bench:
    """A bridge in a state folder far too deep for a socket's path, and a sandbox that can use it."""

    token = TOKEN

    def __init__(self, root, loop):
        self.loop, self.checkout = loop, root / "checkout"
        self.state = root / "state's 状态" / ("deep" * 30)
        self.tree = self.state / "tree"
        self.checkout.mkdir()
        self.tree.mkdir(parents=True)
        self.bridge = self.sandbox = None

    def open(self, kind="bubblewrap", **servers):
        need("bwrap")
        self.bridge = Bridge(servers, self.state / "mcp")
        self.loop.run(self.bridge.start())
        shown = (self.bridge.programs,)
        folders = (self.tree, self.checkout, self.state / "private", self.state / "cache")
        self.sandbox = Sandbox(kind, Layout(*folders, read=shown, programs=shown, hide=(self.state,)))

    def plain(self, *arguments, **settings):
        command = [sys.executable, "-S", str(HERE / "plain_server.py"), *arguments]
        return McpServer(command=command, env=["DOCS_TOKEN"], **settings)

    def library(self):
        return McpServer(command=[sys.executable, str(HERE / "library_server.py")])

    def run(self, command, timeout=90):
        output = self.loop.run(self.sandbox.run(f"{{ {command}\n}} 2>stderr", timeout=timeout))
        return Ran(output.exit_code, output.excerpt.strip(), (self.tree / "stderr").read_text())

    def ok(self, command):
        ran = self.run(command)
        assert (ran.status, ran.err) == (0, ""), ran
        return ran.out

    def error(self, command, status=1):
        ran = self.run(command)
        assert (ran.status, ran.out) == (status, ""), ran
        assert "Traceback" not in ran.err
        return ran.err

    def is_running(self, pid):
        state = subprocess.run([need("ps"), "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        return state.strip()[:1] not in ("", "Z")


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCS_TOKEN", TOKEN)
    with asyncio.Runner() as loop:
        bench = Bench(tmp_path, loop)
        yield bench
        for part in filter(None, (bench.sandbox, bench.bridge)):
            loop.run(part.close())
    remove_tree(bench.state)


@pytest.fixture(scope="session")
def address():
    command = [sys.executable, HERE / "library_server.py", TOKEN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        process.kill()
