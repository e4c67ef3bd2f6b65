"""A ticket is all of its commits, and its figures are git's."""

import json
import random
import re

import pytest

from harness.repo import Repo
from harness.shop import FINISH, MEND, WORSEN, shell, verdict, write

LABEL = write("src/labels.py", "TITLE = 'Tea shop'\n")


def follow_up(scene, *steps, words="Name the shop too."):
    scene.executor(*steps)
    scene.remit("tell", "T-1", words)
    return scene.remit("resume", "T-1", "--json")


def receipt(scene, commit):
    return json.loads(scene.repo.git("notes", "--ref", "remit", "show", commit))


def test_undo_reverts_the_first_landing_and_each_follow_up_and_keeps_a_persons_commit(scene):
    first = scene.play(MEND)
    scene.repo.commit({"README.md": "Mine.\n"})

    second = follow_up(scene, LABEL)

    assert second["commits"] == [first["commit"], second["commit"]]
    assert second["files"] == ["src/cart.py", "src/labels.py"]
    parts = (second["first_landing"], *second["follow_ups"])
    assert sum(part["usage"]["input_tokens"] for part in parts) == second["usage"]["input_tokens"]
    assert scene.remit("undo", "T-1").status == 0
    assert scene.repo.git("diff", "--name-only", scene.start, "main") == "README.md"


@pytest.mark.parametrize(("step", "cause"), [(WORSEN, "failed"), (shell("true"), "nothing was changed")])
def test_follow_up_that_does_not_land_leaves_the_ticket_done_and_can_be_resumed(scene, step, cause):
    scene.configure(rounds=0)
    first = scene.play(MEND)
    scene.remit("add", "Name the shop", "--after", "T-1")

    ran = follow_up(scene, step)

    assert (ran.status, ran["status"], ran["criteria"]) == (1, "done", first["criteria"])
    assert (ran["follow_ups"][0]["status"], cause in ran["follow_ups"][0]["reason"]) == ("failed", True)
    assert "`remit resume T-1`" in scene.remit("show", "T-1").out
    scene.executor(LABEL)
    assert scene.remit("resume", "T-2").status == 0
    scene.executor([MEND, write("README.md", "It counts.\n")])
    again = scene.remit("resume", "T-1", "--allow", "edit_ci", "--json")
    assert (again.status, again["follow_ups"][0]["status"], len(again["commits"])) == (0, "done", 2), again


def test_persons_commit_on_a_delivered_branch_is_kept_under_a_follow_up(scene):
    branch = scene.play(MEND, options=["--deliver", "branch", "--scope", "src"])["branch"]
    scene.repo.git("switch", branch)
    mine = scene.repo.commit({"README.md": "Mine, and outside the scope.\n"})

    ran = follow_up(scene, LABEL)

    assert (ran["branch"], scene.repo.tip(f"{branch}^"), scene.repo.status()) == (branch, mine, ""), ran
    assert (scene.repo.read("src/labels.py"), ran["files"]) == (
        "TITLE = 'Tea shop'\n",
        ["src/cart.py", "src/labels.py"],
    )
    assert scene.remit("verify", ran["commit"]).status == 0


def test_file_that_was_set_aside_and_landed_later_is_not_said_to_be_out(scene):
    scene.model.script("verdict", verdict(False, ["Say why."], ["src/labels.py", "README.md"]))

    ran = scene.play([MEND, LABEL, write("README.md", "Tidied.\n")], FINISH, LABEL)

    assert ran["files"] == ["src/cart.py", "src/labels.py"]
    assert list(receipt(scene, "main")["set_aside"]) == ["README.md"]
    assert "1 change set aside" in ran["criteria"]["in_scope"]["evidence"]
    assert scene.remit("show", "T-1", "--json")["set_aside"][0]["restored"] == ["src/labels.py"]


def test_set_aside_patch_with_a_binary_file_applies(scene):
    scene.play([MEND, shell(r"printf '\000\377\001' > logo.bin")], options=["--scope", "src"])
    [aside] = scene.remit("show", "T-1", "--json")["set_aside"]
    (scene.folder / "aside.patch").write_text(aside["patch"])

    scene.repo.git("apply", scene.folder / "aside.patch")

    assert (scene.repo.path / "logo.bin").read_bytes() == b"\0\xff\1"


def random_edit(chance, number):
    """Shell for one change to the ticket's own files."""
    file = f"data/{chance.choice('abc')}.txt"
    return chance.choice(
        [
            f"sed -i '{chance.randint(1, 40)}d' {file}; echo {number} >> {file}",
            f"test -f {file} && mv {file} data/moved-{number}.txt; echo {number} > 'data/新 {number}.txt'",
            f"seq {number} 40000 > data/long-{number}.txt",
            rf"printf '\000%s' {number} > data/logo.bin",
            f"rm -f {file}; seq {number} > data/short.txt",
        ]
    )


def numstat(repo, old, new):
    rows = [row.split("\t") for row in repo.git("diff", "-M", "--numstat", old, new).splitlines()]
    added, removed = (sum(int(row[side]) for row in rows if row[side] != "-") for side in (0, 1))
    return {"files": len(rows), "added": added, "removed": removed}


@pytest.mark.parametrize("seed", range(4))
def test_every_figure_agrees_with_git_over_a_random_history(scene, serve, seed):
    chance, deliver = random.Random(seed), ("merge", "branch")[seed % 2]
    lines = {f"data/{name}.txt": "".join(f"{name} {line}\n" for line in range(50)) for name in "abc"}
    scene.given(lines | {"remit.toml": 'checks = ["true"]\n'})
    edits = [shell("; ".join(random_edit(chance, 10 * turn + n) for n in (1, 2))) for turn in range(3)]

    ran = scene.play(edits[0], options=["--deliver", deliver])
    for number, edit in enumerate(edits[1:]):
        if chance.random() < 0.6:
            scene.repo.commit({"README.md": f"Mine, {number}.\n"})
        ran = follow_up(scene, edit)
        assert ran.status == 0, ran

    for commit in ran["commits"]:
        size = numstat(scene.repo, f"{commit}^", commit)
        stated = re.findall(r"\d+", receipt(scene, commit)["criteria"]["committed"]["evidence"])
        assert list(map(int, stated)) == list(size.values())
    alone = Repo(scene.folder / "alone")
    scene.repo.git("worktree", "add", "--detach", alone.path, scene.start)
    alone.git("cherry-pick", *ran["commits"])
    whole = numstat(alone, scene.start, "HEAD")
    assert ran["size"] == whole
    assert ran["files"] == alone.git("diff", "--no-renames", "--name-only", scene.start, "HEAD").splitlines()

    client = serve()
    header = re.search(r'id="changes">.*?</header>', client.get("/tickets/T-1").text, re.DOTALL)[0]
    assert list(map(int, re.findall(r">[+−]?(\d+)(?: files?)?<", header))) == list(whole.values())
    (scene.folder / "whole.patch").write_bytes(client.get(re.search(r'href="(.*?)"[^>]* download', header)[1]).content)
    alone.git("apply", "-R", "--index", scene.folder / "whole.patch")
    assert alone.git("diff", "--cached", scene.start) == ""
