import asyncio

import pytest

from harness.parts import need
from remit.sandbox import Layout, Sandbox, remove_tree
from remit.workspace.browser.browser import Browser


class Bench:
    """A sandbox with `remit-browser`, driven from a plain test."""

    def __init__(self, root, loop, files, kind):
        self.loop = loop
        checkout, tree, state = root / "my 项目", root / "tree", root / "state"
        checkout.mkdir()
        tree.mkdir()
        for name, text in files.items():
            (tree / name).write_text(text)
        self.browser = browser = Browser(state / "browser", state / "captures", checkout)
        shown = {"read": (*browser.shown, browser.programs), "write": (browser.captures,)}
        layout = Layout(tree, checkout, state / "private", state / "cache", programs=(browser.programs,), **shown)
        self.sandbox = Sandbox(kind, layout)

    def run(self, command):
        return self.loop.run(self.sandbox.run(command, timeout=90))

    def ok(self, arguments):
        output = self.run(f"remit-browser {arguments}")
        assert output.exit_code == 0, output.excerpt
        return output.excerpt.strip()

    def error(self, arguments):
        output = self.run(f"remit-browser {arguments}")
        assert output.exit_code == 1, output.excerpt
        assert output.excerpt.startswith("error: ")
        assert len(output.excerpt) < 700
        return output.excerpt

    def finish(self):
        captures, problems = self.loop.run(self.browser.finish(self.sandbox))
        return {capture.name: capture.content for capture in captures}, problems


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """As under pipx, Remit's own environment is not on PATH."""
    need("bwrap")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:/usr/local/bin:/usr/bin:/bin")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    benches = []
    with asyncio.Runner() as loop:

        def make(files, kind="bubblewrap"):
            benches.append(Bench(tmp_path, loop, files, kind))
            return benches[-1]

        yield make
        for made in benches:
            loop.run(made.sandbox.close())
    remove_tree(tmp_path / "state")
