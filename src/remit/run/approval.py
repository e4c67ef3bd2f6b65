"""Holding finished work for a person's approval, under `--land ask` and `--land clean`.

An approval counts for the diff and the caveats that were shown, and for nothing else.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from remit.agents.prompting import prompt
from remit.domain import events
from remit.domain.question import Held, NeedsAnswer, Question
from remit.domain.scope import EVERYTHING, covers
from remit.domain.secrets import redacted
from remit.domain.ticket import Ticket
from remit.domain.wording import bulleted, clipped, counted, indented_tail, listed, printable
from remit.gate.gaps import Gap
from remit.git import Tree
from remit.projects import holds_tests, is_test_file
from remit.run.landing import Candidate, persons_message
from remit.settings.load import load_settings
from remit.store import Journal
from remit.workspace.hooks import HookRefused, run_hooks
from remit.workspace.workspace import Workspace

_MAX_DIFF = 40_000
_UNTESTED = "untested_change"


@dataclass
class _Answers:
    """What people have said of this work, since the last delivery or the last addition to the request."""

    was_asked: bool = False
    shown: Held | None = None
    by: str | None = None
    """Who approved `shown`."""
    message: str | None = None
    """A person's own commit message."""


async def approved(journal: Journal, workspace: Workspace, candidate: Candidate) -> Candidate:
    """Returns what may land. Raises NeedsAnswer, or a Gap that asks the Executor for tests."""
    ticket, trees = journal.ticket, workspace.repo.trees
    if ticket.mandate.land == "auto":
        return candidate
    answers = _read_answers(journal.events)
    if ticket.mandate.land == "clean" and ticket.probes.unnoticed and not answers.was_asked:
        await _ask_for_tests_once(journal, workspace, candidate)

    refusal = ""
    if answers.message:
        try:
            candidate = replace(candidate, message=await _hooked(ticket, workspace, candidate, answers.message))
        except HookRefused as refused:
            refusal = printable(redacted(f"{refused}:\n{indented_tail(refused.output)}")).rstrip(":\n")

    digest = await trees.patch_digest(candidate.base, candidate.tree)
    held = Held(digest=digest, message=candidate.message, caveats=ticket.caveats, refusal=refusal)
    difference = _difference(answers.shown, held) if answers.by and answers.shown else ""
    if answers.by and answers.shown and not difference:
        message = candidate.message if answers.message else answers.shown.message
        return replace(candidate, message=message, approved_by=answers.by)
    if ticket.mandate.land == "clean" and not (refusal or held.gaps):
        return candidate
    raise NeedsAnswer(
        Question(
            kind="land",
            key=f"{digest}:{len(journal.all(events.Asked))}",  # Each asking needs an answer of its own.
            text=_question_text(ticket, difference),
            detail=printable(clipped(redacted(await trees.diff(candidate.base, candidate.tree)), _MAX_DIFF)),
            held=held,
        )
    )


def _read_answers(history: Iterable[events.Event]) -> _Answers:
    answers, key = _Answers(), None
    for event in history:
        match event:
            case events.Delivered() | events.Heard(standing="request"):
                answers = _Answers()
            case events.Asked(question=Question(held=Held() as held)):
                key, message = event.question.key, None if held.refusal else answers.message
                answers = _Answers(was_asked=True, shown=held, message=message)
            case events.Answered(choice="yes") if event.key == key:
                answers.by, answers.message = event.by, event.message or answers.message
    return answers


def _difference(shown: Held, now: Held) -> str:
    """Why an approval of what was shown does not count now. Empty if it does."""
    if now.refusal:
        return f"Your commit message was not used, as {now.refusal}"
    if now.digest != shown.digest:
        return "The diff is no longer the one that was approved."
    if now.gaps - shown.gaps:
        return "There is a new caveat since the approval."
    return ""


def _question_text(ticket: Ticket, difference: str) -> str:
    caveats = f", with {counted(len(ticket.caveats), 'caveat')}" if ticket.caveats else ""
    offers = {"merge": f"Land it on {ticket.order.target}?", "pr": "Deliver it as a pull request?"}
    offer = offers.get(ticket.mandate.deliver, "Deliver it on a branch?")
    return f"{difference}\nThe work has passed the gate{caveats}. {offer}".lstrip()


async def _hooked(ticket: Ticket, workspace: Workspace, candidate: Candidate, text: str) -> str:
    """A person's message, as the hooks leave it."""
    target, mandate = ticket.order.target, ticket.mandate
    branch = target if mandate.deliver == "merge" else ticket.branch or target
    message, network = persons_message(ticket, text), mandate.allows("network")
    return await run_hooks(workspace, candidate.base, candidate.tree, branch, message, network=network)


async def _ask_for_tests_once(journal: Journal, workspace: Workspace, candidate: Candidate) -> None:
    ticket = journal.ticket
    if any(_UNTESTED in sent_back.doubts for sent_back in journal.since(events.Delivered, events.SentBack)):
        return
    # With no round left, going back would fail work that a person may well accept.
    if journal.rounds_used >= load_settings(workspace.home).limits.rounds:
        return
    if not _may_add_tests(ticket, await workspace.repo.trees.list(candidate.tree)):
        return
    unnoticed = ticket.probes.unnoticed
    places = dict.fromkeys(f"{probe.path}:{probe.line}" for probe in unnoticed)
    changes = bulleted(f"{probe.path}:{probe.line}: {probe.change}" for probe in unnoticed[:50])
    reason = f"no test notices a change to {listed(places)}"
    raise Gap("verified", reason, prompt("untested", changes=changes), [_UNTESTED])


def _may_add_tests(ticket: Ticket, tree: Tree) -> bool:
    mandate = ticket.mandate

    def is_test(path: str) -> bool:
        return is_test_file(path) or covers(mandate.tests, path)

    tests = [path for path in tree.paths if is_test(path)]
    if not tests and EVERYTHING in mandate.paths:
        return True
    tests += [probe.path for probe in ticket.probes.unnoticed if holds_tests(probe.path, tree)]
    tests += filter(is_test, mandate.paths)  # The scope may name a test that does not exist yet.
    return any(mandate.refusal(path, changes_dependencies=False) is None for path in tests)
