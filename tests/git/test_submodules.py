"""Submodules that the user's checkout does not have."""

import asyncio
import shutil

import pytest

from harness.machines import bare_remote
from harness.repo import Repo
from harness.shop import MEND, shell
from remit.git import Repository, Worktree

NEEDS_IT = ["--check", "grep 1 lib/version.txt && grep deep lib/inner/deep.txt"]


def link(repo, path, url, commit, more=""):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    (repo.path / path).mkdir(exist_ok=True)
    return repo.commit({".gitmodules": f'[submodule "the.{path}"]\npath = {path}\nurl = {url}\n{more}'})


@pytest.fixture
def library(scene, users_git):
    users_git("protocol.file.allow", "always")
    inner = Repo.create(scene.folder / "inner", {"deep.txt": "deep\n"})
    library = Repo.create(scene.folder / "library", {"version.txt": "1\n"})
    link(library, "inner", "../inner", inner.tip())
    scene.start = link(scene.repo, "lib", "../library", library.tip())
    return library


def test_submodule_that_was_never_initialised_is_fetched_outside_the_checkout(scene, library, clone):
    clone()
    config = scene.repo.read(".git/config")

    assert scene.play(MEND, options=NEEDS_IT).status == 0

    assert (list((scene.repo.path / "lib").iterdir()), scene.repo.read(".git/config")) == ([], config)
    assert not (scene.repo.path / ".git/modules").exists()


def test_submodule_of_a_remote_is_fetched_and_its_pointer_can_move(scene, library):
    newer = library.commit({"version.txt": "1.1\n"})
    remote = bare_remote(scene)
    scene.configure(f'[repos.shop]\nurl = "{remote.path}"')

    ran = scene.play(shell(f"git -C lib checkout -q {newer}"), options=["--repo", "shop", *NEEDS_IT])

    assert (ran.status, remote.tip("main:lib")) == (0, newer)


def test_commit_that_the_users_copy_lacks_is_fetched_even_from_no_branch(scene, library):
    scene.repo.git("submodule", "update", "--init")
    library.git("checkout", "--detach")
    link(scene.repo, "lib", "../library", newer := library.commit({"version.txt": "1.1\n"}))
    library.git("checkout", "main")

    assert scene.play(MEND, options=["--check", "grep 1.1 lib/version.txt"]).status == 0
    assert Repo(scene.repo.path / "lib").git("cat-file", "-t", newer, check=False) == ""


def test_address_in_the_users_settings_comes_first(scene, library, missing):
    scene.repo.git("config", "submodule.the.lib.url", str(library.path.rename(scene.folder / "mirror")))

    assert missing() == ()


def test_unreachable_submodule_blocks_nothing_and_is_tried_once(scene, library, missing, monkeypatch):
    shutil.rmtree(library.path)
    [sentence] = missing()
    monkeypatch.setenv("GIT_TRACE", str(trace := scene.folder / "trace"))

    assert scene.play(MEND).status == 0

    assert all(part in sentence for part in ("submodule lib", "`git submodule update --init --recursive`"))
    assert trace.read_text().count("git ls-remote") == 1


def test_local_address_is_fetched_only_where_git_allows_it(scene, library, users_git, missing):
    users_git("protocol.file.allow", "user")

    assert ["transport 'file' not allowed" in sentence for sentence in missing()] == [True]


def test_address_that_is_a_command_is_never_run(scene, library, users_git, missing):
    users_git("protocol.ext.allow", "always")
    link(scene.repo, "lib", f"ext::touch {scene.folder}/planted", library.tip())

    assert (len(missing()), (scene.folder / "planted").exists()) == (1, False)


def test_submodule_that_the_repository_leaves_out_is_not_fetched(scene, library, missing):
    link(scene.repo, "lib", "../library", library.tip(), "update = none\n")

    assert (missing(), (scene.home / "submodules").exists()) == ((), False)


def test_address_that_the_work_names_is_not_asked(scene, library):
    library.path.rename(scene.folder / "elsewhere")
    named = link(scene.repo, "lib", "../elsewhere", scene.repo.tip("HEAD:lib"))

    async def has_library(target):
        repo = await (await Repository.open(scene.repo.path)).scratch_copy(scene.folder / "scratch")
        worktree = Worktree(repo, scene.folder / "worktree")
        await worktree.create(named, target)
        return (worktree.tree / "lib/version.txt").exists()

    assert [asyncio.run(has_library(target)) for target in (scene.start, named)] == [False, True]
