"""Files in Git LFS."""

import asyncio
import hashlib
import shutil

import pytest

from harness.machines import bare_remote
from harness.parts import need
from harness.shop import MEND, shell, write
from remit.evals.copies import fetch
from remit.git import Repository, Worktree
from remit.git.lfs_store import Pointer

TRACKED = "*.dat filter=lfs diff=lfs merge=lfs -text\n"
PRICES, DEARER = "apple 3\n", "apple 4\n"
READS_PRICES = ["--check", "grep -q apple data/prices.dat"]


def pointer(content):
    return Pointer(hashlib.sha256(content.encode()).hexdigest(), len(content))


@pytest.fixture(autouse=True)
def lfs(scene, users_git):
    need("git-lfs")
    scene.repo.git("lfs", "install", "--skip-repo")
    scene.given({".gitattributes": TRACKED, "data/prices.dat": PRICES, "data/logo.dat": bytes(range(256)) * 20})


@pytest.fixture
def unfetched(clone, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
        return clone()


def test_agent_and_checks_read_the_content_and_git_shows_no_change(scene):
    scene.repo.write({".git/hooks/pre-commit": "#!/bin/sh\ngrep -q apple data/prices.dat\n"})

    ran = scene.play(MEND, shell("cat data/prices.dat; git status --short; git diff --stat"), options=READS_PRICES)

    assert (ran.status, ran["files"]) == (0, ["src/cart.py"])
    seen = scene.results()[1]
    assert (PRICES in seen, " M src/cart.py" in seen, ".dat" in seen) == (True, True, False)


def test_changed_and_new_files_land_as_pointers_and_the_checkout_has_their_content(scene):
    scene.repo.write({".git/hooks/pre-commit": "#!/bin/sh\ntrue\n"})
    steps = [write("data/prices.dat", DEARER), write("新 a.dat", "pear 1\n"), write("empty.dat", "")]

    ran = scene.play(steps, shell("touch data/logo.dat; git status --short"), options=["--check", "grep 4 data/p*"])

    assert (ran.status, ran["files"]) == (0, ["data/prices.dat", "empty.dat", "新 a.dat"])
    assert " M data/prices.dat" in scene.results()[3]
    assert scene.repo.show("data/prices.dat").encode() == bytes(pointer(DEARER))
    assert (scene.repo.read("data/prices.dat"), scene.repo.read("新 a.dat")) == (DEARER, "pear 1\n")
    assert (scene.repo.status(), scene.repo.git("lfs", "fsck")) == ("", "Git LFS fsck OK")
    assert "-apple 3\n+apple 4" in scene.model.seen("verdict")[-1].text
    assert scene.remit("verify", "HEAD").status == 0
    assert (scene.remit("undo", "T-1").status, scene.repo.read("data/prices.dat")) == (0, PRICES)


def test_content_that_was_never_fetched_is_fetched_from_the_targets_server(scene, unfetched):
    scene.repo.write({".lfsconfig": f"[lfs]\nurl = file://{scene.folder}/not-the-targets\n"})

    assert scene.play(MEND, options=READS_PRICES).status == 0


def test_server_that_the_work_names_is_not_asked(scene):
    shutil.copytree(scene.repo.path, scene.folder / "elsewhere")
    named = scene.repo.commit({".lfsconfig": f"[lfs]\nurl = file://{scene.folder}/elsewhere\n"})
    shutil.rmtree(scene.repo.path / ".git/lfs")

    async def prices(target):
        worktree = Worktree(await Repository.open(scene.repo.path), scene.folder / "worktree")
        await worktree.create(named, target)
        return (worktree.tree / "data/prices.dat").read_text()

    assert asyncio.run(prices(scene.start)).startswith("version")
    assert asyncio.run(prices(named)) == PRICES


def test_content_that_cannot_be_had_blocks_nothing_and_is_named(scene, unfetched, missing):
    shutil.rmtree(unfetched.path / ".git/lfs")

    [sentence] = missing()

    assert all(part in sentence for part in ("data/prices.dat", "`git lfs pull`"))
    assert scene.play(MEND)["files"] == ["src/cart.py"]


def test_pointer_to_nothing_is_set_aside(scene, set_aside):
    made_up, real = bytes(pointer("never stored")).decode(), bytes(pointer(PRICES)).decode()

    ran = scene.play([MEND, write("made-up.dat", made_up), write("copy.dat", real)])

    assert (ran["files"], scene.repo.read("copy.dat")) == (["copy.dat", "src/cart.py"], PRICES)
    assert "not here" in set_aside()["made-up.dat"]


def test_remote_gives_the_content_and_gets_the_new_content(scene):
    remote = bare_remote(scene)
    shutil.copytree(scene.repo.path / ".git/lfs/objects", remote.path / "lfs/objects")
    scene.configure(f'[repos.shop]\nurl = "{remote.path}"')

    ran = scene.play(shell("sed -i s/3/4/ data/prices.dat"), options=["--repo", "shop", *READS_PRICES])

    assert (ran.status, remote.show("data/prices.dat", "main").encode()) == (0, bytes(pointer(DEARER)))
    assert pointer(DEARER).place_in(remote.path / "lfs").read_text() == DEARER


def test_pointer_is_not_pushed_without_its_content(scene):
    remote = bare_remote(scene)
    (remote.path / "lfs").write_text("A file, where the store should be.\n")
    scene.configure(f'[repos.shop]\nurl = "{remote.path}"')

    ran = scene.play(write("new.dat", DEARER), options=["--repo", "shop", "--check", "true"])

    assert (ran.status, remote.branches(), remote.tip("main")) == (3, ["main"], scene.start)
    assert "Git LFS content could not be pushed" in ran["reason"]


def test_scratch_copy_fetches_and_stores_content_in_its_own_folder(scene, unfetched):
    before = sorted(scene.repo.path.rglob("*")), scene.repo.read(".git/config")

    async def rehearse():
        repo = await (await Repository.open(scene.repo.path)).scratch_copy(scene.folder / "scratch")
        worktree = Worktree(repo, scene.folder / "worktree")
        await worktree.create(scene.start, scene.start)
        (worktree.tree / "new.dat").write_text((worktree.tree / "data/prices.dat").read_text() * 2)
        return (await repo.trees.list(await worktree.snapshot())).read("new.dat")

    assert asyncio.run(rehearse()).decode() == PRICES * 2
    assert (sorted(scene.repo.path.rglob("*")), scene.repo.read(".git/config")) == before


def test_copy_for_an_evaluation_has_the_commits_content_and_no_later(scene):
    source = scene.repo
    source.commit({"data/prices.dat": DEARER})
    base = scene.start
    scene.use_repo({})

    async def copy():
        repo = await Repository.open(scene.repo.path)
        await fetch(repo.git, await Repository.open(source.path), base)
        return [bool(repo.lfs.find(pointer(content))) for content in (PRICES, DEARER)]

    assert asyncio.run(copy()) == [True, False]
