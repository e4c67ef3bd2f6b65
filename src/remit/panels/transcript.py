"""The transcript, a Markdown file. Text from people and models is fenced, so that it shows as it was written."""

import os
from collections.abc import Iterator
from pathlib import Path

from remit.display.events import statement_ending
from remit.display.numbers import dollars
from remit.domain.secrets import redacted
from remit.domain.ticket import Ticket
from remit.domain.wording import fence_for, printable
from remit.panels.report import SIMULATED, conclusion
from remit.panels.state import PanelState
from remit.settings.home import Home


def transcript_path(home: Home, id: str, panel: str = "") -> Path:
    return home.state / "panels" / (f"{id}-{panel}.md" if panel else f"{id}.md")


def write_transcript(path: Path, state: PanelState, ended: Ticket | None = None) -> None:
    """Replaces the whole file at once, so that a reader never finds half of it."""
    path.parent.mkdir(exist_ok=True)
    draft, footer = path.with_suffix(f".{os.getpid()}.part"), _footer(ended) if ended else ""
    draft.write_text(printable("\n\n".join(filter(None, (*_parts(state), footer)))) + "\n", encoding="utf-8")
    draft.replace(path)


def _parts(state: PanelState) -> Iterator[str]:
    config = state.config
    given = [
        *(f"Option {number}: {option}" for number, option in enumerate(config.options, 1)),
        *(f"Criterion: {criterion}" for criterion in config.criteria),
        *(f"Constraint: {constraint}" for constraint in config.constraints),
        *(f"Background: {document.name}" for document in config.documents),
        *([f"Code: {config.subject.label}"] if config.subject else []),
        *(f"{member.alias} is {state.describe(member.name)}" for member in config.seats),
    ]
    yield from (f"# Panel: {config.name}", SIMULATED * config.kind.simulated)
    yield from (_fenced(config.question), _fenced("\n".join(given)))
    for number, title in state.titles.items():
        yield f"## Round {number}: {title}"
        for member in config.seats:
            heading = f"### {member.name} ({member.alias})"
            if (words := state.speaking.get((number, member.name))) is not None:
                yield from (heading, _fenced(words), "Unfinished.")
            elif stated := state.stated(number, member.name):
                yield from (heading, _fenced(stated.text), _fenced(statement_ending(stated)))
        for said in state.interjections:
            if said.round == number and said.text:
                yield from (f"### The person {'asks' if said.action == 'ask' else 'adds'}", _fenced(said.text))
    if state.result:
        yield from ("## Conclusion", _fenced(conclusion(state, state.result)))


def _footer(ticket: Ticket) -> str:
    cost = "" if ticket.usage.cost_usd is None else f", {dollars(ticket.usage.cost_usd)}"
    return f"{ticket.id} {ticket.status}: {ticket.usage.tokens:,} tokens{cost}.\n\n{_fenced(ticket.reason)}".rstrip()


def _fenced(text: str) -> str:
    fence = fence_for(text)
    return f"{fence}text\n{redacted(text)}\n{fence}" if text else ""
