"""Finds the ticket that an event concerns."""

from remit.domain.board import Board
from remit.domain.ticket import Ticket
from remit.domain.trigger import Incoming
from remit.store import Store


def ticket_for(store: Store, board: Board, event: Incoming) -> Ticket | None:
    """The latest ticket that follows the event's commit or its thread."""
    newest_first = list(reversed(list(board.cards.values())))
    commit = event.commit if event.kind in ("ci_failed", "ci_passed") else None
    card = next((card for card in newest_first if commit and card.commit == commit), None)
    card = card or next((card for card in newest_first if event.conversation in card.threads), None)
    if card:
        return store.ticket(card.id)
    if not event.direct:
        return None
    live = store.tickets(
        [card.id for card in newest_first if card.threads and card.status in ("todo", "running", "waiting")]
    )
    candidates = [ticket for ticket in live if _is_bare_reply(store, event, ticket)]
    return candidates[0] if len(candidates) == 1 else None


def _is_bare_reply(store: Store, event: Incoming, ticket: Ticket) -> bool:
    """Whether the event is a lone "yes" or "stop", in the private chat where its author requested the ticket."""
    origin = store.triggers.get(ticket.mandate.trigger).event if ticket.mandate.trigger else None
    if origin is None or (origin.source, origin.project, origin.author) != (event.source, event.project, event.author):
        return False
    is_choice = ticket.question and ticket.question.choice(event.own_words)
    return event.says_stop or bool(is_choice and event.written_at and not event.predates(ticket.ended_at))
