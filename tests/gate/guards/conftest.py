import asyncio
import os
from pathlib import PurePath

import pytest

from harness.repo import Repo
from remit.gate.guards import inspect
from remit.git import Repository


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return Repo.create(tmp_path / "project", {})


@pytest.fixture
def trees(repo):
    """Makes the target's tree and the change's. None removes a file, and a PurePath makes a link."""

    def tree(files):
        for name, content in files.items():
            (file := repo.path / name).unlink(missing_ok=True)
            if isinstance(content, PurePath):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.symlink_to(content)
            elif content is not None:
                repo.write({name: content})
        repo.git("add", "--all", "--force")
        return repo.git("write-tree")

    return lambda target, change: (tree(target), tree(change))


@pytest.fixture
def inspected(repo, trees):
    async def look(target, change):
        return await inspect(await Repository.open(repo.path), *trees(target, change))

    return lambda target, change: asyncio.run(look(target, change))


@pytest.fixture
def flagged(inspected):
    return lambda target, change: [flag.text for flag in inspected(target, change).flags]
