"""Changing what a draft asks for, and dropping it."""

from collections.abc import Sequence
from dataclasses import dataclass

from remit.app import App
from remit.domain import events
from remit.domain.board import Board
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.scope import clean_glob
from remit.domain.ticket import Ticket
from remit.domain.wording import listed, printable
from remit.settings.text import check_task
from remit.store import Store

_CHANGES = ("edited", "dropped", "reordered", "prioritised")


@dataclass(frozen=True)
class Rewrite:
    """Each part that is given replaces the draft's own."""

    request: str | None = None
    paths: Sequence[str] | None = None
    checks: Sequence[str] | None = None
    acceptance: Sequence[str] | None = None

    def events_for(self, draft: Ticket, by: str) -> list[events.Event]:
        if self == Rewrite():
            return []
        if draft.status != "draft":
            raise RemitError(
                f"{draft.id} is {draft.status}, and only a draft can be rewritten.\n"
                "You can still add to its request, as a follow-up."
            )
        mandate = draft.mandate
        edited = events.Edited(
            by=by,
            request=draft.order.request if self.request is None else _request(self.request),
            paths=mandate.paths if self.paths is None else _globs(self.paths),
            checks=mandate.checks if self.checks is None else _checks(self.checks, mandate.checks),
            acceptance=mandate.acceptance if self.acceptance is None else _texts(self.acceptance),
        )
        return [edited]


def followers(app: App, id: str) -> list[Ticket]:
    """The tickets that cannot start until this one is done."""
    return [ticket for ticket in app.store.tickets() if id in ticket.after and ticket.status not in ("running", "done")]


def drop(app: App, id: str, by: str, *, relink: bool | None = None) -> tuple[Ticket, list[Ticket]]:
    """Returns it with its followers, which need a choice: with `relink` they take over what it came after."""
    waiting: list[Ticket] = []

    def decide(draft: Ticket) -> Sequence[events.Event]:
        if not draft.can_be_dropped:
            raise RemitError(
                f"{draft.id} is {draft.status}. Only a draft, or one stopped before it ran, can be dropped."
            )
        waiting.extend(followers(app, draft.id))
        if relink is None and any(not other.dropped for other in waiting):
            names = listed(other.id for other in waiting if not other.dropped)
            raise RemitError(
                f"without {draft.id}, {names} could never run. Nothing was changed.\nChoose whether to relink."
            )
        return [] if draft.dropped else [events.Dropped(by=by)]

    def relinked(other: Ticket) -> Sequence[events.Event]:
        after = (each for blocker in other.after for each in (dropped.after if blocker == dropped.id else [blocker]))
        return [events.Reordered(by=by, after=tuple(dict.fromkeys(after)), held_by=other.held_by)]

    with app.store.transaction():
        dropped = app.store.change(id, decide, alone=True)[0]
        changed = [app.store.change(other.id, relinked)[0] for other in waiting] if relink else waiting
    return dropped, [other for other in changed if not other.dropped]


def with_present_plan(store: Store, ticket: Ticket) -> Ticket:
    """A plan's report is what a person reads before approving, so it shows the drafts as they are now."""
    if ticket.order.mode != "plan" or not ticket.report:
        return ticket
    tickets = {other.id: other for other in store.tickets()}
    drafts = [id for id, other in tickets.items() if other.order.plan == ticket.id]
    if not any(store.history(id).of_kinds(_CHANGES) for id in drafts):
        return ticket
    from remit.run.jobs.plan import plan_report  # Slow to import.

    board = Board({id: other.card for id, other in tickets.items()})
    kept = [tickets[id] for id in board.in_order([id for id in drafts if not tickets[id].dropped])]
    report = plan_report(ticket.id, kept) if kept else f"Plan {ticket.id}: every draft was dropped."
    return ticket.model_copy(update={"report": report})


def _request(text: str) -> str:
    if not text.strip():
        raise RemitError("the request is empty.\nSay what to do, or drop the draft.")
    return check_task(text)


def _globs(paths: Sequence[str]) -> tuple[str, ...]:
    if not paths:
        raise RemitError("a draft needs a path that it may change.\nGive ** for every file.")
    try:
        return tuple(dict.fromkeys(map(clean_glob, paths)))
    except ValueError as error:
        raise RemitError(f"{error}.") from None


def _checks(commands: Sequence[str], before: Sequence[Check]) -> tuple[Check, ...]:
    """A check that stays keeps its folder, its paths and its report."""
    known = {str(check): check for check in before}
    checks = tuple(known.get(text) or Check(command=printable(text)) for text in commands if text.strip())
    if before and not checks:
        raise RemitError("with no check, its work would land unproven.\nGive a command that must pass.")
    return tuple(dict.fromkeys(checks))


def _texts(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(printable(text).strip() for text in texts if text.strip())
