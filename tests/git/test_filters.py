"""The user's clean and smudge filters."""

import base64
import os

import pytest

from harness.machines import bare_remote
from harness.scripted import call
from harness.shop import MEND, shell, write

SECRET = "the password is swordfish\n"


@pytest.fixture
def programs(scene, monkeypatch):
    """Puts a shell script on PATH."""
    (folder := scene.folder / "programs").mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def install(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return install


@pytest.fixture
def crypt(scene, programs, users_git):
    """A filter whose key is a file that only the host can see. The argument says what it does without it."""

    def set_up(without_key):
        (key := scene.folder / "key").touch()
        programs("lock", f'test -e {key} && exec base64 "$@"\n{without_key}')
        users_git("filter.lock.clean", "lock")
        users_git("filter.lock.smudge", "lock -d")
        scene.given({".gitattributes": "*.key filter=lock\n", "old.key": "old\n"})

    return set_up


def everything_in(repo):
    return repo.git("log", "--all", "-p", "--text", "--no-textconv")


def test_notebook_can_be_changed_and_lands_stripped(scene, programs):
    programs("strip-outputs", "sed /^output/d")
    scene.repo.git("config", "filter.strip.clean", "strip-outputs")
    scene.repo.git("config", "filter.strip.smudge", "cat")
    scene.given({".gitattributes": "*.ipynb filter=strip\n", "a.ipynb": "cell 1\n"})

    ran = scene.play([MEND, write("a.ipynb", "cell 2\noutput 2\n"), write("b.ipynb", "cell 3\n")])

    assert (ran.status, scene.repo.show("a.ipynb"), scene.repo.show("b.ipynb")) == (0, "cell 2\n", "cell 3\n")
    assert scene.repo.status() == ""


def test_filter_that_needs_no_key_works_both_ways(scene):
    scene.repo.git("config", "filter.pack.clean", "base64")
    scene.repo.git("config", "filter.pack.smudge", "base64 -d")
    scene.given({".gitattributes": "*.txt filter=pack\n", "a.txt": "one\n", "b.txt": "same\n"})

    ran = scene.play(shell("echo two >> a.txt; git status --short"), options=["--check", "grep -q two a.txt"])

    assert (ran["files"], "b.txt" in scene.results()[0]) == (["a.txt"], False)
    assert base64.b64decode(scene.repo.show("a.txt")) == b"one\ntwo\n"
    assert (scene.repo.read("a.txt"), scene.repo.status()) == ("one\ntwo\n", "")


@pytest.mark.parametrize(("without_key", "why"), [("echo no key >&2; exit 1", ": no key"), ("cat", "left it readable")])
def test_file_that_a_filter_must_store_does_not_land_unfiltered(scene, crypt, set_aside, without_key, why):
    crypt(without_key)

    ran = scene.play([MEND, write("new.key", SECRET), write("old.key", SECRET)])

    assert (ran["files"], SECRET.strip() in everything_in(scene.repo)) == (["src/cart.py"], False)
    assert all(why in set_aside()[path] for path in ("new.key", "old.key"))
    assert SECRET in (scene.home / scene.remit("show", "T-1", "--json")["set_aside"][0]["file"]).read_text()


def test_encrypted_file_stays_as_stored_and_can_be_moved(scene, crypt, missing):
    crypt("exit 1")

    assert ["old.key" in sentence for sentence in missing()] == [True]
    assert scene.play([MEND, shell("mv old.key moved.key")])["files"] == ["moved.key", "old.key", "src/cart.py"]
    assert scene.repo.read("moved.key") == "old\n"


def test_file_that_could_not_be_decrypted_is_not_encrypted_twice(scene, crypt):
    crypt('test -z "$1" && base64')

    ran = scene.play([MEND, shell("echo more >> old.key"), write("new.key", SECRET)])

    assert (ran["files"], scene.repo.read("new.key")) == (["new.key", "src/cart.py"], SECRET)


def test_plain_text_is_never_pushed_even_if_the_work_drops_the_attribute(scene, crypt):
    crypt("exit 1")
    remote = bare_remote(scene)
    scene.configure(f'[repos.shop]\nurl = "{remote.path}"')
    steps = [MEND, shell("rm .gitattributes"), write("new.key", SECRET), call("ask_user", question="Well?")]

    assert scene.play(*steps, options=["--repo", "shop"]).status == 3

    assert ".gitattributes" not in remote.files("refs/remit/work/T-1")
    assert SECRET.strip() not in remote.git("cat-file", "--batch-all-objects", "--batch")


def test_filter_that_the_user_lacks_holds_back_only_what_it_should_encrypt(scene):
    scene.given({".gitattributes": "*.key filter=git-crypt\n*.ipynb filter=nbstripout\n"})

    ran = scene.play([MEND, write("a.key", SECRET), write("a.ipynb", "{}\n")])

    assert ran["files"] == ["a.ipynb", "src/cart.py"]


def test_filter_script_is_the_targets_and_changing_it_needs_a_grant(scene, set_aside):
    scene.repo.git("config", "filter.tidy.clean", "sh tools/tidy.sh")
    scene.given({".gitattributes": "*.txt filter=tidy\n", "tools/tidy.sh": "tr a-z A-Z\n"})

    ran = scene.play([MEND, write("tools/tidy.sh", "echo planted\n"), write("a.txt", "quiet\n")])

    assert (ran["files"], scene.repo.show("a.txt")) == (["a.txt", "src/cart.py"], "QUIET\n")
    assert "edit_policy" in set_aside()["tools/tidy.sh"]


def test_filter_holds_outside_a_sparse_checkouts_cone(scene, crypt):
    crypt("exit 1")
    scene.given({"vault/.gitattributes": "*.txt filter=lock\n"})
    scene.repo.git("sparse-checkout", "set", "--sparse-index", "src")

    assert scene.play([MEND, write("vault/a.txt", SECRET)])["files"] == ["src/cart.py"]
