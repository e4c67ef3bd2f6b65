"""A shell that was started ahead of its command behaves as any other."""

import os
import signal
from pathlib import Path

from harness.scene import until
from remit.sandbox import Limits

HOLD = "python3 -c 'import time; held = b\"x\" * (200 << 20); time.sleep(30)'"


def has_ended(pid):
    return not Path(f"/proc/{pid}").exists()


def test_next_command_runs_in_it_whatever_its_length(shell):
    shell.ok("true")
    prepared = shell.prepare()

    ran = shell.run(f"x={'a' * 300_000}; echo ${{#x}}; ls /proc/$$/fd | grep -cx 5; exit 3")

    assert (ran.exit_code, ran.excerpt.split()) == (3, ["300000", "0"])
    assert has_ended(prepared)


def test_command_for_another_folder_gets_its_own_shell(scene):
    shell = scene.open()
    shell.ok("mkdir sub")
    prepared = shell.prepare()

    assert shell.ok("pwd", cwd="sub").endswith("/sub")
    assert shell.ok("echo $NAME", env={"NAME": "value"}) == "value"
    assert not has_ended(prepared)
    shell.close()
    assert has_ended(prepared)


def test_timeout_ends_its_command_with_the_children(scene):
    shell, sleeper = scene.open(), scene.sleeper()
    shell.ok("true")
    shell.prepare()

    assert shell.run(f"setsid {sleeper} & wait", timeout=0.3).exit_code is None
    assert not scene.running(sleeper)


def test_command_runs_once_although_the_shell_was_killed_meanwhile(scene):
    shell, sleeper = scene.open(), scene.sleeper()
    shell.ok(f"{sleeper} &")
    os.kill(prepared := shell.prepare(), signal.SIGKILL)
    until(lambda: has_ended(prepared))

    assert shell.ok("echo once >> log; cat log") == "once"
    assert scene.running(sleeper)


def test_limit_that_ends_the_shell_is_reported_to_its_command_which_still_runs(scene):
    shell = scene.open(limits=Limits(memory_mb=100))
    shell.ok(f"(while ! test -e go; do sleep 0.05; done; {HOLD}) &")
    prepared = shell.prepare()
    (scene.tree / "go").touch()
    until(lambda: has_ended(prepared))

    output = shell.ok("echo ran")

    assert output.startswith("ran") and "limits.memory_mb" in output


def test_its_command_is_held_to_the_limits(scene):
    shell = scene.open(limits=Limits(memory_mb=100))
    shell.ok("sleep 0.1")
    shell.prepare()
    assert "limits.memory_mb" in shell.run(HOLD).excerpt
