"""What Remit needs of a service. A channel reports and relays; it decides nothing."""

import os
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from pydantic import JsonValue

from remit.app import App
from remit.domain.errors import RemitError
from remit.domain.notice import Notice, PullRequest
from remit.domain.trigger import Incoming, Placement, Source


class HookClosed(RemitError):
    """The webhook has no secret set, so nothing may come in by it."""


class BadSignature(RemitError):
    pass


class Malformed(RemitError):
    pass


class ServiceBusy(RemitError):
    """Throttled, down or out of reach. The same call may work later."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds
        """How long the service asked to be left alone."""


class ServiceRefused(RemitError):
    """It will not work until a person mends something, which the message names."""


@dataclass(frozen=True)
class Received:
    events: Sequence[Incoming] = ()
    reply: JsonValue = None
    """The response's body, where the service expects one."""


@dataclass(frozen=True)
class Polled:
    events: Sequence[Incoming] = ()
    cursor: JsonValue = None
    """Stored with the events, and handed to the next poll."""
    placements: Sequence[Placement] = ()


@dataclass(frozen=True)
class Followed:
    """What tickets are subscribed to, and a poll should therefore look at."""

    threads: Collection[str] = ()
    commits: Mapping[str, Collection[str]] | None = None
    """By project."""


class Channel:
    """A service overrides what it has. Messages of errors never hold a secret."""

    source: ClassVar[Source]
    poll_seconds: float | None = None
    """None if it is not polled."""

    def __init__(self, app: App) -> None:
        self.app = app

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        """Verify a webhook, then read it. No I/O: it is acknowledged at once. Header names are in lower case."""
        raise HookClosed(f"{self.source} has no webhook.")

    async def poll(self, cursor: JsonValue, followed: Followed) -> Polled:
        """What has happened since the cursor, which is None the first time. Repeats do no harm."""
        return Polled()

    async def listen(self, store: Callable[[Sequence[Incoming]], Awaitable[None]]) -> None:
        """Hold a long connection until cancelled, or return at once if there is none to hold."""

    async def complete(self, event: Incoming) -> Incoming:
        """Add what takes a call to find out, before the event is decided. What is stored stays as it came."""
        return event

    async def has_permission(self, project: str, author: str, permission: str) -> bool:
        return False

    async def send(self, notice: Notice) -> None:
        """May be called again for a notice that did arrive, at any later time, and must then add nothing."""

    async def publish(self, request: PullRequest) -> tuple[str, str]:
        """The pull request's URL and its thread."""
        raise ServiceRefused(f"{self.source} has no pull requests.")

    async def examine(self) -> str:
        """For `remit doctor`: who Remit is there, and what it can reach. Writes nothing."""
        raise NotImplementedError

    async def close(self) -> None:
        pass


def secret(variable: str | None) -> str | None:
    return (os.environ.get(variable, "").strip() or None) if variable else None
