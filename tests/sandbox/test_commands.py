import asyncio
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pytest

from harness.image import image
from harness.parts import need
from remit.sandbox.output import OUTPUT_CAP

SERVER = """
import itertools, socket, sys
with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server:
    for count in itertools.count(1):
        with server.accept()[0] as client:
            print("more than a pipe holds " * 10_000)
            client.sendall(b"visitor %d" % count)
"""


def test_output_is_merged_and_the_exit_code_is_the_commands(shell):
    output = shell.run("echo out; echo err >&2; exit 7")
    assert (output.exit_code, output.excerpt, output.clipped) == (7, "out\nerr\n", False)
    assert shell.run("kill -TERM $$").exit_code == 143


def test_each_call_starts_afresh(scene, shell):
    (scene.tree / "sub").mkdir()
    shell.ok("export LEFT=over; cd /")
    assert shell.ok('echo "${PWD##*/} [$LEFT] $GIVEN"', cwd="sub", env={"GIVEN": "yes"}) == "sub [] yes"


def test_missing_folder_is_a_failed_command(shell):
    output = shell.run("echo ran", cwd="nowhere")
    assert output.exit_code == 126
    assert "nowhere" in output.excerpt


def test_very_long_command_runs(shell):
    assert shell.ok(f"wc -c <<'END'\n{'x' * 2_000_000}\nEND") == "2000001"


def test_command_with_nul_is_refused_whole(scene, shell):
    assert "NUL" in shell.run("touch first\0; touch second").excerpt
    assert not list(scene.tree.iterdir())


def test_closed_pipe_ends_a_writer_quietly(shell):
    assert shell.ok("yes | head -1") == "y"


@pytest.mark.parametrize("command", ["read line", "cat /dev/tty", "$EDITOR x", "git init -q; git commit --allow-empty"])
def test_nothing_waits_for_a_person(shell, command):
    assert shell.refuses(command)


def test_background_server_answers_later_calls_and_ends_with_the_sandbox(scene, shell):
    scene.write(scene.tree, {"server.py": SERVER})
    port = scene.free_port()
    visit = f"cat </dev/tcp/127.0.0.1/{port}"
    shell.ok(f"python3 server.py {port} &")
    assert shell.ok(f"until {{ {visit}; }} 2>/dev/null; do sleep 0.02; done") == "visitor 1"
    assert shell.ok(visit) == "visitor 2"
    shell.close()
    assert shell.refuses(visit)


def test_close_ends_even_a_daemon(scene, shell):
    daemon = scene.sleeper()
    shell.ok(f"(setsid {daemon} &); until pgrep -xf '{daemon}'; do :; done")
    assert scene.running(daemon)
    shell.close()
    assert not scene.running(daemon)


def test_timeout_ends_all_children_and_spares_earlier_servers(scene, shell):
    server, child, daemon = scene.sleeper(), scene.sleeper(), scene.sleeper()
    shell.ok(f"{server} &")
    output = shell.run(f"trap '' TERM; (setsid {daemon} &); echo so far; {child}", timeout=1)
    assert (output.exit_code, output.excerpt) == (None, "so far\n")
    assert [scene.running(command) for command in (server, child, daemon)] == [True, False, False]


def test_cancelling_ends_the_command_and_not_its_neighbour(scene, shell):
    child = scene.sleeper()

    async def cancel_one():
        neighbour = asyncio.create_task(shell.sandbox.run("until [ -e go ]; do sleep .02; done", timeout=60))
        call = asyncio.create_task(shell.sandbox.run(f"setsid -w {child}", timeout=60))
        while not scene.running(child):
            await asyncio.sleep(0.02)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        assert not scene.running(child)
        (scene.tree / "go").touch()
        return await neighbour

    assert scene.loop.run(cancel_one()).exit_code == 0


def test_everything_ends_when_the_host_is_killed(scene, kind):
    need("bwrap")
    daemon, name = scene.sleeper(), image() if kind == "container" else None
    program = f"""
import asyncio
from pathlib import PosixPath
from remit.sandbox import Layout, Sandbox
layout = Layout(*{(scene.tree, scene.checkout, scene.layout.private, scene.layout.cache)!r}, image={name!r})
asyncio.run(Sandbox({kind!r}, layout).run("(setsid {daemon} &); sleep 60", timeout=60))
"""
    with subprocess.Popen([sys.executable, "-c", program]) as host:
        while not scene.running(daemon):
            assert host.poll() is None
        host.kill()
    while scene.running(daemon):  # the suite's time limit fails this
        time.sleep(0.02)


def test_many_sandboxes_and_calls_run_at_once(scene):
    meeting = scene.root / "meeting"
    shells = [scene.open(private=scene.state / f"private-{n}", write=(meeting,)) for n in range(6)]
    wait_for_all = f"until [ $(ls {meeting} | wc -l) = 18 ]; do sleep 0.05; done"

    async def together():
        return await asyncio.gather(
            *(
                shell.sandbox.run(f"touch {meeting}/{n}; {wait_for_all}; exit {n}", timeout=60)
                for n, shell in enumerate(shells * 3)
            )
        )

    assert [output.exit_code for output in scene.loop.run(together())] == list(range(18))


@pytest.mark.parametrize(
    "meddling",
    [
        "for signal in KILL STOP INT TERM; do kill -$signal $PPID; done",
        r"for fd in /proc/$PPID/fd/{0..20} /dev/fd/{3..20}; do printf 's\0' > $fd; done",
        "prlimit --pid $PPID --nofile=0:0",
        "prlimit --pid $PPID --fsize=0:0",
    ],
)
def test_meddling_with_the_supervisor_forges_nothing(scene, confined, meddling):
    shell = scene.open()
    assert shell.run(f"{meddling}; exit 3").exit_code == 3
    assert shell.ok("echo next > file; cat file") == "next"


def test_supervisors_memory_is_closed_to_commands(scene, confined):
    shell = scene.open()
    shell.ok(": < /proc/$$/mem")
    assert shell.refuses(": < /proc/$PPID/mem")


@pytest.mark.parametrize(("signal", "exit_code"), [("KILL", 137), ("STOP", None)])
def test_unconfined_command_that_breaks_the_supervisor_fails_and_the_next_works(scene, signal, exit_code):
    shell, child = scene.open("none"), scene.sleeper()
    assert shell.run(f"kill -{signal} $PPID; {child}", timeout=1).exit_code == exit_code
    assert not scene.running(child)
    assert shell.ok("echo next") == "next"


def test_excerpt_is_plain_text_and_the_log_is_raw(scene, shell):
    log = scene.root / "logs/out"
    excerpt = shell.ok(r"printf '\033[31mred\033[0m \033]0;title\007a\0b \377 汉字\r\nx\ry'", log=log)
    assert excerpt == "red ab \ufffd 汉字\nx\ny"
    assert log.read_bytes().startswith(b"\x1b[31mred\x1b[0m \x1b]0;title\x07a\0b \xff")


def test_output_is_clipped_only_past_the_limit(shell):
    assert not shell.run("printf %0300d 0", limit=300).clipped
    output = shell.run("printf a%0999dz 0", limit=300)
    assert output.clipped
    assert output.excerpt == f"a{'0' * 99}\n[... 701 bytes left out ...]\n{'0' * 199}z"


def test_flood_of_output_keeps_both_ends_in_flat_memory(scene):
    shell, log = scene.open(), scene.root / "log"
    shell.ok("true")
    tracemalloc.start()
    output = shell.run("echo first; yes | head -c 500000000; echo last", log=log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 10 * 2**20
    assert len(output.excerpt) < 12_100
    assert log.stat().st_size <= OUTPUT_CAP
    for text in (output.excerpt, log.read_text()):
        assert text.startswith("first\n")
        assert "bytes left out" in text
        assert text.endswith("last\n")
    log.unlink()


def test_call_cancelled_during_the_start_never_runs(scene, shell):
    async def cancel_at_once():
        call = asyncio.create_task(shell.sandbox.run("touch ran", timeout=60))
        await asyncio.sleep(0)
        call.cancel()
        await shell.sandbox.close()

    scene.loop.run(cancel_at_once())
    assert shell.ok("ls") == ""


def test_closed_sandbox_holds_no_descriptors(scene, kind):
    shell = scene.open(kind, ports=(scene.free_port(),))
    before = set(Path("/dev/fd").iterdir())
    shell.ok(f"{scene.sleeper()} &")
    shell.run(scene.sleeper(), timeout=0.01)
    shell.close()
    assert set(Path("/dev/fd").iterdir()) <= before
