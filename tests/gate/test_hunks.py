import json

import pytest

from harness.scripted import call
from harness.shop import BROKEN, FINISH, MEND, MENDED, shell, verdict, write

BETWEEN = "".join(f"\n\ndef part_{number}():\n    return {number}\n" for number in range(4))
BEFORE = f"{BROKEN}{BETWEEN}\n\nNAME = 'cart'\n"
WANTED = BEFORE.replace(BROKEN, MENDED)
WITH_STRAY = write("src/cart.py", WANTED.replace("'cart'", "'basket'"))
BOTH = call("finish", summary="Count quantities, and rename the cart")
STRAY_FILE = write("src/labels.py", "TITLE = 'Store'\n")


def landed(scene):
    return scene.repo.git("show", "HEAD:src/cart.py") + "\n", scene.repo.git("log", "-1", "--format=%s")


def test_stray_hunk_is_set_aside_and_the_rest_lands_with_a_message_that_fits(scene):
    scene.given({"src/cart.py": BEFORE})
    scene.configure(rounds=0)
    scene.model.script("verdict", verdict(unrequested=["src/cart.py#2"]))
    ran = scene.play(WITH_STRAY, BOTH)
    assert (ran.status, landed(scene)) == (0, (WANTED, "Count quantities in the total")), ran
    first, second = scene.model.seen("verdict")
    assert "@@ src/cart.py#2\n" in first.text
    assert "basket" not in second.text
    assert "part of src/cart.py" in second.text
    assert "+NAME = 'basket'" in scene.model.seen("executor")[-1].last
    assert list(json.loads(scene.repo.git("notes", "--ref=remit", "show"))["set_aside"]) == ["src/cart.py#2"]
    assert scene.remit("verify", "HEAD").status == 0


def test_the_rest_is_checked_again_without_the_hunk(scene):
    scene.given({"src/cart.py": BEFORE})
    scene.configure(rounds=0)
    scene.model.script("verdict", verdict(unrequested=["src/cart.py#1"]))
    ran = scene.play(WITH_STRAY)
    assert (ran.status, "test_quantities" in ran["reason"], scene.untouched) == (3, True, True), ran


def test_a_gap_and_an_unrequested_file_in_one_verdict_are_both_acted_on(scene):
    scene.model.script("verdict", verdict(False, ["The README says nothing of it"], ["src/labels.py"]))
    ran = scene.play([MEND, STRAY_FILE], BOTH, write("README.md", "It counts.\n"))
    assert (ran.status, ran["files"], landed(scene)[1]) == (
        0,
        ["README.md", "src/cart.py"],
        "Count quantities in the total",
    )
    told = scene.model.seen("executor")[2].last
    assert "The README says nothing" in told
    assert "src/labels.py" in told


@pytest.mark.parametrize("label", ["src/cart.py#7", "src/cart.py#0", "src/other.py"])
def test_unknown_label_is_a_gap(scene, label):
    scene.configure(rounds=0)
    scene.model.script("verdict", verdict(unrequested=[label]))
    ran = scene.play(MEND)
    assert (ran.status, label in ran["reason"], scene.untouched) == (1, True, True), ran


def test_a_second_set_aside_uses_a_round(scene):
    scene.configure(rounds=0)
    scene.model.script("verdict", verdict(unrequested=["src/labels.py"]), verdict(unrequested=["README.md"]))
    ran = scene.play([MEND, STRAY_FILE, write("README.md", "New.\n")])
    assert (ran.status, "more had to be set aside" in ran["reason"], scene.untouched) == (1, True, True), ran


def test_what_a_command_makes_again_out_of_scope_costs_no_round(scene):
    scene.configure(rounds=0)
    litter = shell("echo 1 > report.txt")
    ran = scene.play([MEND, litter], BOTH, litter, FINISH, options=["--scope", "src"])
    assert (ran.status, landed(scene), len(scene.model.seen("verdict"))) == (
        0,
        (MENDED, "Count quantities in the total"),
        1,
    )


def test_the_manager_sees_the_whole_function(scene):
    steps = "".join(f"    step_{number} = {number}\n" for number in range(30))
    code = f"def far():\n    return 'elsewhere'\n\n\n{BROKEN}".replace("(items):\n", f"(items):\n{steps}")
    scene.given({"src/cart.py": code})
    assert scene.play(write("src/cart.py", code.replace("sum(price", "sum(price * quantity"))).status == 0
    [seen] = scene.model.seen("verdict")
    assert f" def total(items):\n {steps.splitlines()[0]}" in seen.text
    assert "elsewhere" not in seen.text
