"""All that `remit why` tells: who allowed a ticket, under which rule, and how far."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from rich.text import Text

from remit.cli.views.terminal import lines, text
from remit.domain import events
from remit.domain.documents import entry_document, ticket_document, trigger_document
from remit.domain.mandate import Mandate
from remit.domain.ticket import Ticket
from remit.domain.trigger import Trigger
from remit.domain.wording import headline, listed
from remit.store import Store

_AUTHORITY = (
    *(events.Opened, events.Approved, events.Mandated, events.Answered, events.FollowedUp, events.StopRequested),
    *(events.Delivered, events.Published, events.Merged, events.MarkedDone, events.Undone),
)


@dataclass(frozen=True)
class Provenance:
    ticket: Ticket
    triggers: list[Trigger]
    entries: list[events.Entry]

    @classmethod
    def read(cls, store: Store, id: str) -> Self:
        ticket = store.ticket(id)
        entries = [entry for entry in store.entries(id) if isinstance(entry.event, _AUTHORITY)]
        return cls(ticket, store.triggers.of_ticket(ticket.id), entries)

    def document(self) -> dict[str, Any]:
        chain = {
            "triggers": list(map(trigger_document, self.triggers)),
            "chain": list(map(entry_document, self.entries)),
        }
        return ticket_document(self.ticket) | chain

    def screen(self) -> Text:
        steps = [(it.received_at, *step) for it in self.triggers for step in _trigger_steps(it)]
        steps += [(entry.at, *step) for entry in self.entries if (step := _step(entry.event))]
        rows = (
            Text.assemble((f"{at.astimezone():%m-%d %H:%M:%S}  ", "dim"), f"{label:<10} ", text(headline(words, 600)))
            for at, label, words in sorted(steps, key=lambda step: step[0])
        )
        return lines(text(f"{self.ticket.id} {self.ticket.status}: {self.ticket.title}", "bold"), *rows)


def _trigger_steps(trigger: Trigger) -> Iterator[tuple[str, str]]:
    event = trigger.event
    yield "event", f"{trigger.id}: {event.kind} by {event.author or 'nobody'} in {event.conversation} {event.url}"
    rule = f"rule {trigger.rule}" if trigger.rule else "no rule"
    yield "decision", f"{trigger.decision}, under {rule} of policy {trigger.policy_version}: {trigger.reason}"


def _step(event: events.Event) -> tuple[str, str] | None:
    match event:
        case events.Opened(mandate=mandate):
            return "mandate", f"for {mandate.requester} ({mandate.origin}): {_reach(mandate)}"
        case events.Mandated():
            cause = event.difference or ("locked" if event.mandate.version == 1 else "widened by an answer")
            return "mandate", f"version {event.mandate.version}, {cause}: {_reach(event.mandate)}"
        case events.Answered() | events.FollowedUp():
            return event.kind.replace("_", " "), f"{event.by}: {event.text}"
        case events.Delivered():
            return "delivered", " on ".join(filter(None, (event.commit, event.branch))) or "a report"
        case events.Published():
            return "published", event.url
        case events.Merged():
            return "merged", event.commit or ""
        case events.Approved() | events.StopRequested() | events.MarkedDone() | events.Undone():
            return event.kind.removesuffix("_requested").replace("_", " "), f"by {event.by}"
    return None


def _reach(mandate: Mandate) -> str:
    grants = listed((f"{grant} by {grant.by}" for grant in mandate.grants), 20)
    parts = (f"paths {listed(mandate.paths, 20) or 'none'}", mandate.deny and f"deny {listed(mandate.deny, 20)}")
    return "; ".join(it for it in (*parts, grants, f"deliver {mandate.deliver}") if it)
