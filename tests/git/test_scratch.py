"""A scratch copy reads the user's repository and writes nothing to it."""

import asyncio

import pytest

from harness import shop
from harness.machines import bare_remote
from harness.repo import Repo
from remit.git import Clone, GitError, Repository, Worktree
from remit.git.checkouts import update_checkouts


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def land_a_change(repo, folder):
    """Returns what the first worktree held."""
    base = await repo.tip("main")
    assert (await repo.trees.list(base)).read("src/cart.py") == shop.BROKEN.encode()
    worktree = Worktree(repo, folder / "worktree")
    await worktree.create(base, base)
    held = contents(worktree.tree)
    (worktree.tree / "src/cart.py").write_text(shop.MENDED)
    commit = await repo.commit(await worktree.snapshot(), base, "Mend")
    async with repo.lock():
        await repo.add_note(commit, "A note")
        assert await repo.move("main", commit, base, "land")
        await update_checkouts(repo, "main", base, commit)
    return {str(path.relative_to(worktree.tree)): content for path, content in held.items()}


@pytest.mark.parametrize("how", ["--no-local", "--depth=1", "--filter=blob:none", "--filter=tree:0", "--shared"])
def test_scratch_copy_leaves_the_repository_as_it_was(scene, how):
    scene.given({"README.md": "Two.\n"})
    scene.repo.git("config", "uploadpack.allowFilter", "true")
    source = scene.repo.path if how == "--shared" else f"file://{scene.repo.path}"
    scene.repo.git("clone", "--no-checkout", how, str(source), "../clone")
    clone = Repo(scene.folder / "clone")
    before = contents(clone.path)

    async def rehearse():
        repo = await Repository.open(clone.path)
        scratch = await repo.scratch_copy(scene.folder / "scratch")
        assert (scratch.root, scratch.name, scratch.hooks) == (repo.root, repo.name, repo.hooks)
        assert (await scratch.current_branch(), await scratch.find_commit("origin/main")) == ("main", scene.start)
        for entry in (await scratch.trees.list("main")).entries.values():
            scratch.trees.content(entry)
        return await land_a_change(scratch, scene.folder)

    assert asyncio.run(rehearse())["README.md"] == b"Two.\n"
    assert contents(clone.path) == before


def test_scratch_copy_of_a_remote_reads_it_and_pushes_nothing(scene):
    remote = bare_remote(scene)

    async def rehearse():
        clone = await Clone.of(str(remote.path), scene.folder / "clones")
        await land_a_change(await clone.scratch_copy(scene.folder / "scratch"), scene.folder)

    before = contents(remote.path)
    with pytest.raises(GitError, match="pushes nothing"):
        asyncio.run(rehearse())
    assert contents(remote.path) == before
