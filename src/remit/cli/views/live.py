"""Progress on standard error: a live view in a terminal, and plain lines when piped."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from remit.cli.views.event_lines import event_line, notable_line
from remit.cli.views.terminal import err, text
from remit.display.calls import describe_call
from remit.display.numbers import duration, spending
from remit.domain import events, transitions
from remit.domain.contender import contender_name
from remit.domain.conversation import Usage
from remit.domain.ticket import EXECUTOR, Ticket
from remit.domain.wording import counted, headline, listed, printable
from remit.panels.state import agent_name
from remit.store.journal import Listener


@contextmanager
def progress(ticket: Ticket, every_step: bool) -> Iterator[Listener]:
    if not err.is_terminal or err.is_dumb_terminal:
        yield print_event
        return
    view = _LiveView(ticket, every_step)
    with Live(view, console=err, transient=True, refresh_per_second=8, redirect_stdout=False):
        yield view.on_event


def print_event(entry: events.Entry, *, endings: bool = False) -> None:
    if (endings or not isinstance(entry.event, events.Ended)) and (line := event_line(entry.event)):
        # A model may have written another event's later lines, so they do not get the host's prefix.
        for message in line.plain.split("\n") if isinstance(entry.event, events.SetUpProven) else [line.plain]:
            print_status(f"{entry.ticket} {message}")


def print_status(message: str) -> None:
    with suppress(OSError):  # A closed pipe must not end the run.
        print(printable(message).rstrip(), file=err.file, flush=True)


class _LiveView:
    def __init__(self, ticket: Ticket, every_step: bool) -> None:
        self._line_for = event_line if every_step else notable_line
        self._ticket = ticket
        self._started = time.monotonic() - ticket.seconds
        self._phase = "starting"
        self._activities: dict[str, str] = {}
        self._steps: Counter[str] = Counter()
        self._files = ticket.files
        self._spinner = Spinner("dots", style="cyan")

    def on_event(self, entry: events.Entry) -> None:
        event = entry.event
        self._follow_contenders(entry)
        match event:
            case events.Replied():
                self._ticket = transitions.apply(self._ticket, event, entry.at)
                self._steps[event.agent] += 1
            case events.Entered():
                self._phase, self._activities = event.phase, {}
            case events.Installing():
                self._phase = f"installing: {headline(event.command, 50)}"
            case events.ToolStarted():
                self._activities[event.agent] = describe_call(event.call)
            case events.ToolEnded() | events.Spawned():
                self._activities[event.agent] = "thinking"
            case events.Speaking():
                agent = agent_name(event.panel, event.member, event.round)
                self._activities[agent] = f"speaking: …{' '.join(event.text.split())}"
            case events.Stated():
                self._activities.pop(agent_name(event.panel, event.member, event.round), None)
            case events.Returned():
                self._activities.pop(event.agent, None)
            case events.Pending() | events.Kept():
                self._files = event.files
        if not isinstance(event, events.Ended) and (line := self._line_for(event)):
            with suppress(OSError):
                err.print(line)

    def _follow_contenders(self, entry: events.Entry) -> None:
        match entry.event:
            case events.Contended(contender=number, event=events.Replied()):
                self._ticket = transitions.apply(self._ticket, entry.event, entry.at)
                self._steps[contender_name(number)] += 1
            case events.Contended(contender=number, event=events.Entered(phase=phase)):
                self._activities[contender_name(number)] = phase
            case events.Contended(contender=number, event=events.ToolStarted(call=call)):
                self._activities[contender_name(number)] = describe_call(call)
            case events.ContenderChanged(contender=contender) if contender.outcome != "working":
                self._activities.pop(contender_name(contender.number), None)

    def _row(self, agent: str, activity: str) -> Text:
        spent = spending(self._ticket.usage_by_agent.get(agent, Usage()))
        indent = "  " if agent == EXECUTOR else "    "
        return Text.assemble(
            text(f"{indent}{agent:<9} "), (f"step {self._steps[agent]} · {spent}  ", "dim"), text(activity)
        )

    def __rich__(self) -> RenderableType:
        ticket = self._ticket
        totals = f" · {duration(round(time.monotonic() - self._started))} · {spending(ticket.usage)}"
        self._spinner.update(text=Text.assemble((f"{ticket.id} {self._phase}", "bold"), (totals, "dim")))
        # This runs in Rich's own thread, while events change the activities.
        rows = [self._row(agent, activity) for agent, activity in self._activities.copy().items()]
        if self._files:
            rows.append(text(f"  {'changed':<9} {counted(len(self._files), 'file')}: {listed(self._files, 5)}", "dim"))
        for row in rows:
            row.truncate(err.width, overflow="ellipsis")
        return Group(self._spinner, *rows)
