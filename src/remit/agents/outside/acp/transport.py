"""Messages to and from the program. The library's own transport skips broken lines, and takes any length."""

import asyncio
import json
import logging
from typing import Any

from remit.agents.outside.process import MAX_LINE_BYTES, Process
from remit.domain.wording import headline, printable

_ADVICE = 'Only the protocol may go to standard output. For a program that does not speak it, set protocol = "plain".'
_TURN_BYTES = 2**30
_LINE_COST = 1024  # Charged for each line, so that a flood of small messages also uses up the budget.

logging.getLogger("acp").addHandler(logging.NullHandler())  # Keeps an agent's text off the terminal.


class Transport:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._budget = _TURN_BYTES

    def reset_budget(self) -> None:
        self._budget = _TURN_BYTES

    async def send(self, message: dict[str, Any]) -> None:
        self._process.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        while True:
            await asyncio.sleep(0)  # Each message is dealt with before the next is read.
            try:
                line = await self._process.output.readline()
            except ValueError:
                return self._fail(f"sent a line of over {MAX_LINE_BYTES >> 20} MB")
            if not line:
                return None
            self._budget -= len(line) + _LINE_COST
            if self._budget < 0:
                return self._fail("floods standard output")
            if line.strip():
                self._process.note_activity()
                if message := _message(line):
                    return message
                excerpt = printable(headline(self._process.redact(line.decode(errors="replace")), 200))
                return self._fail(f"sent broken JSON: {excerpt}", _ADVICE)

    async def close(self) -> None:
        self._process.end_input()

    def _fail(self, what: str, *advice: str) -> dict[str, Any] | None:
        self._process.fail(self._process.error(what, *advice))
        return None


def _message(line: bytes) -> dict[str, Any] | None:
    try:
        message = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    match message:
        case {"method": str()} | {"id": _, "result": _} | {"id": _, "error": dict()}:
            return dict(message)
    return None
