"""`AsyncRemit`, and `Remit`, which blocks on the same methods."""

import asyncio
import functools
import logging
import os
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypedDict, TypeVar, Unpack

from pydantic import TypeAdapter, ValidationError

from remit.api.results import Checked, Event, Ticket
from remit.app import App
from remit.channels.sending import publish_now
from remit.domain import ticket as stored
from remit.domain.actions import Action
from remit.domain.documents import entry_document, ticket_document
from remit.domain.errors import RemitError
from remit.domain.order import SandboxChoice
from remit.intake.addresses import with_issues
from remit.run.attempt import run_ticket
from remit.store import Superseded
from remit.tickets import answers, cleanup, resuming, review
from remit.tickets.attachments import read_upload
from remit.tickets.check.checker import Checker
from remit.tickets.opening import open_ticket
from remit.tickets.task import FOREGROUND, Requester, Scheduling, Task

P = ParamSpec("P")
T = TypeVar("T")


class CheckOptions(TypedDict, total=False):
    """The options that `remit check` shares with `remit run`."""

    repo: str | os.PathLike[str]
    target: str | None
    scope: Sequence[str]
    deny: Sequence[str]
    checks: Sequence[str]
    allow: Sequence[Action]
    no_check: bool
    model: str | None
    sandbox: SandboxChoice


class TaskOptions(CheckOptions, total=False):
    """The options of `remit run` and `remit add`."""

    deliver: Literal["merge", "branch", "pr", "report"]
    land: Literal["auto", "ask", "clean"] | None
    best_of: int | None
    contenders: Sequence[str]
    agent: str | None
    attach: Sequence[str | os.PathLike[str]]


class AsyncRemit:
    """Remit for asyncio programs, with the same settings and store as the command."""

    def __init__(self) -> None:
        with _as_remit_error():
            self._app = App.load()
            self._store = self._app.store
        self._requester = Requester(self._app.user, "python")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections to the store."""
        self._store.close()

    async def run(self, request: str, **options: Unpack[TaskOptions]) -> Ticket:
        """Take a task as far as it goes. The result's `status` says whether it is done, failed or waiting."""
        with _as_remit_error():
            task = await with_issues(self._app, _task(request, options))
            ticket = await open_ticket(self._app, task, self._requester, FOREGROUND, require_models=True)
        return await self.resume(ticket.id)

    async def add(
        self, request: str, *, after: Sequence[str] = (), priority: int = 0, **options: Unpack[TaskOptions]
    ) -> Ticket:
        """Put a ticket on the board, for `remit work` or `resume`."""
        with _as_remit_error():
            scheduling = TypeAdapter(Scheduling).validate_python({"after": after, "priority": priority})
            task = await with_issues(self._app, _task(request, options))
            return _result(await open_ticket(self._app, task, self._requester, scheduling))

    async def check(
        self,
        ref: str = "HEAD",
        *,
        request: str | None = None,
        strict: bool = False,
        untrusted: bool = False,
        **options: Unpack[CheckOptions],
    ) -> Checked:
        """Put anyone's commits through the gate, and change nothing. The result's `ok` says whether they hold."""
        with _as_remit_error():
            task = _task(request or "", options, CheckOptions)
            return await Checker(self._app, task, self._requester, strict, untrusted).check(ref)

    async def resume(
        self, id: str, *, checks: Sequence[str] = (), model: str | None = None, allow: Sequence[Action] = ()
    ) -> Ticket:
        """Run a ticket that is new, was answered, was stopped or failed. Cancelling stops it, with its work kept.

        `checks` and `model` replace the ticket's, and `allow` adds to its grants.
        """
        with _as_remit_error(), suppress(Superseded):
            given = {"checks": checks, "model": model, "allow": allow}
            if changes := TypeAdapter(resuming.Changes).validate_python(given):
                resuming.resume(self._app, id, self._requester.name, changes, foreground=True)
            ticket = await run_ticket(self._app, id)
            if ticket.cannot_start:
                raise RemitError(ticket.latest.reason)
            if (
                ticket.status == "done"
                and ticket.mandate.deliver == "pr"
                and (problem := await publish_now(self._app, ticket))
            ):
                logging.getLogger("remit").warning("%s has no pull request yet: %s", ticket.id, problem)
        return await self.ticket(id)

    async def answer(self, id: str, text: str) -> Ticket:
        """Answer a ticket's question with yes, no, defer or your own words. `resume` then carries on."""
        return _result(answers.answer(self._app, id, text, self._requester.name)[0])

    async def land(self, id: str, message: str | None = None) -> Ticket:
        """Land work that waits for approval, with another commit message if one is given."""
        with _as_remit_error():
            review.approve_landing(self._app, id, self._requester.name, message)
        return await self.resume(id)

    async def stop(self, id: str) -> Ticket:
        """Stop a ticket, whichever process runs it, and wait until it has ended. Its work is kept."""
        with _as_remit_error():
            return _result(await cleanup.stop(self._app, id, self._requester.name))

    async def ticket(self, id: str) -> Ticket:
        """The ticket as it is now."""
        return _result(self._store.ticket(id))

    async def tickets(self) -> list[Ticket]:
        """The board's tickets, the oldest first."""
        return [_result(ticket) for ticket in self._store.tickets() if ticket.on_board]

    async def events(self, id: str) -> list[Event]:
        """A ticket's history so far, the oldest first."""
        entries = self._store.entries(self._store.ticket(id).id)
        return [Event.model_validate(entry_document(entry)) for entry in entries]


def _blocking(
    method: Callable[Concatenate[AsyncRemit, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Remit", P], T]:
    @functools.wraps(method)
    def call(self: "Remit", /, *args: P.args, **kwargs: P.kwargs) -> T:
        coroutine = method(self._async, *args, **kwargs)
        if not _is_in_event_loop():
            return asyncio.run(coroutine)
        with ThreadPoolExecutor(1) as thread:  # as in a notebook
            return thread.submit(asyncio.run, coroutine).result()

    return call


class Remit:
    """Remit for ordinary programs. Each method blocks until `AsyncRemit`'s of the same name has returned."""

    def __init__(self) -> None:
        self._async = AsyncRemit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    close = _blocking(AsyncRemit.close)
    run = _blocking(AsyncRemit.run)
    add = _blocking(AsyncRemit.add)
    check = _blocking(AsyncRemit.check)
    resume = _blocking(AsyncRemit.resume)
    answer = _blocking(AsyncRemit.answer)
    land = _blocking(AsyncRemit.land)
    stop = _blocking(AsyncRemit.stop)
    ticket = _blocking(AsyncRemit.ticket)
    tickets = _blocking(AsyncRemit.tickets)
    events = _blocking(AsyncRemit.events)


def _task(request: str, options: Mapping[str, object], known: type = TaskOptions) -> Task:
    if unknown := options.keys() - known.__annotations__.keys():
        raise RemitError(f"there is no option {min(unknown)!r}.\nChoose from {', '.join(known.__annotations__)}.")
    repo = options.get("repo", ".")
    repo = os.fspath(repo) if isinstance(repo, os.PathLike) else repo
    paths = TypeAdapter(dict[str, Sequence[Path]]).validate_python({"attach": options.get("attach", ())})["attach"]
    given = {"request": request, "repo": repo, "attachments": list(map(read_upload, paths))}
    return TypeAdapter(Task).validate_python({**options, **given})


def _result(ticket: stored.Ticket) -> Ticket:
    return Ticket.model_validate(ticket_document(ticket))


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


@contextmanager
def _as_remit_error() -> Iterator[None]:
    """For the other errors that the command reports with exit status 2."""
    try:
        yield
    except OSError as error:
        raise RemitError(str(error)) from error
    except ValidationError as error:
        first = error.errors()[0]
        advice = "\nPass a list, even of one item." if first["type"] == "sequence_str" else ""
        raise RemitError(f"`{first['loc'][0]}`: {first['msg']}.{advice}") from None
