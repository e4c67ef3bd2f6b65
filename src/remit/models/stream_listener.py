"""Reading a reply while it streams."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from remit.domain.conversation import Usage


@dataclass
class StreamListener:
    """One task's way to the reply that is on its way to it."""

    text: Callable[[], str] = str
    price: Callable[[int, int], Usage] | None = None
    """The cost of so many tokens in and out. None until a provider begins to answer."""


STREAM_LISTENER: ContextVar[StreamListener | None] = ContextVar("ear", default=None)
