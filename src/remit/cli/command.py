"""What all commands share: their common options, their exit statuses and how errors show."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from remit.domain.errors import Failed, RemitError
from remit.domain.secrets import redacted, redacted_document
from remit.domain.wording import printable

if TYPE_CHECKING:
    from remit.app import App
    from remit.domain.ticket import Ticket
    from remit.tickets.task import Requester

DONE, FAILED, CANNOT_START, WAITING, INTERRUPTED = 0, 1, 2, 3, 130

AsJson = Annotated[bool, typer.Option("--json", help="Write JSON alone to standard output.")]
TicketId = Annotated[str, typer.Argument(metavar="ID", help="A ticket, such as T-1.")]
RepoOption = Annotated[str, typer.Option("--repo", metavar="DIR", help="A checkout, or a name from [repos].")]
ModelOption = Annotated[str | None, typer.Option(metavar="REF", help="provider:model, for every role.")]
SandboxOption = Annotated[
    Literal["auto", "container", "none"],
    typer.Option(help="A container needs an image. With none, commands can do all that you can. Receipts record it."),
]


def command(function: Callable[..., Any]) -> Callable[..., None]:
    """Run a command, which may be async, and exit with the status that it returns."""

    @functools.wraps(function)
    def wrapped(**arguments: Any) -> None:
        try:
            result = function(**arguments)
            status = _run(result) if inspect.iscoroutine(result) else result
        except BrokenPipeError:
            raise
        except (RemitError, OSError) as error:
            print(f"error: {printable(redacted(str(error)))}", file=sys.stderr)
            if arguments.get("as_json"):
                print_json({"error": str(error)})
            status = FAILED if isinstance(error, Failed) else CANNOT_START
        except KeyboardInterrupt:
            status = INTERRUPTED
        raise typer.Exit(status or DONE)

    return wrapped


def load_app() -> "App":
    from remit.app import App

    return App.load()


def print_json(document: object) -> None:
    # Escaped to ASCII, it survives any locale, and no character in it can steer a terminal.
    print(json.dumps(redacted_document(document)), flush=True)


def print_ticket(ticket: "Ticket", as_json: bool, message: str) -> None:
    from remit.domain.documents import ticket_document

    if as_json:
        print_json(ticket_document(ticket))
    else:
        print(printable(redacted(message)))


def print_progress(message: str) -> None:
    print(printable(redacted(message)), file=sys.stderr, flush=True)


def requester(app: "App") -> "Requester":
    from remit.tickets.task import Requester

    return Requester(app.user, "cli")


def _run(job: Coroutine[Any, Any, int | None]) -> int | None:
    """Ctrl-C, a closed terminal and SIGTERM all cancel the job, which then cleans up."""
    import asyncio
    import signal

    async def cancellable() -> int | None:
        task = asyncio.ensure_future(job)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        try:
            return await task
        except asyncio.CancelledError:
            return INTERRUPTED

    return asyncio.run(cancellable())
