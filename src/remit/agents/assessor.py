"""Asks a model what an incoming message means. The host has already decided that its author may ask."""

from typing import Literal

from remit.agents.caller import fill_once
from remit.agents.function import BadArguments, Function
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.tokens import shortened
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.domain.trigger import Incoming
from remit.models import ContextTooLong, Models

_PART_TOKENS = 4_000


class Assessment(Function):
    """Say what the message means."""

    name = "assess"

    decision: Literal["accept", "stop", "ignore"]
    reason: str


async def assess(models: Models, event: Incoming, stop_when: str, ticket: Ticket | None) -> Assessment:
    text = sections(
        stop_when and f"The stop condition:\n{quoted('stop_condition', stop_when)}",
        event.context and quoted("context", shortened(event.context, _PART_TOKENS)),
        f"This thread has a ticket, which is {ticket.status}:\n{quoted('ticket', ticket.title)}" if ticket else "",
        quoted("message", shortened(event.text, _PART_TOKENS)),
    )
    try:
        return await fill_once(models, "eval", Assessment, prompt("assess"), text)
    except (BadArguments, ContextTooLong) as error:
        raise RemitError(f"{models.ref('eval')} gave no usable assessment ({error})") from None
