"""A repository that is locked, read-only or pruned: the ticket says why, and no work is lost."""

import asyncio
import subprocess
import sys

import pytest

from harness import shop
from harness.parts import need
from harness.repo import Repo
from harness.scene import Ran
from harness.shop import MEND, MENDED
from remit.domain.errors import Pause
from remit.git import Change, Entry, Repository
from remit.git.checkouts import require_no_overlap


def look_before_landing(repo):
    async def look():
        change = Change("src/tax.py", None, Entry("100644", "0" * 40))
        await require_no_overlap(await Repository.open(repo.path), "main", [change])

    asyncio.run(look())


def with_read_only(scene, folder, *args):
    """A mount, since root may write to a folder whatever its mode."""
    mounts = [need("bwrap"), "--dev-bind", "/", "/", "--ro-bind", folder, folder]
    command = [*mounts, sys.executable, "-m", "remit", *args, "--json"]
    done = subprocess.run(command, cwd=scene.repo.path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return Ran(done.returncode, done.stdout, done.stderr)


def test_stale_lock_waits_before_the_branch_moves_and_is_named(scene):
    index, ref = (scene.repo.path / ".git" / name for name in ("index.lock", "refs/heads/main.lock"))
    index.touch()
    ref.touch()

    waiting = scene.play(MEND)
    assert (waiting.status, scene.untouched) == (3, True)
    assert str(index) in waiting["reason"]

    index.unlink()
    waiting = scene.remit("resume", "T-1", "--json")
    assert (waiting.status, scene.untouched) == (3, True)
    assert str(ref) in waiting["reason"]

    ref.unlink()
    assert scene.remit("resume", "T-1").status == 0
    assert (scene.repo.read("src/cart.py"), scene.repo.status()) == (MENDED, "")


def test_lock_that_is_held_for_a_moment_stops_nothing(tmp_path):
    repo = Repo.create(tmp_path / "shop", shop.FILES)
    (repo.path / ".git/index.lock").touch()

    with subprocess.Popen("sleep 0.2; rm .git/index.lock", shell=True, cwd=repo.path):
        look_before_landing(repo)

    assert not (repo.path / ".git/index.lock").exists()


def test_conflict_left_by_a_stash_in_another_file_waits(tmp_path):
    repo = Repo.create(tmp_path / "shop", shop.FILES)
    repo.write({"README.md": "Mine.\n"})
    repo.git("stash")
    repo.commit({"README.md": "Other.\n"})
    repo.git("stash", "pop", check=False)

    with pytest.raises(Pause, match=r"unresolved conflicts in README\.md"):
        look_before_landing(repo)


def test_work_reverted_by_a_commit_from_a_checkout_that_was_behind_lands_again(scene):
    def break_checkouts(seen):
        """Nothing shows beforehand that a filter will fail, so the branch moves and the files do not."""
        scene.repo.write({".git/info/attributes": "cart.py filter=broken\n"})
        for key, value in {"clean": "cat", "smudge": "false", "required": "true"}.items():
            scene.repo.git("config", f"filter.broken.{key}", value)
        return shop.verdict()

    scene.model.script("verdict", break_checkouts)

    waiting = scene.play(MEND)
    assert "could not be updated" in waiting["reason"]
    assert (waiting.status, scene.remit("resume", "T-1").status) == (3, 3)

    scene.repo.git("config", "--remove-section", "filter.broken")
    scene.repo.git("checkout", "--", ".")
    scene.repo.commit({"README.md": "Mine.\n"})
    assert scene.repo.show("src/cart.py") == shop.BROKEN

    assert scene.remit("resume", "T-1").status == 0
    assert (scene.repo.read("src/cart.py"), scene.repo.status()) == (MENDED, "")
    assert scene.remit("show", "T-1", "--json")["commit"] == scene.repo.tip()


def test_pruned_base_is_named_and_the_files_stay_until_it_is_back(scene):
    scene.given({"README.md": "Two.\n"})
    scene.repo.git("clone", "-q", ".", "../copy")

    def prune(seen):
        scene.repo.git("commit", "--amend", "-m", "Reworded")
        scene.repo.git("reflog", "expire", "--expire=now", "--all")
        scene.repo.git("gc", "--prune=now")
        return MEND

    for waiting in (scene.play(prune), scene.remit("resume", "T-1", "--json")):
        assert waiting.status == 3
        assert f"{scene.start[:7]}, which this work builds on, is gone" in waiting["reason"]
    scene.remit("stop", "T-1")
    scene.remit("gc")
    files = scene.home / "work/T-1/worktree/tree"
    assert str(files) in waiting["reason"]
    assert (files / "src/cart.py").read_text() == MENDED

    scene.repo.git("fetch", "../copy", scene.start)
    assert scene.remit("resume", "T-1").status == 0
    assert scene.repo.read("src/cart.py") == MENDED


def test_read_only_repository_is_refused_before_a_model_is_paid(scene):
    ran = with_read_only(scene, scene.repo.path, "run", shop.REQUEST, "--sandbox", "none")

    assert (ran.status, scene.model.seen()) == (2, [])
    assert f"{scene.repo.path}/.git is read-only" in ran["reason"]


def test_repository_that_became_read_only_waits_with_the_work_kept(scene):
    scene.repo.write({"src/cart.py": "# mine\n"})
    assert scene.play(MEND, options=["--sandbox", "none"]).status == 3
    scene.repo.git("checkout", ".")

    for folder in (".git", "src"):
        waiting = with_read_only(scene, scene.repo.path / folder, "resume", "T-1")
        assert (waiting.status, scene.untouched) == (3, True), waiting
        assert waiting["reason"].startswith(f"{scene.repo.path / folder}")
        assert "is read-only" in waiting["reason"]

    assert scene.remit("resume", "T-1").status == 0
    assert scene.repo.read("src/cart.py") == MENDED
