"""Keeps an agent's requests within the context limit: folds first, and summarises only if that is not enough.

Each fold costs one miss in the provider's cache. Below the limit it comes only once carrying the old results has cost
as much as that miss will, which is the cheapest rule when the number of steps to come is unknown.
"""

from collections.abc import Sequence
from pathlib import Path

from remit.agents.caller import Caller
from remit.agents.function import Function
from remit.agents.history import History, as_text, foldable_tokens
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.tokens import message_tokens, room_for_input, shortened, tokens_in
from remit.domain import events
from remit.domain.conversation import Message, Prompt, Reply, Request, ToolResult, ToolSpec
from remit.domain.errors import GaveUp, LimitReached
from remit.domain.wording import bulleted
from remit.models import ContextTooLong, ModelRefused, ModelUnavailable
from remit.store.liveness import state_folder_of

_RECENT_SHARE = 0.2  # of the free room, kept whole
_FOLDED_SHARE = 0.6  # of the free room; a history that folds to more than this is summarised
_SUMMARY_SHARE = 0.25
_WHOLE_RESULTS = 10
_WHOLE_RESULTS_SHARE = 0.4  # of the free room; if the last ten take more, fewer are kept at the limit
_CACHED_PRICE = 0.1
_LEAST_SAVING = 20_000  # tokens; a smaller saving is not worth the agent's having to read things again


class Summary(Function):
    """Record what the engineer needs to carry on."""

    name = "summary"

    goal: str
    progress: list[str]
    decisions: list[str]
    next_steps: list[str]

    def __str__(self) -> str:
        parts = {"Progress": self.progress, "Decisions": self.decisions, "Next steps": self.next_steps}
        lists = (f"{label}:\n{bulleted(items)}" for label, items in parts.items() if "".join(items).strip())
        return sections(self.goal.strip() and f"Goal: {self.goal}", *lists)


class Context:
    def __init__(self, caller: Caller, history: History, system: str, tools: Sequence[ToolSpec], folder: Path) -> None:
        self._caller = caller
        self._agent = history.agent
        self._history = history
        self._system = system
        self._tools = tuple(tools)
        self._folder = folder
        self._fixed_tokens = tokens_in(system) + sum(tokens_in(tool.model_dump_json()) for tool in tools)
        self._room = room_for_input(caller.limits.context_tokens)
        self._checked_for_move = False
        if history.folded > 1:
            self._write_files()  # A resumed run may have lost its folder.

    async def request(self) -> Request:
        self._report_move()
        if self._free() < 0:
            raise LimitReached("the request and the instructions alone do not fit in the context", "context_tokens")
        if self._size(self._history.messages) > self._free():
            await self._compact(self._free())
        elif self._is_worth_folding(end := self._start_of_last_results()):
            self._fold(end, outlines=True)
        return Request(system=self._system, messages=tuple(self._history.messages), tools=self._tools)

    async def shrink(self, error: ContextTooLong) -> None:
        """Lowers the limit for good and compacts, as the provider counts differently or has less room."""
        size = self._size(self._history.messages)
        fixed = self._room - self._free()
        reported = room_for_input(error.limit) if error.limit else self._room
        self._room = min(self._room, max(min(reported, fixed + size * 3 // 4), fixed + 2_000))
        await self._compact(min(self._free(), size * 3 // 4))

    def _report_move(self) -> None:
        """Tells an agent that moved to another machine how its paths changed. The history stays, for the cache."""
        if self._checked_for_move:
            return
        self._checked_for_move = True
        journal = self._caller.journal
        here = journal.store.liveness.worker
        own = [(worker, event) for worker, event in journal.by_worker() if getattr(event, "agent", None) == self._agent]
        replies = [index for index, (_, event) in enumerate(own) if isinstance(event, events.Replied)]
        if not replies or all(worker == here for worker, _ in own[replies[-1] :]):
            return
        earlier = sorted({state_folder_of(worker) for worker, _ in own} - {state_folder_of(here)})
        paths = (
            f"Paths above that start with {folder}/ now start with {state_folder_of(here)}/." for folder in earlier
        )
        notice = events.Prompted(agent=self._agent, text=sections(prompt("moved"), *paths))
        if own[-1][1] != notice:
            self._history.record(notice)

    async def _compact(self, free: int) -> None:
        history = self._history
        recent, last_results = self._recent_start(free * _RECENT_SHARE), self._start_of_last_results()
        if self._size(history.messages[last_results - 1 :]) <= free * _WHOLE_RESULTS_SHARE:
            recent = min(recent, last_results)
        if self._size(history.with_fold(recent, str(self._folder))) <= free * _FOLDED_SHARE:
            self._fold(recent)
        elif self._size(history.messages[:recent]) > free * _SUMMARY_SHARE:
            await self._summarise(recent, free)
        if self._size(history.messages) > free:
            self._fold(len(history.messages))
        if self._size(history.messages) > self._free():
            # Even folded, the last turn is too large: hundreds of calls, or long reasoning.
            await self._summarise(len(history.messages), free)

    def _recent_start(self, share: float) -> int:
        """Returns where the turns that stay whole begin: at a reply, so that no call is parted from its result."""
        messages = self._history.messages
        start, size = len(messages), 0
        for index in range(len(messages) - 1, 0, -1):
            size += message_tokens(messages[index])
            if isinstance(messages[index], Reply):
                if size > share and start < len(messages):
                    break
                start = index
        return start

    def _start_of_last_results(self) -> int:
        """Returns the index of the reply that made the first of the calls whose results stay whole."""
        messages, results = self._history.messages, 0
        for index in range(len(messages) - 1, 0, -1):
            results += messages[index].role == "tool"
            if results >= _WHOLE_RESULTS and messages[index].role == "assistant":
                return index
        return 1

    def _is_worth_folding(self, end: int) -> bool:
        history = self._history
        old = history.messages[history.folded : end]
        if sum(map(message_tokens, old)) < _LEAST_SAVING:
            return False
        saved = carried = 0
        for message in old:
            carried += saved * (message.role == "assistant")
            saved += foldable_tokens(message)
        sent_again = self._size(history.messages[history.folded - 1 :]) - saved
        return saved >= _LEAST_SAVING and (carried + saved) * _CACHED_PRICE >= sent_again * (1 - _CACHED_PRICE)

    def _fold(self, end: int, *, outlines: bool = False) -> None:
        if end > self._history.folded:
            self._record(events.Folded(agent=self._agent, end=end, folder=str(self._folder), outlines=outlines))

    async def _summarise(self, end: int, free: int) -> None:
        first, *older = self._history.messages[:end]
        summary = await self._ask_for_summary(first, older) or _outline(older)
        text = shortened(summary, int(free * _SUMMARY_SHARE))
        log = self._folder / "history.log"
        self._record(events.Summarised(agent=self._agent, end=end, text=prompt("summarised", log=log, summary=text)))

    async def _ask_for_summary(self, first: Message, older: list[Message]) -> str:
        assert isinstance(first, Prompt)
        system = prompt("summary")
        transcript = shortened("\n".join(map(as_text, older)), int(self._free() * 0.9))
        try:
            text = sections(first.text, quoted("history", transcript))
            return str(await self._caller.fill("summary", Summary, system, text))
        except LimitReached:
            raise
        except (GaveUp, ModelRefused, ModelUnavailable, ContextTooLong) as error:
            self._caller.journal.record(events.Noted(text=f"no summary came, so the host wrote an outline: {error}"))
            return ""

    def _record(self, event: events.Folded | events.Summarised) -> None:
        self._write_files()
        spare = self._room - self._fixed_tokens - message_tokens(self._history.all_messages[0])
        self._history.record(event.model_copy(update={"instruction_tokens": min(self._room // 8, spare // 4)}))

    def _write_files(self) -> None:
        """Writes each message to a file of its own, for references, and all of them to one log, for grep."""
        self._folder.mkdir(parents=True, exist_ok=True)
        messages = self._history.all_messages
        unwritten = len(messages)
        while unwritten and not (self._folder / f"{unwritten - 1}.txt").exists():
            unwritten -= 1
        with (self._folder / "history.log").open("a", encoding="utf-8") as log:
            for number in range(unwritten, len(messages)):
                text = as_text(messages[number]) + "\n"
                log.write(text)
                (self._folder / f"{number}.txt").write_text(text, encoding="utf-8")

    def _free(self) -> int:
        """Returns the tokens available for all that follows the first message."""
        return self._room - self._fixed_tokens - message_tokens(self._history.messages[0])

    @staticmethod
    def _size(messages: Sequence[Message]) -> int:
        return sum(map(message_tokens, messages[1:]))


def _outline(messages: Sequence[Message]) -> str:
    """Returns a fallback for a summary: the earlier summaries, the host's prompts and the calls made."""
    kept = (message for message in messages if not isinstance(message, ToolResult))
    return "\n".join(as_text(message) if isinstance(message, Prompt) else as_text(message)[:200] for message in kept)
