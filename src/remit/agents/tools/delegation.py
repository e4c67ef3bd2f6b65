"""Tools that hand parts of the work to sub-agents and to the Planner."""

from typing import Literal

from pydantic import Field, JsonValue

from remit.agents import subagents
from remit.agents.history import History, as_text
from remit.agents.prompting import quoted
from remit.agents.schemas import schema_error
from remit.agents.tokens import shortened
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool, clean_globs
from remit.domain.errors import RemitError, ToolError
from remit.domain.scope import may_overlap
from remit.domain.wording import listed


class RunSubagent(Tool):
    """Give a self-contained task to a sub-agent in this worktree, and get its conclusion.

    Calls in one reply run at the same time.
    """

    name = "run_subagent"
    repeatable = True  # The sub-agent carries on from its own history.
    parallel = True

    task: str
    paths: list[str] = Field(default_factory=list, description="Globs that it may write; none means read-only")
    persona: str | None = None
    model: str | None = None
    context: Literal["fresh", "shared"] = Field("fresh", description="shared shows it your history")
    schema_: dict[str, JsonValue] | None = Field(None, alias="schema", description="JSON Schema for its result")

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        if not self.task.strip():
            raise ToolError("the task is empty.")
        try:
            persona = tools.shared.personas.get(self.persona) if self.persona else None
            model = tools.shared.caller.models.chosen("subagent", self.model or (persona.model if persona else None))
        except RemitError as error:
            raise ToolError(str(error)) from None
        paths = self._paths(tools)
        # The queue is joined before anything is awaited, so that overlapping calls run in the order given.
        async with tools.shared.subagent_queue.slot(paths):
            if self.schema_ is not None and (problem := await schema_error(self.schema_)):
                raise ToolError(f"`schema` is not a valid JSON Schema: {problem}")
            background = _history_of(tools) if self.context == "shared" else ""
            task = subagents.Assignment(key, self.task, model, paths, persona, self.schema_, background)
            return await subagents.run_subagent(tools, task)

    def _paths(self, tools: ExecutorTools) -> tuple[str, ...]:
        mandate, paths = tools.journal.ticket.mandate, clean_globs(map(tools.files.relative, self.paths))
        if paths and mandate.read_only:
            raise ToolError("the mandate is read-only, so give no paths.")
        if outside := [path for path in paths if mandate.denies(path) or not may_overlap([path], mandate.paths)]:
            raise ToolError(f"{listed(outside)}: outside the mandate. If the request needs that, call propose_scope.")
        return paths


class Plan(Tool):
    """Have the Planner study the code, and return a plan for a large or unclear goal."""

    name = "plan"
    repeatable = True

    goal: str

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        try:
            model = tools.shared.caller.models.get("planner")
        except RemitError as error:
            raise ToolError(str(error)) from None
        return await subagents.run_planner(tools, subagents.Assignment(key, self.goal, model))


def _history_of(tools: ExecutorTools) -> str:
    transcript = "\n".join(map(as_text, History(tools.journal, tools.agent).messages[1:]))
    room = tools.shared.caller.limits.context_tokens // 3
    return f"What the Executor has done so far:\n{quoted('history', shortened(transcript, room))}"
