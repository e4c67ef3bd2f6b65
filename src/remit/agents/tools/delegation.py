"""Handing parts of the work to sub-agents and to the Planner."""

from typing import Literal

from pydantic import Field, JsonValue

from remit.agents import subagents
from remit.agents.history import History, as_text
from remit.agents.personas import Persona
from remit.agents.prompting import quoted
from remit.agents.schemas import fault_in
from remit.agents.tokens import shortened
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool
from remit.domain.errors import RemitError, ToolError
from remit.domain.scope import clean_glob, may_overlap
from remit.domain.wording import listed
from remit.models import Model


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

    async def run(self, desk: ExecutorTools, key: str) -> Outcome:
        if not self.task.strip():
            raise ToolError("the task is empty.")
        try:
            persona = desk.team.personas.get(self.persona) if self.persona else None
            model = self._model(desk, persona)
        except RemitError as error:
            raise ToolError(str(error)) from None
        paths = self._paths(desk)
        # The queue is joined before anything is awaited, so that overlapping calls run in the order given.
        async with desk.team.turns.take(paths):
            if self.schema_ is not None and (fault := await fault_in(self.schema_)):
                raise ToolError(f"`schema` is not a valid JSON Schema: {fault}")
            background = _history_of(desk) if self.context == "shared" else ""
            task = subagents.Assignment(key, self.task, model, paths, persona, self.schema_, background)
            return await subagents.run_subagent(desk, task)

    def _paths(self, desk: ExecutorTools) -> tuple[str, ...]:
        mandate = desk.journal.ticket.mandate
        try:
            paths = tuple(map(clean_glob, self.paths))
        except ValueError as error:
            raise ToolError(str(error)) from None
        if paths and mandate.read_only:
            raise ToolError("the mandate is read-only, so give no paths.")
        if outside := [path for path in paths if mandate.denies(path) or not may_overlap([path], mandate.paths)]:
            raise ToolError(f"{listed(outside)}: outside the mandate. If the request needs that, call propose_scope.")
        return paths

    def _model(self, desk: ExecutorTools, persona: Persona | None) -> Model:
        models = desk.team.caller.models
        wanted = self.model or (persona and persona.model)
        return models.chosen("subagent", wanted) if wanted else models.get("subagent")


class Plan(Tool):
    """Have the Planner study the code, and return a plan for a large or unclear goal."""

    name = "plan"
    repeatable = True

    goal: str

    async def run(self, desk: ExecutorTools, key: str) -> Outcome:
        try:
            model = desk.team.caller.models.get("planner")
        except RemitError as error:
            raise ToolError(str(error)) from None
        return await subagents.run_planner(desk, subagents.Assignment(key, self.goal, model))


def _history_of(desk: ExecutorTools) -> str:
    transcript = "\n".join(map(as_text, History(desk.journal, desk.agent).messages[1:]))
    room = desk.team.caller.limits.context_tokens // 3
    return f"What the Executor has done so far:\n{quoted('history', shortened(transcript, room))}"
