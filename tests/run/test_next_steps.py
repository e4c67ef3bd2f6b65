"""From every state, the ending gives the cause and a step that works."""

import re
import shlex
from typing import get_args

import pytest

from harness.scene import until
from harness.scripted import call, http_error, stall
from harness.shop import BROKEN, FINISH, MEND, MENDED, REQUEST, TESTS, WORSEN, write
from remit.domain.question import Question
from remit.domain.ticket import Status

STATES = {}


def state(status, cause, question=None):
    """The function brings T-1 to the state. If a person has more to do than the step, it returns that."""

    def register(function):
        STATES[function.__name__] = (function, status, cause, question)

    return register


@state("draft", "draft")
def deferred(scene):
    scene.play(call("propose_scope", paths=["src/cart.py"], reason="Count quantities"), options=["--scope", "docs"])
    scene.remit("answer", "T-1", "defer")
    scene.remit("stop", "T-1")
    scene.executor(MEND)


@state("todo", "will take it")
def on_the_board(scene):
    scene.remit("add", REQUEST)
    scene.executor(MEND)


@state("todo", "comes after T-1 (stopped)")
def after_a_stopped_ticket(scene):
    scene.remit("add", "Something else")
    scene.remit("add", REQUEST, "--after", "T-1")
    scene.remit("stop", "T-1")
    scene.executor(MEND)


@state("todo", "When it is finished")
def a_persons(scene):
    scene.remit("add", REQUEST, "--assignee", "maya")
    return lambda: scene.repo.commit({"src/cart.py": MENDED})


@state("running", "If its process is gone")
def killed(scene):
    scene.executor(MEND, stall())
    process = scene.spawn("run", REQUEST)
    until(lambda: len(scene.model.seen("executor")) == 2)
    process.kill()
    process.wait()


@state("stopped", "stopped by")
def stopped(scene):
    scene.remit("add", REQUEST)
    scene.remit("stop", "T-1")
    scene.executor(MEND)


@state("waiting", "Which total?", "text")
def asks(scene):
    scene.play(call("ask_user", question="Which total?"), MEND)


@state("waiting", "I need the price list", "blocked")
def blocked(scene):
    scene.play(call("finish", status="blocked", summary="I need the price list"), MEND)


@state("waiting", "The total is there", "scope")
def needs_a_path(scene):
    proposal = call("propose_scope", paths=["src/cart.py"], reason="The total is there")
    scene.play(proposal, MEND, options=["--scope", "docs"])


@state("waiting", "test_old", "tests")
def makes_a_test_obsolete(scene):
    old = "\n    def test_old(self):\n        self.assertEqual(total([(5, 2)]), 5)\n"
    scene.given({"tests/test_cart.py": TESTS + old})
    scene.play([MEND, write("tests/test_cart.py", TESTS)])


@state("waiting", "Land it on main?", "land")
def held(scene):
    scene.play(MEND, options=["--land", "ask"])


@state("waiting", "overlaps uncommitted")
def overlaps_the_users_files(scene):
    scene.repo.write({"src/cart.py": BROKEN + "# mine\n"})
    scene.play(MEND)
    return lambda: scene.repo.git("checkout", "src/cart.py")


@state("waiting", "the servers are on fire")
def outage(scene):
    scene.model.always("executor", http_error(503, "the servers are on fire"))
    scene.run()
    scene.executor(MEND)


@state("failed", "this key was revoked")
def refused_key(scene):
    scene.play(http_error(401, "this key was revoked"), MEND)


@state("failed", "AssertionError: 1 != 0")
def out_of_rounds(scene):
    scene.configure(rounds=1)
    scene.play(WORSEN, FINISH, FINISH, MEND)


@state("failed", "raise `limits.steps`")
def at_a_limit(scene):
    scene.configure(steps=1)
    scene.play(MEND)
    return scene.configure


@state("failed", "repeating the same calls")
def in_a_loop(scene):
    scene.model.always("executor", call("read_file", path="README.md"))
    scene.run()
    scene.executor(MEND)


@state("failed", "run-the-tests")
def cannot_start(scene):
    scene.play(MEND, options=["--check", "run-the-tests"])
    return lambda: ["--check", "python -m unittest"]


@state("done", "not merged")
def on_a_branch(scene):
    scene.play(MEND, options=["--deliver", "branch"])


def commands_in(ending):
    """Those of the ending's last paragraph that change something, with a first choice for each answer."""
    advice = re.search(r"^(?! ).*`(remit|git) .*|^  remit land .*", ending, re.MULTILINE)[0]
    for command in re.findall(r"`([^`]+)`", advice) or re.findall(r"remit land \S+", advice):
        if not command.startswith("remit log"):
            yield shlex.split(re.sub(r"\|\S+", "", command))


@pytest.mark.parametrize("name", STATES)
def test_ending_gives_the_cause_and_a_step_that_works(scene, name):
    reach, status, cause, question = STATES[name]
    mend = reach(scene)
    ticket = scene.remit("list", "--json").json[-1]
    ending = scene.remit("show", ticket["id"]).out.partition("\nRequest\n")[0]
    assert (ticket["status"], ticket["question"] and ticket["question"]["kind"]) == (status, question), ending
    assert cause in " ".join(ending.split())

    scene.model.always("executor", FINISH)
    options = mend() if mend else None
    for program, *arguments in commands_in(ending):
        if program == "git":
            scene.repo.git(*arguments)
        else:
            scene.remit(
                *arguments, *(options if isinstance(options, list) else ()), *["--until-idle"] * (arguments == ["work"])
            )
    if status == "draft":
        scene.remit("work", "--until-idle")

    assert scene.remit("show", ticket["id"], "--json")["status"] == "done", ending
    assert scene.repo.read("src/cart.py") == MENDED


def test_every_status_and_every_kind_of_question_is_walked():
    assert {status for _, status, _, _ in STATES.values()} == set(get_args(Status))
    assert {kind for *_, kind in STATES.values() if kind} == set(get_args(Question.model_fields["kind"].annotation))
