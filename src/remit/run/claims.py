"""Claiming a ticket, so that only one process works on it."""

from collections.abc import Iterator
from contextlib import contextmanager

from remit.app import App
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.store import Journal, Superseded
from remit.store.journal import Listener


class AlreadyRunning(RemitError):
    def __init__(self, id: str) -> None:
        super().__init__(f"{id} is running in another process.\nWatch it with `remit log {id} --follow`.")


@contextmanager
def claim(app: App, ticket: Ticket, listener: Listener | None = None) -> Iterator[Journal]:
    """Make the next attempt, if the ticket is still as given. If two try at once, one gets AlreadyRunning."""
    with app.store.liveness.hold(ticket.id, ticket.attempt + 1) as held:
        if not held:
            raise AlreadyRunning(ticket.id)
        try:
            journal = Journal(app.store, ticket, listener)
        except Superseded:
            raise AlreadyRunning(ticket.id) from None
        yield journal
