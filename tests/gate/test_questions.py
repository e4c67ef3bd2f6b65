import pytest

from harness.scripted import call
from harness.shop import FINISH, MEND, MENDED, TESTS, shell, write

PROPOSAL = call("propose_scope", paths=["README.md"], reason="The README describes the old total.")
README = write("README.md", "Quantities count.\n")

TIMEOUT_TESTS = """\
from src.labels import *

def test_timeout():
    assert TIMEOUT == 30

def test_title():
    assert TITLE
"""
RAISE_TIMEOUT = [
    write("src/labels.py", "TITLE = 'Shop'\nTIMEOUT = 60\n"),
    write("tests/test_labels.py", TIMEOUT_TESTS.replace("30", "60")),
]
UNRELATED = """\
import unittest

class Old(unittest.TestCase):
    def test_a(self): self.fail()
    def test_b(self): self.fail()
"""


def answer_and_resume(scene, *words, id="T-1"):
    assert scene.remit("answer", id, *words).status == 0
    return scene.remit("resume", id, "--json")


@pytest.fixture
def pinned_timeout(scene):
    scene.given(
        {
            "src/cart.py": MENDED,
            "src/labels.py": "TITLE = 'Shop'\nTIMEOUT = 30\n",
            "tests/test_labels.py": TIMEOUT_TESTS,
            "remit.toml": 'checks = ["python -m pytest -q"]',
        }
    )


def test_yes_makes_a_successor_mandate_and_the_history_goes_on(scene):
    waiting = scene.play(MEND, PROPOSAL, README, options=["--scope", "src"])

    assert (waiting.status, waiting["status"]) == (3, "waiting")
    assert waiting["question"]["text"] == "The README describes the old total."
    assert scene.untouched
    assert scene.repo.show("src/cart.py", waiting["branch"]) == MENDED
    assert scene.remit("resume", "T-1").status == 3

    done = answer_and_resume(scene, "yes")

    assert (done.status, done["files"], done["question"]) == (0, ["README.md", "src/cart.py"], None)
    assert (done["mandate"]["paths"], done["mandate"]["version"]) == (["src", "README.md"], 2)
    assert len(scene.model.seen("scope")) == 1
    before, after = scene.model.seen("executor")[1:3]
    assert after.body["messages"][: len(before.body["messages"])] == before.body["messages"]


@pytest.mark.parametrize("words", [["no"], ["yes,", "but", "only", "later"]])
def test_anything_but_yes_leaves_the_mandate_as_it_is(scene, words):
    scene.play(MEND, PROPOSAL, shell("echo x >> README.md"), options=["--scope", "src"])

    done = answer_and_resume(scene, *words)

    assert (done["files"], done["mandate"]["paths"]) == (["src/cart.py"], ["src"])
    assert " ".join(words) in scene.results()[1]


def test_defer_makes_a_draft_and_this_ticket_stays_pure(scene):
    scene.play(MEND, PROPOSAL, options=["--scope", "src", "--allow", "edit_ci"])

    assert answer_and_resume(scene, "defer")["files"] == ["src/cart.py"]

    draft = scene.remit("show", "T-2", "--json")
    assert (draft["status"], draft["mandate"]["paths"], draft["mandate"]["actions"]) == ("draft", ["README.md"], [])
    assert "The README describes the old total." in draft["request"]
    assert scene.remit("resume", "T-2").status == 2
    scene.remit("approve", "T-2")
    scene.executor(README)
    assert scene.remit("resume", "T-2", "--json")["files"] == ["README.md"]


def test_questions_come_one_at_a_time(scene):
    first = scene.play([call("ask_user", question="哪种货币？"), PROPOSAL, MEND], options=["--scope", "src"])
    second = answer_and_resume(scene, "人民币")

    assert (first["question"]["text"], second["question"]["kind"]) == ("哪种货币？", "scope")
    assert answer_and_resume(scene, "否").status == 0
    assert "人民币" in scene.results()[0]
    assert "人民币" in scene.model.seen("verdict")[0].text


def test_old_yes_does_not_answer_a_new_proposal_with_the_same_id(scene):
    greedy = call("propose_scope", paths=["**"], reason="More", actions=["network"])
    scene.play(PROPOSAL.with_id("same"), greedy.with_id("same"), options=["--scope", "src"])

    again = answer_and_resume(scene, "yes")

    assert (again.status, again["mandate"]["actions"]) == (3, [])


def test_proposal_cannot_lift_a_deny(scene):
    ran = scene.play(PROPOSAL, MEND, options=["--deny", "README.md"])

    assert ran.status == 0
    assert "cannot lift" in scene.results()[0]


def test_answer_without_a_question_is_refused(scene):
    scene.play(MEND)

    refused = scene.remit("answer", "T-1", "yes")

    assert (refused.status, refused.err) == (2, "error: T-1 has no open question; it is done.\n")


def test_obsolete_test_costs_one_question_and_yes_lands_it(scene, pinned_timeout):
    waiting = scene.play(RAISE_TIMEOUT, request="Raise the timeout to 60 s")

    assert waiting.status == 3
    assert len(scene.events(kind="sent_back")) == 1
    assert "+    assert TIMEOUT == 60" in waiting["question"]["detail"]
    assert scene.untouched
    calls = len(scene.model.seen())

    done = answer_and_resume(scene, "yes")

    assert (done.status, len(scene.model.seen())) == (0, calls)
    [grant] = done["mandate"]["grants"]
    assert (grant["action"], grant["tests"]) == ("edit_tests", ["tests/test_labels.py::test_timeout"])
    assert scene.remit("verify", "HEAD").status == 0


def test_no_to_an_obsolete_test_lands_nothing_and_is_not_asked_again(scene, pinned_timeout):
    scene.play(RAISE_TIMEOUT)

    assert answer_and_resume(scene, "no").status == 1
    assert len(scene.events(kind="asked")) == 1
    assert scene.untouched


def test_removed_feature_and_its_test_cost_one_question(scene, pinned_timeout):
    remove = [write("src/labels.py", "TITLE = 'Shop'\n"), shell("sed -i '3,5d' tests/test_labels.py")]

    assert scene.play(remove).status == 3
    assert answer_and_resume(scene, "yes").status == 0


def test_passing_test_cannot_be_dropped_unasked(scene, pinned_timeout):
    waiting = scene.play([README, shell("sed -i '3,5d' tests/test_labels.py")])

    assert waiting.status == 3
    assert "test_timeout" in waiting["question"]["text"]


def test_unrelated_failures_cost_one_question_for_the_repository(scene):
    scene.given({"tests/test_old.py": UNRELATED})

    waiting = scene.play(MEND)

    assert waiting.status == 3
    assert waiting["question"]["grants"][0]["tests"] == ["tests.test_old.Old.test_a", "tests.test_old.Old.test_b"]
    assert "known failures" in answer_and_resume(scene, "yes")["criteria"]["verified"]["evidence"]
    assert scene.play(README).status == 0
    assert scene.remit("verify", "HEAD").status == 0
    assert scene.play(write("src/cart.py", "def total(items):\n    return 0\n")).status == 1


def test_known_failures_can_be_granted_up_front(scene):
    scene.given({"tests/test_old.py": UNRELATED})
    scene.configure(f'[repos.shop]\npath = "{scene.repo.path}"\nallow = ["known_failures"]')

    ran = scene.play(MEND, FINISH, options=["--repo", "shop"])

    assert (ran.status, ran["mandate"]["grants"][0]["by"]) == (0, "settings")


def test_obsolete_tests_and_old_failures_share_one_question(scene):
    scene.given({"tests/test_old.py": UNRELATED, "src/cart.py": MENDED})
    change = [
        write("src/cart.py", MENDED.replace("return", "return 1 +")),
        write("tests/test_cart.py", TESTS.replace("0)", "1)").replace("15", "16")),
    ]

    waiting = scene.play(change)

    assert [grant["action"] for grant in waiting["question"]["grants"]] == ["edit_tests", "known_failures"]
    assert answer_and_resume(scene, "yes").status == 0


def test_check_that_names_no_tests_fails_even_if_the_target_fails_too(scene):
    assert scene.play(MEND, options=["--check", "false"]).status == 1


def test_persons_commit_on_the_branch_of_a_waiting_ticket_is_taken_in(scene):
    scene.play(MEND, call("ask_user", question="Anything else?"))
    scene.repo.git("switch", "remit/T-1")
    scene.repo.commit({"README.md": "By hand.\n"})
    scene.repo.git("switch", "main")

    assert answer_and_resume(scene, "No more.")["files"] == ["README.md", "src/cart.py"]


def test_question_says_when_the_change_mends_no_failing_test(scene):
    assert "mends none" in scene.play(README)["question"]["detail"]
