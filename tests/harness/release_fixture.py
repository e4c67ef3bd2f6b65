"""What a release stored, and what it printed of that. Written by: PYTHONPATH=tests python -m harness.release_fixture

A fixture is text, with a placeholder for the folder and the machine on which it was made.
"""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness.github import FakeGitHub
from harness.repo import Repo
from harness.scene import Scene
from harness.scripted import ScriptedModel, call, say
from harness.shop import FINISH, MEND, shell, write
from harness.team import Team
from remit import __version__

FIXTURES = Path(__file__).parent.parent / "released"
LANDED, WAITING = "T-1", "T-2"

_FOLDER = "/srv/keepsake"
_READINGS = (
    *("list --all", "triggers", "stats", "verify main", "token list", "memory list"),
    *(f"{command} T-{number}" for command in ("show", "log") for number in range(1, 5)),
)


def restore(fixture, scene):
    """Puts its repository and its store in the scene's place. Returns what each command printed at the time."""

    def moved(name):
        return (fixture / name).read_text().replace(_FOLDER, str(scene.folder))

    shutil.rmtree(scene.repo.path)
    scene.repo = Repo.create(scene.repo.path, {})
    history = (fixture / "shop.fast-export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], input=history, cwd=scene.repo.path, check=True)
    scene.repo.git("reset", "--hard")
    shutil.copytree(fixture / "blobs", scene.home / "blobs")
    with closing(sqlite3.connect(scene.home / "remit.db")) as database:
        database.executescript(moved("remit.sql"))
    return json.loads(moved("printed.json"))


def printed(scene, command):
    ran = scene.remit(*command.split(), "--json")
    assert ran.status == 0, ran
    return [json.loads(line) for line in ran.out.splitlines()]


def _play(scene, monkeypatch):
    scene.executor([MEND, shell("echo 'Tidied.' >> README.md")], FINISH)
    assert scene.run("--scope", "src", request="Make the total count quantities. 谢谢。").status == 0
    scene.remit("rate", LANDED, 4, "Good.")
    proposal = call("propose_scope", paths=["README.md"], reason="It names the shop too.")
    scene.executor(write("src/labels.py", "TITLE = 'Store'\n"), proposal)
    assert scene.run("--scope", "src", request="Rename the shop.").status == 3
    scene.configure(rounds=0)
    assert scene.play(write("src/cart.py", "total = len\n"), request="Make it faster.").status == 1
    scene.model.always("executor", say("It is small, and needs no server."))
    scene.model.always("judgement", call("judgement", summary="It is close."))
    scene.remit("panel", "debate", "Which database?", "--option", "SQLite", "--option", "PostgreSQL")
    with FakeGitHub(scene.folder / "github") as github:
        team = Team(scene, github, monkeypatch)
        team.configure(mode="observe")
        team.ask()
    scene.configure()


def _keep(scene, fixture):
    def write_moved(name, text):
        text = text.replace(f"{socket.gethostname()}:{scene.folder}", f"machine:{_FOLDER}")
        (fixture / name).write_text(text.replace(str(scene.folder), _FOLDER) + "\n")

    shutil.copytree(scene.home / "blobs", fixture / "blobs")
    history = subprocess.check_output(["git", "fast-export", "--branches", "refs/notes/remit"], cwd=scene.repo.path)
    (fixture / "shop.fast-export").write_bytes(history)
    with closing(sqlite3.connect(scene.home / "remit.db")) as database:
        write_moved("remit.sql", "\n".join(database.iterdump()))
    readings = (
        f"{json.dumps(command)}: {json.dumps(printed(scene, command), ensure_ascii=False)}" for command in _READINGS
    )
    write_moved("printed.json", "{\n" + ",\n".join(readings) + "\n}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, ScriptedModel() as model, pytest.MonkeyPatch.context() as monkeypatch:
        folder = Path(name).resolve()
        os.environ |= {"REMIT_HOME": str(folder / "remit-home"), "GIT_CONFIG_GLOBAL": os.devnull, "LOGNAME": "user"}
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        _play(scene := Scene(folder, model), monkeypatch)
        _keep(scene, FIXTURES / __version__)
