"""The installation's figures, for Prometheus. They come from the store, so every server gives the same."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from remit.domain import events
from remit.domain.conversation import Usage
from remit.domain.ticket import Status
from remit.store import Store

_AFTER_THE_GATE = ("preparing", "working", "queueing", "landing")


@dataclass(frozen=True)
class _Figures:
    revision: int
    status: Status
    usage: Usage
    endings: Counter[str]
    gate_seconds: list[float]


class Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, _Figures] = {}

    def collect(self) -> Iterator[Metric]:
        store, tickets = self._store, self._tickets()
        statuses, usage = Counter(each.status for each in tickets), sum((each.usage for each in tickets), Usage())
        endings = sum((each.endings for each in tickets), Counter[str]())
        passes = [seconds for each in tickets for seconds in each.gate_seconds]

        by_status = GaugeMetricFamily("remit_tickets", "Tickets by status.", labels=["status"])
        for status in get_args(Status):
            by_status.add_metric([status], statuses[status])
        outcomes = CounterMetricFamily("remit_outcomes", "How runs of tickets ended.", labels=["outcome"])
        for outcome in ("done", "failed", "stopped", "waiting"):
            outcomes.add_metric([outcome], endings[outcome])
        tokens = CounterMetricFamily(
            "remit_tokens", "Tokens that tickets used. Input includes cached.", labels=["kind"]
        )
        for kind in ("input", "output", "cached"):
            tokens.add_metric([kind], getattr(usage, f"{kind}_tokens"))
        yield from (by_status, outcomes, tokens)
        yield GaugeMetricFamily("remit_queue_depth", "Tickets that are to do.", statuses["todo"])
        yield GaugeMetricFamily(
            "remit_triggers_pending", "Undecided events.", len(store.triggers.pending(float("inf")))
        )
        yield GaugeMetricFamily("remit_outbox_pending", "Posts that are not sent yet.", len(store.outbox.unsent()))
        yield CounterMetricFamily("remit_cost_usd", "What tickets cost, where a price is known.", usage.cost_usd or 0)
        yield GaugeMetricFamily("remit_cost_today_usd", "What counts against the daily limit.", store.spending.today())
        yield SummaryMetricFamily("remit_gate_seconds", "Passes through the gate.", len(passes), sum(passes))

    def _tickets(self) -> list[_Figures]:
        """Reads only those that run or have changed."""
        for id, revision in self._store.revisions().items():
            known = self._known.get(id)
            if known is None or known.revision != revision or known.status == "running":
                self._known[id] = self._read(id, revision)
        return list(self._known.values())

    def _read(self, id: str, revision: int) -> _Figures:
        ticket, endings, passes, began = self._store.ticket(id), Counter[str](), [], None
        for entry in self._store.history(id).of_kinds({"entered", "ended", "claimed"}):
            event = entry.event
            phase = event.phase if isinstance(event, events.Entered) else None
            if began and (phase in _AFTER_THE_GATE or phase is None):
                # A claim here means that the worker died, at a time that nothing recorded.
                passes += [] if isinstance(event, events.Claimed) else [(entry.at - began).total_seconds()]
                began = None
            elif phase == "checking":
                began = began or entry.at
            if isinstance(event, events.Ended):
                endings[event.status] += 1
        return _Figures(revision, ticket.status, ticket.usage, endings, passes)
