"""Judging what a message means. Who may ask has been settled before this is called."""

from typing import Literal

from remit.agents.caller import read_form
from remit.agents.function import BadArguments, Function
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.tokens import shortened
from remit.domain.conversation import Prompt, Request
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.domain.trigger import Incoming
from remit.models import ContextTooLong, Model

_TOKENS = 4_000  # for each part


class Assessment(Function):
    """Say what the message means."""

    name = "assess"

    decision: Literal["accept", "stop", "ignore"]
    reason: str


async def assess(model: Model, event: Incoming, stop_when: str, ticket: Ticket | None) -> Assessment:
    text = sections(
        stop_when and f"The stop condition:\n{quoted('stop_condition', stop_when)}",
        event.context and quoted("context", shortened(event.context, _TOKENS)),
        f"This thread has a ticket, which is {ticket.status}:\n{quoted('ticket', ticket.title)}" if ticket else "",
        quoted("message", shortened(event.text, _TOKENS)),
    )
    request = Request(system=prompt("assess"), messages=(Prompt(text=text),), tools=(Assessment.spec(),), form=True)
    try:
        return read_form(Assessment, await model.reply(request))
    except (BadArguments, ContextTooLong) as error:
        raise RemitError(f"{model.ref} gave no usable assessment ({error})") from None
