"""What the proof does not show is said beside it, and a runner that is not read still has its question."""

import json

import pytest

from harness.shop import BROKEN, FINISH, MEND, MENDED, TESTS, shell, write

CHECK = "#!/bin/sh\ngrep -q Shop src/labels.py\n"
RENAME = [write("src/labels.py", "TITLE = 'Store'\n"), write("check.sh", CHECK.replace("Shop", "Store"))]
UNREAD = {"remit.toml": 'checks = ["./check.sh"]', "check.sh": CHECK}


def kinds(ran):
    return ran.caveats


def test_protected_tests_that_ran_and_passed_leave_no_caveat(scene):
    assert scene.play(MEND).caveats == []


def test_caveat_is_in_the_ending_the_json_and_the_receipt(scene):
    scene.given(UNREAD)

    ran = scene.play(MEND)

    assert (ran.status, kinds(ran)) == (0, ["unread_results"]), ran
    assert json.loads(scene.repo.git("notes", "--ref=remit", "show"))["caveats"] == ran["caveats"]
    assert "caveat       no test results were read from `./check.sh`" in scene.remit("resume", "T-1").out


@pytest.mark.parametrize(
    ("steps", "options", "expected"),
    [
        ([], ["--no-check"], ["unchecked"]),
        ([], ["--sandbox", "none"], ["unsandboxed"]),
        ([], ["--check", "ruff check src"], ["unread_results"]),
        ([], ["--check", "ruff check src", "--check", "python -m unittest"], []),
        ([], ["--allow", "edit_tests"], []),
        ([write("tests/test_cart.py", TESTS.replace("15", "5 * 3"))], ["--allow", "edit_tests"], ["unprotected_tests"]),
    ],
)
def test_each_gap_has_its_kind(scene, steps, options, expected):
    assert kinds(scene.play([MEND, *steps], options=options)) == expected


def test_known_failures_are_a_caveat(scene):
    assert kinds(scene.play(write("README.md", "New.\n"), options=["--allow", "known_failures"])) == ["known_failures"]


def test_step_that_fails_after_the_tests_on_the_target_too_costs_one_question_and_excuses_no_test(scene):
    scene.given({"src/cart.py": MENDED, "remit.toml": 'checks = ["python -m unittest && false"]'})
    more = write("tests/test_cart.py", f"{TESTS}\n    def test_more(self):\n        pass\n")

    assert scene.play(more).status == 3
    scene.remit("answer", "T-1", "yes")
    assert kinds(scene.remit("resume", "T-1", "--json")) == ["known_failures"]

    assert scene.play(write("src/cart.py", BROKEN)).status == 1
    assert scene.play(write("tests/test_cart.py", TESTS)).status == 3
    assert scene.play(write("README.md", "New.\n")).status == 0


def test_check_whose_tests_cannot_be_told_from_the_code_is_unprotected(scene):
    scene.use_repo({"app.py": "assert 1 + 1 == 2\n", "remit.toml": 'checks = ["python app.py"]'})

    assert kinds(scene.play(write("app.py", "pass\n"))) == ["unread_results", "unprotected_tests"]


def test_obsolete_test_with_no_name_costs_one_question_that_names_its_file(scene):
    scene.given(UNREAD)

    ran = scene.play(RENAME)

    assert (ran.status, ran["question"]["grants"][0]["tests"]) == (3, ["check.sh"]), ran
    assert "+grep -q Store" in ran["question"]["detail"]
    scene.remit("answer", "T-1", "yes")
    resumed = scene.remit("resume", "T-1", "--json")
    assert (resumed.status, kinds(resumed)) == (0, ["unread_results", "unprotected_tests"]), resumed
    assert scene.remit("verify", "HEAD").status == 0


def test_unread_check_that_fails_on_the_target_is_never_a_question(scene):
    scene.given({**UNREAD, "check.sh": CHECK.replace("Shop", "Market")})

    ran = scene.play(RENAME)

    assert (ran.status, ran["question"], scene.untouched) == (1, None, True), ran


def test_results_and_tests_in_remit_toml_make_any_runner_known(scene):
    runner = """\
from pathlib import Path
passed = Path("cases/title").read_text() in Path("src/labels.py").read_text()
case = '<testcase classname="labels" name="title">%s</testcase>' % ("" if passed else "<failure/>")
Path("report.xml").write_text(f"<testsuite>{case}</testsuite>")
raise SystemExit(not passed)
"""
    settings = 'checks = [{ command = "python check.py", results = "report.xml" }]\ntests = ["cases"]'
    scene.given({"remit.toml": settings, "check.py": runner, "cases/title": "Shop"})
    assert kinds(scene.play(MEND)) == []

    ran = scene.play([RENAME[0], write("cases/title", "Store")])

    assert (ran.status, ran["question"]["grants"][0]["tests"]) == (3, ["labels.title"]), ran


@pytest.mark.parametrize(
    ("edit", "lost"),
    [
        ({"tests/test_cart.py": TESTS.replace("test_empty", "test_other")}, ["tests.test_cart.Total.test_empty"]),
        ({"tests/test_cart.py": None, "tests/test_total.py": TESTS}, None),
    ],
    ids=["swapped for another", "moved"],
)
def test_test_that_no_longer_runs_is_lost_even_if_the_count_holds(scene, edit, lost):
    scene.given({"src/cart.py": MENDED})

    ran = scene.play([write(path, text) if text else shell(f"rm {path}") for path, text in edit.items()], FINISH)

    assert (ran["question"] and ran["question"]["grants"][0]["tests"], ran.status) == (lost, 3 if lost else 0), ran
