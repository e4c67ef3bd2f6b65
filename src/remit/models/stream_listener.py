"""Lets an asyncio task read its model's reply while that streams."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from remit.domain.conversation import Usage


@dataclass
class StreamListener:
    """Receives a reply's text as it streams."""

    text: Callable[[], str] = str
    price: Callable[[int, int], Usage] | None = None
    """Prices the given input and output tokens. None until the provider begins to answer."""


STREAM_LISTENER: ContextVar[StreamListener | None] = ContextVar("stream_listener", default=None)
