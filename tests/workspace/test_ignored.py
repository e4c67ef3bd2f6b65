import asyncio
import os

import pytest

from harness.repo import Repo
from remit.git import Repository, Worktree
from remit.workspace.ignored import ignored_files


@pytest.fixture
def ignored(tmp_path, monkeypatch):
    """What is reported after set-up and then the Executor wrote these files, where every new file is ignored."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    repo = Repo.create(tmp_path / "project", {"src/a.ts": "", "web/package.json": "{}"})
    start = repo.commit({".gitignore": "*\n!/.gitignore\n"})

    async def look(files, by_set_up):
        worktree = Worktree(await Repository.open(repo.path), tmp_path / "worktree")
        await worktree.create(start, start, ["/carried"])
        Repo(worktree.tree).write(dict.fromkeys(by_set_up, ""))
        await worktree.ignore_untracked()
        Repo(worktree.tree).write(files)
        await worktree.snapshot()
        return await ignored_files(worktree)

    return lambda files, by_set_up=(): asyncio.run(look(files, by_set_up))


def test_source_is_reported_even_in_a_folder_named_like_output(ignored):
    names = [".env.local", "lib/tax.py", "src/build/plan.py", "src/logs/view.ts", "src/rates.json"]

    assert ignored(dict.fromkeys(names, "x")) == names


def test_output_caches_logs_and_dependencies_are_not(ignored):
    names = ["web/node_modules/a/index.js", "web/dist/app.js", "target/debug/a", "src/__pycache__/a.pyc", "run.log"]
    names += ["src/a.js", "src/a.o", "docs/_build/a.html", "mine/pyvenv.cfg", "mine/lib/a.py", "carried/a.py"]

    assert ignored(dict.fromkeys(names, "x") | {"tool": b"\x7fELF"}, by_set_up=["src/_version.py"]) == []


def test_folder_with_many_files_is_named_once(ignored):
    assert ignored({f"src/data/{number}/a.csv": "" for number in range(30)}) == ["src/data/"]
