"""Agents that the Executor starts. They share its worktree, and none of them can start another."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, JsonValue

from remit.agents.agent import Agent
from remit.agents.briefing import standing_instructions
from remit.agents.personas import Persona
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.schemas import fault_in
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
    """The call that it came from, by which a resumed run finds the same agent."""
    task: str
    model: Model
    paths: tuple[str, ...] = ()
    persona: Persona | None = None
    schema: dict[str, JsonValue] | None = None
    background: str = ""


class Conclude(Tool):
    """End your task, and report to the Executor."""

    name = "finish"
    repeatable = True

    summary: str = Field(description="Your conclusion")
    evidence: list[str] = Field(default_factory=list, description="Commands whose output bears it out")
    confidence: Literal["high", "medium", "low"] | None = None
    result: str | None = Field(None, description="JSON, if your task gives a schema")

    async def run(self, desk: ExecutorTools, key: str) -> Outcome:
        schema = next(
            spawned.result_schema for spawned in desk.journal.all(events.Spawned) if spawned.agent == desk.agent
        )
        summary = self.summary if schema is None else await self._checked(schema)
        claim = events.Finished(
            agent=desk.agent, summary=summary, evidence=tuple(self.evidence), confidence=self.confidence
        )
        return Outcome("Handed in.", events=(claim,))

    async def _checked(self, schema: dict[str, JsonValue]) -> str:
        try:
            result = json.loads(self.summary if self.result is None else self.result)
        except (ValueError, RecursionError):
            raise ToolError(
                "your task gives a schema: call finish again, with JSON that fits it in `result`."
            ) from None
        if fault := await fault_in(schema, result):
            raise ToolError(f"the result does not fit the schema, {fault}. Call finish again.")
        return printable(json.dumps(result, ensure_ascii=False))


_LOOKING: tuple[type[Tool], ...] = (ReadFile, Grep, Glob, Lsp)


async def run_subagent(parent: ExecutorTools, assignment: Assignment) -> Outcome:
    persona = assignment.persona
    tools: Sequence[type[Tool]] = (*_LOOKING, Shell, *((WriteFile, EditFile) if assignment.paths else ()), Conclude)
    if persona:
        allowed = persona.narrow([tool.name for tool in tools])
        tools = [tool for tool in tools if tool.name in allowed]
    # A persona with no tool for writing must not get one back through the shell or a rename.
    paths = assignment.paths if {WriteFile, EditFile} & set(tools) else ()
    system = sections(prompt("subagent"), persona.prompt if persona else "")
    return await _run(parent, assignment, persona.name if persona else "subagent", system, tools, paths)


async def run_planner(parent: ExecutorTools, assignment: Assignment) -> Outcome:
    return await _run(parent, assignment, "planner", prompt("planner"), (*_LOOKING, Conclude), ())


async def _run(
    parent: ExecutorTools,
    assignment: Assignment,
    kind: str,
    system: str,
    tools: Sequence[type[Tool]],
    paths: Sequence[str],
) -> Outcome:
    desk = SubagentTools(parent.team, _name(parent, assignment, kind, paths), assignment.model, paths)
    agent = Agent(desk, system, tools)
    if not agent.history.messages:
        agent.tell(_brief(desk, assignment, paths))
    try:
        report, ok = _report(await agent.run(), structured=assignment.schema is not None), True
    except (Stopped, Superseded, StoreUnavailable):
        raise
    except RemitError as error:
        said = next(
            (
                message.text
                for message in reversed(agent.history.whole)
                if isinstance(message, Reply) and message.text.strip()
            ),
            "",
        )
        last_words = said and f"Its last words:\n{clipped(said, 6_000)}"
        report, ok = sections(f"It did not finish: {error}\nWhat it changed is still there.", last_words), False
    finally:
        await desk.close()
    changed = [printable(path) for path in await desk.team.worktree.touched() if covers(paths, path)] if paths else []
    note = f"\nChanged in its paths: {listed(changed, 30) or 'nothing'}" if paths else ""
    desk.journal.record(events.Returned(agent=desk.agent, ok=ok))
    return Outcome(f"{desk.agent}: {report}{note}", ok=ok)


def _name(parent: ExecutorTools, assignment: Assignment, kind: str, paths: Sequence[str]) -> str:
    earlier = parent.journal.all(events.Spawned)
    if same := next((spawned for spawned in earlier if spawned.key == assignment.key), None):
        return same.agent
    # The name is also a folder's, and a persona's comes from a file.
    stem = "".join(letter if letter.isalnum() else "-" for letter in kind)[:24]
    spawned = events.Spawned(
        agent=f"{stem}-{len(earlier) + 1}",
        parent=parent.agent,
        key=assignment.key,
        task=assignment.task,
        paths=tuple(paths),
        model=assignment.model.ref,
        result_schema=assignment.schema,
    )
    parent.journal.record(spawned)
    return spawned.agent


def _brief(desk: ExecutorTools, assignment: Assignment, paths: Sequence[str]) -> str:
    ticket = desk.journal.ticket
    schema = assignment.schema is not None and quoted("schema", json.dumps(assignment.schema, ensure_ascii=False))
    checks = "; ".join(f"`{check}`" for check in ticket.mandate.checks)
    return sections(
        standing_instructions(desk.team),
        f"The user's whole request, as background. Keep to its rules:\n{quoted('request', ticket.order.request)}",
        assignment.background,
        f"You may change: {', '.join(paths) or 'nothing (read-only)'}" + (f"\nChecks: {checks}" if checks else ""),
        f"Give `finish` a `result` that fits this:\n{schema}" if schema else "",
        quoted("task", assignment.task),
    )


def _report(claim: events.Finished, *, structured: bool) -> str:
    evidence = f"\nEvidence (not run again):\n{bulleted(claim.evidence)}" if claim.evidence else "\nEvidence: none"
    label = "Result, checked against your schema" if structured else "Conclusion"
    return f"finished.\n{label}: {claim.summary}{evidence}\nConfidence: {claim.confidence or 'not given'}"
