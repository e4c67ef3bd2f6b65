"""Putting a ticket back to work, if need be with another check, another model or a further grant."""

from collections.abc import Sequence
from dataclasses import dataclass

from remit.app import App
from remit.domain import events
from remit.domain.actions import Action
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.mandate import Grant
from remit.domain.ticket import Ticket
from remit.run.models import models_for_order


@dataclass(frozen=True)
class Changes:
    checks: Sequence[str] = ()
    """In place of the mandate's."""
    model: str | None = None
    allow: Sequence[Action] = ()

    def __bool__(self) -> bool:
        return bool(self.checks or self.model or self.allow)


def resume(app: App, id: str, by: str, changes: Changes | None = None, *, foreground: bool = False) -> Ticket:
    """With `foreground` the caller runs it next. An open question is asked again if the changes do not settle it."""
    changes = changes or Changes()
    if not all(map(str.strip, changes.checks)):
        raise RemitError('the check is empty.\nGive it a command, such as "pytest -q".')
    if changes.model:
        models_for_order(app, app.store.ticket(id).order.model_copy(update={"model": changes.model}))
    resumed = events.Resumed(
        by=by, model=changes.model, checks=tuple(changes.checks), allow=tuple(changes.allow), foreground=foreground
    )

    def decide(ticket: Ticket) -> Sequence[events.Event]:
        if ticket.dropped:
            return [events.Restored(by=by)]
        _require_resumable(ticket.latest, changes)
        new: list[events.Event] = []
        if resumed.changes_mandate:
            checks = (Check(command=command) for command in dict.fromkeys(changes.checks))
            actions = [action for action in dict.fromkeys(changes.allow) if not ticket.mandate.allows(action)]
            mandate = ticket.mandate.amended(checks, (Grant(action=action, by=by) for action in actions))
            new.append(events.Mandated(mandate=mandate))
        if ticket.question and ticket.question.kind == "blocked":
            new.append(events.Answered(key=ticket.question.key, by=by, text=""))
        return [*new, resumed]

    return app.store.change(id, decide)[0]


def _require_resumable(ticket: Ticket, changes: Changes) -> None:
    id = ticket.id
    if ticket.status == "done":
        if ticket.assignee or ticket.order.mode in ("plan", "panel"):  # It takes no follow-up.
            raise RemitError(f"{id} is done already.")
        raise RemitError(f"{id} is done.\nTo ask for more, follow it up: remit tell {id} TEXT")
    if ticket.status == "running":
        raise RemitError(f"{id} is running.\nStop it first, with `remit stop {id}`.")
    if ticket.status == "draft":
        raise RemitError(f"{id} is a draft.\nRead it, then start it with `remit approve {id}`.")
    if ticket.question and not changes:
        raise RemitError(f"{id} waits for an answer.\nSee `remit show {id}`.")
    if changes and ticket.order.mode == "panel":
        raise RemitError(f"{id} is a panel, whose members and rules cannot change.\nResume it with no options.")
    if (changes.checks or changes.allow) and ticket.order.mode in ("chat", "plan"):
        raise RemitError(f"{id} is a {ticket.order.mode}, which changes nothing, so only its model can be replaced.")
