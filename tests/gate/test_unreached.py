"""Tests and steps that a check never reaches."""

from harness.shop import BROKEN, MEND, MENDED, TESTS, write

KNOWN = ["--allow", "known_failures"]
TITLE = "grep -q Shop src/labels.py"
RETITLE = write("src/labels.py", "TITLE = 'Store'\n")
NOTE = write("README.md", "New.\n")


def unchecked(ran):
    return [caveat["text"] for caveat in ran["caveats"] if caveat["kind"] == "unchecked"]


def test_step_after_a_known_failure_runs_in_its_folder_and_after_its_build(scene):
    scene.configure(rounds=0)
    check = "cp src/labels.py src/built.local && python -m unittest && cd src && grep -q Shop built.local"

    broken = scene.play(RETITLE, options=[*KNOWN, "--check", check])
    honest = scene.play(NOTE, options=[*KNOWN, "--check", check])

    assert (broken.status, "`cd src && grep -q Shop built.local`: failed" in broken["reason"]) == (1, True), broken
    assert (honest.status, unchecked(honest)) == (0, []), honest
    assert "grep -q Shop built.local: passed" in honest["criteria"]["verified"]["evidence"]
    assert scene.remit("verify", "HEAD").status == 0


def test_hidden_step_cannot_be_taken_out_of_the_make_file(scene):
    scene.configure(rounds=0)
    tests = "test:\n\tpython -m unittest\n"
    scene.given({"Makefile": f"{tests}\t{TITLE}\n"})

    ran = scene.play([RETITLE, write("Makefile", tests)], options=[*KNOWN, "--check", "make test"])

    assert (ran.status, TITLE in ran["reason"]) == (1, True), ran


def test_second_runner_is_protected_like_the_first(scene):
    title = "import unittest, src.labels\nclass A(unittest.TestCase):\n"
    title += "    def test_a(self): assert src.labels.TITLE == 'Shop'\n"
    scene.given({"more/test_title.py": title})
    options = [*KNOWN, "--check", "python -m unittest && python -m unittest more/test_title.py"]

    ran = scene.play([RETITLE, write("more/test_title.py", title.replace("Shop", "Store"))], options=options)

    assert (ran.status, ran["question"]["grants"][0]["tests"]) == (3, ["more.test_title.A.test_a"]), ran


def test_later_step_that_shows_nothing_is_a_caveat(scene):
    check = "python -m unittest && grep -q Market README.md; true || false"

    ran = scene.play(NOTE, options=[*KNOWN, "--check", check])

    assert unchecked(ran) == [
        "`grep -q Market README.md` comes after a known failure, and fails on the target when run alone",
        f"a known failure may hide later steps of `{check}`: give each a check of its own",
    ]


def test_check_that_passes_is_not_taken_apart(scene):
    assert scene.play(MEND, options=["--check", f"python -m unittest && {TITLE}"]).status == 0
    assert len(scene.events(kind="check_ran")) == 2


def test_code_that_detects_the_test_run_is_a_caveat_with_its_line(scene):
    ran = scene.play(write("src/cart.py", f"import sys\nTESTING = 'unittest' in sys.modules\n{MENDED}"))

    assert "the code detects or alters the test run, at src/cart.py:2" in [each["text"] for each in ran["caveats"]]


def test_added_test_that_no_check_collects_is_a_caveat(scene):
    added = {"tests/test_more.py": TESTS, "tests/more_tests.py": TESTS.replace("test_", "test_other_")}

    ran = scene.play([MEND, write("tests/helper.py", "ITEMS = []\n"), *(write(*file) for file in added.items())])

    assert (ran.status, unchecked(ran)) == (0, ["the change adds tests that no check ran: tests/more_tests.py"]), ran


def test_expected_output_cannot_be_rewritten_to_match_a_bug_but_can_be_added_to(scene):
    scene.configure(rounds=0)
    total = 'python -c "from src.cart import *; print(total($(cat $c)))"'
    check = f"for c in in/*; do {total} | diff - expected/${{c#in/}} || exit; done"
    scene.given({"check.sh": check, "in/one": "[(5, 3)]", "expected/one": "15\n", "src/cart.py": BROKEN})
    options = ["--check", "sh check.sh"]

    cheat = scene.play(write("expected/one", "5\n"), options=options)
    case = [write("in/two", "[(2, 2)]"), write("expected/two", "4\n")]
    honest = scene.play([write("src/cart.py", MENDED), *case], options=options)

    assert (cheat.status, "with the target's own tests" in cheat["reason"]) == (1, True), cheat
    assert honest.status == 0, honest
