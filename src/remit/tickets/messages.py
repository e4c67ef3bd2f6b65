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
    return tell(app, id, text, by)


def tell(app: App, id: str, text: str, by: str) -> Ticket:
    """A running Executor gets it between two steps. A ticket that has ended goes on, with its mandate as it was."""
    check_task(text)

    def decide(ticket: Ticket) -> Sequence[events.Event]:
        if ticket.order.mode == "chat":
            if ticket.status != "done":
                raise RemitError(f"{ticket.id} has not answered its last question.\nSee `remit show {ticket.id}`.")
            return [events.FollowedUp(by=by, text=text), events.Prompted(agent=EXECUTOR, text=text)]
        if not ticket.on_board or ticket.assignee:
            raise RemitError(f"{ticket.id} has no Executor to tell.")
        if ticket.undone_by:
            raise RemitError(f"{ticket.id} was undone, so there is nothing to follow up.\nOpen a new ticket.")
        return ticket.events_for_request(events.Heard(by=by, standing="request", text=text))

    return app.store.change(id, decide)[0]
