"""The interface between Remit and a service. A channel passes messages in and out, and makes no decisions."""

import hmac
import os
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import JsonValue

from remit.app import App
from remit.domain.errors import RemitError, ServiceRefused
from remit.domain.notice import Notice, PullCheck, PullRequest
from remit.domain.trigger import Incoming, Placement, Source
from remit.settings.intake import Rule


class HookClosed(RemitError):
    """The webhook has no secret configured, so it accepts nothing."""


class BadSignature(RemitError):
    """A webhook request's signature is missing or wrong."""


class Malformed(RemitError):
    """A webhook request's body cannot be read."""


class ApiError(ServiceRefused):
    """The service rejected one request. `code` is the HTTP status, or the service's own error code."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Received:
    events: Sequence[Incoming] = ()
    reply: JsonValue = None
    """The response's body, where the service expects one."""


@dataclass(frozen=True)
class Polled:
    events: Sequence[Incoming] = ()
    cursor: JsonValue = None
    """Stored with the events, and passed to the next poll."""
    placements: Sequence[Placement] = ()
    is_unfinished: bool = False
    """Something is still being posted, so the next poll should come soon."""


@dataclass(frozen=True)
class Followed:
    """The threads and commits that tickets follow, which a poll must check."""

    threads: Collection[str] = ()
    commits: Mapping[str, Collection[str]] | None = None
    """Commit ids by project."""


@dataclass(frozen=True)
class Discussion:
    title: str
    posts: Sequence[tuple[str, str]]
    """Each one's author and text, with the description first."""


class Channel:
    """A service overrides the methods that it supports. Error messages must never contain a secret."""

    source: ClassVar[Source]
    table: Any
    """The channel's table in the settings. A subclass declares its type."""
    has_board: ClassVar[bool] = False
    """Whether threads are issues on a board, which are told when work starts and finishes."""
    can_reply: ClassVar[bool] = True
    can_edit: ClassVar[bool] = False
    """Whether a ticket has one status comment, which is rewritten as the work goes on."""
    poll_seconds: float | None = None
    """None if the service is not polled."""

    def __init__(self, app: App, table: Any) -> None:
        self.app = app
        self.table = table

    @classmethod
    def covers(cls, app: App, rule: Rule, project: str) -> bool:
        """Whether a rule for this service applies to events from the project."""
        return project.casefold() == rule.repo.casefold()

    @classmethod
    def lists(cls, rule: Rule, author: str) -> bool:
        """Whether the author is one of the rule's requesters."""
        return author in rule.requesters

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        """Verifies and parses a webhook request, with no I/O. Header names are in lower case."""
        raise HookClosed(f"{self.source} has no webhook.")

    async def poll(self, cursor: JsonValue, followed: Followed) -> Polled:
        """Returns the events since the cursor, which is None at first. Repeating an event does no harm."""
        return Polled()

    async def listen(self, store: Callable[[Sequence[Incoming]], Awaitable[None]]) -> None:
        """Keeps a connection open until cancelled, and passes its events to `store`."""

    async def complete(self, event: Incoming) -> Incoming:
        """Adds details that need an API call, just before triage. The stored event does not change."""
        return event

    async def discussion(self, address: str) -> Discussion | None:
        """Fetches the issue with this web address from the configured API. None if the address is not of one."""
        return None

    async def has_permission(self, project: str, author: str, permission: str) -> bool:
        return False

    async def send(self, notice: Notice) -> None:
        """Posts the notice. It may be called again for one that did arrive, and must then post nothing."""

    async def publish(self, request: PullRequest) -> tuple[str, str]:
        """Opens or updates a pull request. Returns its URL and its thread."""
        raise ServiceRefused(f"{self.source} has no pull requests.")

    async def check_pull(self, request: PullCheck) -> None:
        """Runs `remit check` on a pull request, and posts the result."""
        raise ServiceRefused(f"{self.source} has no pull requests.")

    async def check(self) -> str:
        """Describes Remit's account and access for `remit doctor`. Changes nothing on the service."""
        raise NotImplementedError

    async def close(self) -> None:
        pass


def secret(variable: str | None) -> str | None:
    return (os.environ.get(variable, "").strip() or None) if variable else None


def redact(text: str, secrets: Iterable[str]) -> str:
    for value in filter(None, secrets):
        text = text.replace(value, "[secret]")
    return text


def is_signature(given: str, key: str, body: bytes) -> bool:
    """Whether `given` is `sha256=` followed by the body's HMAC-SHA256 in hex."""
    expected = "sha256=" + hmac.new(key.encode(errors="surrogateescape"), body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), given.encode(errors="replace"))
