"""Progress on standard error: a live view in a terminal, and plain lines when piped."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from remit.cli.views.event_lines import describe_call, event_line, notable
from remit.cli.views.terminal import duration, err, spending, text
from remit.domain import events
from remit.domain.conversation import Usage
from remit.domain.ticket import EXECUTOR, Ticket
from remit.domain.wording import counted, headline, listed, printable
from remit.panels.state import agent_of
from remit.store.journal import Listener


@contextmanager
def progress(ticket: Ticket, every_step: bool) -> Iterator[Listener]:
    if not err.is_terminal or err.is_dumb_terminal:
        yield print_line
        return
    view = _View(ticket, every_step)
    with Live(view, console=err, transient=True, refresh_per_second=8, redirect_stdout=False):
        yield view.hear


def print_line(entry: events.Entry, *, endings: bool = False) -> None:
    if (endings or not isinstance(entry.event, events.Ended)) and (line := event_line(entry.event)):
        # The lines of any other event may be a model's, and must not pass for the host's.
        for words in line.plain.split("\n") if isinstance(entry.event, events.SetUpProven) else [line.plain]:
            print_words(f"{entry.ticket} {words}")


def print_words(words: str) -> None:
    with suppress(OSError):  # The run matters more than its reader, who may have left.
        print(printable(words).rstrip(), file=err.file, flush=True)


class _View:
    def __init__(self, ticket: Ticket, every_step: bool) -> None:
        self._worth_a_line = event_line if every_step else notable
        self._ticket = ticket
        self._started = time.monotonic() - ticket.seconds
        self._phase = "starting"
        self._doing: dict[str, str] = {}
        self._steps: Counter[str] = Counter()
        self._files = ticket.files
        self._spinner = Spinner("dots", style="cyan")

    def hear(self, entry: events.Entry) -> None:
        event = entry.event
        match event:
            case events.Replied():
                self._ticket = self._ticket.then(event, entry.at)
                self._steps[event.agent] += 1
            case events.Entered():
                self._phase, self._doing = event.phase, {}
            case events.Installing():
                self._phase = f"installing: {headline(event.command, 50)}"
            case events.ToolStarted():
                self._doing = self._doing | {event.agent: describe_call(event.call)}
            case events.ToolEnded() | events.Spawned():
                self._doing = self._doing | {event.agent: "thinking"}
            case events.Speaking():
                agent = agent_of(event.panel, event.member, event.round)
                self._doing = self._doing | {agent: f"speaking: …{' '.join(event.text.split())}"}
            case events.Stated():
                self._leave(agent_of(event.panel, event.member, event.round))
            case events.Returned():
                self._leave(event.agent)
            case events.Pending() | events.Kept():
                self._files = event.files
        if not isinstance(event, events.Ended) and (line := self._worth_a_line(event)):
            with suppress(OSError):
                err.print(line)

    def _leave(self, agent: str) -> None:
        self._doing = {name: it for name, it in self._doing.items() if name != agent}

    def _row(self, agent: str, doing: str) -> Text:
        spent = spending(self._ticket.usage_by_agent.get(agent, Usage()))
        indent = "  " if agent == EXECUTOR else "    "
        return Text.assemble(
            text(f"{indent}{agent:<9} "), (f"step {self._steps[agent]} · {spent}  ", "dim"), text(doing)
        )

    def __rich__(self) -> RenderableType:
        ticket = self._ticket
        totals = f" · {duration(time.monotonic() - self._started)} · {spending(ticket.usage)}"
        self._spinner.update(text=Text.assemble((f"{ticket.id} {self._phase}", "bold"), (totals, "dim")))
        rows = [self._row(agent, doing) for agent, doing in self._doing.items()]
        if self._files:
            rows.append(text(f"  {'changed':<9} {counted(len(self._files), 'file')}: {listed(self._files, 5)}", "dim"))
        for row in rows:
            row.truncate(err.width, overflow="ellipsis")
        return Group(self._spinner, *rows)
