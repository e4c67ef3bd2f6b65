"""The question about obsolete tests, and about tests that fail on the target too."""

import hashlib
from collections.abc import Sequence

from remit.agents.prompting import quoted, sections
from remit.domain import events
from remit.domain.actions import Action
from remit.domain.mandate import Grant
from remit.domain.proof import Findings, Row
from remit.domain.question import Question
from remit.domain.wording import clipped, printable
from remit.gate.gaps import Gap, describe_tests_to_approve
from remit.git import Trees
from remit.projects import hint
from remit.store import Journal


def recall_known_failures(journal: Journal, found: Findings) -> None:
    """Carry a person's earlier Yes in this repository into the mandate, where the receipt will show it."""
    if not found.already_failing:
        return
    known = journal.store.known_failures(journal.ticket.order.repo)
    tests = sorted(found.already_failing & known.keys())
    grants = [
        Grant(action="known_failures", by=person, tests=tuple(test for test in tests if known[test] == person))
        for person in dict.fromkeys(known[test] for test in tests)
    ]
    if grants:
        journal.record(events.Mandated(mandate=journal.ticket.mandate.successor(grants=grants)))


def were_sent_back(journal: Journal, found: Findings) -> bool:
    return found.needs_approval <= {test for sent_back in journal.all(events.SentBack) for test in sent_back.doubts}


async def ask_about_tests(journal: Journal, trees: Trees, base: str, rows: Sequence[Row], found: Findings) -> Gap:
    """Raises NeedsAnswer, or returns the Gap for a No. A Yes changes the mandate, so this is not reached after one."""
    asked: dict[Action, frozenset[str]] = {
        "edit_tests": found.obsolete,
        "known_failures": found.already_failing,
    }
    hints = filter(None, (hint(row.new_tests.output) for row in rows if row.new_tests.failed))
    details = [f"{advice}\nOnce that is done, answer no and resume: the checks then run again." for advice in hints]
    if found.already_failing and not any(row.baseline and row.baseline.failed - row.new_tests.failed for row in rows):
        details.append("The change mends none of the target's failing tests. If it was meant to, answer no.")
    if found.obsolete:
        before = [row.old_tests.tree for row in rows if row.old_tests] or [base]
        details += [await trees.diff(tree, rows[0].new_tests.tree) for tree in dict.fromkeys(before)]
    answer = journal.ask(
        Question(
            kind="tests",
            key=hashlib.sha256("\n".join(sorted(found.needs_approval)).encode()).hexdigest(),
            text=f"The Executor has finished, but there are {describe_tests_to_approve(found)}. Land it all the same?",
            detail=printable(clipped(sections(*details), 40_000)),
            grants=tuple(
                Grant(action=action, by="", tests=tuple(sorted(tests))) for action, tests in asked.items() if tests
            ),
        )
    )
    reason = f"{answer.by} did not accept {describe_tests_to_approve(found)}"
    words = "" if answer.choice else quoted("answer", answer.text)
    return Gap("verified", reason, sections(f"{reason}. They must pass as the target has them.", words))
