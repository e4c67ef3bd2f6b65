"""Leaves the optional parts of a request out once a server has refused them.

Without this, one stale signature or one corrupt image would fail every later request of its run.
"""

import re

from remit.domain.conversation import Message, Reply, Request, ToolResult
from remit.models.failures import Failure

_FORCED_CHOICE = re.compile(r"tool[ _]?choice|function[ _]calling[ _](mode|config)")
_REASONING = re.compile(r"signature|encrypted[ _]content|thinking.? block|type .{0,2}reasoning|duplicate item")
_IMAGE = re.compile(r"image|multi-?modal|\bvision")


class UnsupportedFeatures:
    def __init__(self) -> None:
        self._refuses_forced_calls = False
        self._refused: set[int] = set()

    def learn_from(self, failure: Failure, sent: Request) -> bool:
        """Remembers which part of `sent` the failure blames. Returns False if it blames none."""
        # llama.cpp and Ollama report what they do not support with 500.
        if failure.status not in (400, 404, 415, 422, 500):
            return False
        if sent.form and failure.find(_FORCED_CHOICE):
            self._refuses_forced_calls = True
            return True
        blamed = {
            fingerprint
            for message in sent.messages
            if (fingerprint := _fingerprint(message)) is not None
            and failure.find(_REASONING if isinstance(message, Reply) else _IMAGE)
        }
        self._refused |= blamed
        return bool(blamed)

    def strip(self, request: Request) -> Request:
        if self._refuses_forced_calls:
            request = request.model_copy(update={"form": False})
        if self._refused:
            request = request.model_copy(update={"messages": tuple(map(self._strip_message, request.messages))})
        return request

    def _strip_message(self, message: Message) -> Message:
        if _fingerprint(message) not in self._refused:
            return message
        if isinstance(message, Reply):
            return message.model_copy(update={"native": None})
        return message.model_copy(update={"image": None, "text": f"{message.text}\n(The model refused the image.)"})


def _fingerprint(message: Message) -> int | None:
    """Returns a hash of the message's reasoning or image, if it has one."""
    if isinstance(message, Reply) and message.native:
        return hash(repr(message.native))
    if isinstance(message, ToolResult) and message.image:
        return hash(message.image.base64)
    return None
