"""Reads a stored panel, and gives it as JSON for a script or a page."""

from pathlib import Path

from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.panels.report import conclusion
from remit.panels.state import PanelState
from remit.store import Store


def read_panel_state(store: Store, id: str) -> PanelState:
    """Returns the panel that the ticket is, or else the latest review panel in its gate."""
    history = [entry.event for entry in store.entries(store.ticket(id).id)]
    if not (convened := [event for event in history if isinstance(event, events.Convened)]):
        raise RemitError(f"{id} is not a panel, and had none.\nSee what it is with `remit show {id}`.")
    return PanelState(history, convened[-1].panel)


def panel_document(ticket: Ticket, state: PanelState, transcript: Path) -> dict[str, object]:
    config, result = state.config, state.result
    statements = [
        stated.model_dump(exclude={"kind", "panel"}) | {"cut_short": stated.ending in ("cut", "interrupted")}
        for stated in state.statements
    ]
    member_fields = {"name", "alias", "role", "option", "model", "persona"}
    return {
        "id": ticket.id,
        "kind": config.name,
        "status": ticket.status,
        "reason": ticket.reason,
        "question": config.question,
        "options": config.options,
        "members": [member.model_dump(include=member_fields) for member in config.seats],
        "statements": statements,
        "result": result.model_dump(mode="json") if result else None,
        "conclusion": conclusion(state, result) if result else None,
        "transcript": str(transcript),
        "usage": ticket.usage.model_dump(),
    }
