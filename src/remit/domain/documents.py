"""The JSON that commands print and the HTTP API serves. Scripts rely on it, so fields are only ever added."""

from collections.abc import Iterable
from typing import Any

from remit.domain.board import Board
from remit.domain.events import Entry
from remit.domain.secrets import redacted_document
from remit.domain.ticket import Ticket
from remit.domain.trigger import Trigger


def ticket_document(ticket: Ticket) -> dict[str, Any]:
    order, mandate, question = ticket.order, ticket.mandate, ticket.question
    document = {
        "id": ticket.id,
        "status": ticket.status,
        "reason": ticket.reason,
        "request": order.request,
        "repo": order.repo,
        "target": order.target,
        "after": list(ticket.after),
        "title": ticket.title,
        "priority": ticket.priority,
        "assignee": ticket.assignee,
        "agent": order.agent,
        "rating": ticket.rating and ticket.rating.model_dump(exclude={"kind"}),
        "retry_at": ticket.retry_at and ticket.retry_at.isoformat(),
        "question": question and {**question.model_dump(mode="json", exclude={"key"}), "choices": question.choices},
        "commit": ticket.commit,
        "commits": list(ticket.commits or filter(None, [ticket.commit])),
        "branch": ticket.branch,
        "pull_request": ticket.pull_request and ticket.pull_request.url,
        "undone_by": ticket.undone_by,
        "report": ticket.report,
        "attachments": [file.name for file in ticket.order.attachments],
        "files": list(ticket.files),
        "size": ticket.size and ticket.size.model_dump(),
        "first_landing": ticket.outcomes[0].model_dump(mode="json") if ticket.outcomes else None,
        "follow_ups": [outcome.model_dump(mode="json") for outcome in ticket.outcomes[1:]],
        "mandate": {
            **mandate.model_dump(mode="json", exclude={"guards_imports"}),
            "actions": list(mandate.actions),
            "checks": [str(check) for check in mandate.checks],
        },
        "criteria": ticket.criteria.model_dump(mode="json"),
        "caveats": [caveat.model_dump() for caveat in ticket.caveats],
        "probes": ticket.probes.model_dump(mode="json"),
        "contenders": [contender.model_dump(mode="json") for contender in ticket.contenders],
        "left_out": [step.model_dump() for step in ticket.left_out],
        "usage": ticket.usage.model_dump(mode="json"),
        "usage_by_agent": {agent: usage.model_dump(mode="json") for agent, usage in ticket.usage_by_agent.items()},
        "opened_at": ticket.opened_at.isoformat(),
        "seconds": round(ticket.seconds, 1),
    }
    return redacted_document(document)


def board_documents(tickets: Iterable[Ticket], stored: Iterable[Ticket]) -> list[dict[str, Any]]:
    """Each ticket, with its place among all that are stored."""
    board = Board({ticket.id: ticket.card for ticket in stored})
    critical = set(board.critical_path())
    return [
        ticket_document(ticket) | {"blocked_by": board.blockers(ticket.id), "critical": ticket.id in critical}
        for ticket in tickets
    ]


def trigger_document(trigger: Trigger) -> dict[str, Any]:
    shown = trigger.event.model_dump(include={"source", "kind", "thread", "project", "author", "text", "url"})
    return redacted_document(trigger.model_dump(mode="json", exclude={"event", "tries"}) | shown)


def entry_document(entry: Entry) -> dict[str, Any]:
    return {
        "ticket": entry.ticket,
        "seq": entry.seq,
        "at": entry.at.isoformat(),
        **redacted_document(entry.event.model_dump(mode="json")),
    }
