"""A cache of the board, which rereads only the tickets that changed."""

from collections.abc import Callable

from remit.domain.board import Board
from remit.domain.ticket import Card, Ticket
from remit.store.store import Store

_BATCH_SIZE = 100


class BoardCache:
    def __init__(self, store: Store, on_read: Callable[[Ticket], None] = lambda ticket: None) -> None:
        self._on_read = on_read
        self.board = Board({})
        self._store = store
        self._fingerprint: tuple[int, int] | None = None
        self._revisions: dict[str, int] = {}
        self._cards: dict[str, Card] = {}

    def refresh(self) -> bool:
        """Returns whether anything changed. When nothing has, it costs one index query."""
        fingerprint = self._store.fingerprint()
        if fingerprint == self._fingerprint:
            return False
        revisions = self._store.revisions()
        changed = [id for id, revision in revisions.items() if self._revisions.get(id) != revision]
        # In batches, as ten thousand whole tickets at once would keep the garbage collector busy.
        for at in range(0, len(changed), _BATCH_SIZE):
            for ticket in self._store.tickets(changed[at : at + _BATCH_SIZE]):
                self._cards[ticket.id] = ticket.card
                self._on_read(ticket)
        self._fingerprint, self._revisions = fingerprint, revisions
        # A blocker may have been added, and named, between the two reads. The next tick sees both.
        if all(blocker in self._cards for id in changed for blocker in self._cards[id].after):
            self.board = Board(dict(self._cards))
        return True
