"""What an outside agent says and does in one turn, as the events that every Executor leaves."""

import json
from collections.abc import Callable, Mapping

from remit.domain import events
from remit.domain.conversation import Reply, ToolCall, ToolResult, Usage
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import clipped, printable
from remit.store import Journal

_LONGEST_MESSAGE = 200_000
_LONGEST_RESULT = 12_000


def note_once(journal: Journal, text: str) -> None:
    if (note := events.Noted(text=printable(text))) not in journal.all(events.Noted):
        journal.record(note)


class Transcript:
    """Text and usage gather until a call starts or the turn ends, and are then stored as one reply."""

    def __init__(self, model: str, redact: Callable[[str], str], record: Callable[..., None]) -> None:
        self.model = model
        self.last_words = ""
        self.open_calls: dict[str, ToolCall] = {}
        self._redact = redact
        self._record = record
        self._text = ""
        self._usage = Usage()

    def say(self, text: str) -> None:
        self._text += text
        if len(self._text) > 2 * _LONGEST_MESSAGE:
            self._text = clipped(self._redact(self._text), _LONGEST_MESSAGE)

    def spend(self, usage: Usage) -> None:
        self._usage += usage

    def start(self, id: str, name: str, arguments: Mapping[str, str]) -> None:
        shown = json.dumps(
            {key: self._clean(value, _LONGEST_RESULT) for key, value in arguments.items()}, ensure_ascii=False
        )
        call = ToolCall(id=self._clean(id, 200) or "call", name=self._clean(name, 200), arguments=shown)
        self.open_calls[id] = call
        self._record(self._reply(call), events.ToolStarted(agent=EXECUTOR, call=call))

    def end(self, id: str, text: str, *, ok: bool) -> None:
        if call := self.open_calls.pop(id, None):
            result = ToolResult(call_id=call.id, name=call.name, text=self._clean(text, _LONGEST_RESULT), ok=ok)
            self._record(events.ToolEnded(agent=EXECUTOR, result=result))

    def end_message(self) -> None:
        if self._text.strip():
            self._record(self._reply())

    def close(self, *, answered: bool) -> None:
        """A turn that was `answered` always leaves a reply, which shows that its prompt arrived."""
        for id in list(self.open_calls):
            self.end(id, "Error: the turn ended before this call did.", ok=False)
        if answered or self._text.strip() or self._usage != Usage():
            self._record(self._reply())

    def _reply(self, *calls: ToolCall) -> events.Replied:
        text = self._clean(self._text, _LONGEST_MESSAGE).strip()
        reply = Reply(text=text, calls=calls, model=self._clean(self.model, 200), usage=self._usage)
        self.last_words = text or self.last_words
        self._text, self._usage = "", Usage()
        return events.Replied(agent=EXECUTOR, reply=reply)

    def _clean(self, text: str, most: int) -> str:
        return printable(clipped(self._redact(text), most))
