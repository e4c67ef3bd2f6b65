"""The second process in which a command calls its models."""

import os
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from harness.parts import need
from harness.scene import ended, until
from harness.shop import FINISH, MEND, REQUEST


def model_process_of(command):
    found = subprocess.run([need("pgrep"), "-P", str(command.pid), "-f", "remit.models.server"], capture_output=True)
    return int(found.stdout or 0)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_command_loads_no_model_library_and_runs_no_module_of_the_repository(scene):
    scene.given({"pydantic_ai.py": "open('imported', 'w')\n"})
    scene.executor(MEND, FINISH)
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}

    ran = subprocess.run(["remit", "run", REQUEST], cwd=scene.repo.path, env=env, capture_output=True, text=True)

    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert ran.returncode == 0 and "sqlalchemy" in loaded
    assert not loaded & {"pydantic_ai", "openai"} and not scene.repo.status()


def test_run_goes_on_if_the_process_is_killed_during_a_call(scene):
    def kill(seen):
        os.kill(model_process_of(command), signal.SIGKILL)
        return MEND

    scene.cold = True
    scene.executor(kill, MEND, FINISH)
    command = scene.spawn("run", REQUEST, "--json")

    assert ended(command)["status"] == "done"
    [retry] = scene.events(kind="retrying")
    assert retry["cause"] == "the process that makes the model calls ended"


def test_process_ends_when_its_command_is_killed(scene):
    scene.cold = True
    command = scene.spawn("work")
    pid = until(lambda: model_process_of(command))
    assert is_alive(pid)

    command.kill()

    until(lambda: not is_alive(pid))


def test_types_that_load_on_first_use_are_all_there():
    packages = ("openai.types", "openai.types.chat", "openai.types.responses", "openai.types.shared")
    names = {package: [name for name in dir(import_module(package)) if name[0] != "_"] for package in packages}
    program = f"""
from remit.models import lazy_types
lazy_types.install()
import importlib, sys, openai.types
assert not hasattr(openai.types, "Absent")
before = len(sys.modules)
for package, names in {names}.items():
    for name in names:
        getattr(importlib.import_module(package), name)
assert len(sys.modules) > before + 100
"""
    ran = subprocess.run([sys.executable, "-"], input=program, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
