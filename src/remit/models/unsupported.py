"""Leaves the optional parts of a request out once a server has refused them.

Without this, one stale signature or one corrupt image would fail every later request of its run.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from remit.domain.conversation import Image, Message, Prompt, Reply, Request, images_of
from remit.models.errors import ModelRefused
from remit.models.failures import Failure

_FORCED_CHOICE = re.compile(r"tool[ _]?choice|function[ _]calling[ _](mode|config)")
_REASONING = re.compile(r"signature|encrypted[ _]content|thinking.? block|type .{0,2}reasoning|duplicate item")
_IMAGE = re.compile(r"image|multi-?modal|\bvision")
_REFUSALS = (400, 404, 415, 422, 500)  # llama.cpp and Ollama report what they do not support with 500.
_LEFT_OUT = "(The model's server refused the image, so you cannot see it. If that matters, say so.)"


class UnsupportedFeatures:
    def __init__(self) -> None:
        self._refuses_forced_calls = False
        self._reasoning: set[int] = set()
        self._images: set[Image] = set()

    def learn_from(self, failure: Failure, sent: Request) -> bool:
        """Remembers the forced call or the reasoning that the failure blames. Returns False if it blames neither."""
        if failure.status not in _REFUSALS:
            return False
        if sent.form and failure.find(_FORCED_CHOICE):
            self._refuses_forced_calls = True
            return True
        reasoned = (message for message in sent.messages if isinstance(message, Reply) and message.native)
        blamed = set(map(_fingerprint, reasoned)) if failure.find(_REASONING) else set()
        self._reasoning |= blamed
        return bool(blamed)

    def gives_up_images(self, failure: Failure, error: Exception | None, sent: Request) -> bool:
        """Whether to try again with fewer images. `error` is what the failure would otherwise end the call with."""
        is_named = failure.status in _REFUSALS and failure.find(_IMAGE)
        is_unexplained = failure.status in (400, 415, 422) and isinstance(error, ModelRefused)
        # Compaction makes any other body smaller, but it never touches the first message.
        is_too_large = failure.status == 413 and _images_in(sent.messages[:1])
        if not (is_named or is_unexplained or is_too_large):
            return False
        # The server has taken those before the last reply once, so they go last.
        new = list(takewhile(lambda message: not isinstance(message, Reply), reversed(sent.messages)))
        blamed = _images_in(new) or _images_in(sent.messages)
        self._images |= blamed
        return bool(blamed)

    def strip(self, request: Request) -> Request:
        if self._refuses_forced_calls:
            request = request.model_copy(update={"form": False})
        if self._reasoning or self._images:
            request = request.model_copy(update={"messages": tuple(map(self._strip_message, request.messages))})
        return request

    def _strip_message(self, message: Message) -> Message:
        if isinstance(message, Reply):
            return message.model_copy(update={"native": None}) if _fingerprint(message) in self._reasoning else message
        if self._images.isdisjoint(images_of(message)):
            return message
        without: dict[str, object] = {"images": ()} if isinstance(message, Prompt) else {"image": None}
        return message.model_copy(update=without | {"text": f"{message.text}\n{_LEFT_OUT}"})


def _fingerprint(reply: Reply) -> int:
    return hash(repr(reply.native))


def _images_in(messages: Sequence[Message]) -> set[Image]:
    return {image for message in messages for image in images_of(message)}
