"""Notices, from the token count, a server that drops part of a prompt and answers as if it had read it all.

Ollama leaves out the oldest messages until the rest fits, and then cuts what is still too long to its limit.
"""

import re
from typing import NamedTuple

from remit.domain.conversation import Message, Reply, Request, ToolSpec
from remit.domain.memo import PerObject

# No tokeniser in use joins many of these into one token.
_PIECE = re.compile(r"[A-Za-z]+|[^\x00-\x7f]{1,4}")
_LEAST_TOKENS_PER_PIECE = 0.6
_SMALLEST_LIMIT = 2_048
_MAX_CONVERSATIONS = 64


class _Counted(NamedTuple):
    messages: tuple[Message, ...]
    tokens: int


class TruncationCheck:
    def __init__(self) -> None:
        self._latest: dict[int, _Counted] = {}
        """The last request of each conversation that was read whole."""

    def limit_met(self, request: Request, tokens: int) -> int | None:
        """Returns about the server's limit if it cannot have read all of the request in so many tokens."""
        key = hash((request.system, *(message.text for message in request.messages[:1])))
        before = self._latest.get(key)
        if before and request.messages[: len(before.messages)] != before.messages:
            before = None
        if _stops_at_a_limit(request, tokens, before) or _is_too_few(request, tokens, before):
            return max(_SMALLEST_LIMIT, _next_power_of_two(max(tokens, before.tokens if before else 0)))
        self._latest.pop(key, None)
        self._latest[key] = _Counted(request.messages, tokens)
        if len(self._latest) > _MAX_CONVERSATIONS:
            del self._latest[next(iter(self._latest))]
        return None


def size_of(request: Request) -> int:
    """In characters."""
    return _fixed_size(request) + sum(map(_size, request.messages))


def _stops_at_a_limit(request: Request, tokens: int, before: _Counted | None) -> bool:
    if tokens < _SMALLEST_LIMIT - 2 or _next_power_of_two(tokens) - tokens > 2:
        return False
    has_stalled = before and tokens == before.tokens and len(request.messages) > len(before.messages)
    return bool(has_stalled) or size_of(request) > 4.2 * tokens


def _is_too_few(request: Request, tokens: int, before: _Counted | None) -> bool:
    """A server keeps the system prompt and the last message. Fewer tokens mean that it leaves cached ones uncounted."""
    size, kept = size_of(request), _fixed_size(request) + _size(request.messages[-1])
    if not before:
        is_suspect = max(_SMALLEST_LIMIT, kept / 6 if request.messages[1:] else 0) <= tokens < size / 6
        return is_suspect and tokens < _least_tokens(request.messages)
    new = request.messages[len(before.messages) :]
    earlier_size = size - sum(map(_size, new))
    # Servers drop old reasoning, and some give the same made-up count every time.
    has_reasoning = any(message.role == "assistant" and message.native for message in request.messages)
    if has_reasoning or tokens == before.tokens or not 1.2 * before.tokens <= earlier_size <= 6 * before.tokens:
        return False
    return 0.85 * kept * before.tokens / earlier_size <= tokens < before.tokens + _least_tokens(new)


def _least_tokens(messages: tuple[Message, ...]) -> float:
    return _LEAST_TOKENS_PER_PIECE * sum(len(_PIECE.findall(_text(message))) for message in messages)


def _fixed_size(request: Request) -> int:
    return len(request.system) + sum(map(_tool_size, request.tools))


@PerObject
def _tool_size(tool: ToolSpec) -> int:
    return len(f"{tool.description}{tool.parameters}")


@PerObject
def _size(message: Message) -> int:
    return len(_text(message))


def _text(message: Message) -> str:
    return (
        message.text + "".join(call.arguments for call in message.calls) if isinstance(message, Reply) else message.text
    )


def _next_power_of_two(number: int) -> int:
    return 1 << (number - 1).bit_length()
