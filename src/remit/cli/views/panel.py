"""A panel in a terminal: each statement as it ends, and below them the last lines of those in progress."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from remit.cli.views.event_lines import event_line
from remit.cli.views.terminal import text
from remit.display.calls import describe_call
from remit.display.events import statement_ending
from remit.domain import events
from remit.domain.wording import counted
from remit.panels.report import blockquote
from remit.panels.state import PanelState, agent_name

_TAIL_LINES = 6
_MARGIN = re.compile(r"^ +(?:[│-] ?)?")


class PanelView:
    def __init__(self, state: PanelState, statements: Console | None, progress: Console) -> None:
        """With no console for `statements`, only progress shows."""
        self._state = state
        self._statements = statements
        self._progress = progress
        self._live: Live | None = None
        self._activities: dict[str, str] = {}
        """What each member is doing while it is not speaking."""

    def print_history(self, id: str) -> None:
        """Prints the panel's heading, and everything said so far."""
        state, config = self._state, self._state.config
        about = [counted(len(config.seats), "member"), counted(config.rounds, "round")]
        about += [f"on {config.subject.label}"] if config.subject else []
        self._print(self._progress, text(f"{id} {config.name} panel", "bold") + text(f" · {' · '.join(about)}", "dim"))
        for number in state.titles:
            self._print_round(number)
            for stated in state.statements:
                if stated.round == number:
                    self._print_statement(stated)
            for interjection in state.interjections:
                if interjection.round == number and interjection.text and self._statements:
                    self._quote(self._statements, text(f"The person {interjection.action}s", "bold"), interjection.text)

    def on_event(self, entry: events.Entry) -> None:
        match event := entry.event:
            case events.RoundOpened():
                self._print_round(event.round)
            case events.Stated():
                self._print_statement(event)
            case events.ToolStarted():
                self._activities[event.agent] = describe_call(event.call)
            case events.Speaking():
                self._activities.pop(agent_name(event.panel, event.member, event.round), None)
            case events.Entered():
                self._print(self._progress, text(f"{event.phase}…", "dim"))
            case events.Noted() | events.Retrying() if line := event_line(event):
                self._print(self._progress, line)
        if isinstance(event, events.Prompted) and event.agent != "judge":
            self._activities.setdefault(event.agent, "thinking")
        if self._progress.is_terminal and not self._progress.is_dumb_terminal:
            with suppress(OSError):
                self._redraw()

    def _print_round(self, number: int) -> None:
        title = f"Round {number}: {self._state.titles[number]}"
        self._print(self._statements or self._progress, text(title, "bold cyan"))

    def _print_statement(self, stated: events.Stated) -> None:
        self._activities.pop(agent_name(stated.panel, stated.member, stated.round), None)
        parts = [text(self._state.describe(stated.member), "bold"), text(statement_ending(stated), "yellow")]
        if self._statements:
            # Later rounds and the judge know a member only by its alias.
            parts.insert(1, text(f"as {self._state.member(stated.member).alias}", "dim"))
            self._quote(self._statements, Text(" ").join(filter(None, parts)), stated.text)
        else:
            self._print(self._progress, Text(" ").join([parts[0], parts[1] or text("has spoken", "dim")]))

    def _quote(self, console: Console, heading: Text, content: str) -> None:
        self._print(console, Text("\n").join([heading, *wrap_quoted(console, blockquote(content)), Text()]))

    @contextmanager
    def open(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._clear()

    def _print(self, console: Console, content: Text) -> None:
        self._clear()  # The two consoles share one screen.
        with suppress(OSError):  # A closed pipe must not end the panel.
            console.print(content)

    def _redraw(self) -> None:
        if not (rows := self._rows_in_progress()):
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

    def _rows_in_progress(self) -> list[Text]:
        state, console, rows = self._state, self._progress, []
        number = max(state.titles, default=0)
        height = min(_TAIL_LINES, (console.height - 2) // len(state.config.seats) - 1)
        for seat in state.config.seats:
            activity = self._activities.get(agent_name(state.panel, seat.name, number))
            content = state.speaking.get((number, seat.name), "")
            if activity or content:
                heading = text(state.describe(seat.name), "bold") + text(f" {activity or 'speaking'}…", "dim")
                heading.truncate(console.width, overflow="ellipsis")
                tail = wrap_quoted(console, blockquote(content))[-height:] if self._statements and height > 0 else []
                rows += [heading, *tail]
        return rows


def wrap_quoted(console: Console, lines: Iterable[str]) -> list[Text]:
    """Wraps long lines. Each row keeps its indent and quotation bar, so that none looks like the host's own output."""
    if not console.is_terminal:
        return list(map(text, lines))
    rows = []
    for line in lines:
        margin = line[: len(line) - len(_MARGIN.sub("", line))]
        for index, row in enumerate(text(line[len(margin) :]).wrap(console, max(10, console.width - len(margin)))):
            row.rstrip()
            rows.append(Text(margin.replace("-", " ") if index else margin) + row)
    return rows
