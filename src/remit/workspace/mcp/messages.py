"""The messages on the socket: one line of JSON each way. `script.py` is the other end."""

import base64
import json
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from remit.domain.frozen import Frozen

MAX_REQUEST_BYTES = 4 * 1024 * 1024
MAX_RESULT_BYTES = 16 * 1024 * 1024
TOO_LARGE = "sent a message of over 16 MB. Ask it for less."


class ServerError(Exception):
    """The message is shown to the agent after the server's name, such as: did not answer in 120 s."""


class Request(Frozen):
    action: Literal["list", "describe", "call"]
    server: str | None = Field(default=None, max_length=256)
    tool: str = Field(default="", max_length=256)
    arguments: dict[str, Any] = Field(default_factory=dict)
    structured: bool = False


@dataclass(frozen=True)
class Binary:
    data: bytes
    media_type: str


@dataclass(frozen=True)
class Reply:
    parts: list[str | Binary]
    ok: bool = True

    def line(self) -> bytes:
        parts = [
            {"text": part}
            if isinstance(part, str)
            else {"data": base64.b64encode(part.data).decode(), "media_type": part.media_type}
            for part in self.parts
        ]
        return json.dumps({"ok": self.ok, "parts": parts}).encode() + b"\n"


def error_reply(message: str) -> Reply:
    return Reply([message], ok=False)
