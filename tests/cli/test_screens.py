import json
import os
import pty
import select
import subprocess
import sys

from harness.scene import ended, until
from harness.scripted import call, stall
from harness.shop import FINISH, MEND, REQUEST, shell

HOSTILE = "[red]a[/b] \x1b]0;title\x07\x1b[2J :smile:"


def test_piped_run_is_plain_lines_and_ends_with_the_criteria(scene):
    scene.executor(MEND, FINISH)

    ran = scene.remit("run", REQUEST)

    assert "T-1 executor  write_file src/cart.py\n" in ran.err
    assert ran.out.startswith("T-1 done in ")
    assert "  ✓ verified     python -m unittest: 2 passed, on a clean checkout\n" in ran.out
    assert "\x1b" not in ran.out + ran.err


def test_show_has_the_diff_what_was_set_aside_and_each_agents_spending(scene):
    scene.play([MEND, shell("echo tidied >> README.md")], options=["--scope", "src"])

    shown = scene.remit("show", "t-1").out

    for part in ("✓ in scope", REQUEST, "manager ", "executor ", "+    return sum(price * q", "+tidied", "git apply"):
        assert part in shown


def test_text_from_users_and_models_cannot_control_the_terminal(scene):
    scene.executor(shell(f"echo '{HOSTILE}' > src/a.txt"), call("ask_user", question=HOSTILE))

    outputs = [scene.remit("run", HOSTILE), scene.remit("list"), scene.remit("show", "T-1"), scene.remit("log", "T-1")]

    for ran in outputs:
        assert "[red]a[/b]" in ran.out
        assert ":smile:" in ran.out
        assert not {"\x1b", "\x07"} & set(ran.out + ran.err)


def test_log_follows_a_run_to_its_end(scene):
    thinking = stall(FINISH)
    scene.executor(MEND, thinking)
    run = scene.spawn("run", REQUEST)
    thinking.wait()
    follower = scene.spawn("log", "T-1", "--follow", "--json")
    first = follower.stdout.readline()

    thinking.release()

    events = [json.loads(line) for line in [first, *follower.stdout]]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[-1]["status"], ended(run).status) == ("done", 0)


def test_in_a_terminal_the_view_is_live_and_a_question_is_answered_in_place(scene):
    proposal = call("propose_scope", paths=["README.md"], reason="It is out of date.")
    scene.executor(MEND, shell("sleep 600", timeout=3), proposal, shell("echo New >> README.md"), FINISH)
    scene.cold = True
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    process = scene.spawn("run", REQUEST, "--scope", "src", stdin=theirs, stdout=theirs, stderr=theirs, env=env)
    screen = bytearray()

    def shows(words):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return words.encode() in screen

    for words in ("T-1 working", "shell sleep 600", "1 file: src/cart.py", "It is out of date.", "yes / no / defer"):
        until(lambda words=words: shows(words), words)
    screen.clear()
    os.write(ours, b"perhaps\n")
    until(lambda: shows("yes / no / defer"), "the question again")
    os.write(ours, b"y\n")
    until(lambda: shows("in scope"))

    assert process.wait() == 0
    assert scene.repo.read("README.md").endswith("New\n")


def test_help_and_list_load_no_model_library(scene):
    for arguments in (["--help"], ["list"]):
        command = [sys.executable, "-X", "importtime", "-m", "remit", *arguments]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr

        assert "typer" in imports
        assert not any(name in imports for name in ("pydantic_ai", "openai", "anthropic", "alembic", "babel"))
