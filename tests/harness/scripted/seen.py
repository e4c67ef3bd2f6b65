"""A request as the server saw it, the same for all four APIs."""

import json
import re
from dataclasses import dataclass, field
from email.message import Message


class Invalid(Exception):
    """A request that the real service would answer with 400."""


def require(condition, message):
    if not condition:
        raise Invalid(message)


@dataclass
class Turn:
    role: str
    """user, assistant or tool."""
    text: str = ""
    calls: list = field(default_factory=list)
    call_id: str | None = None
    reasoning: str = ""
    """What proves that an assistant's reasoning came back: its signature, or else its text."""
    images: list = field(default_factory=list)
    """In base64."""


@dataclass
class Seen:
    path: str
    raw: bytes
    body: dict
    headers: Message
    port: int
    """The client's port, which tells its connections apart."""
    lane: str = "executor"
    tools: list = field(default_factory=list)
    """The names of the tools offered."""
    schemas: dict = field(default_factory=dict)
    forced: bool = False
    """The model had to call a tool."""
    system: str = ""
    turns: list = field(default_factory=list)

    @property
    def text(self):
        """All text of all messages, with the calls' arguments and without the system prompt."""
        return "\n".join(text for turn in self.turns for text in (turn.text, *(c.arguments for c in turn.calls)))

    @property
    def results(self):
        return [turn.text for turn in self.turns if turn.role == "tool"]

    @property
    def calls(self):
        return [call for turn in self.turns for call in turn.calls]

    @property
    def images(self):
        return [image for turn in self.turns for image in turn.images]

    @property
    def last(self):
        return self.turns[-1].text


def check_history(turns):
    """Applies the rules that all four APIs share."""
    require(turns, "messages must not be empty")
    require(turns[0].role == "user", "the first message must be the user's")
    require(turns[-1].role != "assistant", "the conversation must not end with the assistant's message")
    used, waiting = set(), set()
    for turn in turns:
        if turn.role == "tool":
            require(turn.call_id in waiting, f"result {turn.call_id!r} answers no call of the last reply")
            waiting.remove(turn.call_id)
            continue
        require(not waiting, f"calls {sorted(waiting)} have no result")
        for call in turn.calls:
            _check_call(call)
            require(call.id not in used, f"call id {call.id!r} is used twice")
            used.add(call.id)
            waiting.add(call.id)
    require(not waiting, f"calls {sorted(waiting)} have no result")


def _check_call(call):
    require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call.id or ""), f"invalid call id {call.id!r}")
    require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call.name), f"invalid tool name {call.name!r}")
    require(as_object(call.arguments) is not None, f"the arguments of {call.id} are not a JSON object")


def as_object(text):
    """The object that a strict parser reads, or None."""
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
