"""Records what an outside agent says and does in one turn, as the same events as any Executor's."""

import json
from collections.abc import Callable, Mapping

from remit.domain import events
from remit.domain.conversation import Reply, ToolCall, ToolResult, Usage
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import clipped, printable
from remit.store import Journal

_MAX_MESSAGE = 200_000
_MAX_RESULT = 12_000


def note_once(journal: Journal, text: str) -> None:
    if (note := events.Noted(text=printable(text))) not in journal.all(events.Noted):
        journal.record(note)


class Transcript:
    """Text and usage gather until a call starts or the turn ends, and are then stored as one reply."""

    def __init__(self, model: str, redact: Callable[[str], str], record: Callable[..., None]) -> None:
        self.model = model
        self.last_message = ""
        self.usage = Usage()
        self.open_calls: dict[str, ToolCall] = {}
        self._redact = redact
        self._record = record
        self._text = ""

    def add_text(self, text: str) -> None:
        self._text += text
        if len(self._text) > 2 * _MAX_MESSAGE:
            self._text = clipped(self._redact(self._text), _MAX_MESSAGE)

    def start(self, id: str, name: str, arguments: Mapping[str, str]) -> None:
        cleaned = {key: self._clean(value, _MAX_RESULT) for key, value in arguments.items()}
        shown = json.dumps(cleaned, ensure_ascii=False)
        call = ToolCall(id=self._clean(id, 200) or "call", name=self._clean(name, 200), arguments=shown)
        self.open_calls[id] = call
        self._record(self._reply(call), events.ToolStarted(agent=EXECUTOR, call=call))

    def end(self, id: str, text: str, *, ok: bool) -> None:
        if call := self.open_calls.pop(id, None):
            result = ToolResult(call_id=call.id, name=call.name, text=self._clean(text, _MAX_RESULT), ok=ok)
            self._record(events.ToolEnded(agent=EXECUTOR, result=result))

    def end_message(self) -> None:
        if self._text.strip():
            self._record(self._reply())

    def close(self, *, answered: bool) -> None:
        """A turn that was `answered` always leaves a reply, which shows that its prompt arrived."""
        for id in list(self.open_calls):
            self.end(id, "Error: the turn ended before this call did.", ok=False)
        if answered or self._text.strip() or self.usage != Usage():
            self._record(self._reply())

    def _reply(self, *calls: ToolCall) -> events.Replied:
        text = self._clean(self._text, _MAX_MESSAGE).strip()
        reply = Reply(text=text, calls=calls, model=self._clean(self.model, 200), usage=self.usage)
        self.last_message = text or self.last_message
        self._text, self.usage = "", Usage()
        return events.Replied(agent=EXECUTOR, reply=reply)

    def _clean(self, text: str, limit: int) -> str:
        return printable(clipped(self._redact(text), limit))
