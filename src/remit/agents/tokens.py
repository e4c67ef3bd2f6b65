"""Sizes in tokens, estimated high.

No tokeniser fits every provider. Three bytes a token is about right for Chinese and for dense code,
and leaves room to spare for English.
"""

import json

from remit.domain.conversation import Message, Reply, images_of
from remit.domain.memo import PerObject
from remit.domain.wording import clipped

_BYTES_PER_TOKEN = 3
_OVERHEAD_TOKENS = 30  # a message's or a call's role, id and punctuation
IMAGE_TOKENS = 1_600


def tokens_in(text: str) -> int:
    # Line ends and quotes are often tokens of their own.
    size = len(text) if text.isascii() else len(text.encode())
    return (size + text.count("\n") + text.count('"')) // _BYTES_PER_TOKEN + 1


@PerObject
def message_tokens(message: Message) -> int:
    tokens = _OVERHEAD_TOKENS + tokens_in(message.text)
    if isinstance(message, Reply):
        tokens += sum(_OVERHEAD_TOKENS + tokens_in(call.arguments) for call in message.calls)
        tokens += tokens_in(json.dumps(message.native, ensure_ascii=False)) if message.native else 0
    return tokens + IMAGE_TOKENS * len(images_of(message))


def room_for_input(context_tokens: int) -> int:
    """Returns the context less a reserve for the reply, which providers count against the same window."""
    return context_tokens - min(16_000, context_tokens // 8)


def shortened(text: str, tokens: int) -> str:
    """Returns the head and the tail of a text, in about so many tokens."""
    return clipped(text, max(200, len(text) * tokens // tokens_in(text)))
