"""One attempt's access to its ticket: it reads all earlier events, and records new ones."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from remit.domain.events import Answered, Claimed, Ended, Entry, Event, Finished, FollowedUp, SentBack
from remit.domain.question import NeedsAnswer, Question
from remit.domain.ticket import Ticket
from remit.store.store import NewRequest, Store, Superseded

E = TypeVar("E")
Listener = Callable[[Entry], None]


class Journal:
    def __init__(self, store: Store, ticket: Ticket, listener: Listener | None = None) -> None:
        """Claims the ticket, unless it changed since it was read. Earlier attempts can then no longer write."""

        def claim_if_unchanged(now: Ticket) -> list[Event]:
            if now.card._replace(priority=ticket.priority) != ticket.card or now.stop_reason != ticket.stop_reason:
                raise Superseded(now.id)
            return [Claimed(worker=store.liveness.worker)]

        self.store = store
        self.ticket, claim = store.change(ticket.id, claim_if_unchanged)
        self.events: list[Event] = []
        self._attempt = self.ticket.attempt
        self._policy = self.ticket.mandate.policy_version
        self._by_type: defaultdict[type, list[Any]] = defaultdict(list)
        self._listener = listener
        self.followers: list[Callable[[Event], None]] = []
        """Each is called with every event from now on."""
        for entry in store.entries(ticket.id):
            self._remember(entry.event)
        if listener:
            listener(claim[0])

    def record(self, *events: Event, quietly: bool = False) -> None:
        """With `quietly`, the listener is not told: it has seen these events in another form."""
        self.ticket, entries = self.store.append(self.ticket.id, *events, attempt=self._attempt, policy=self._policy)
        if entries and entries[0].seq != len(self.events) + 1:
            # Others have added to the history: a message from a thread, a new priority.
            entries = self.store.entries(self.ticket.id, after=len(self.events))
        for entry in entries:
            self._remember(entry.event)
            if self._listener and not quietly:
                self._listener(entry)

    def confirm(self) -> Ticket:
        """Returns the current ticket. Raises Superseded if this attempt no longer holds it."""
        now = self.store.ticket(self.ticket.id)
        if now.attempt != self._attempt:
            raise Superseded(now.id)
        return now

    def heartbeat(self) -> None:
        self.store.heartbeat(self.ticket.id)

    def all(self, kind: type[E]) -> list[E]:
        return self._by_type[kind]

    def since(self, boundary: type, kind: type[E]) -> list[E]:
        """The events of one kind that came after the last of another."""
        if not self.all(boundary):
            return self.all(kind)
        recent = itertools.takewhile(lambda event: not isinstance(event, boundary), reversed(self.events))
        count = sum(isinstance(event, kind) for event in recent)
        return self.all(kind)[len(self.all(kind)) - count :]

    @property
    def rounds_used(self) -> int:
        """How often the work has gone back. A follow-up starts afresh, and so does a ticket resumed after it failed."""
        used, starts_with_a_claim = 0, False
        for event in reversed(self.events):
            match event:
                case FollowedUp():
                    break
                case Ended(status="failed"):  # The old work is checked first, and sending that back is no round.
                    return used if starts_with_a_claim else used - 1
                case SentBack():
                    used, starts_with_a_claim = used + 1, False
                case Finished(agent="executor"):
                    starts_with_a_claim = True
        return used

    def require_no_new_request(self) -> None:
        if self.confirm().unread_request:
            raise NewRequest

    def last(self, kind: type[E]) -> E | None:
        return found[-1] if (found := self.all(kind)) else None

    def by_worker(self) -> Iterator[tuple[str, Event]]:
        """Each event, with the worker that had last claimed the ticket by then."""
        worker = ""
        for event in self.events:
            worker = event.worker if isinstance(event, Claimed) else worker
            yield worker, event

    def answer(self, key: str) -> Answered | None:
        return next((answer for answer in self.all(Answered) if answer.key == key), None)

    def ask(self, question: Question) -> Answered:
        """Returns the person's answer, or raises NeedsAnswer. The resumed run then asks again, and gets it."""
        if answer := self.answer(question.key):
            return answer
        raise NeedsAnswer(question)

    def _remember(self, event: Event) -> None:
        self.events.append(event)
        self._by_type[type(event)].append(event)
        for follower in self.followers:
            follower(event)
