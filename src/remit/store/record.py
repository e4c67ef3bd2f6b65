"""A ticket with the main events of its history. `remit show` and the ticket's page both read this."""

from dataclasses import dataclass
from typing import Self, TypeVar

from remit.domain import events
from remit.domain.ticket import Ticket
from remit.store.blobs import Blobs
from remit.store.history import EVENT_TYPES, History
from remit.store.store import Store

E = TypeVar("E")

_MAX_SHOWN_BYTES = 200_000
_STEP_KINDS = {
    "prompted",
    "replied",
    "retrying",
    "tool_started",
    "tool_ended",
    "folded",
    "worked",
    "pending",
    "speaking",
}
_MILESTONES = EVENT_TYPES.keys() - _STEP_KINDS


@dataclass(frozen=True)
class TicketRecord:
    ticket: Ticket
    seq: int
    """The sequence number of its last event."""
    history: History
    milestones: list[events.Entry]
    blobs: Blobs

    @classmethod
    def read(cls, store: Store, id: str, until: int | None = None) -> Self:
        """With `until`, returns the ticket as it was after that event."""
        # The length is read first, so that a reader who watches it misses no change.
        seq = store.history(id, until).length()
        ticket, history = store.ticket(id), store.history(id, until)
        if until is not None:
            first, *rest = history.of_kinds({*_MILESTONES, "prompted", "replied"})
            assert isinstance(first.event, events.Opened)
            ticket = Ticket.open(ticket.id, first.event, first.at)
            for entry in rest:
                ticket = ticket.apply(entry.event, entry.at)
        return cls(ticket, seq, history, history.of_kinds(_MILESTONES), store.blobs)

    def all(self, kind: type[E]) -> list[E]:
        return [entry.event for entry in self.milestones if isinstance(entry.event, kind)]

    def last(self, kind: type[E]) -> E | None:
        return next(reversed(self.all(kind)), None)

    def is_truncated(self, blob: str) -> bool:
        """Whether `text` gives only the start of it."""
        return (path := self.blobs.path(blob)).exists() and path.stat().st_size > _MAX_SHOWN_BYTES

    def text(self, blob: str) -> str:
        path = self.blobs.path(blob)
        if not path.exists():
            return f"[{path} is missing]"
        with path.open("rb") as file:
            head = file.read(_MAX_SHOWN_BYTES).decode(errors="replace")
            return f"{head}\n[The rest is in {path}]" if file.read(1) else head
