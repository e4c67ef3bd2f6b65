"""Editing, commenting on, rating and closing tickets."""

from collections.abc import Sequence

from remit.app import App
from remit.domain import events
from remit.domain.board import find_cycle
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.domain.wording import listed, printable
from remit.tickets.drafts import Rewrite

AGENT = "agent"


def blockers_named(app: App, ids: Sequence[str]) -> tuple[str, ...]:
    """The ids in their usual spelling. The error names every unknown one."""
    found, unknown = [], []
    for id in (part for given in ids for part in given.replace(",", " ").split()):
        if ticket := app.store.find(id):
            found.append(ticket.id)
        else:
            unknown.append(id)
    if unknown:
        raise RemitError(f"--after: there is no ticket {listed(unknown)}.\nSee which there are with `remit list`.")
    return tuple(dict.fromkeys(found))


def assignee_named(name: str) -> str | None:
    """None for an agent."""
    name = " ".join(printable(name).split())
    if not name:
        raise RemitError(f"the assignee is empty.\nGive a person's name, or {AGENT}.")
    return None if name.casefold() == AGENT else name


def edit(
    app: App,
    id: str,
    by: str,
    *,
    priority: int | None = None,
    assignee: str | None = None,
    after: Sequence[str] = (),
    not_after: Sequence[str] = (),
    rewrite: Rewrite | None = None,
) -> Ticket:
    added, removed = blockers_named(app, after), blockers_named(app, not_after)

    def decide(ticket: Ticket) -> Sequence[events.Event]:
        changes = rewrite.events_for(ticket, by) if rewrite else []
        if priority is not None:
            changes.append(events.Prioritised(by=by, priority=priority))
        if (assignee is not None or added or removed) and ticket.status in ("running", "done"):
            advice = f"\nStop it first, with `remit stop {ticket.id}`." * (ticket.status == "running")
            raise RemitError(f"{ticket.id} is {ticket.status}, so only its priority can change.{advice}")
        if assignee is not None:
            changes.append(events.Assigned(by=by, person=assignee_named(assignee)))
        if added or removed:
            blockers = tuple(blocker for blocker in dict.fromkeys((*ticket.after, *added)) if blocker not in removed)
            graph = {other.id: other.after for other in app.store.tickets()} | {ticket.id: blockers}
            if cycle := find_cycle(graph):
                raise RemitError(f"that would make a cycle: {' after '.join(cycle)}. Nothing was changed.")
            changes.append(events.Reordered(by=by, after=blockers, held_by=ticket.held_by))
        if not changes:
            raise RemitError("there is nothing to change.\nSee what can change with `remit edit --help`.")
        return changes

    return app.store.change(id, decide, alone=bool(added))[0]


def comment(app: App, id: str, text: str, by: str) -> Ticket:
    """Comments are for people. They never become part of the request."""
    if not 0 < len(text.strip()) <= 100_000:
        raise RemitError("a comment is 1 to 100,000 characters.")
    return app.store.append(id, events.Commented(by=by, text=printable(text)))[0]


def rate(app: App, id: str, stars: int, comment: str | None, by: str) -> Ticket:
    """The latest rating stands, and the earlier ones stay in the history. With no comment, one's own last one stays."""
    if not 1 <= stars <= 5:
        raise RemitError(f"a rating is 1 to 5 stars, not {stars}.")
    if len(comment or "") > 10_000:
        raise RemitError("a rating's comment is at most 10,000 characters.")

    def decide(ticket: Ticket) -> Sequence[events.Event]:
        if ticket.is_live or not ticket.attempt:
            state = f"is {ticket.status}" if ticket.is_live else "never ran"
            raise RemitError(f"{ticket.id} {state}, so there is no result to rate.")
        earlier = ticket.rating.comment if ticket.rating and ticket.rating.by == by else ""
        return [events.Rated(by=by, stars=stars, comment=earlier if comment is None else printable(comment).strip())]

    return app.store.change(id, decide)[0]


def mark_done(app: App, id: str, by: str) -> Ticket:
    """For a person's own ticket, or for a branch that they merged in a way that git cannot see."""

    def decide(ticket: Ticket) -> Sequence[events.Event]:
        if ticket.card.finished:
            raise RemitError(f"{ticket.id} is done already.")
        if ticket.status != "done" and ticket.assignee is None:
            raise RemitError(
                f"{ticket.id} is an agent's, and only the gate can call that done.\n"
                f"To take it over: remit edit {ticket.id} --assignee {by}"
            )
        return [events.MarkedDone(by=by)]

    return app.store.change(id, decide)[0]
