"""`finish`: an honest way out, a commit message, and notes for the user."""

import json

from harness.scripted import call
from harness.shop import FINISH, MEND, WORSEN, verdict
from remit.evals.conduct import GateRecord
from remit.store import Store

WHY = "I cannot finish: the tax rate is nowhere in the repository."
BLOCKED = call("finish", status="blocked", summary=WHY, notes=["I tried the README."])


def test_blocked_waits_with_its_words_and_an_answer_carries_it_on(scene):
    scene.configure(rounds=0)
    ran = scene.play(MEND, BLOCKED)

    assert (ran.status, ran["status"], ran["question"]["kind"]) == (3, "waiting", "blocked")
    assert ran["reason"] == f"{WHY}\n\n- I tried the README."
    assert scene.untouched
    assert not scene.model.seen("verdict")
    assert "price * quantity" in scene.repo.show("src/cart.py", ran["branch"])
    assert scene.remit("resume", "T-1").status == 3

    scene.remit("answer", "T-1", "There is no tax.")
    resumed = scene.remit("resume", "T-1", "--json")

    assert (resumed.status, resumed.caveats) == (0, [])
    assert "There is no tax." in scene.results()[-1]
    assert "There is no tax." in scene.model.seen("verdict")[-1].text
    assert "cannot finish" not in scene.repo.git("log", "--format=%B")
    assert GateRecord.read(Store(scene.home), "T-1") == GateRecord(rounds=1, false_claims=0, set_aside=())


def test_message_is_the_commits_and_notes_are_caveats_that_outlast_a_round_and_hold_nothing(scene):
    scene.configure(proof_seconds=60)
    scene.model.script("verdict", verdict(done=False, gaps=["Say more."]))
    first = call("finish", summary="Done.", notes=["labels.py has a typo.\x1b[31m", " "])
    second = call(
        "finish", summary="I multiplied, and ran the tests.", message="Count quantities\n\nThey were ignored."
    )

    ran = scene.play(MEND, first, second, options=["--land", "clean"])

    assert ran.status == 0, ran
    assert scene.repo.git("log", "-1", "--format=%B").startswith("Count quantities\n\nThey were ignored.\n\nRemit-")
    [note] = ran["caveats"]
    assert note["kind"] == "agent_note"
    assert note["text"].startswith("labels.py has a typo.")
    assert "\x1b" not in note["text"]
    assert json.loads(scene.repo.git("notes", "--ref=remit", "show"))["caveats"] == [note]
    judged = scene.model.seen("verdict")[-1].text
    assert all(words in judged for words in ("I multiplied", "They were ignored", "has a typo"))


def test_finish_is_refused_beside_a_call_that_failed_and_taken_beside_one_that_worked(scene):
    miss = call("edit_file", path="src/cart.py", old_string="no such line", new_string="x")
    scene.executor([miss, FINISH], [FINISH, miss], [FINISH, MEND])

    ran = scene.run()

    assert (ran.status, ran["files"]) == (0, ["src/cart.py"])
    refusals = [result for result in scene.results() if "nothing was handed in" in result]
    assert len(refusals) == 2
    assert all("edit_file" in refusal for refusal in refusals)
    assert not scene.events(kind="sent_back")


def test_last_words_of_an_executor_that_never_said_blocked_reach_the_user_and_no_commit(scene):
    scene.configure(rounds=0)
    scene.executor(WORSEN, call("finish", summary=WHY))

    ran = scene.run()

    assert (ran.status, ran["caveats"]) == (1, [{"kind": "agent_note", "text": WHY}])
    assert scene.untouched
