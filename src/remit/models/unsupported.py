"""Optional parts of a request, left out once a server has refused them.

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
        self._unforced = False
        self._refused: set[int] = set()

    def make(self, failure: Failure, sent: Request) -> bool:
        """Gives up the part of `sent` that the failure blames. False if there is none."""
        # llama.cpp and Ollama report what they do not support with 500.
        if failure.status not in (400, 404, 415, 422, 500):
            return False
        if sent.form and failure.find(_FORCED_CHOICE):
            self._unforced = True
            return True
        blamed = {
            fingerprint
            for message in sent.messages
            if (fingerprint := _fingerprint(message)) is not None
            and failure.find(_REASONING if isinstance(message, Reply) else _IMAGE)
        }
        self._refused |= blamed
        return bool(blamed)

    def apply(self, request: Request) -> Request:
        if self._unforced:
            request = request.model_copy(update={"form": False})
        if self._refused:
            messages = (_bare(m) if _fingerprint(m) in self._refused else m for m in request.messages)
            request = request.model_copy(update={"messages": tuple(messages)})
        return request


def _fingerprint(message: Message) -> int | None:
    """Stands for the message's optional part, if it has one."""
    if isinstance(message, Reply) and message.native:
        return hash(repr(message.native))
    if isinstance(message, ToolResult) and message.image:
        return hash(message.image.base64)
    return None


def _bare(message: Message) -> Message:
    if isinstance(message, Reply):
        return message.model_copy(update={"native": None})
    return message.model_copy(update={"image": None, "text": f"{message.text}\n(The model refused the image.)"})
