"""One contender's view of its ticket's journal: its own events, and those that concern every contender."""

from collections import defaultdict

from remit.domain import events, transitions
from remit.domain.contender import Contender, contender_name
from remit.domain.conversation import Usage
from remit.domain.question import Question
from remit.store.journal import Journal

_SHARED = (
    *(events.Claimed, events.Ended, events.Resumed, events.Mandated, events.SetUpProven),
    *(events.Asked, events.Answered, events.Heard),
)
_OWN_STATE = ("order", "branch", "files", "criteria", "caveats_by_criterion", "probes")


class ContenderJournal(Journal):
    """The mandate, the spending and the claim are the ticket's, so a contender can outlast none of them."""

    def __init__(self, parent: Journal, contender: Contender) -> None:
        self.store, self.events, self.followers = parent.store, [], []
        self._by_type = defaultdict(list)
        self._parent, self._number, self._attempt = parent, contender.number, parent.ticket.attempt
        order = parent.ticket.order.for_contender(contender.executor)
        self.ticket = parent.ticket.model_copy(update={"order": order, "branch": contender.branch})
        for event in parent.events:
            self._follow(event)
        parent.followers.append(self._follow)

    def record(self, *new: events.Event, quietly: bool = False) -> None:
        self._parent.record(*map(self._wrapped, new), quietly=quietly)

    def ask(self, question: Question) -> events.Answered:
        return super().ask(question.model_copy(update={"key": f"{contender_name(self._number)}:{question.key}"}))

    def history_for_ticket(self) -> list[events.Event]:
        """The events with which the ticket carries on from this contender. Their cost is counted already."""
        left_out = (*_SHARED, events.Kept, events.Entered, events.Pending, events.Installing, events.Measured)
        return [_without_usage(event) for event in self.events if not isinstance(event, left_out)]

    def _wrapped(self, event: events.Event) -> events.Event:
        return event if isinstance(event, _SHARED) else events.Contended(contender=self._number, event=event)

    def _follow(self, event: events.Event) -> None:
        own = self.ticket
        if isinstance(event, events.Contended) and event.contender == self._number:
            own = transitions.apply(own, event.event, own.opened_at)
            self._remember(event.event)
        elif isinstance(event, _SHARED):
            self._remember(event)
        self.ticket = self._parent.ticket.model_copy(update={name: getattr(own, name) for name in _OWN_STATE})


def _without_usage(event: events.Event) -> events.Event:
    if not isinstance(event, events.Replied):
        return event
    return event.model_copy(update={"reply": event.reply.model_copy(update={"usage": Usage()})})
