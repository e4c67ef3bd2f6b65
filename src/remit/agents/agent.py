"""The loop: ask the model, run its calls, and go round until it calls `finish`.

Each reply and each result is stored before it is acted on, so any process can carry on from the last event.
"""

from collections.abc import Sequence

from remit.agents.budget import GaveUp, LimitReached
from remit.agents.context import Context
from remit.agents.history import History
from remit.agents.progress import Progress
from remit.agents.prompting import relayed, sections
from remit.agents.tasks import together
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool
from remit.domain import events
from remit.domain.conversation import Reply, ToolCall, ToolResult
from remit.domain.errors import ToolError
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import printable
from remit.models import ContextTooLong

_COMPACTIONS = 3  # for one request that the provider finds too long


class Agent:
    def __init__(
        self, desk: ExecutorTools, system: str, tools: Sequence[type[Tool]], *, ends_with_text: bool = False
    ) -> None:
        self.name = desk.agent
        self.history = History(desk.journal, self.name)
        self._caller = desk.team.caller
        self._desk = desk
        self._model = desk.model
        self._tools = {tool.name: tool for tool in tools}
        self._ends_with_text = ends_with_text
        specs = [tool.spec() for tool in tools]
        self._context = Context(self._caller, self.name, self.history, system, specs, desk.team.outputs / self.name)

    def tell(self, text: str) -> None:
        self._record(events.Prompted(agent=self.name, text=text))

    async def run(self) -> events.Finished:
        self.history.catch_up()
        progress = Progress(self.name)
        await self._act()
        while self._pass_on_messages() or not self.history.finished:
            reply = await self._ask()
            results = await self._act()
            if not self.history.finished and (advice := progress.advice(reply, results)):
                self.tell(advice)
        return self.history.finished

    def _pass_on_messages(self) -> bool:
        """Between turns the Executor hears what was said in its threads. Only a request undoes its `finish`."""
        unread = self._caller.journal.all(events.Heard)[self.history.relayed :] if self.name == EXECUTOR else []
        if not unread or (self.history.finished and all(message.standing == "context" for message in unread)):
            return False
        self._record(events.Prompted(agent=self.name, text=sections(*map(relayed, unread)), relays=len(unread)))
        return True

    async def _ask(self) -> Reply:
        if self.history.steps >= (most := self._caller.limits.steps):
            raise LimitReached(f"the {self.name} reached the limit of {most} steps", "steps")
        for _ in range(_COMPACTIONS + 1):
            try:
                reply = await self._caller.reply(self.name, self._model, await self._context.request())
            except ContextTooLong as error:
                await self._context.shrink(error)
                continue
            is_answer = self._ends_with_text and reply.text.strip() and not reply.calls
            claim = [events.Finished(agent=self.name, summary=reply.text)] if is_answer else []
            self._record(events.Replied(agent=self.name, reply=reply), *claim)
            return reply
        raise GaveUp(
            f"{self._model.ref} finds the context too long even after compaction.\n"
            "Use a model with a larger context, or a shorter request."
        )

    async def _act(self) -> list[ToolResult]:
        """Run the open calls in order. Those that are parallel all start with the first of them."""
        calls = self.history.open_calls()
        parallel = [call for call in calls if call.name in self._tools and self._tools[call.name].parallel]
        outcomes: dict[str, Outcome] = {}
        results = []
        for call in calls:
            if call.id not in outcomes:
                batch = parallel if call in parallel else [call]
                outcomes |= zip((queued.id for queued in batch), await together(map(self._attempt, batch)), strict=True)
                await self._desk.checkpoint()
            results.append(self._answer(call, outcomes[call.id]))
        return results

    async def _attempt(self, call: ToolCall) -> Outcome:
        try:
            tool = self._admit(call)
            self._record(events.ToolStarted(agent=self.name, call=call))
            # A model picks its own ids and may use one again, which must not earn it an old answer.
            return await tool.run(self._desk, f"{self.name}:{self.history.steps}:{call.id}")
        except ToolError as error:
            return Outcome(f"Error: {error}", ok=False)

    def _answer(self, call: ToolCall, outcome: Outcome) -> ToolResult:
        text = self._desk.fitted(outcome.text.encode(errors="replace").decode())
        result = ToolResult(call_id=call.id, name=call.name, text=text, ok=outcome.ok, image=outcome.image)
        self._record(events.ToolEnded(agent=self.name, result=result), *outcome.events)
        return result

    def _admit(self, call: ToolCall) -> Tool:
        tool = self._tools.get(call.name)
        if tool is None:
            raise ToolError(f"there is no tool `{printable(call.name)}` here. Use one of: {', '.join(self._tools)}.")
        reply = next(message for message in reversed(self.history.whole) if isinstance(message, Reply))
        if reply.cut_off and call is reply.calls[-1]:
            raise ToolError("the output limit cut off this call, so it did not run. Send it again in smaller parts.")
        if call.id in self.history.started and not tool.repeatable:
            raise ToolError(
                "this call was interrupted, and may have run in part. Background commands have ended. "
                "Look at the state of things before you repeat it."
            )
        return tool.parse(call.arguments)

    def _record(self, *happened: events.Event) -> None:
        self._caller.journal.record(*happened)
        self.history.catch_up()
