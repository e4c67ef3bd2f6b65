"""An agent's conversation, rebuilt from its events."""

import itertools
import json
from functools import partial
from pathlib import PurePosixPath

from remit.agents.prompting import prompt, relayed_message, sections
from remit.agents.request_context import loaded
from remit.agents.tokens import message_tokens, tokens_in
from remit.agents.updates import Update, describe_updates, is_update
from remit.display.calls import describe_call
from remit.domain import events
from remit.domain.conversation import Message, Prompt, Reply, ToolCall, ToolResult
from remit.domain.memo import PerObject
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import clipped, headline
from remit.store import Journal

# Shorter than this, a text costs no more than the reference that would replace it.
_FOLD_ABOVE = 400


class History:
    """`messages` only grows, except at a fold or a summary. `all_messages` is never shortened."""

    def __init__(self, journal: Journal, agent: str) -> None:
        self.messages: list[Message] = []
        self.all_messages: list[Message] = []
        self.finished: events.Finished | None = None
        self.started: set[str] = set()
        self.instructions: dict[str, str] = {}
        """By path, the nested instruction files that `messages` holds."""
        self.steps = 0
        self._relayed = 0
        self._updates: list[Update] = []
        """What changed around the Executor, and it has not been told of."""
        self.folded = 1
        """Messages before this one are folded already. The first, which holds the request, never is."""
        self._outlined = 1
        """Messages before this one are outlines or a summary already."""
        self._journal = journal
        self.agent = agent
        self._seen = 0
        self.catch_up()

    def record(self, *new: events.Event) -> None:
        self._journal.record(*new)
        self.catch_up()

    def tell(self, text: str) -> None:
        self.record(events.Prompted(agent=self.agent, text=text))

    def relay_messages(self) -> bool:
        """Tells the Executor of new messages, and of what changed around it. Only a request reopens finished work."""
        unread = self._journal.all(events.Heard)[self._relayed :] if self.agent == EXECUTOR else []
        if not (unread or self._updates) or (self.finished and all(each.standing == "context" for each in unread)):
            return False
        ticket = self._journal.ticket
        is_chat = ticket.order.mode == "chat"  # Its questions need no introduction.
        relay = partial(relayed_message, has_pull_request=bool(ticket.published_branch))
        texts = (message.text if is_chat and not message.thread else relay(message) for message in unread)
        text = sections(describe_updates(self._updates, ticket.mandate), *texts)
        self.record(events.Prompted(agent=self.agent, text=text, relays=len(unread), updates=bool(self._updates)))
        return True

    def catch_up(self) -> None:
        for event in self._journal.events[self._seen :]:
            if isinstance(event, events.AgentEvent) and event.agent == self.agent:
                self._apply(event)
            elif self.agent == EXECUTOR and self.all_messages and is_update(event):
                self._updates.append(event)
        self._seen = len(self._journal.events)

    def open_calls(self) -> list[ToolCall]:
        """Returns the last reply's calls that have no result yet."""
        answered = set()
        for message in reversed(self.all_messages):
            if isinstance(message, Reply):
                return [call for call in message.calls if call.id not in answered]
            if isinstance(message, ToolResult):
                answered.add(message.call_id)
        return []

    def latest_failures(self) -> list[ToolResult]:
        """Returns the results of the last reply's calls that failed."""
        latest = itertools.takewhile(lambda message: not isinstance(message, Reply), reversed(self.all_messages))
        return [message for message in latest if isinstance(message, ToolResult) and not message.ok][::-1]

    def with_fold(self, end: int, folder: str) -> list[Message]:
        """Returns the messages, with long texts before `end` replaced by references to files in `folder`."""
        offset = len(self.all_messages) - len(self.messages)  # A summary stands for several messages.
        unfolded = enumerate(self.messages[self.folded : end], self.folded + offset)
        folded = [_fold(message, PurePosixPath(folder, f"{number}.txt")) for number, message in unfolded]
        return [*self.messages[: self.folded], *folded, *self.messages[max(end, self.folded) :]]

    def _apply(self, event: events.AgentEvent) -> None:
        match event:
            case events.Prompted():
                if event.updates:
                    self._updates.clear()
                elif self.finished:  # The gate sends work back with what it set aside.
                    self._updates = [update for update in self._updates if not isinstance(update, events.SetAside)]
                self.finished = None
                self._relayed += event.relays
                text = self._with_instructions(event.text, event.instructions)
                self._add(Prompt(text=text, images=loaded(self._journal.store.blobs, event.images)))
            case events.Replied():
                self.steps += 1
                self.started.clear()
                self._add(event.reply)
            case events.ToolStarted():
                self.started.add(event.call.id)
            case events.ToolEnded():
                text = self._with_instructions(event.result.text, event.instructions)
                self._add(event.result.model_copy(update={"text": text}))
            case events.Finished():
                self.finished = event
            case events.Folded():
                self.messages = self.with_fold(event.end, event.folder)
                earlier, self.folded = self.folded, max(self.folded, event.end)
                if event.outlines:
                    self._outline(earlier, event.folder)
                self._keep_instructions(event.instruction_tokens)
            case events.Summarised():
                self.messages[1 : event.end] = [Prompt(text=event.text)]
                self.folded = 2 + max(0, self.folded - event.end)
                self._outlined = 2 + max(0, self._outlined - event.end)
                self._keep_instructions(event.instruction_tokens)

    def _outline(self, end: int, folder: str) -> None:
        """Turns that were folded before shrink to a line each, as the wrapping of a call is larger than its content."""
        start, offset = self._outlined, len(self.all_messages) - len(self.messages)
        if end <= start:
            return
        calls, lines = dict[str, ToolCall](), list[str]()
        for number, message in enumerate(self.messages[start:end], start + offset):
            if isinstance(message, ToolResult):
                lines.append(f"{number}: {_gist(calls.get(message.call_id))}{'' if message.ok else ' (failed)'}")
            elif message.text.strip():
                lines.append(f"[{'you' if isinstance(message, Reply) else 'host'}] {message.text}")
            calls |= {call.id: call for call in message.calls} if isinstance(message, Reply) else {}
        self.messages[start:end] = [Prompt(text=prompt("outlined", folder=folder, steps="\n".join(lines)))]
        self._outlined, self.folded = start + 1, self.folded - (end - start - 1)

    def _with_instructions(self, text: str, instructions: dict[str, str]) -> str:
        self.instructions |= instructions
        return sections(text, *instructions.values())

    def _keep_instructions(self, tokens: int) -> None:
        """Moves the newest that compaction removed to the first message. The others come again when they are due."""
        kept: list[str] = []
        for path, text in reversed(list(self.instructions.items())):
            if any(text in message.text for message in self.messages[1:]):
                continue
            if tokens_in(text) <= tokens:
                tokens -= tokens_in(text)
                kept.insert(0, text)
            else:
                del self.instructions[path]
        first = self.all_messages[0]
        self.messages[0] = first.model_copy(update={"text": sections(first.text, *kept)})

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        self.all_messages.append(message)


def as_text(message: Message) -> str:
    """Formats a message for a log."""
    match message:
        case Prompt():
            return f"[host] {message.text}"
        case Reply():
            calls = (f"[call] {call.name} {call.arguments}" for call in message.calls)
            return "\n".join([*([f"[agent] {message.text}"] if message.text else []), *calls])
        case ToolResult():
            return f"[result of {message.name}]\n{message.text}"


@PerObject
def foldable_tokens(message: Message) -> int:
    """About how many a fold would save."""
    return message_tokens(message) - message_tokens(_fold(message, PurePosixPath()))


def _gist(call: ToolCall | None) -> str:
    return headline(describe_call(call), 100) if call else "a call"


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
    """Keeps the short arguments, such as the path, so that the call still says what was done."""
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
