"""A panel's statements by round, finished or in progress."""

from typing import Literal, NamedTuple

from remit.domain import events
from remit.panels.config import PanelConfig
from remit.panels.result import Result
from remit.panels.state import PanelState
from remit.store.record import TicketRecord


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


class Panel(NamedTuple):
    config: PanelConfig
    rounds: list[Round]
    result: Result | None


def panel_of(record: TicketRecord) -> Panel | None:
    """Returns the ticket's own panel, or the last review panel that its gate ran."""
    if not (convened := record.last(events.Convened)):
        return None
    # Only the last round can have statements in progress, so the pieces of earlier ones are never read.
    opened = record.history.last("round_opened")
    pieces = record.history.of_kinds(["speaking"], after=opened.seq) if opened else []
    history = (entry.event for entry in sorted((*record.milestones, *pieces), key=lambda entry: entry.seq))
    state = PanelState(history, convened.panel)
    is_running = record.ticket.status == "running"

    def statement(number: int, member: str) -> Statement | None:
        details = state.describe(member).removeprefix(member).strip().removeprefix("(").removesuffix(")")
        # The other members and the judge know a member only by its alias.
        about = " · ".join(filter(None, (state.member(member).alias, details)))
        if (partial_text := state.speaking.get((number, member))) is not None:
            return Statement(member, about, partial_text, "speaking" if is_running else "interrupted")
        if stated := state.stated(number, member):
            return Statement(member, about, stated.text, stated.ending, stated.reason)
        return Statement(member, about, "", "speaking") if is_running and number == max(state.titles) else None

    rounds = [
        Round(
            number,
            title,
            list(filter(None, (statement(number, seat.name) for seat in state.config.seats))),
            [message.text for message in state.interjections if message.round == number and message.text],
        )
        for number, title in state.titles.items()
    ]
    return Panel(state.config, rounds, state.result)
