"""The Manager's choice among the contenders that passed the gate."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field, field_validator

from remit.agents.caller import Caller
from remit.agents.function import Function
from remit.agents.manager import FORM_TOKENS, shorten_evenly, what_was_asked
from remit.agents.prompting import describe, prompt, quoted, sections
from remit.agents.tokens import room_for_input, shortened, tokens_in
from remit.domain.contender import Contender
from remit.domain.errors import LimitReached
from remit.domain.wording import bulleted, headline, listed, printable
from remit.models import ContextTooLong


@dataclass(frozen=True)
class Finalist:
    contender: Contender
    diffs: Sequence[str]
    """One for each file."""


async def choose(caller: Caller, finalists: Sequence[Finalist]) -> tuple[int, str]:
    """Returns a finalist's number, and the reason. The Manager is not told whose model made which."""
    numbers = [finalist.contender.number for finalist in finalists]

    class Choice(Function):
        """Choose the change that lands."""

        name = "choice"

        best: int = Field(description="The contender's number")
        reason: str

        @field_validator("best")
        @classmethod
        def _passed(cls, best: int) -> int:
            if best not in numbers:
                raise ValueError(f"only these passed the gate: {listed(map(str, numbers))}")
            return best

    known = sections(what_was_asked(caller), describe(caller.journal.ticket.mandate))
    room = room_for_input(caller.limits.context_tokens) - FORM_TOKENS - tokens_in(known)
    while (share := room // len(finalists)) > 300:
        text = sections(known, *(_describe(finalist, share) for finalist in finalists))
        try:
            choice = await caller.fill("manager", Choice, prompt("choice"), text)
        except ContextTooLong:
            room = min(room, tokens_in(text)) // 2
            continue
        return choice.best, printable(headline(" ".join(choice.reason.split()), 1_000))
    raise LimitReached("the request leaves the Manager no room to compare the contenders", "context_tokens")


def _describe(finalist: Finalist, tokens: int) -> str:
    contender = finalist.contender
    facts = [
        f"checks: {contender.checks}",
        *(f"caveat: {caveat.text}" for caveat in contender.caveats),
        *(f"on the tests of contender {rival}: {outcome}" for rival, outcome in contender.on_rivals_tests.items()),
    ]
    results = quoted("results", shortened(bulleted(facts), tokens // 4))
    diff = quoted("diff", shorten_evenly(finalist.diffs, tokens - tokens_in(results) - 20))
    return f"Contender {contender.number}\n{results}\n{diff}"
