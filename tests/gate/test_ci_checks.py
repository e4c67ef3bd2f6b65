"""What a project's CI enforces beside its tests is checked too."""

import json

import pytest

from harness.shop import FINISH, MEND, MENDED, TESTS, write

LINT = "#!/bin/sh\n! grep -rn TODO src\n"
UNTIDY = write("src/cart.py", f"# TODO\n{MENDED}")


def workflow(*commands):
    return {
        ".github/workflows/ci.yml": json.dumps(
            {"on": "push", "jobs": {"ci": {"steps": [{"run": it} for it in commands]}}}
        )
    }


@pytest.fixture
def given(scene):
    return lambda files: scene.given({"remit.toml": None, "lint.sh": LINT, **files})


def test_work_that_ci_would_refuse_goes_back_and_mended_work_lands(scene, given):
    given(workflow("./lint.sh", "ruff check src"))

    ran = scene.play(UNTIDY, FINISH, write("src/cart.py", f"import os\n{MENDED}"), FINISH, MEND)

    assert (ran.status, ran["mandate"]["checks"][1:], ran.caveats) == (0, ["./lint.sh", "ruff check src"], []), ran
    assert [it["reason"].split("`")[1] for it in scene.events(kind="sent_back")] == ["./lint.sh", "ruff check src"]
    assert "`./lint.sh`" in scene.model.seen("executor")[0].text
    assert scene.remit("verify", "HEAD").status == 0


def test_each_step_that_is_left_out_is_named_with_the_reason(scene, given):
    steps = {
        "./lint.sh": "fails on the target",
        "make typecheck": "no-such-checker",
        "./deploy.sh": "not a lint, type or build step",
        "./format.sh": "rewrites README.md",
    }
    files = {"src/labels.py": "# TODO\n", "deploy.sh": "#!/bin/sh\n", "format.sh": "#!/bin/sh\necho >> README.md\n"}
    given({**workflow(*steps), **files, "Makefile": "typecheck:\n\tno-such-checker\n"})

    ran = scene.play(MEND)

    assert (ran.status, len(ran["mandate"]["checks"])) == (0, 1), ran
    reasons = {it["command"]: it["reason"] for it in ran["left_out"]}
    assert all(words in reasons[command] and command in ran.err for command, words in steps.items()), reasons
    assert json.loads(scene.repo.git("notes", "--ref=remit", "show"))["left_out"] == ran["left_out"]


def test_derived_check_that_rewrites_the_work_fails(scene, given):
    given({**workflow("./format.sh"), "format.sh": "#!/bin/sh\nsed -i.bak /TODO/d src/cart.py\n"})

    assert scene.play(UNTIDY, FINISH, MEND).status == 0
    assert ["rewrites src/cart.py" in it["reason"] for it in scene.events(kind="sent_back")] == [True]


@pytest.mark.parametrize(
    "loosened",
    [
        [UNTIDY, write("lint.sh", "#!/bin/sh\n")],
        [write("src/cart.py", f"import os\n{MENDED}"), write("ruff.toml", "lint.ignore = ['F401', 'I']")],
    ],
)
def test_loosening_a_derived_check_needs_a_person(scene, given, loosened):
    given(workflow("./lint.sh", "ruff check src"))

    ran = scene.play(loosened)

    assert (ran.status, scene.untouched) == (3, True), ran
    assert ran["question"]["grants"][0]["tests"] in (["lint.sh"], ["ruff.toml"])


def test_linter_is_not_run_on_the_old_tests(scene, given):
    in_step = '#!/bin/sh\n[ "$(grep -c NEW src/cart.py)" = "$(grep -c NEW tests/test_cart.py)" ]\n'
    given({**workflow("./lint.sh"), "lint.sh": in_step})

    ran = scene.play([write("src/cart.py", f"# NEW\n{MENDED}"), write("tests/test_cart.py", f"# NEW\n{TESTS}")])

    assert (ran.status, len(ran["mandate"]["checks"])) == (0, 2), ran


def test_derived_check_that_the_target_stops_passing_does_not_block_the_work(scene, given):
    given(workflow("./lint.sh"))

    def person_commits(seen):
        scene.given({"src/labels.py": "# TODO\n"})
        return MEND

    ran = scene.play(person_commits)

    assert (ran.status, ran.caveats) == (0, ["unchecked"]), ran


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ("", ["--check", "python -m unittest"]),
        ('checks = ["python -m unittest"]', []),
        ('skip_checks = ["./lint.sh"]', []),
    ],
)
def test_named_checks_and_skip_checks_keep_ci_out(scene, given, settings, options):
    given({**workflow("./lint.sh"), "remit.toml": settings})

    ran = scene.play(UNTIDY, options=options)

    assert (ran.status, len(ran["mandate"]["checks"])) == (0, 1), ran
