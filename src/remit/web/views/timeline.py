"""What ran when. The clock stops between attempts, so that a long wait does not shrink everything else."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from remit.display.events import runs_on_old_code
from remit.domain import events
from remit.store.record import TicketRecord
from remit.web.views.activity import agents_by_phase

HOST, CHECKS = "host", "checks"


class Span(NamedTuple):
    label: str
    start: float
    end: float
    ok: bool | None = True
    """None for a check on the old code, which is allowed to fail."""


class Timeline(NamedTuple):
    lanes: dict[str, list[Span]]
    seconds: float


def timeline(record: TicketRecord, now: datetime) -> Timeline:
    lanes: dict[str, list[Span]] = defaultdict(list)
    open_spans: dict[str, tuple[str, float]] = {}
    clock, ticking_since, agents = 0.0, None, agents_by_phase(record.ticket)

    def end(*names: str, ok: bool = True) -> None:
        for name in filter(open_spans.__contains__, names):
            lanes[name].append(Span(*open_spans.pop(name), clock, ok))

    for entry in record.milestones:
        if ticking_since:
            clock, ticking_since = clock + (entry.at - ticking_since).total_seconds(), entry.at
        match event := entry.event:
            case events.Claimed() | events.Ended():
                end(*list(open_spans))
                ticking_since = entry.at if isinstance(event, events.Claimed) else None
            case events.Entered():
                end(HOST, *agents.values())
                open_spans[agents.get(event.phase, HOST)] = (event.phase, clock)
            case events.Spawned():
                open_spans[event.agent] = (event.task, clock)
            case events.Returned():
                end(event.agent, ok=event.ok)
            case events.RoundOpened() if record.ticket.order.mode == "panel":
                end(HOST)
                open_spans[HOST] = (event.title, clock)
            case events.CheckRan(cell=cell):
                ok = None if runs_on_old_code(event) else cell.passed
                lanes[CHECKS].append(Span(cell.command, max(clock - cell.seconds, 0), clock, ok))
    if ticking_since:
        clock += max((now - ticking_since).total_seconds(), 0)
    end(*list(open_spans))
    return Timeline(dict(sorted(lanes.items(), key=lambda lane: lane[1][0].start)), max(clock, 0.001))
