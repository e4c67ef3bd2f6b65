import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.parts import need
from harness.repo import Repo
from remit.projects import access
from remit.sandbox import Layout, Sandbox, remove_tree
from remit.settings.user import LanguageServer
from remit.workspace.files.operations import Files
from remit.workspace.lsp.operations import LanguageServers


class Project:
    """A worktree with its language servers, driven from a plain test."""

    def __init__(self, folder, loop):
        self.folder, self.loop = folder, loop
        self.checkout, self.tree = folder / "my 项目", folder / "tree"
        self.checkout.mkdir()
        self.tree.mkdir()
        self.kind, self.carry = "bubblewrap", ()
        self.sandboxes, self.servers = [], None
        self.write = Repo(self.tree).write
        self.configure()

    def configure(self, seconds=120, **commands):
        settings = {language: LanguageServer(command=command) for language, command in commands.items()}
        self.servers = LanguageServers(self._sandbox, Files(self.tree, run=None), self.tree, settings, seconds=seconds)

    def use_faulty_server(self, seconds=120, **behaviour):
        """It answers for `Cart` in cart.py, except as `behaviour` says. Call again to change its behaviour."""
        if not (self.tree / "faulty.txt").exists():
            shutil.copy(Path(__file__).with_name("faulty_server.py"), self.tree / "faulty.txt")
            self.write({"cart.py": "class Cart: ...\n"})
            self.configure(seconds, python=[str(Path(sys.executable).resolve()), "faulty.txt"])
        self.write({"behaviour.json": json.dumps(behaviour)})

    def ask(self, operation, *arguments):
        return self.loop.run(getattr(self.servers, operation)(*arguments))

    def rename(self, path, symbol, new_name, guard=lambda *_: None):
        return self.ask("rename", path, symbol, new_name, guard)

    def places(self, operation, path, symbol):
        rows = self.ask(operation, path, symbol).splitlines()
        return [row.split(": ")[0] for row in rows if ": " in row]

    def text(self, path):
        return (self.tree / path).read_bytes().decode()

    def contents(self):
        return {path: path.read_bytes() for path in self.tree.rglob("*") if path.is_file()}

    def _sandbox(self, read):
        private = self.folder / "private" / str(len(self.sandboxes))
        layout = Layout(self.tree, self.checkout, private, self.folder / "cache", self.carry, read, toolchains=access)
        self.sandboxes.append(Sandbox(self.kind, layout))
        return self.sandboxes[-1]


@pytest.fixture
def project(tmp_path):
    need("bwrap")
    with asyncio.Runner() as loop:
        project = Project(tmp_path, loop)
        yield project
        project.ask("close")
    remove_tree(tmp_path / "private")


@pytest.fixture(scope="session", params=["typescript@7", "typescript@5 typescript-language-server@5"])
def node_modules(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    install = [need("npm"), "install", "--prefix", folder, "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run([*install, *request.param.split()], check=True, capture_output=True)
    return folder / "node_modules"
