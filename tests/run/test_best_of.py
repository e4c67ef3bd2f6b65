import json
import signal

import pytest

from harness.scene import ended, until
from harness.scripted import call, http_error, reply, stall
from harness.shop import FINISH, MEND, MENDED, shell, write
from remit.domain.conversation import Usage

OTHER = MENDED.replace("price * quantity", "quantity * price")
ONLY_POSITIVE = MENDED.replace("in items", "in items if quantity > 0")
REFUND_TEST = """\
import unittest

from src.cart import total


class Refund(unittest.TestCase):
    def test_refund(self):
        self.assertEqual(total([(5, -1)]), -5)
"""
TWO = ("--contender", "scripted:a", "--contender", "scripted:b")


def contenders(scene, **scripts):
    """Steps for each contender, by its model's name. Each then only says that it has finished."""
    scene.model.route = lambda seen: seen.body["model"] if len(seen.tools) > 1 else None
    for name, steps in scripts.items():
        scene.model.script(name, *steps)
        scene.model.always(name, call("finish", summary=f"The work of {name}"))


def choose(scene, *numbers):
    scene.model.script("choice", *(call("choice", best=number, reason="It handles refunds") for number in numbers))


def branches(scene):
    return scene.repo.git("branch", "--list", "remit/*", "--format=%(refname:short)").split()


def outcomes(ran):
    return [contender["outcome"] for contender in ran["contenders"]]


def test_the_chosen_one_lands_and_the_other_stays_on_a_branch_until_gc(scene):
    contenders(scene, a=[write("src/cart.py", ONLY_POSITIVE)], b=[MEND, write("tests/test_refund.py", REFUND_TEST)])
    choose(scene, 2)
    ran = scene.run(*TWO)
    assert (ran.status, outcomes(ran), ran["files"]) == (
        0,
        ["passed", "chosen"],
        ["src/cart.py", "tests/test_refund.py"],
    )
    assert scene.repo.git("log", "--format=%s", f"{scene.start}..") == "The work of b"
    assert ran["contenders"][0]["on_rivals_tests"] == {"2": "1 failed (tests.test_refund.Refund.test_refund)"}
    [shown] = scene.model.seen("choice")
    assert "on the tests of contender 2: 1 failed" in shown.text
    assert "scripted:" not in shown.text
    assert [seen.body["model"] for seen in scene.model.seen("verdict")] == ["model", "model"]
    assert scene.remit("verify", "HEAD").status == 0
    assert (branches(scene), scene.leftovers()) == (["remit/T-1-contender-1"], [])
    assert scene.repo.git("show", "remit/T-1-contender-1:src/cart.py") == ONLY_POSITIVE.strip()
    scene.remit("gc")
    assert branches(scene) == []


def test_contenders_work_at_once_and_see_nothing_of_each_other(scene):
    held = stall(MEND)

    def release(seen):
        held.released.set()
        return FINISH

    def look(seen):
        held.reached.wait(60)
        return shell("git status --short; cat $TMPDIR/mark; echo end")

    mark = shell("echo private > $TMPDIR/mark; echo 'X = 1' > src/mark.py")
    contenders(scene, a=[mark, held], b=[look, write("src/cart.py", OTHER), release])
    choose(scene, 2)
    ran = scene.run(*TWO)
    assert (ran.status, ran["files"]) == (0, ["src/cart.py"]), ran
    looked = scene.results("b")[0]
    assert "end" in looked
    assert "private" not in looked
    assert "mark.py" not in looked


@pytest.mark.parametrize("steps", [[write("src/cart.py", "def total(items): return 0\n")], [http_error(401, "no")]])
def test_one_that_fails_is_dropped_and_no_choice_is_paid_for(scene, steps):
    scene.configure(rounds=0)
    contenders(scene, a=steps, b=[MEND])
    ran = scene.run(*TWO)
    assert (ran.status, outcomes(ran), scene.model.seen("choice")) == (0, ["dropped", "chosen"], []), ran


def test_the_manager_cannot_choose_one_that_was_dropped(scene):
    scene.configure(rounds=0)
    contenders(scene, a=[write("src/labels.py", "")], b=[MEND], c=[write("src/cart.py", OTHER)])
    choose(scene, 1, 1, 9)
    ran = scene.run(*TWO, "--contender", "scripted:c")
    assert (ran.status, outcomes(ran)) == (0, ["dropped", "chosen", "passed"]), ran
    assert "the Manager did not choose" in ran["contenders"][1]["reason"]


def test_with_no_survivor_nothing_lands_and_all_work_is_kept(scene):
    scene.configure(rounds=0)
    contenders(scene, a=[write("src/cart.py", "")], b=[write("src/cart.py", "total = 1\n")])
    ran = scene.run(*TWO)
    assert (ran.status, scene.untouched, len(branches(scene))) == (1, True, 2), ran
    assert "no contender passed the gate" in ran["reason"]
    scene.remit("gc")
    assert len(branches(scene)) == 2


def test_contenders_share_one_budget_and_are_each_counted_once(scene):
    scene.configure("[providers.scripted.prices]\na = {input = 1, output = 0}\nb = {input = 1, output = 0}", cost_usd=3)
    costly = reply(shell("true"), usage=Usage(input_tokens=1_000_000))
    contenders(scene, a=[costly] * 2, b=[costly] * 2)
    ran = scene.run(*TWO)
    assert (ran.status, scene.untouched) == (1, True), ran
    assert "cost limit" in ran["reason"]
    assert 3 <= ran["usage"]["cost_usd"] <= 4.1


def test_a_follow_up_goes_to_the_chosen_one_with_its_history(scene):
    contenders(scene, a=[MEND], b=[write("src/cart.py", OTHER)])
    choose(scene, 2)
    first = scene.run(*TWO)
    assert first["usage"]["input_tokens"] == sum(len(seen.raw) // 4 for seen in scene.model.seen())
    scene.model.script("b", write("README.md", "A shop that counts.\n"))
    scene.remit("tell", "T-1", "Mention it in the README")
    ran = scene.remit("resume", "T-1", "--json")
    assert (ran.status, len(ran["commits"])) == (0, 2), ran
    assert "quantity * price" in scene.model.seen("b")[-1].raw.decode()
    assert json.loads(scene.repo.git("notes", "--ref=remit", "show"))["models"]["executor"] == "scripted:b"


def test_a_question_waits_only_if_nobody_passed_and_its_answer_goes_to_the_one_who_asked(scene):
    scene.configure(rounds=0)
    contenders(scene, a=[call("ask_user", question="Round?"), MEND], b=[call("ask_user", question="Tax?")])
    ran = scene.run(*TWO)
    assert (ran.status, ran["question"]["text"]) == (3, "Round?"), ran
    scene.remit("answer", "T-1", "Never")
    ran = scene.remit("resume", "T-1", "--json")
    assert (ran.status, outcomes(ran), len(scene.model.seen("b"))) == (0, ["chosen", "dropped"], 1), ran


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_contest_carries_on_where_it_was(scene, how):
    held = stall(FINISH)
    contenders(scene, a=[MEND], b=[write("src/cart.py", OTHER), held])
    choose(scene, 2)
    process = scene.spawn("run", "Count quantities", *TWO)
    until(lambda: held.reached.is_set() and scene.model.seen("verdict"))
    until(lambda: outcomes(scene.remit("show", "T-1", "--json"))[0] == "passed")
    process.send_signal(how)
    ended(process)
    ran = scene.remit("resume", "T-1", "--json")
    assert (ran.status, scene.repo.git("show", "HEAD:src/cart.py")) == (0, OTHER.strip()), ran
    assert (len(scene.model.seen("a")), len(scene.model.seen("verdict"))) == (2, 2)


def test_an_outside_agent_competes_with_a_model(scene):
    script = scene.folder / "agent" / "mend.sh"
    script.parent.mkdir()
    script.write_text("#!/bin/sh\nsed -i.old 's/sum(price/sum(quantity * price/' src/cart.py; rm src/cart.py.old\n")
    script.chmod(0o755)
    scene.configure(f'[agents.mender]\nprotocol = "plain"\ncommand = ["{script}"]')
    contenders(scene, a=[MEND])
    choose(scene, 2)
    ran = scene.run("--contender", "scripted:a", "--contender", "agent:mender")
    assert (ran.status, ran["agent"], scene.repo.git("show", "HEAD:src/cart.py")) == (0, "mender", OTHER.strip()), ran


def test_best_of_alone_uses_the_usual_model(scene):
    scene.model.always("executor", lambda seen: FINISH if seen.results else MEND)
    choose(scene, 1)
    ran = scene.run("--best-of", "2")
    assert (ran.status, [contender["executor"] for contender in ran["contenders"]]) == (0, ["scripted:model"] * 2), ran


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--best-of", "0"], "2 to 8"),
        (["--best-of", "99"], "2 to 8"),
        (["--best-of", "2", *TWO, "--contender", "scripted:c"], "no room"),
        (["--best-of", "2", "--coder"], "a Manager"),
        (["--best-of", "2", "--contender", "nobody:x"], "nobody"),
        (["--best-of", "2", "--contender", "agent:nobody"], "nobody"),
    ],
)
def test_bad_options_are_refused_before_a_model_is_paid(scene, options, words):
    ran = scene.run(*options)
    assert (ran.status, words in ran.err, scene.model.seen()) == (2, True, []), ran
