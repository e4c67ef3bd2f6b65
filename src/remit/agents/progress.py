"""Detects an agent that makes no progress: it calls no tool, or repeats the same calls."""

import re
from collections import deque
from collections.abc import Sequence

from remit.agents.prompting import prompt
from remit.domain.conversation import Reply, ToolResult
from remit.domain.errors import GaveUp

_MAX_IDLE_REPLIES = 3
_WARN_AFTER, _STOP_AFTER = 4, 7  # repeats of the same cycle
_MAX_CYCLE = 3
_DURATION = re.compile(r"\d+\.\d+ ?m?s\b")


class Progress:
    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._idle = 0
        self._turns: deque[int] = deque(maxlen=_STOP_AFTER * _MAX_CYCLE)

    def warning(self, reply: Reply, results: Sequence[ToolResult]) -> str | None:
        """Returns what to tell the agent after this turn, if anything. Raises GaveUp once warnings have failed."""
        if not reply.calls:
            self._idle += 1
            if self._idle > _MAX_IDLE_REPLIES:
                raise GaveUp(f"the {self._agent} replied {self._idle} times in a row without calling a tool.")
            return prompt("no_call")
        self._idle = 0
        # A test run that fails the same way twice differs only in how long it took.
        seen = [_DURATION.sub("", result.text) for result in results]
        self._turns.append(hash((*((call.name, call.arguments) for call in reply.calls), *seen)))
        repeats = max(self._repeats(length) for length in range(1, _MAX_CYCLE + 1))
        if repeats >= _STOP_AFTER:
            raise GaveUp(f"the {self._agent} was stopped for repeating the same calls in a loop, with no progress.")
        return prompt("repeating") if repeats >= _WARN_AFTER else None

    def _repeats(self, length: int) -> int:
        """Returns how many times in a row the last `length` turns have occurred."""
        turns = list(reversed(self._turns))
        changes = (index for index in range(length, len(turns)) if turns[index] != turns[index - length])
        return next(changes, len(turns)) // length
