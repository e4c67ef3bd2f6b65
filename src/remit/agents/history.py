"""An agent's conversation, as its events make it."""

import json
from pathlib import PurePosixPath

from remit.domain import events
from remit.domain.conversation import Message, Prompt, Reply, ToolCall, ToolResult
from remit.domain.wording import clipped, headline
from remit.store import Journal

# Shorter than this, a text costs no more than the reference that would replace it.
_FOLD_ABOVE = 400


class History:
    """`messages` only grows, except at a fold or a summary. `whole` is never shortened."""

    def __init__(self, journal: Journal, agent: str) -> None:
        self.messages: list[Message] = []
        self.whole: list[Message] = []
        self.finished: events.Finished | None = None
        self.started: set[str] = set()
        self.steps = 0
        self.relayed = 0
        self.folded = 1
        """Messages before this one are folded already. The first, which holds the request, never is."""
        self._journal = journal
        self._agent = agent
        self._seen = 0
        self.catch_up()

    def catch_up(self) -> None:
        for event in self._journal.events[self._seen :]:
            if isinstance(event, events.AgentEvent) and event.agent == self._agent:
                self._apply(event)
        self._seen = len(self._journal.events)

    def open_calls(self) -> list[ToolCall]:
        """The last reply's calls that have no result yet."""
        answered = set()
        for message in reversed(self.whole):
            if isinstance(message, Reply):
                return [call for call in message.calls if call.id not in answered]
            if isinstance(message, ToolResult):
                answered.add(message.call_id)
        return []

    def number(self, index: int) -> int:
        """The place in `whole` of the message at `index`, which must come after any summary."""
        return index + len(self.whole) - len(self.messages)

    def with_fold(self, end: int, folder: str) -> list[Message]:
        folded = [
            _fold(self.messages[at], PurePosixPath(folder, f"{self.number(at)}.txt")) for at in range(self.folded, end)
        ]
        return [*self.messages[: self.folded], *folded, *self.messages[max(end, self.folded) :]]

    def _apply(self, event: events.AgentEvent) -> None:
        match event:
            case events.Prompted():
                self.finished = None
                self.relayed += event.relays
                self._add(Prompt(text=event.text))
            case events.Replied():
                self.steps += 1
                self.started.clear()
                self._add(event.reply)
            case events.ToolStarted():
                self.started.add(event.call.id)
            case events.ToolEnded():
                self._add(event.result)
            case events.Finished():
                self.finished = event
            case events.Folded():
                self.messages = self.with_fold(event.end, event.folder)
                self.folded = max(self.folded, event.end)
            case events.Summarised():
                self.messages[1 : event.end] = [Prompt(text=event.text)]
                self.folded = 2 + max(0, self.folded - event.end)

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self.whole.append(message)


def as_text(message: Message) -> str:
    """A message as a person would read it in a log."""
    match message:
        case Prompt():
            return f"[host] {message.text}"
        case Reply():
            calls = (f"[call] {call.name} {call.arguments}" for call in message.calls)
            return "\n".join([*([f"[agent] {message.text}"] if message.text else []), *calls])
        case ToolResult():
            return f"[result of {message.name}]\n{message.text}"


def _fold(message: Message, file: PurePosixPath) -> Message:
    reference = f"[folded; read it back from {file}]"
    match message:
        case ToolResult() if len(message.text) > _FOLD_ABOVE or message.image:
            return message.model_copy(update={"text": f"{headline(message.text, 80)} {reference}", "image": None})
        case Reply():
            calls = tuple(_fold_call(call, reference) for call in message.calls)
            long = len(message.text) > _FOLD_ABOVE * 2
            text = f"{clipped(message.text, _FOLD_ABOVE)} {reference}" if long else message.text
            return message.model_copy(update={"text": text, "calls": calls})
        case Prompt() if len(message.text) > _FOLD_ABOVE * 10:
            return Prompt(text=f"{clipped(message.text, _FOLD_ABOVE * 8)} {reference}")
    return message


def _fold_call(call: ToolCall, reference: str) -> ToolCall:
    """Keep the short arguments, such as the path, so that the call still says what was done."""
    if len(call.arguments) <= _FOLD_ABOVE:
        return call
    try:
        given = dict(json.loads(call.arguments))
    except (ValueError, TypeError, RecursionError):
        given = {"arguments": call.arguments}
    kept = {
        key[:40]: value if len(str(value)) <= 120 else reference
        for key, value in list(given.items())[:8]
        if isinstance(key, str)
    }
    return call.model_copy(update={"arguments": json.dumps(kept)})
