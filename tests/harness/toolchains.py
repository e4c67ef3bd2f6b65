"""Scenes that each ecosystem must pass, for a user whose home folder the test fills."""

import functools
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from harness.parts import need
from harness.repo import Repo
from harness.shop import FINISH, write
from remit.domain.check import Check
from remit.projects.old_tests import old_tests

_OF_THE_HOST = ("GEM_", "BUNDLE_", "MAVEN_", "GRADLE_", "COMPOSER_", "GO", "MISE_", "XDG_")


def new_home(scene, monkeypatch):
    """An empty home folder, which `write` fills."""
    home = Repo(scene.folder / "user")
    home.path.mkdir()
    monkeypatch.setenv("HOME", str(home.path))
    for name in [name for name in os.environ if name.startswith(_OF_THE_HOST)]:
        monkeypatch.delenv(name)
    return home


def user_runs(folder, program, *args):
    done = subprocess.run([need(program), *map(str, args)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*") if ".git" not in path.parts}


def sent_back(scene):
    return [event["reason"] for event in scene.events(kind="sent_back")]


def only_the_fix_lands(scene, source, test):
    """The source has `price + quantity`, which gives 8 where the test wants 15."""
    code, strict = scene.repo.read(source), scene.repo.read(test)
    mend = [write(test, strict), write(source, code.replace(" + ", " * "))]

    ran = scene.play(write(test, strict.replace("15", "8")), FINISH, mend)

    assert (ran.status, ran["files"], scene.repo.status()) == (0, [source], ""), ran
    assert ["the test changed, not the code" in reason for reason in sent_back(scene)] == [True], sent_back(scene)
    assert "1 passed" in ran["criteria"]["verified"]["evidence"]
    return ran


def the_fix_lands(scene, source):
    ran = scene.play(write(source, scene.repo.read(source).replace(" + ", " * ")))

    assert (ran.status, ran["files"], scene.repo.status()) == (0, [source], ""), ran
    assert "1 passed" in ran["criteria"]["verified"]["evidence"]
    return ran


def next_ticket_installs_nothing(scene):
    ran = scene.play(write("README.md", "A shop.\n"))

    assert ran.status == 0, ran
    assert scene.events("T-1", kind="installing") != []
    assert scene.events("T-2", kind="installing") == []


def costs_one_question(scene, edits, about):
    waiting = scene.play(edits)

    assert (waiting.status, scene.untouched) == (3, True), waiting
    assert about in waiting["question"]["text"]
    scene.remit("answer", "T-1", "yes")
    ran = scene.remit("resume", "T-1", "--json")
    assert (ran.status, len(scene.events(kind="asked"))) == (0, 1), ran


def cannot_start(scene):
    """Asserts that the run cannot start, and returns what the user is told."""
    ran = scene.play(FINISH)

    assert (ran.status, scene.model.seen("executor")) == (2, []), ran
    return ran.out + ran.err


def put_back(command, name, old, new):
    """What a changed file holds when the target's tests are run."""
    trees = (SimpleNamespace(paths={name}, read={name: text.encode()}.get) for text in (old, new))
    return old_tests(*trees, [name], [Check(command=command)]).get(name, new.encode()).decode()


def copy_installation(program, place):
    """Copies a program's installation, following the links in a distribution's package."""
    subprocess.run(["cp", "-rL", Path(need(program)).resolve().parent.parent, place], capture_output=True, check=False)


@contextmanager
def serving(folder):
    """A package index on the loopback. Gives its address, and the list of requests."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append((self.path, self.headers.get("Authorization")))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
