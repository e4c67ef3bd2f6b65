"""The transcript, a Markdown file. Text from people and models is fenced, so that it shows as it was written."""

import os
from collections.abc import Iterator
from pathlib import Path

from remit.domain.ticket import Ticket
from remit.domain.wording import fence_for, printable
from remit.panels.report import SIMULATED, conclusion
from remit.panels.result import ending
from remit.panels.state import PanelState
from remit.settings.home import Home


def transcript_path(home: Home, id: str, panel: str = "") -> Path:
    return home.state / "panels" / (f"{id}-{panel}.md" if panel else f"{id}.md")


def write_transcript(path: Path, state: PanelState, ended: Ticket | None = None) -> None:
    """Whole each time, so that a reader never finds half of it."""
    path.parent.mkdir(exist_ok=True)
    draft, footer = path.with_suffix(f".{os.getpid()}.part"), _footer(ended) if ended else ""
    draft.write_text(printable("\n\n".join(filter(None, (*_parts(state), footer)))) + "\n", encoding="utf-8")
    draft.replace(path)


def _parts(state: PanelState) -> Iterator[str]:
    brief = state.brief
    given = [
        *(f"Option {number}: {option}" for number, option in enumerate(brief.options, 1)),
        *(f"Criterion: {criterion}" for criterion in brief.criteria),
        *(f"Constraint: {constraint}" for constraint in brief.constraints),
        *(f"Background: {document.name}" for document in brief.documents),
        *([f"Code: {brief.subject.label}"] if brief.subject else []),
        *(f"{seat.alias} is {state.describe(seat.name)}" for seat in brief.seats),
    ]
    yield from (f"# Panel: {brief.name}", SIMULATED * brief.kind.simulated)
    yield from (_fenced(brief.question), _fenced("\n".join(given)))
    for number, title in state.titles.items():
        yield f"## Round {number}: {title}"
        for seat in brief.seats:
            if (words := state.speaking.get((number, seat.name))) is not None:
                yield from (f"### {seat.name} ({seat.alias})", _fenced(words), "Unfinished.")
            elif stated := state.stated(number, seat.name):
                yield from (f"### {seat.name} ({seat.alias})", _fenced(stated.text), _fenced(ending(stated)))
        for said in state.interjections:
            if said.round == number and said.text:
                yield from (f"### The person {'asks' if said.action == 'ask' else 'adds'}", _fenced(said.text))
    if state.result:
        yield from ("## Conclusion", _fenced(conclusion(state, state.result)))


def _footer(ticket: Ticket) -> str:
    cost = "" if ticket.usage.cost_usd is None else f", ${ticket.usage.cost_usd:.2f}"
    return f"{ticket.id} {ticket.status}: {ticket.usage.tokens:,} tokens{cost}.\n\n{_fenced(ticket.reason)}".rstrip()


def _fenced(text: str) -> str:
    fence = fence_for(text)
    return f"{fence}text\n{text}\n{fence}" if text else ""
