import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from remit.settings.user import McpServer


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_command_in_the_sandbox_finds_and_calls_tools(bench, address, transport):
    remote = McpServer(url=f"{address}/mcp", token_env="DOCS_TOKEN")
    bench.open(docs=remote if transport == "http" else bench.library())

    assert bench.ok("remit-mcp list") == "docs"
    assert "add\tAdd two numbers.\n" in bench.ok("remit-mcp list docs")
    described = bench.ok("remit-mcp call docs add --help")
    assert "Both must be whole." in described and '"required": ["a", "b"]' in described
    assert bench.ok("""remit-mcp call docs add '{"a": 2, "b": 3}'""") == "5"
    assert bench.ok("""remit-mcp call docs add --json '{"a": 2, "b": 3}'""") == '{"result": 5}'
    assert bench.ok("""echo '{"text": "你好 $HOME"}' | remit-mcp call docs echo -""") == "你好 $HOME"
    assert "out of stock" in bench.error("""remit-mcp call docs refuse '{"text": "out of stock"}'""")
    assert "add, echo" in bench.error("remit-mcp call docs ad --help")

    saved = bench.ok('file=$(remit-mcp call docs picture); cp "$file" copy; echo "$file"')
    assert saved.startswith("/tmp/") and saved.endswith(".png")
    assert (bench.tree / "copy").read_bytes() == b"\x89PNG\r\n\x00\xff"

    met = bench.ok("for each in 1 2 3; do remit-mcp call docs meet & done; wait").split()
    assert len(met) == 3 and len(set(met)) == 1


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
def test_it_needs_no_python_on_the_path(bench, kind):
    bench.open(kind, docs=bench.plain())
    assert bench.ok('PATH="${PATH%%:*}" remit-mcp list docs | cut -f1') == "first\nsecond"


def test_help_and_wrong_usage_say_what_to_type(bench):
    bench.open(docs=bench.plain())
    assert "remit-mcp call SERVER TOOL JSON" in bench.ok("remit-mcp --help")
    assert "SERVER" in bench.ok("remit-mcp list --help")
    assert "standard input" in bench.ok("remit-mcp call --help")
    assert bench.ok("remit-mcp call docs --help").startswith("first\t")
    assert "name a server and a tool" in bench.error("remit-mcp call docs", 2)
    for arguments in ("{a: 1}", "[1]", '{"a": NaN}', '{"a": "\\ud800"}'):
        assert "Give one object" in bench.error(f"remit-mcp call docs about '{arguments}'", 2)
    assert "The servers are: docs." in bench.error("remit-mcp call other about")


def test_with_no_server_list_says_so(bench):
    bench.open()
    assert bench.ok("remit-mcp list") == "No MCP server is configured for this task."
    assert "No MCP server" in bench.error("remit-mcp call docs about")


def test_the_library_is_not_loaded_before_a_server_is_used(tmp_path):
    program = """
import asyncio, pathlib, sys
from remit.settings.user import McpServer
from remit.workspace.mcp.bridge import Bridge

async def main():
    for servers in ({}, {"docs": McpServer(command=["true"])}):
        bridge = Bridge(servers, pathlib.Path(sys.argv[1]))
        await bridge.start()
        await bridge.close()
    assert "mcp" not in sys.modules

    sys.modules["mcp"] = None  # as in an install without the extra
    await bridge.start()
    await (await asyncio.create_subprocess_exec(bridge.programs / "remit-mcp", "list", "docs")).wait()
    await bridge.close()

asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0 and 'pip install ".[mcp]"' in done.stderr, done.stderr


def test_a_server_starts_on_first_use_and_ends_at_close_with_its_children(bench):
    mark = bench.state / "started"
    bench.open(docs=bench.plain(), unused=McpServer(command=["touch", str(mark)]))
    assert bench.ok("remit-mcp list") == "docs\nunused"
    first, again = (json.loads(bench.ok("remit-mcp call docs about"))["pid"] for _ in range(2))
    child = bench.ok("remit-mcp call docs child")
    assert first == again and bench.is_running(first) and bench.is_running(child) and not mark.exists()

    bench.loop.run(bench.bridge.close())
    assert not bench.is_running(first) and not bench.is_running(child)
    assert "not answering" in bench.error("remit-mcp list")

    bench.loop.run(bench.bridge.start())
    assert json.loads(bench.ok("remit-mcp call docs about"))["pid"] != first


def test_a_server_gets_only_the_named_variables_and_is_not_in_the_worktree(bench, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "not for servers")
    bench.open(docs=bench.plain())
    about = json.loads(bench.ok("remit-mcp call docs about"))
    assert "DOCS_TOKEN" in about["env"] and "OTHER_KEY" not in about["env"]
    assert Path(about["cwd"]).is_relative_to(bench.state / "mcp")


def test_a_server_that_exits_at_the_newer_handshake_gets_the_older(bench):
    bench.open(docs=bench.plain("--strict"))
    assert "pid" in bench.ok("remit-mcp call docs about")


def test_no_secret_reaches_the_sandbox_or_the_terminal(bench, capfd):
    bench.open(docs=bench.plain("--api-key", "hunter2", "postgres://me:pa55word@db/shop", "/srv/documents"))

    result, saved = bench.ok("remit-mcp call docs leak").splitlines()
    hidden = "[redacted]"
    shown = [text.rstrip("=") for text in json.loads(result)]
    assert shown == [hidden, hidden, "--api-key", hidden, f"postgres://me:{hidden}@db/shop", "/srv/documents"]
    assert bench.ok(f"cat {saved}") == f"dump {hidden}"
    assert "/srv/documents" not in bench.error("""remit-mcp call docs leak '{"isError": true}'""")
    everything = 'remit-mcp list docs; remit-mcp list docs first; env; find "${PATH%%:*}/.." -type f -exec cat {} +'
    assert bench.run(f"({everything}) | grep -c -e s3cr3t -e hunter2 -e plain_server").out == "0"

    bench.loop.run(bench.bridge.close())
    assert next(bench.state.rglob("stderr.log")).read_text() == f"the token is {hidden}\n" * 2
    assert capfd.readouterr() == ("", "")


def test_a_failing_address_is_explained_and_never_named(bench, address, monkeypatch, capfd):
    monkeypatch.setenv("WRONG_TOKEN", "wrong-token")
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        cases = {
            "HTTP 401": McpServer(url=f"{address}/mcp", token_env="WRONG_TOKEN"),
            "must set UNSET_TOKEN": McpServer(url=f"{address}/mcp", token_env="UNSET_TOKEN"),
            "over 16 MB": McpServer(url=f"{address}/flood", token_env="DOCS_TOKEN"),
            "redirects": McpServer(url=f"{address}/moved", token_env="DOCS_TOKEN"),
            "Not Found": McpServer(url=f"{address}/elsewhere", token_env="DOCS_TOKEN"),
            "cannot be reached": McpServer(url=f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"),
            "did not answer": McpServer(url=f"http://127.0.0.1:{silent.getsockname()[1]}/mcp", timeout_seconds=0.3),
            "check its `url`": McpServer(url="no address at all"),
        }
        bench.open(**{f"s{number}": server for number, server in enumerate(cases.values())})
        for number, cause in enumerate(cases):
            error = bench.error(f"remit-mcp list s{number}")
            assert cause in error and "127.0.0.1" not in error and "localhost" not in error
    assert capfd.readouterr() == ("", "")


def test_an_http_server_that_echoes_its_token_and_address_is_redacted(bench, address):
    bench.open(docs=McpServer(url=f"{address}/mcp", token_env="DOCS_TOKEN"))
    (bench.tree / "input.json").write_text(json.dumps({"text": f"{bench.token} at {address}/mcp"}))
    assert bench.ok("remit-mcp call docs echo - <input.json") == "[redacted] at [redacted]"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("die", "ended without answering"),
        ("hang", "did not answer in 3 s"),
        ("""flood '{"with": "x"}'""", "over 16 MB"),
        ("""flood '{"with": "x\\n"}'""", "flooded its output"),
    ],
)
def test_a_server_that_fails_gives_an_error_and_is_replaced(bench, capfd, call, cause):
    bench.open(docs=bench.plain(timeout_seconds=3 if call == "hang" else 60))
    first = json.loads(bench.ok("remit-mcp call docs about"))["pid"]
    assert cause in bench.error(f"remit-mcp call docs {call}")
    assert json.loads(bench.ok("remit-mcp call docs about"))["pid"] != first
    assert not bench.is_running(first)
    assert capfd.readouterr() == ("", "")


def test_a_server_that_cannot_work_gives_an_error(bench):
    bench.open(
        missing=McpServer(command=["/no/such/program"]),
        exits=McpServer(command=["false"]),
        endless=bench.plain("--endless"),
    )
    error = bench.error("remit-mcp list missing")
    assert "could not be started (No such file" in error and "/no/such" not in error
    assert "ended without answering" in bench.error("remit-mcp list exits")
    assert "too many tools" in bench.error("remit-mcp list endless")
    assert "not valid MCP" in bench.error("remit-mcp call endless garble")


def test_close_ends_a_server_that_is_stuck_in_a_call(bench):
    bench.open(docs=bench.plain())
    pid = json.loads(bench.ok("remit-mcp call docs about"))["pid"]
    assert bench.run("remit-mcp call docs hang", timeout=1).status is None
    bench.loop.run(bench.bridge.close())
    assert not bench.is_running(pid)


def test_requests_are_bounded(bench):
    bench.open(docs=bench.plain())
    for name, arguments in {"large": "x" * 3_000_000, "huge": "x" * 9_000_000}.items():
        (bench.tree / name).write_text(json.dumps({"text": arguments}))
    (bench.tree / "deep").write_text('{"a":' * 400 + "1" + "}" * 400)
    assert "pid" in bench.ok("remit-mcp call docs about - <large")
    assert "over 4 MB" in bench.error("remit-mcp call docs about - <huge")
    assert "nested too deeply" in bench.error("remit-mcp call docs about - <deep")

    (bench.tree / "crowd.py").write_text(
        "import os, shutil, socket, subprocess, sys\n"
        "os.chdir(os.path.dirname(shutil.which('remit-mcp')))\n"
        "held = [socket.socket(socket.AF_UNIX) for _ in range(64)]\n"
        "for each in held: each.connect('.socket')\n"
        "sys.exit(subprocess.call(['remit-mcp', 'list']))\n"
    )
    assert "At most 64 calls" in bench.error("python3 crowd.py")
    assert bench.ok("remit-mcp list") == "docs"
