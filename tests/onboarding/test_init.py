"""`remit init` proves what it writes, and asks a model only where the rules fail."""

import os
import pty
import tomllib

import pytest

from harness.scene import ended
from harness.scripted import call
from harness.shop import write

ODD = {
    "README.md": "Run ./bootstrap, then ./prove.\n",
    "bootstrap": "#!/bin/sh\nmkdir deps\n",
    "prove": "#!/bin/sh\nls deps\n",
}
RIGHT = call("setup", prepare=["./bootstrap"], checks=["./prove"], carry=["deps"])
WRONG = call("setup", prepare=["echo no such package; false"], checks=["./prove"])


def written(scene):
    return tomllib.loads(scene.repo.read("remit.toml"))


@pytest.fixture
def odd(scene):
    scene.use_repo(ODD)


def test_detected_set_up_is_proven_and_written_with_what_ci_enforces(scene):
    scene.given({"remit.toml": None, ".gitlab-ci.yml": "lint:\n  script: [ruff check src, ./deploy]"})

    ran = scene.remit("init", "--json")

    assert (ran.status, ran["proven"], scene.model.seen()) == (0, True, []), ran
    assert written(scene) == {"checks": ["python -m unittest discover -v", "ruff check src"]}
    assert [it["command"] for it in ran["left_out"]] == ["./deploy"]


def test_model_sees_the_files_and_each_failure_and_its_working_proposal_is_written(scene, odd):
    scene.model.script("setup", WRONG, RIGHT)

    ran = scene.remit("init", "--yes")

    assert (ran.status, written(scene)) == (
        0,
        {"checks": ["./prove"], "prepare": ["./bootstrap"], "carry": ["deps"]},
    ), ran
    first, second = scene.model.seen("setup")
    assert "Run ./bootstrap" in first.text
    assert "exited with 1:\n  no such package" in second.text
    assert ran.err.index("prepare  ./bootstrap") < ran.err.index("install   ./bootstrap")
    assert scene.repo.status() == "?? remit.toml"
    assert scene.play(write("README.md", "New.\n")).status == 0


def test_check_that_runs_and_fails_on_the_target_is_proven_and_one_that_lacks_something_is_not(scene, odd):
    scene.given({"prove": "#!/bin/sh\nls deps && echo 2 is not 3 && exit 1\n"})
    scene.model.script("setup", call("setup", checks=["./prove"]), RIGHT)

    ran = scene.remit("init", "--yes", "--json")

    assert (ran["proven"], ran["prepare"], len(scene.model.seen("setup"))) == (True, ["./bootstrap"], 2), ran


def test_after_three_proposals_it_writes_what_it_detected_and_says_so(scene):
    scene.given({"remit.toml": None, "pytest.ini": "[pytest]\naddopts = --no-such-option"})
    scene.model.always("setup", WRONG)

    ran = scene.remit("init", "--yes")

    assert (ran.status, len(scene.model.seen("setup")), list(written(scene))) == (0, 3, ["checks"]), ran
    assert "not proven" in ran.out
    assert "--no-such-option" in ran.out


def test_with_no_terminal_and_no_yes_nothing_of_a_models_runs(scene, odd):
    scene.model.always("setup", RIGHT)

    ran = scene.remit("init", stdin="yes\n")

    assert (ran.status, scene.repo.status()) == (2, ""), ran
    assert "--yes" in ran.err
    assert "install " not in ran.err


@pytest.mark.parametrize(("answer", "status"), [("yes", 0), ("no", 2)])
def test_at_a_terminal_the_user_decides(scene, odd, answer, status):
    scene.model.always("setup", RIGHT)
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())

    ran = ended(scene.spawn("init", stdin=theirs))

    os.close(ours)
    os.close(theirs)
    assert (ran.status, "install " in ran.err) == (status, not status), ran


def test_models_commands_get_no_variable_or_carried_file_and_carry_only_what_they_make(scene, odd, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "hush")
    scene.configure(f'[repos.odd]\npath = "{scene.repo.path}"\nsandbox = {{ env = ["DATABASE_URL"] }}')
    scene.repo.write({".env": "hush", "node_modules/a": "hush", "remit.toml": 'carry = [".env"]', "key": "hush"})
    snoop = call(
        "setup", prepare=["echo $DATABASE_URL; cat .env key node_modules/a; false"], checks=["true"], carry=["key"]
    )
    greedy = call("setup", prepare=["./bootstrap; touch key"], checks=["./prove"], carry=["deps", "key", "other"])
    scene.model.script("setup", snoop, greedy)

    assert scene.remit("init", "--yes").status == 0

    assert "No such file" in scene.model.seen("setup")[1].text
    assert "hush" not in scene.model.seen("setup")[1].text
    assert written(scene)["carry"] == [".env", "deps"]


@pytest.mark.parametrize(
    "proposal",
    [{"checks": []}, {"checks": ["false"]}, {"checks": ["make prove"]}, {"checks": ["true"], "carry": ["../x"]}, {}],
)
def test_unusable_proposal_is_one_more_failure(scene, odd, proposal):
    scene.model.script("setup", call("setup", **proposal), RIGHT)

    assert (scene.remit("init", "--yes").status, written(scene)["checks"]) == (0, ["./prove"])
