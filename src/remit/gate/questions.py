"""The gate's one question: about obsolete tests, tests that fail on the target too, and flagged files."""

import hashlib
from collections.abc import Sequence

from remit.agents.prompting import quoted, sections
from remit.domain import events
from remit.domain.actions import Action
from remit.domain.flags import Flag
from remit.domain.mandate import Grant
from remit.domain.proof import Findings, Row
from remit.domain.question import Question
from remit.domain.secrets import redacted
from remit.domain.wording import clipped, printable
from remit.gate.gaps import Gap, describe_doubts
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


async def ask_about_doubts(
    journal: Journal, trees: Trees, base: str, rows: Sequence[Row], found: Findings, flags: Sequence[Flag]
) -> Gap:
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
    grants = [Grant(action=action, by="", tests=tuple(sorted(tests))) for action, tests in asked.items() if tests]
    if flags:
        grants.append(Grant(action="flagged_files", by="", flags=tuple(flag.id for flag in flags)))
        details.insert(0, "\n".join(flag.text for flag in flags))
    doubts = describe_doubts(found, flags)
    answer = journal.ask(
        Question(
            kind="tests",
            key=hashlib.sha256(
                "\n".join(sorted({*found.needs_approval, *(flag.id for flag in flags)})).encode()
            ).hexdigest(),
            text=redacted(f"The Executor has finished, but there are {doubts}. Land it all the same?"),
            detail=printable(clipped(redacted(sections(*details)), 40_000)),
            grants=tuple(grants),
        )
    )
    reason = f"{answer.by} did not accept {doubts}"
    words = "" if answer.choice else quoted("answer", answer.text)
    needed = (
        "Tests must pass as the target has them." * bool(found.needs_approval),
        "Flagged files must go." * bool(flags),
    )
    return Gap("verified", reason, sections(f"{reason}.", *needed, words))
