import asyncio

import pytest

from harness.repo import Repo
from remit.git import Repository, Worktree


@pytest.fixture
def users_git(scene, monkeypatch):
    """Sets a value in the user's own git settings, which hold for all their repositories."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(scene.folder / "gitconfig"))
    return lambda key, value: scene.repo.git("config", "--global", key, value)


@pytest.fixture
def clone(scene):
    """Moves the scene into a fresh clone, and returns the repository that it came from."""

    def move(*options):
        origin = scene.repo
        origin.git("config", "uploadpack.allowFilter", "true")
        origin.git("clone", *options, f"file://{origin.path}", "../clone")
        scene.repo = Repo(scene.folder / "clone")
        return origin

    return move


@pytest.fixture
def set_aside(scene):
    """The reason for each path that a ticket set aside."""
    return lambda id="T-1": {
        path: why for event in scene.events(id, "set_aside") for path, why in event["reasons"].items()
    }


@pytest.fixture
def missing(scene):
    """What a worktree of the scene's repository says that it lacks."""

    async def check_out():
        repo = await Repository.open(scene.repo.path)
        worktree = Worktree(repo, scene.folder / "worktree")
        await worktree.create(scene.repo.tip(), scene.repo.tip())
        return worktree.missing

    return lambda: asyncio.run(check_out())
