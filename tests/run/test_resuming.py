"""Resuming with changes, and what the Executor hears of the time in between."""

import json
import os
import pty
import select

import pytest

from harness.scene import until
from harness.scripted import call
from harness.shop import FINISH, MEND, MENDED, REQUEST, shell, verdict, write
from remit import Remit, RemitError
from remit.domain import events
from remit.store import Store

ASK = call("ask_user", question="Which total?")


def test_check_model_and_grant_make_a_successor_that_the_executor_and_the_receipt_have(scene):
    blocked = call("finish", status="blocked", summary="The CI file must change too.")
    before = scene.play(MEND, blocked, write(".github/workflows/ci.yml", "on: push\n"))
    check = "python -m unittest tests.test_cart"

    ran = scene.remit("resume", "T-1", "--allow", "edit_ci", "--check", check, "--model", "scripted:other", "--json")

    assert (ran.status, ran["files"]) == (0, [".github/workflows/ci.yml", "src/cart.py"]), ran
    assert ran["mandate"]["version"] == before["mandate"]["version"] + 1
    assert (ran["mandate"]["checks"], ran["mandate"]["actions"]) == ([check], ["edit_ci"])
    told = scene.model.seen("executor")[2].text.partition("The user changed the mandate")[2]
    assert check in told
    assert "edit_ci" in told
    receipt = json.loads(scene.repo.git("notes", "--ref=remit", "show"))
    assert receipt["models"]["executor"] == "scripted:other"
    assert scene.remit("verify", "HEAD").status == 0


def test_grant_settles_the_question_that_asked_for_it(scene):
    scene.play(call("propose_scope", paths=[], actions=["edit_ci"], reason="CI"), MEND)

    with Remit() as remit:
        assert remit.resume("T-1", allow=["edit_ci"]).status == "done"
        with pytest.raises(RemitError, match="remit tell T-1"):
            remit.resume("T-1", allow=["network"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--allow", "all"], "no action 'all'"), (["--check", " "], "is empty"), (["--model", "nowhere:x"], "nowhere")],
)
def test_bad_change_is_refused_and_records_nothing(scene, options, cause):
    scene.remit("add", REQUEST)

    ran = scene.remit("resume", "T-1", *options)

    assert (ran.status, len(scene.events())) == (2, 1)
    assert cause in ran.err


def test_resumed_executor_is_told_once_of_a_persons_commit(scene):
    ran = scene.play(MEND, ASK, shell("true"))
    scene.repo.git("switch", "-q", ran["branch"])
    scene.repo.commit({"src/labels.py": "TITLE = 'Store'\n"})
    scene.repo.git("switch", "-q", "main")
    scene.remit("answer", "T-1", "The cart's")

    assert scene.remit("resume", "T-1").status == 0

    assert scene.model.seen("executor")[-1].text.count("changed these files in your worktree: src/labels.py\n") == 1


def test_executor_hears_of_a_set_aside_that_came_after_its_last_round(scene):
    scene.configure(rounds=0)
    assert scene.play(shell("echo Tidied >> README.md"), FINISH, MEND, options=["--scope", "src"]).status == 1

    scene.remit("tell", "T-1", "Look at src/cart.py")

    assert scene.remit("resume", "T-1").status == 0
    assert scene.model.seen("executor")[-1].text.count("- README.md: it is outside") == 1


def test_landing_waits_for_a_message_that_arrives_while_the_manager_judges(scene):
    def judge(seen):
        Store(scene.home).append("T-1", events.Heard(by="maya", standing="request", text="Say so in the README"))
        return verdict()

    scene.model.script("verdict", judge)

    ran = scene.play(MEND, FINISH, write("README.md", "It counts quantities.\n"))

    assert (ran.status, ran["files"], len(ran["commits"])) == (0, ["README.md", "src/cart.py"], 1)
    assert "Say so in the README" in scene.model.seen("verdict")[-1].text


@pytest.mark.parametrize("end", [b"\n", b""])
def test_all_of_a_pasted_answer_is_the_answer_and_none_is_left_for_the_shell(scene, end):
    scene.executor(ASK, MEND, FINISH)
    ours, theirs = pty.openpty()
    process = scene.spawn("run", REQUEST, stdin=theirs, stdout=theirs, stderr=theirs)
    screen = bytearray()

    def shows(words):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return words in screen

    until(lambda: shows(b"Your answer >"))
    os.write(ours, "The cart's:\n\nrm -rf 总计".encode() + end)
    until(lambda: shows(b"merged"))

    assert (process.wait(), scene.repo.read("src/cart.py")) == (0, MENDED)
    assert scene.events(kind="answered")[0]["text"] == "The cart's:\n\nrm -rf 总计"
    os.write(ours, b"\n")
    assert os.read(theirs, 100) == b"\n"


def test_verdict_does_not_cover_what_a_person_commits_after_it(scene):
    branch = scene.play(MEND, options=["--land", "ask"])["branch"]
    scene.remit("answer", "T-1", "no")
    scene.repo.git("switch", branch)
    scene.repo.commit({"README.md": "Mine.\n"})
    scene.repo.git("switch", "main")

    scene.remit("resume", "T-1")

    assert ["+Mine." in seen.text for seen in scene.model.seen("verdict")] == [False, True]
