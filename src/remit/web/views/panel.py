"""A panel's statements by round, whole or under way."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from remit.domain import events
from remit.panels.config import PanelConfig
from remit.panels.result import Result
from remit.panels.state import PanelState
from remit.store.record import Record


class Statement(NamedTuple):
    member: str
    about: str
    text: str
    ending: events.Ending | Literal["speaking"]
    reason: str = ""


class Round(NamedTuple):
    number: int
    title: str
    statements: list[Statement]
    interjections: list[str]


@dataclass(frozen=True)
class Panel:
    brief: PanelConfig
    rounds: list[Round]
    result: Result | None


def panel_of(record: Record) -> Panel | None:
    """The ticket itself, or the last panel that its gate held."""
    if not (convened := record.last(events.Convened)):
        return None
    # Only the last round can have statements under way, so the pieces of earlier ones are never read.
    opened = record.history.last("round_opened")
    pieces = record.history.of_kinds(["speaking"], after=opened.seq) if opened else []
    history = (it.event for it in sorted((*record.milestones, *pieces), key=lambda it: it.seq))
    state = PanelState(history, convened.panel)

    def statement(number: int, member: str) -> Statement | None:
        details = state.describe(member).removeprefix(member).strip().removeprefix("(").removesuffix(")")
        # The others, and the judge, know it by its alias alone.
        about = " · ".join(filter(None, (state.seat(member).alias, details)))
        if (words := state.speaking.get((number, member))) is not None:
            return Statement(member, about, words, "speaking" if record.ticket.status == "running" else "interrupted")
        if stated := state.stated(number, member):
            return Statement(member, about, stated.text, stated.ending, stated.reason)
        is_awaited = record.ticket.status == "running" and number == max(state.titles)
        return Statement(member, about, "", "speaking") if is_awaited else None

    rounds = [
        Round(
            number,
            title,
            list(filter(None, (statement(number, seat.name) for seat in state.brief.seats))),
            [it.text for it in state.interjections if it.round == number and it.text],
        )
        for number, title in state.titles.items()
    ]
    return Panel(state.brief, rounds, state.result)
