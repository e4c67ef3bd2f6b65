import json
import shutil

import pytest

from harness.repo import Repo
from harness.shop import BROKEN, MEND, MENDED, REQUEST, shell


@pytest.fixture
def landed(scene):
    assert (
        scene.play([MEND, shell("echo x >> README.md")], options=["--scope", "src", "--allow", "edit_ci"]).status == 0
    )
    return json.loads(scene.repo.git("notes", "--ref=remit", "show", "HEAD"))


def test_receipt_holds_the_mandate_and_the_evidence(scene, landed):
    assert (landed["request"], landed["files"], landed["sandbox"]) == (REQUEST, ["src/cart.py"], "bubblewrap")
    assert landed["mandate"]["grants"][0]["by"] == landed["mandate"]["requester"]
    assert (landed["proof"][0]["baseline"], landed["proof"][0]["new_tests"]) == ("1 failed, 1 passed", "2 passed")
    assert list(landed["set_aside"]) == ["README.md"]
    assert str(scene.folder) not in json.dumps(landed)


def test_verify_needs_no_model_and_no_database_and_works_in_a_clone(scene, landed):
    shutil.rmtree(scene.home)
    scene.repo.git("clone", ".", "../clone")
    scene.repo = Repo(scene.folder / "clone")

    without_notes = scene.remit("verify", "HEAD")
    scene.repo.git("fetch", "origin", "refs/notes/remit:refs/notes/remit")
    with_notes = scene.remit("verify", "HEAD", "--json")

    assert without_notes.status == 1
    assert "git fetch origin refs/notes/remit:refs/notes/remit" in without_notes.out
    assert (with_notes.status, with_notes["ok"]) == (0, True)
    assert "2 passed" in with_notes["verified"]["evidence"]
    assert not scene.home.exists()


def test_receipt_moved_to_another_commit_does_not_hold(scene, landed):
    scene.repo.write({"src/labels.py": "smuggled = True\n"})
    scene.repo.git("commit", "-a", "--amend", "--no-edit")
    scene.repo.git("notes", "--ref=remit", "add", "-f", "-m", json.dumps(landed))

    assert scene.remit("verify", "HEAD").status == 1


@pytest.mark.parametrize("note", ["widened", "not json", "[]"])
def test_rewritten_receipt_does_not_hold(scene, landed, note):
    landed["mandate"]["paths"] = ["**"]
    scene.repo.git("notes", "--ref=remit", "add", "-f", "-m", json.dumps(landed) if note == "widened" else note)

    assert scene.remit("verify", "HEAD").status == 1


@pytest.mark.parametrize(
    ("files", "step"), [({"README.md": "Outside.\n"}, "in_scope"), ({"src/cart.py": BROKEN + "# no\n"}, "verified")]
)
def test_verify_does_not_take_a_well_sealed_forgery_at_its_word(scene, landed, files, step):
    from remit.domain.receipt import seal

    scene.repo.write(files)
    scene.repo.git("add", ".")
    landed["tree"] = scene.repo.git("write-tree")
    scene.repo.git("commit", "--amend", "-m", f"Forged\n\nRemit-Receipt: {seal(landed)}")
    scene.repo.git("notes", "--ref=remit", "add", "-m", json.dumps(landed))

    ran = scene.remit("verify", "HEAD", "--json")

    assert (ran.status, ran["receipt"]["ok"], ran[step]["ok"]) == (1, True, False)


def test_unknown_commit_is_a_usage_error(scene):
    assert scene.remit("verify", "no-such-commit").status == 2


def test_undo_reverts_once_and_keeps_later_work(scene, landed):
    scene.repo.commit({"README.md": "Later.\n"})

    assert scene.remit("undo", "T-1", "--json")["undone_by"] == scene.repo.tip()

    assert (scene.repo.read("src/cart.py"), scene.repo.read("README.md")) == (BROKEN, "Later.\n")
    assert scene.repo.status() == ""
    assert "undone already" in scene.remit("undo", "T-1").err


@pytest.mark.parametrize("committed", [True, False])
def test_undo_never_overwrites_a_persons_change(scene, landed, committed):
    mine = {"src/cart.py": MENDED.replace("sum", "max")}
    scene.repo.commit(mine) if committed else scene.repo.write(mine)
    tip = scene.repo.tip()

    refused = scene.remit("undo", "T-1")

    assert refused.status == 2
    assert "src/cart.py" in refused.err
    assert (scene.repo.tip(), scene.repo.read("src/cart.py")) == (tip, mine["src/cart.py"])


def test_undo_of_unlanded_work_says_so(scene):
    scene.play(MEND, options=["--deliver", "branch"])

    assert "is not on main" in scene.remit("undo", "T-1").err
