"""A panel in a terminal: each statement as it ends, and below them the tail of those under way."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from remit.cli.views.event_lines import describe_call
from remit.cli.views.terminal import text
from remit.domain import events
from remit.domain.wording import counted
from remit.panels.report import barred
from remit.panels.result import ending
from remit.panels.state import PanelState, agent_of

_TAIL_LINES = 6
_MARGIN = re.compile(r"^ +(?:[│-] ?)?")


class View:
    def __init__(self, state: PanelState, statements: Console | None, progress: Console) -> None:
        """With no console for `statements`, only progress shows."""
        self._minutes = state
        self._statements = statements
        self._progress = progress
        self._live: Live | None = None
        self._doing: dict[str, str] = {}
        """For each turn under way that is not speaking just now."""

    def recall(self, id: str) -> None:
        """What the panel is about, and all that it has said so far."""
        state, brief = self._minutes, self._minutes.brief
        about = [counted(len(brief.seats), "member"), counted(brief.rounds, "round")]
        about += [f"on {brief.subject.label}"] if brief.subject else []
        self._print(self._progress, text(f"{id} {brief.name} panel", "bold") + text(f" · {' · '.join(about)}", "dim"))
        for number in state.titles:
            self._round(number)
            for stated in state.statements:
                if stated.round == number:
                    self._statement(stated)
            for said in state.interjections:
                if said.round == number and said.text and self._statements:
                    self._quote(self._statements, text(f"The person {said.action}s", "bold"), said.text)

    def hear(self, entry: events.Entry) -> None:
        match event := entry.event:
            case events.RoundOpened():
                self._round(event.round)
            case events.Stated():
                self._statement(event)
            case events.ToolStarted():
                self._doing[event.agent] = describe_call(event.call)
            case events.Speaking():
                self._doing.pop(agent_of(event.panel, event.member, event.round), None)
            case events.Entered():
                self._print(self._progress, text(f"{event.phase}…", "dim"))
            case events.Noted():
                self._print(self._progress, text(f"note: {event.text}", "yellow"))
            case events.Retrying():
                words = f"{event.agent} retries in {event.seconds:.0f} s: {event.cause}"
                self._print(self._progress, text(words, "yellow"))
        if isinstance(event, events.Prompted) and event.agent != "judge":
            self._doing.setdefault(event.agent, "thinking")
        if self._progress.is_terminal and not self._progress.is_dumb_terminal:
            with suppress(OSError):
                self._redraw()

    def _round(self, number: int) -> None:
        title = f"Round {number}: {self._minutes.titles[number]}"
        self._print(self._statements or self._progress, text(title, "bold cyan"))

    def _statement(self, stated: events.Stated) -> None:
        self._doing.pop(agent_of(stated.panel, stated.member, stated.round), None)
        parts = [text(self._minutes.describe(stated.member), "bold"), text(ending(stated), "yellow")]
        if self._statements:
            # Later rounds and the judge know a member only by its alias.
            parts.insert(1, text(f"as {self._minutes.seat(stated.member).alias}", "dim"))
            self._quote(self._statements, Text(" ").join(filter(None, parts)), stated.text)
        else:
            self._print(self._progress, Text(" ").join([parts[0], parts[1] or text("has spoken", "dim")]))

    def _quote(self, console: Console, heading: Text, words: str) -> None:
        self._print(console, Text("\n").join([heading, *laid_out(console, barred(words)), Text()]))

    @contextmanager
    def open(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._clear()

    def _print(self, console: Console, words: Text) -> None:
        self._clear()  # The two consoles share one screen.
        with suppress(OSError):  # The panel matters more than its reader, who may have left.
            console.print(words)

    def _redraw(self) -> None:
        if not (rows := self._under_way()):
            self._clear()
        elif self._live:
            self._live.update(Group(*rows), refresh=True)
        else:
            self._live = Live(
                Group(*rows), console=self._progress, transient=True, auto_refresh=False, redirect_stdout=False
            )
            self._live.start(refresh=True)

    def _clear(self) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()
            self._live = None

    def _under_way(self) -> list[Text]:
        state, console, rows = self._minutes, self._progress, []
        number = max(state.titles, default=0)
        height = min(_TAIL_LINES, (console.height - 2) // len(state.brief.seats) - 1)
        for seat in state.brief.seats:
            doing = self._doing.get(agent_of(state.panel, seat.name, number))
            words = state.speaking.get((number, seat.name), "")
            if doing or words:
                heading = text(state.describe(seat.name), "bold") + text(f" {doing or 'speaking'}…", "dim")
                heading.truncate(console.width, overflow="ellipsis")
                tail = laid_out(console, barred(words))[-height:] if self._statements and height > 0 else []
                rows += [heading, *tail]
        return rows


def laid_out(console: Console, lines: Iterable[str]) -> list[Text]:
    """In a terminal, each row of a long line keeps the line's indent and bar, so that none passes for the host's."""
    if not console.is_terminal:
        return list(map(text, lines))
    rows = []
    for line in lines:
        margin = line[: len(line) - len(_MARGIN.sub("", line))]
        for at, row in enumerate(text(line[len(margin) :]).wrap(console, max(10, console.width - len(margin)))):
            row.rstrip()
            rows.append(Text(margin.replace("-", " ") if at else margin) + row)
    return rows
