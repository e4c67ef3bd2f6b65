"""The output of `remit why`: who allowed a ticket, under which rule, and what it may do."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from remit.cli.views.event_lines import label_and_summary
from remit.cli.views.terminal import lines, text
from remit.display.events import describe_mandate
from remit.domain import events
from remit.domain.documents import entry_document, ticket_document, trigger_document
from remit.domain.ticket import Ticket
from remit.domain.trigger import Trigger
from remit.domain.wording import headline
from remit.store import Store

_SHOWN_EVENTS = (
    *(events.Opened, events.Approved, events.Mandated, events.Answered),
    *(events.Resumed, events.FollowedUp, events.StopRequested),
    *(events.Delivered, events.Published, events.Merged, events.MarkedDone, events.Undone),
    *(events.Edited, events.Dropped, events.Restored),
)


def document(store: Store, ticket: Ticket) -> dict[str, Any]:
    triggers = list(map(trigger_document, store.triggers.of_ticket(ticket.id)))
    return ticket_document(ticket) | {"triggers": triggers, "chain": list(map(entry_document, _entries(store, ticket)))}


def screen(store: Store, ticket: Ticket) -> Text:
    triggers = store.triggers.of_ticket(ticket.id)
    steps = [(trigger.received_at, *step) for trigger in triggers for step in _trigger_steps(trigger)]
    steps += [(entry.at, *_event_step(entry.event)) for entry in _entries(store, ticket)]
    rows = (
        Text.assemble((f"{at.astimezone():%m-%d %H:%M:%S}  ", "dim"), f"{label:<10} ", text(headline(summary, 600)))
        for at, label, summary in sorted(steps, key=lambda step: step[0])
    )
    return lines(text(f"{ticket.id} {ticket.status}: {ticket.title}", "bold"), *rows)


def _entries(store: Store, ticket: Ticket) -> list[events.Entry]:
    return [entry for entry in store.entries(ticket.id) if isinstance(entry.event, _SHOWN_EVENTS)]


def _trigger_steps(trigger: Trigger) -> Iterator[tuple[str, str]]:
    event = trigger.event
    yield "event", f"{trigger.id}: {event.kind} by {event.author or 'nobody'} in {event.conversation} {event.url}"
    rule = f"rule {trigger.rule}" if trigger.rule else "no rule"
    yield "decision", f"{trigger.decision}, under {rule} of policy {trigger.policy_version}: {trigger.reason}"


def _event_step(event: events.Event) -> tuple[str, str]:
    if isinstance(event, events.Opened):
        mandate = event.mandate
        return "mandate", f"for {mandate.requester} ({mandate.origin}): {describe_mandate(mandate)}"
    return label_and_summary(event)
