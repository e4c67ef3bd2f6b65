"""Watching a run, and putting its questions to the person at the terminal."""

import asyncio
import os
import sys
from collections.abc import Callable

from remit.app import App
from remit.cli.command import CANNOT_START, DONE, FAILED, INTERRUPTED, WAITING, print_json
from remit.cli.views import screens
from remit.cli.views.live import progress
from remit.cli.views.terminal import err, out, text
from remit.domain.documents import ticket_document
from remit.domain.question import Question
from remit.domain.ticket import Ticket
from remit.run.attempt import run_ticket
from remit.store import StoreUnavailable, Superseded
from remit.tickets.answers import answer


async def run_in_foreground(
    app: App, id: str, as_json: bool, *, every_step: bool = False, shown: Callable[[Ticket], Ticket] | None = None
) -> int:
    """Returns the exit status. `shown` may change what the closing screen says of the ticket."""
    try:
        ticket = await _run_and_ask(app, id, every_step)
        status = {"done": DONE, "waiting": WAITING, "todo": WAITING}.get(ticket.status, FAILED)
        if ticket.cannot_start:
            status = CANNOT_START
        if ticket.status == "done" and ticket.mandate.deliver == "pr" and not await _publish(app, ticket):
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
            err.print(text(f"error: {ticket.reason}"))
        print_json(ticket_document(ticket) | ({"error": ticket.reason} if status == CANNOT_START else {}))
    else:
        out.print(screens.ending(shown(ticket) if shown else ticket))
    return status


async def _run_and_ask(app: App, id: str, every_step: bool) -> Ticket:
    while True:
        with progress(app.store.ticket(id), every_step) as listener:
            ticket = await run_ticket(app, id, listener)
        if not (ticket.question and sys.stdin and sys.stdin.isatty()):
            return ticket
        err.print(screens.question(ticket))
        if (words := await _answer_to(ticket.question)) is None:
            return ticket
        answer(app, id, words, app.user)


async def _publish(app: App, ticket: Ticket) -> bool:
    from remit.channels.sending import publish_now

    if problem := await publish_now(app, ticket):
        err.print(text(f"The pull request is not open yet: {problem}\n`remit resume {ticket.id}` tries again."))
    return not problem


async def _answer_to(question: Question) -> str | None:
    """None at Ctrl-D, which leaves the ticket waiting."""
    while (words := await prompt(" / ".join(question.choices) or "Your answer")) is not None:
        if question.choice(words) or (words and not question.choices):
            break
    return words


async def prompt(label: str) -> str | None:
    """A line from the terminal, or None at Ctrl-D."""
    err.print(f"{label} > ", end="", style="bold")
    if line := await _line():
        return line.strip()
    err.print()
    return None


async def _line() -> str:
    # input() would hold the loop, and with it Ctrl-C.
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return os.read(sys.stdin.fileno(), 65_536).decode(errors="replace")
