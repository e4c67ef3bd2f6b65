import asyncio
import os
import socket
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from harness.image import image
from harness.parts import need
from harness.scene import until
from remit.projects import access
from remit.sandbox import Layout, Sandbox, remove_tree


class Shell:
    """A sandbox, driven from a plain test."""

    def __init__(self, loop, sandbox):
        self.loop, self.sandbox = loop, sandbox

    def run(self, command, timeout=60, **options):
        return self.loop.run(self.sandbox.run(command, timeout=timeout, **options))

    def ok(self, command, **options):
        output = self.run(command, **options)
        assert output.exit_code == 0, output.excerpt
        return output.excerpt.strip()

    def prepare(self):
        """Starts the next command's shell, and returns its process id on the host."""
        before = self._shells()
        self.sandbox.prepare_shell()
        return until(lambda: self._shells() - before).pop()

    def _shells(self):
        root = str(self.sandbox.layout.root)
        found = subprocess.run([need("pgrep"), "-f", "read __script"], capture_output=True, text=True).stdout.split()
        return {int(pid) for pid in found if _folder_of(pid) == root}

    def refuses(self, command):
        return self.run(command).exit_code not in (0, None)

    def close(self):
        self.loop.run(self.sandbox.close())


def _folder_of(pid):
    with suppress(OSError):
        return str(Path(f"/proc/{pid}/cwd").readlink())


class Scene:
    """A checkout, a state folder with a worktree, and sandboxes on them."""

    def __init__(self, root, loop):
        self.root, self.loop, self.shells = root, loop, []
        self.kind = "bubblewrap"
        self.checkout, self.state = root / "my 项目", root / "state"
        self.tree = self.state / "tree"
        self.checkout.mkdir()
        self.tree.mkdir(parents=True)
        self.layout = Layout(self.tree, self.checkout, self.state / "private", self.state / "cache", toolchains=access)

    def open(self, kind=None, **changes):
        kind = kind or self.kind
        if kind == "bubblewrap":
            need("bwrap")
        if kind == "container":
            changes["image"] = image()
        self.shells.append(Shell(self.loop, Sandbox(kind, replace(self.layout, **changes))))
        return self.shells[-1]

    def write(self, folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
            (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)

    def host(self, *argv, cwd=None, **options):
        done = subprocess.run(argv, cwd=cwd or self.checkout, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def contents(self, folder):
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def sleeper(self):
        """A command that never ends, and that `running` can tell from every other process."""
        return f"sleep {10**8 + int.from_bytes(os.urandom(3))}"

    def running(self, command):
        return command in self.host(need("ps"), "-eo", "args").splitlines()

    def free_port(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]


@pytest.fixture
def scene(tmp_path):
    with asyncio.Runner() as loop:
        scene = Scene(tmp_path, loop)
        yield scene
        for shell in scene.shells:
            shell.close()
    remove_tree(scene.state)


@pytest.fixture(params=["bubblewrap", "container", "none"])
def kind(request):
    return request.param


@pytest.fixture(params=["bubblewrap", "container"])
def confined(request, scene):
    """Makes each kind that confines the scene's default in turn."""
    scene.kind = request.param


@pytest.fixture
def shell(scene, kind):
    return scene.open(kind)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder for the user, with only the system's programs on PATH."""
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{Path(need('bwrap')).parent}:/usr/bin:/bin")
    for name in ("XDG_CONFIG_HOME", "VIRTUAL_ENV", "CARGO_HOME", "GOPATH", "GOMODCACHE", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def bwrap_in_front(tmp_path, monkeypatch):
    """Puts a script before the real bubblewrap, to stand for another version or another machine."""

    def install(script):
        real = need("bwrap")
        (program := tmp_path / "front/bwrap").parent.mkdir()
        program.write_text(f'#!/bin/sh\nreal={real}\n{script}\nexec "$real" "$@"\n')
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")

    return install
