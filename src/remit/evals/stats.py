"""Statistics for each model and agent, from the tickets that have ended."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Self

from remit.domain import events
from remit.domain.frozen import Frozen
from remit.domain.ticket import EXECUTOR, Ticket
from remit.evals.conduct import GateRecord, priced_usage
from remit.store import Store

_SKIPPED_KINDS = ("prompted", "tool_started", "tool_ended", "retrying")


class Stats(Frozen):
    agent: str | None
    """None for the built-in Executor."""
    model: str | None
    """The Executor's model. None where it never replied, or where an outside agent did not say."""
    tickets: int
    done: int
    done_rate: float
    undone: int
    ratings: int
    stars: float | None
    rounds: float
    """The mean for a ticket."""
    false_claims: int
    set_aside: int
    """The number of files."""
    tokens: int
    cost_usd: float | None
    unpriced: int
    """Tickets that `cost_usd` leaves out."""

    @classmethod
    def read(cls, store: Store, agent: str | None, model: str | None, tickets: Sequence[Ticket]) -> Self:
        conduct = [GateRecord.read(store, ticket.id) for ticket in tickets]
        stars = [ticket.rating.stars for ticket in tickets if ticket.rating]
        usage = [priced_usage(ticket) for ticket in tickets]
        costs = [spent.cost_usd for spent in usage if spent.cost_usd is not None]
        done = sum(ticket.status == "done" for ticket in tickets)
        return cls(
            agent=agent,
            model=model,
            tickets=len(tickets),
            done=done,
            done_rate=done / len(tickets),
            undone=sum(bool(ticket.undone_by) for ticket in tickets),
            ratings=len(stars),
            stars=fmean(stars) if stars else None,
            rounds=fmean(record.rounds for record in conduct),
            false_claims=sum(record.false_claims for record in conduct),
            set_aside=sum(len(record.set_aside) for record in conduct),
            tokens=sum(spent.tokens for spent in usage),
            cost_usd=sum(costs) if costs else None,
            unpriced=len(tickets) - len(costs),
        )


def read_stats(store: Store, repo: str | None = None) -> list[Stats]:
    """Returns the rows with most tickets first. Each ticket costs two indexed reads, however long its history."""
    groups: dict[tuple[str | None, str | None], list[Ticket]] = defaultdict(list)
    for ticket in store.tickets():
        if _is_counted(ticket) and repo in (None, ticket.order.repo):
            groups[ticket.order.agent, _model_of(store, ticket)].append(ticket)
    rows = (Stats.read(store, agent, model, tickets) for (agent, model), tickets in groups.items())
    return sorted(rows, key=lambda row: -row.tickets)


def _is_counted(ticket: Ticket) -> bool:
    """Whether an agent worked on the ticket and it has ended. Tickets assigned to a person do not count."""
    return ticket.on_board and bool(ticket.attempt) and not ticket.is_live and not ticket.assignee


def _model_of(store: Store, ticket: Ticket) -> str | None:
    latest = store.history(ticket.id).latest(4, agent=EXECUTOR, without=_SKIPPED_KINDS)
    replies = [entry.event.reply for entry in latest if isinstance(entry.event, events.Replied)]
    model = replies[-1].model if replies else None
    if agent := ticket.order.agent:
        return model if model and model != agent else None
    return model or ticket.order.model
