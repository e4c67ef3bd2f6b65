"""The agent loop: ask the model, run its calls, and repeat until it calls `finish`.

Each reply and each result is stored before it is acted on, so any process can resume from the last event.
"""

import asyncio
from collections.abc import Sequence

from remit.agents.concurrency import gather_all
from remit.agents.context import Context
from remit.agents.history import History
from remit.agents.nested_instructions import due_after
from remit.agents.progress import Progress
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool
from remit.domain import events
from remit.domain.conversation import Reply, ToolCall, ToolResult
from remit.domain.errors import LimitReached, ToolError
from remit.domain.wording import bulleted, headline, printable
from remit.models import ContextTooLong

_MAX_COMPACTIONS = 3  # for one request that the provider finds too long


class Agent:
    def __init__(
        self, tools: ExecutorTools, system: str, offered: Sequence[type[Tool]], *, ends_with_text: bool = False
    ) -> None:
        self.name = tools.agent
        self.history = History(tools.journal, self.name)
        self._caller = tools.shared.caller
        self._tools = tools
        self._model = tools.model
        self._offered = {tool.name: tool for tool in offered}
        self._ends_with_text = ends_with_text
        specs = [tool.spec() for tool in offered]
        self._context = Context(self._caller, self.history, system, specs, tools.shared.outputs / self.name)

    async def run(self) -> events.Finished:
        self.history.catch_up()
        progress = Progress(self.name)
        await self._act()
        while self.history.relay_messages() or not self.history.finished:
            reply = await self._ask()
            results = await self._act()
            if not self.history.finished and (warning := progress.warning(reply, results)):
                self.history.tell(warning)
        return self.history.finished

    async def _ask(self) -> Reply:
        if self.history.steps >= (limit := self._caller.limits.steps):
            raise LimitReached(f"the {self.name} reached the limit of {limit} steps", "steps")
        asyncio.get_running_loop().call_soon(self._tools.prepare_shell)  # It runs once the request has been sent.
        reply = await self._reply(_MAX_COMPACTIONS)
        is_answer = self._ends_with_text and reply.text.strip() and not reply.calls
        finished = [events.Finished(agent=self.name, summary=reply.text)] if is_answer else []
        self.history.record(events.Replied(agent=self.name, reply=reply), *finished)
        return reply

    async def _reply(self, compactions_left: int) -> Reply:
        request = await self._context.request()
        try:
            return await self._caller.reply(self.name, self._model, request)
        except ContextTooLong as error:
            if not (compactions_left and request.messages[1:]):  # The first message never shrinks.
                raise error.explained(
                    f"{self._model.ref} finds the context too long even after compaction.",
                    "Use a model with a larger context, or a shorter request.",
                ) from None
            await self._context.shrink(error)
        return await self._reply(compactions_left - 1)

    async def _act(self) -> list[ToolResult]:
        """Runs the open calls in order, and `finish` last. The parallel ones all start with the first of them."""
        calls = sorted(self.history.open_calls(), key=lambda call: call.name == "finish")
        parallel = [call for call in calls if call.name in self._offered and self._offered[call.name].parallel]
        outcomes: dict[str, Outcome] = {}
        results = []
        for call in calls:
            if call.id not in outcomes:
                batch = parallel if call in parallel else [call]
                done = await gather_all(map(self._run_call, batch))
                outcomes |= zip((started.id for started in batch), done, strict=True)
                await self._tools.checkpoint()
            results.append(await self._record_result(call, outcomes[call.id]))
        return results

    async def _run_call(self, call: ToolCall) -> Outcome:
        try:
            tool = self._parse_call(call)
            self.history.record(events.ToolStarted(agent=self.name, call=call))
            # A model may reuse a call id, so the key includes the step. Otherwise it could match an old answer.
            return await tool.run(self._tools, f"{self.name}:{self.history.steps}:{call.id}")
        except ToolError as error:
            return Outcome(f"Error: {error}", ok=False)

    async def _record_result(self, call: ToolCall, outcome: Outcome) -> ToolResult:
        text = self._tools.fit_result(outcome.text.encode(errors="replace").decode())
        result = ToolResult(call_id=call.id, name=call.name, text=text, ok=outcome.ok, image=outcome.image)
        due = await due_after(call, self._tools, self.history.instructions)
        self.history.record(events.ToolEnded(agent=self.name, result=result, instructions=due), *outcome.events)
        return result

    def _parse_call(self, call: ToolCall) -> Tool:
        tool = self._offered.get(call.name)
        if tool is None:
            raise ToolError(f"there is no tool `{printable(call.name)}` here. Use one of: {', '.join(self._offered)}.")
        reply = next(message for message in reversed(self.history.all_messages) if isinstance(message, Reply))
        if reply.cut_off and call is reply.calls[-1]:
            raise ToolError("the output limit cut off this call, so it did not run. Send it again in smaller parts.")
        if call.id in self.history.started and not tool.repeatable:
            raise ToolError(
                "this call was interrupted, and may have run in part. Background commands have ended. "
                "Check what it did before you repeat it."
            )
        parsed = tool.parse(call.arguments)
        if parsed.claims_done and (failed := self.history.latest_failures()):
            failures = bulleted(f"{result.name}: {headline(result.text, 200)}" for result in failed)
            raise ToolError(f"nothing was handed in, as a call beside this one failed. Deal with it first:\n{failures}")
        return parsed
