"""Changes that steer the host's git need `edit_policy`."""

import asyncio

import pytest

from harness.shop import MEND, write
from remit.git import Repository
from remit.git.policy import git_policy_change

RULES = "[attr]hidden filter=crypt -diff\n*.key filter=crypt\n"
MODULES = '[submodule "lib"]\npath = lib\nurl = ../lib\n'


@pytest.mark.parametrize(
    ("path", "content", "needs_grant"),
    [
        (".gitattributes", RULES + "*.sh text eol=lf\n# filter=lfs\n", False),
        (".gitattributes", RULES.replace("*.key filter=crypt", "*.key  filter=crypt -text"), False),
        (".gitattributes", RULES + "*.png filter=lfs\n", True),
        (".gitattributes", RULES + "a.key -filter\n", True),
        (".gitattributes", RULES + "[attr]hidden -diff\n", True),
        (".gitattributes", RULES.replace("*.key filter=crypt", "*.key filter=crypt b@d"), True),
        (".gitattributes", "\0" + RULES, True),
        (".gitattributes", None, True),
        ("src/.gitattributes", "*.py diff=python\n", False),
        ("src/.gitattributes", '"a b.key" !filter\n', True),
        ("src/.gitattributes", "*.txt hidden\n", True),
        (".lfsconfig", "[lfs]\n", True),
        (".gitmodules", MODULES + "branch = next\n", False),
        (".gitmodules", None, False),
        (".gitmodules", MODULES.replace("../lib", "../other"), True),
        (".gitmodules", MODULES + MODULES.replace("lib", "more"), True),
    ],
)
def test_which_changes_steer_git(scene, path, content, needs_grant):
    scene.given({".gitattributes": RULES, ".gitmodules": MODULES})
    commit = scene.repo.commit({path: content})

    async def judge():
        repo = await Repository.open(scene.repo.path)
        [change] = await repo.trees.changes(scene.start, commit)
        return await git_policy_change(repo, scene.start, change)

    assert bool(asyncio.run(judge())) == needs_grant


def test_filter_attribute_lands_only_with_the_grant_and_ahead_of_its_files(scene, set_aside):
    track = write(".gitattributes", "*.png filter=lfs\n")

    without = scene.play([MEND, track, write("src/.gitattributes", "*.py diff=python\n")])
    granted = scene.play([track, write("a.png", "x\n"), write("a.txt", "x\n")], options=["--allow", "edit_policy"])

    assert (without["files"], granted["files"]) == (["src/.gitattributes", "src/cart.py"], [".gitattributes", "a.txt"])
    assert "edit_policy" in set_aside()[".gitattributes"]
    assert "must land first" in set_aside("T-2")["a.png"]
