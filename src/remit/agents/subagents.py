"""Agents that the Executor starts. They share its worktree, and none of them can start another."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field, JsonValue

from remit.agents.agent import Agent
from remit.agents.instructions import skills_offered, standing_instructions
from remit.agents.opening import map_of_target, proven_setup
from remit.agents.personas.persona import Persona
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.schemas import schema_error
from remit.agents.tools.commands import Shell
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.files import EditFile, Glob, Grep, ReadFile, WriteFile
from remit.agents.tools.lsp import Lsp
from remit.agents.tools.subagent_tools import SubagentTools
from remit.agents.tools.tool import Outcome, Tool
from remit.domain import events
from remit.domain.conversation import Reply
from remit.domain.errors import RemitError, ToolError
from remit.domain.scope import covers
from remit.domain.wording import bulleted, clipped, listed, printable
from remit.models import Model
from remit.store import Stopped, StoreUnavailable, Superseded


@dataclass(frozen=True)
class Assignment:
    key: str
    """Identifies the call that started it, so that a resumed run finds the same agent."""
    task: str
    model: Model
    paths: tuple[str, ...] = ()
    persona: Persona | None = None
    schema: dict[str, JsonValue] | None = None
    background: str = ""


class FinishSubagent(Tool):
    """End your task, and report to the Executor."""

    name = "finish"
    repeatable = True

    summary: str = Field(description="Your conclusion")
    evidence: list[str] = Field(default_factory=list, description="Commands whose output supports it")
    confidence: Literal["high", "medium", "low"] | None = None
    result: str | None = Field(None, description="JSON, if your task gives a schema")

    @property
    def claims_done(self) -> bool:
        return True

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        schema = next(event.result_schema for event in tools.journal.all(events.Spawned) if event.agent == tools.agent)
        summary = self.summary if schema is None else await self._checked(schema)
        finished = events.Finished(
            agent=tools.agent, summary=summary, evidence=tuple(self.evidence), confidence=self.confidence
        )
        return Outcome("Handed in.", events=(finished,))

    async def _checked(self, schema: dict[str, JsonValue]) -> str:
        try:
            result = json.loads(self.summary if self.result is None else self.result)
        except (ValueError, RecursionError):
            raise ToolError(
                "your task gives a schema: call finish again, with JSON that fits it in `result`."
            ) from None
        if problem := await schema_error(schema, result):
            raise ToolError(f"the result does not fit the schema, {problem}. Call finish again.")
        return printable(json.dumps(result, ensure_ascii=False))


_READ_TOOLS: tuple[type[Tool], ...] = (ReadFile, Grep, Glob, Lsp)


async def run_subagent(parent: ExecutorTools, assignment: Assignment) -> Outcome:
    persona = assignment.persona
    writing: tuple[type[Tool], ...] = (WriteFile, EditFile) if assignment.paths else ()
    offered: list[type[Tool]] = [*_READ_TOOLS, Shell, *writing, FinishSubagent]
    if persona:
        offered = [tool for tool in offered if persona.allows(tool.name)]
    # A persona with no tool for writing must not get one back through the shell or a rename.
    if not set(writing) & set(offered):
        assignment = replace(assignment, paths=())
    system = sections(prompt("subagent"), persona.prompt if persona else "")
    return await _run(parent, assignment, persona.name if persona else "subagent", system, offered)


async def run_planner(parent: ExecutorTools, assignment: Assignment) -> Outcome:
    return await _run(parent, assignment, "planner", prompt("planner"), (*_READ_TOOLS, FinishSubagent))


async def _run(
    parent: ExecutorTools, assignment: Assignment, kind: str, system: str, offered: Sequence[type[Tool]]
) -> Outcome:
    paths = assignment.paths
    tools = SubagentTools(parent.shared, _spawn(parent, assignment, kind), assignment.model, paths)
    agent = Agent(tools, system, offered)
    if not agent.history.messages:
        agent.history.tell(_first_prompt(tools, assignment))
    try:
        report, ok = _report(await agent.run(), structured=assignment.schema is not None), True
    except (Stopped, Superseded, StoreUnavailable):
        raise
    except RemitError as error:
        replies = (message for message in reversed(agent.history.all_messages) if isinstance(message, Reply))
        said = next((reply.text for reply in replies if reply.text.strip()), "")
        last_message = said and f"Its last message:\n{clipped(said, 6_000)}"
        report, ok = sections(f"It did not finish: {error}\nWhat it changed is still there.", last_message), False
    finally:
        await tools.close()
    touched = await tools.shared.worktree.touched() if paths else []
    changed = [printable(path) for path in touched if covers(paths, path)]
    note = f"\nChanged in its paths: {listed(changed, 30) or 'nothing'}" if paths else ""
    tools.journal.record(events.Returned(agent=tools.agent, ok=ok))
    return Outcome(f"{tools.agent}: {report}{note}", ok=ok)


def _spawn(parent: ExecutorTools, assignment: Assignment, kind: str) -> str:
    """Returns the agent's name, and records its start unless an earlier attempt did."""
    earlier = parent.journal.all(events.Spawned)
    if same := next((spawned for spawned in earlier if spawned.key == assignment.key), None):
        return same.agent
    # The name is used for a folder too, and a persona's name comes from a file.
    stem = "".join(letter if letter.isalnum() else "-" for letter in kind)[:24]
    spawned = events.Spawned(
        agent=f"{stem}-{len(earlier) + 1}",
        parent=parent.agent,
        key=assignment.key,
        task=assignment.task,
        paths=assignment.paths,
        model=assignment.model.ref,
        result_schema=assignment.schema,
    )
    parent.journal.record(spawned)
    return spawned.agent


def _first_prompt(tools: ExecutorTools, assignment: Assignment) -> str:
    ticket, paths = tools.journal.ticket, assignment.paths
    schema = assignment.schema is not None and quoted("schema", json.dumps(assignment.schema, ensure_ascii=False))
    checks = "; ".join(f"`{check}`" for check in ticket.mandate.checks)
    return sections(
        map_of_target(tools.shared),
        standing_instructions(tools.shared),
        skills_offered(tools.shared),
        proven_setup(tools.shared),
        f"The user's whole request, as background. Keep to its rules:\n{quoted('request', ticket.order.request)}",
        assignment.background,
        f"You may change: {', '.join(paths) or 'nothing (read-only)'}" + (f"\nChecks: {checks}" if checks else ""),
        f"Give `finish` a `result` that fits this:\n{schema}" if schema else "",
        quoted("task", assignment.task),
    )


def _report(finished: events.Finished, *, structured: bool) -> str:
    evidence = f"Evidence (not run again):\n{bulleted(finished.evidence)}" if finished.evidence else "Evidence: none"
    label = "Result, checked against your schema" if structured else "Conclusion"
    return f"finished.\n{label}: {finished.summary}\n{evidence}\nConfidence: {finished.confidence or 'not given'}"
