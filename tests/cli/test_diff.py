import base64
import os
import pty
import subprocess
import sys

from harness.shop import FINISH, MEND, shell, write


def printed(scene, stdout=subprocess.PIPE):
    command = [sys.executable, "-m", "remit", "diff", "T-1"]
    return subprocess.run(command, cwd=scene.repo.path, stdout=stdout, check=True).stdout


def applied(scene, patch):
    """The tree that the patch makes of the scene's start."""
    env = os.environ | {"GIT_INDEX_FILE": str(scene.folder / "index")}
    for step in (["read-tree", scene.start], ["apply", "--cached"], ["write-tree"]):
        done = subprocess.run(["git", *step], cwd=scene.repo.path, env=env, input=patch, stdout=-1, check=True)
    return done.stdout.decode().strip()


def follow_up(scene, *steps):
    scene.remit("tell", "T-1", "And more")
    scene.executor(*steps)
    return scene.remit("resume", "T-1", "--json")


def test_patch_applies_byte_for_byte_and_a_terminal_gets_no_escape(scene):
    odd = r"""
        printf '\0\1\2\377' > logo.png; printf 'caf\351\r\n\033]0;title\007' > '说 明.txt'
        mv README.md ABOUT.md; chmod +x src/labels.py; ln -s cart.py src/link.py
    """
    scene.repo.git("config", "diff.noprefix", "true")
    assert scene.play([MEND, shell(odd)], options=["--land", "ask"])["question"]["kind"] == "land"

    patch = printed(scene)

    assert applied(scene, patch) == scene.repo.tip("remit/T-1^{tree}")
    assert base64.b64decode(scene.remit("diff", "T-1", "--json")["diff_base64"]) == patch

    ours, theirs = pty.openpty()
    printed(scene, theirs)
    screen = os.read(ours, 65536)
    assert b"]0;title" in screen
    assert b"\x1b]" not in screen
    assert b"\x07" not in screen


def test_follow_ups_are_included_and_other_peoples_commits_are_not(scene):
    scene.play([MEND, write("notes.txt", "One.\n")])
    scene.repo.commit({"README.md": "Mine.\n", "notes.txt": "One, edited.\n"})
    assert follow_up(scene, write("notes.txt", "One, edited.\nTwo.\n")).status == 0
    scene.model.script("verdict", *[FINISH] * 3)
    assert follow_up(scene, write("later.txt", "Not landed.\n")).status == 1

    tree = applied(scene, scene.remit("diff", "T-1").out.encode())

    assert scene.repo.git("diff", "--name-only", scene.start, tree).split() == ["notes.txt", "src/cart.py"]
    assert scene.repo.show("notes.txt", tree) == "One, edited.\nTwo.\n"


def test_follow_up_on_a_branch_replaces_the_earlier_commit(scene):
    scene.play([MEND, write("notes.txt", "One.\n")], options=["--deliver", "branch", "--land", "ask"])
    assert scene.remit("land", "T-1").status == 0
    held = follow_up(scene, shell("rm notes.txt"))

    assert applied(scene, scene.remit("diff", "T-1").out.encode()) == scene.repo.tip(f"{held['branch']}^{{tree}}")


def test_ticket_that_changed_nothing_prints_no_patch(scene):
    scene.remit("add", "Later")

    ran = scene.remit("diff", "T-1")

    assert (ran.status, ran.out, ran.err) == (0, "", "T-1 has changed nothing.\n")
    assert scene.remit("diff", "T-9").status == 2
