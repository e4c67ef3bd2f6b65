"""Watching a run, and putting its questions to the person at the terminal."""

import asyncio
import sys
from collections.abc import Callable

from remit.app import App
from remit.cli.command import CANNOT_START, DONE, FAILED, INTERRUPTED, WAITING, print_json
from remit.cli.prompt import prompt
from remit.cli.views import screens
from remit.cli.views.live import progress
from remit.cli.views.terminal import err, out, text
from remit.domain.documents import ticket_document
from remit.domain.question import Question
from remit.domain.ticket import Ticket
from remit.run.attempt import AlreadyRunning, run_ticket
from remit.store import StoreUnavailable, Superseded
from remit.tickets.answers import answer

_POLL_SECONDS = 0.2


async def run_in_foreground(
    app: App,
    id: str,
    as_json: bool,
    *,
    every_step: bool = False,
    answered: bool = False,
    shown: Callable[[Ticket], Ticket] | None = None,
) -> int:
    """Returns the exit status. `shown` may change what the closing screen says of the ticket.

    Once this command has `answered` a question, a daemon may take the ticket first. The command then waits for it.
    """
    try:
        ticket = await _run_and_ask(app, id, every_step, answered)
        status = {"done": DONE, "waiting": WAITING, "todo": WAITING}.get(ticket.latest.status, FAILED)
        if ticket.cannot_start:
            status = CANNOT_START
        if ticket.latest.status == "done" and ticket.mandate.deliver == "pr" and not await _publish(app, ticket):
            status = WAITING
    except asyncio.CancelledError:
        status = INTERRUPTED
    except Superseded:
        status = FAILED
    except StoreUnavailable as error:
        err.print(text(f"paused: {error}\nThen carry on with `remit resume {id}`."))
        return WAITING
    ticket = app.store.ticket(id)
    if as_json:
        if status == CANNOT_START:
            err.print(text(f"error: {ticket.latest.reason}"))
        print_json(ticket_document(ticket) | ({"error": ticket.latest.reason} if status == CANNOT_START else {}))
    else:
        out.print(screens.ending(shown(ticket) if shown else ticket, app.store))
    return status


async def _run_and_ask(app: App, id: str, every_step: bool, answered: bool) -> Ticket:
    while True:
        try:
            with progress(app.store.ticket(id), every_step) as listener:
                ticket = await run_ticket(app, id, listener)
        except AlreadyRunning:
            if not answered:
                raise
            ticket = await _wait_for_other_process(app, id)
            if ticket.status in ("todo", "running"):
                continue
        if not (ticket.question and sys.stdin and sys.stdin.isatty()):
            return ticket
        err.print(screens.held(ticket) if ticket.question.held else screens.question(ticket))
        if (words := await _answer_to(ticket.question)) is None:
            return ticket
        ticket, answered = answer(app, id, words, app.user, ticket.question)[0], True
        if ticket.latest.status == "stopped":
            return ticket


async def _wait_for_other_process(app: App, id: str) -> Ticket:
    err.print(text(f"Another process has taken {id}. Waiting for it.", "dim"))
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        if (ticket := app.store.ticket(id)).status != "running" or app.is_abandoned(ticket):
            return ticket


async def _publish(app: App, ticket: Ticket) -> bool:
    from remit.channels.sending import publish_now

    if problem := await publish_now(app, ticket):
        err.print(text(f"The pull request is not open yet: {problem}\n`remit resume {ticket.id}` tries again."))
    return not problem


async def _answer_to(question: Question) -> str | None:
    """None at Ctrl-D, which leaves the ticket waiting."""
    if question.held:
        return await _decision_on(question)
    while (words := await prompt(" / ".join(question.choices) or "Your answer")) is not None:
        if question.choice(words) or (words and not question.choices) or _is_sentence(words):
            break
    return words


async def _decision_on(question: Question) -> str | None:
    while (words := await prompt("yes / no / edit the message / or say what should change")) is not None:
        if words.casefold() in ("e", "edit", "edit the message"):
            if message := await prompt("Land it with this message"):
                return f"land --message {message}"
        elif question.choice(words) or _is_sentence(words):
            break
    return words


def _is_sentence(words: str) -> bool:
    """A lone word is more likely a slip than a request, and would be paid for."""
    return len(words.split()) > 1 or not words.isascii()
