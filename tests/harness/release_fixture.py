"""What a release stored, and what it printed of that. Written by: PYTHONPATH=tests python -m harness.release_fixture

A fixture is text, with a placeholder for the folder and the machine on which it was made. To have an earlier release
write one, give the folder's name and a checkout of that release.
"""

import asyncio
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

from harness.github import FakeGitHub
from harness.queue import await_in_queue, hold_queue
from harness.repo import Repo
from harness.scene import Scene, ended
from harness.scripted import ScriptedModel, call, say, stall
from harness.shop import FINISH, MEND, shell, write
from harness.team import Team
from remit import AsyncRemit, __version__

FIXTURES = Path(__file__).parent.parent / "released"
LANDED, WAITING = "T-1", "T-2"
UNFINISHED = {"stopped": "T-5", "running": "T-6", "draft": "T-9", "todo": "T-10"}
ON_BRANCH = "T-7"

_FOLDER = "/srv/keepsake"
_READINGS = ("list --all", "triggers", "stats", "verify main", "token list", "memory list")


class _EarlierScene(Scene):
    """Runs the `remit` that PYTHONPATH names."""

    def remit(self, *args):
        config = self.home / "config.toml"
        config.write_text(config.read_text().replace("proof_seconds = 0", ""))  # 0.1.0 has no probes.
        return ended(self.spawn(*args))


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
    scene.executor([MEND, shell("echo 'Tidied.' >> README.md")])
    scene.model.always("executor", FINISH)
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
    scene.remit("list")
    _play_every_state(scene)


def _play_every_state(scene):
    for ending in (signal.SIGINT, signal.SIGKILL):
        held = stall(FINISH)
        scene.executor(shell("ls"), held)
        running = scene.spawn("run", f"Add a note, until {ending.name}.", "--check", "true")
        held.wait()
        running.send_signal(ending)
        running.wait()
        held.release()
    scene.executor(write("docs/a.md", "A.\n"), FINISH)
    assert scene.run("--deliver", "branch", request="Write a page.").status == 0
    draft = {"key": "a", "title": "Add a note", "description": "One line.", "acceptance": ["It is there"]}
    scene.model.always(
        "tickets", call("tickets", tickets=[draft | {"paths": ["notes"], "checks": ["true"], "after": []}])
    )
    scene.model.always("executor", call("finish", summary="One ticket will do."))
    (scene.folder / "spec.md").write_text("The shop has notes.\n")
    assert (planned := scene.remit("plan", scene.folder / "spec.md", "--json")).status == 0, planned
    scene.remit("add", "Add a note, later.", "--check", "true", "--after", UNFINISHED["draft"])


def _play_since_0_2(scene):
    """Work that is held, and a batch."""
    scene.model.always(
        "executor", lambda seen: FINISH if seen.results else write(f"docs/{len(scene.model.seen())}.md", "")
    )
    assert scene.run("--land", "ask", request="Write a page, and show me.").status == 3
    ids = [scene.remit("add", f"Write page {number}.", "--json")["id"] for number in (1, 2)]
    with hold_queue(scene):
        worker = threading.Thread(target=asyncio.run, args=(_run_together(ids),))
        worker.start()
        for id in ids:
            await_in_queue(scene, id)
        scene.repo.commit({"NEWS.md": "By a person.\n"})
    worker.join()
    assert scene.events(ids[0], "batched")


async def _run_together(ids):
    async with AsyncRemit() as remit:
        await asyncio.gather(*map(remit.resume, ids))


def _keep(scene, fixture):
    def write_moved(name, text):
        text = text.replace(f"{socket.gethostname()}:{scene.folder}", f"machine:{_FOLDER}")
        (fixture / name).write_text(text.replace(str(scene.folder), _FOLDER) + "\n")

    shutil.copytree(scene.home / "blobs", fixture / "blobs")
    history = subprocess.check_output(["git", "fast-export", "--branches", "refs/notes/remit"], cwd=scene.repo.path)
    (fixture / "shop.fast-export").write_bytes(history)
    with closing(sqlite3.connect(scene.home / "remit.db")) as database:
        write_moved("remit.sql", "\n".join(database.iterdump()))
    ids = [ticket["id"] for ticket in printed(scene, "list --all")[0]]
    commands = (*_READINGS, *(f"{command} {id}" for command in ("show", "log") for id in ids))
    readings = (f"{json.dumps(it)}: {json.dumps(printed(scene, it), ensure_ascii=False)}" for it in commands)
    write_moved("printed.json", "{\n" + ",\n".join(readings) + "\n}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, ScriptedModel() as model, pytest.MonkeyPatch.context() as monkeypatch:
        folder = Path(name).resolve()
        os.environ |= {"REMIT_HOME": str(folder / "remit-home"), "GIT_CONFIG_GLOBAL": os.devnull, "LOGNAME": "user"}
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        release, checkout = sys.argv[1:] or (__version__, None)
        scene = (_EarlierScene if checkout else Scene)(folder, model)
        if checkout:
            scene.cold, os.environ["PYTHONPATH"] = True, str(Path(checkout, "src").resolve())
        _play(scene, monkeypatch)
        if not checkout:
            _play_since_0_2(scene)
        _keep(scene, FIXTURES / release)
