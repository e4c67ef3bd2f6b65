"""A ticket with the main events of its history. `remit show` and the ticket's page both read this."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

from remit.domain import events, transitions
from remit.domain.deliveries import Delivery, deliveries
from remit.domain.diff import Changes, StoredDiff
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
                ticket = transitions.apply(ticket, entry.event, entry.at)
        return cls(ticket, seq, history, history.of_kinds(_MILESTONES), store.blobs)

    def all(self, kind: type[E]) -> list[E]:
        return [entry.event for entry in self.milestones if isinstance(entry.event, kind)]

    def last(self, kind: type[E]) -> E | None:
        return next(reversed(self.all(kind)), None)

    @cached_property
    def current(self) -> list[events.Event]:
        """The milestones behind the ticket's evidence: none of a follow-up that failed or was stopped."""
        history = [entry.event for entry in self.milestones]
        if self.ticket.status == "done" and self.ticket.outcomes and self.ticket.outcomes[-1].status != "done":
            while history and not isinstance(history[-1], events.Delivered):
                history.pop()
        return history

    @property
    def deliveries(self) -> list[Delivery]:
        return deliveries(entry.event for entry in self.milestones)

    @property
    def kept(self) -> events.Kept | None:
        return next((event for event in reversed(self.current) if isinstance(event, events.Kept)), None)

    @property
    def changes(self) -> Changes | None:
        """Those of all that the ticket delivered, with the work that it has in hand."""
        for event in reversed(self.current):
            if isinstance(event, events.Kept):
                return event.changes or Changes(own=event.own)
            if isinstance(event, events.Delivered) and event.changes:
                return event.changes
        return None

    @property
    def diff(self) -> StoredDiff | None:
        """The whole ticket's. While a follow-up waits for approval, just what would be approved."""
        changes, question = self.changes, self.ticket.question
        if changes is None:
            return None
        return changes.own if question and question.held else changes.whole

    def is_restored(self, aside: events.SetAside, label: str) -> bool:
        """Whether a path or hunk that was set aside is in the ticket's change after all."""
        return (changes := self.changes) is not None and label in changes.restored.get(aside.patch, ())

    def whole_text(self, blob: str) -> str:
        path = self.blobs.path(blob)
        return path.read_bytes().decode(errors="replace") if path.exists() else f"[{path} is missing]"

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
