"""Which replies approve held work, and which caveats hold it."""

import pytest

from remit.domain.caveats import Caveat
from remit.domain.question import Held, Question, commit_message_in


def held(*caveats):
    return Held(digest="", message="", caveats=[Caveat(kind=kind, text=text) for kind, text in caveats])


def test_caveats_that_only_inform_never_hold_work():
    assert not held(("unpriced", "no price"), ("agent_note", "a note")).gaps
    assert held(("of_a_newer_release", "unknown")).gaps


def test_caveat_on_a_line_that_moved_is_not_new_but_a_second_one_is():
    shown, moved = (("untested_change", f"cart.py:{line}: >= to >") for line in (2, 9))

    assert held(moved).gaps == held(shown).gaps
    assert held(shown, moved).gaps - held(shown).gaps


@pytest.mark.parametrize(
    ("reply", "choice", "message"),
    [
        ("LGTM!", "yes", None),
        ("批准。", "yes", None),
        ("no", "no", None),
        ('Land —message "Fix It"', "yes", "Fix It"),
        ("land --message Fix\n\nWhy.\n> quoted", "yes", "Fix\n\nWhy."),
        ("yes, but add a test", None, None),
        ("land --message", None, None),
        ("do not land it", None, None),
    ],
)
def test_only_a_bare_yes_or_a_new_message_approves(reply, choice, message):
    question = Question(kind="land", key="", text="", held=held())

    assert (question.choice(reply), commit_message_in(reply)) == (choice, message)


def test_word_of_approval_answers_no_other_question():
    assert Question(kind="scope", key="", text="").choice("lgtm") is None
