"""Adding to a ticket's request: a correction while it runs, or a follow-up afterwards."""

from collections.abc import Sequence

from remit.app import App
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.ticket import EXECUTOR, Ticket
from remit.git import Repository
from remit.settings.text import check_task


def last_chat(app: App, repo: Repository) -> str:
    for ticket in reversed(app.store.tickets()):
        if ticket.order.mode == "chat" and ticket.order.repo == repo.name:
            return ticket.id
    raise RemitError(f"there is no chat about {repo.name} to follow up.\nLeave out --continue to start one.")


def follow_up_chat(app: App, id: str, text: str, by: str) -> Ticket:
    if (ticket := app.store.ticket(id)).order.mode != "chat":
        raise RemitError(f"{ticket.id} is not a chat.\nTo follow it up, use `remit tell {ticket.id} TEXT`.")
    if ticket.status == "running" and not app.is_abandoned(ticket):
        raise RemitError(f"{ticket.id} is being answered elsewhere.\nAdd to it with `remit tell {ticket.id} TEXT`.")
    return tell(app, id, text, by)


def tell(app: App, id: str, text: str, by: str) -> Ticket:
    """A running Executor gets it between two steps. A ticket that has ended goes on, with its mandate as it was."""
    check_task(text)

    def decide(ticket: Ticket) -> Sequence[events.Event]:
        if ticket.order.mode == "chat" and ticket.status == "done":
            return [events.FollowedUp(by=by, text=text), events.Prompted(agent=EXECUTOR, text=text)]
        if not (ticket.on_board or ticket.order.mode == "chat") or ticket.assignee:
            raise RemitError(f"{ticket.id} has no Executor to tell.")
        if ticket.dropped:
            raise RemitError(f"{ticket.id} was dropped.\nRestore it first, with `remit retry {ticket.id}`.")
        if ticket.undone_by:
            raise RemitError(f"{ticket.id} was undone, so there is nothing to follow up.\nOpen a new ticket.")
        return ticket.events_for_request(events.Heard(by=by, standing="request", text=text))

    return app.store.change(id, decide)[0]


def hand_to_daemon(app: App, id: str, by: str) -> None:
    """For a chat or a plan that goes on away from the terminal in which it began. Nothing else would run it."""

    def decide(ticket: Ticket) -> Sequence[events.Event]:
        is_stranded = ticket.foreground and ticket.order.mode in ("chat", "plan") and ticket.status == "todo"
        return [events.Resumed(by=by)] if is_stranded else []

    app.store.change(id, decide)
