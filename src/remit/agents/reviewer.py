"""The agent that tries out finished work, in a checkout of its own and with a browser."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ConfigDict, Field

from remit.agents.agent import Agent
from remit.agents.instructions import skills_offered, standing_instructions
from remit.agents.personas.persona import Persona
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.tools.commands import Shell
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.files import Glob, Grep, ReadFile
from remit.agents.tools.lsp import Lsp
from remit.agents.tools.shared_tools import SharedTools
from remit.agents.tools.tool import Outcome, Tool
from remit.domain import events
from remit.domain.errors import LimitReached, ToolError
from remit.domain.wording import bulleted, clipped, listed, printable
from remit.git import Worktree
from remit.sandbox import Sandbox
from remit.store import Journal
from remit.workspace.browser.browser import Browser

_MAX_FINDINGS = 20
_RESUMED = "The review was interrupted. Your servers and the browser have ended, and the checkout is new. Go on."


@dataclass(frozen=True)
class Claim:
    """What is to be reviewed."""

    key: str
    summary: str
    files: Sequence[str]


@dataclass
class SharedReviewTools(SharedTools):
    """Its worktree is the throwaway checkout. It has no network and no MCP server, whatever the mandate grants."""

    browser: Browser

    def sandbox_for(self, worktree: Worktree) -> Sandbox:
        browser = self.browser
        return self.workspace.sandbox(
            worktree,
            "agent",
            network=False,
            read=(self.outputs, *browser.shown),
            write=(browser.captures,),
            programs=(browser.programs, self.git_advice),
        )


class ReviewerTools(ExecutorTools):
    def guard(self, path: str, old: bytes | None, new: bytes | None) -> None:
        raise ToolError(f"{path} was not changed: a review fixes nothing. Report the fault in `finish`.")


class FinishReview(Tool):
    """End the review."""

    name = "finish"
    repeatable = True
    # Findings under another name must not be dropped, which would read as a pass.
    model_config = ConfigDict(extra="forbid")

    summary: str = Field(description="For the user: what you tried, what you saw, and what you could not check")
    findings: list[str] = Field(default_factory=list, description="Faults to fix. Leave it out to pass the work")

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        if not self.summary.strip():
            raise ToolError("the summary is empty. Say what you tried and what you saw.")
        finished = events.Finished(agent=tools.agent, summary=self.summary)
        return Outcome("Handed in.", events=(self.as_event(tools.agent, key), finished))


_TOOLS: tuple[type[Tool], ...] = (ReadFile, Shell, Grep, Glob, Lsp, FinishReview)


def reviewer_name(journal: Journal, claim: Claim) -> str:
    """Returns the same name for the same claim, so that a resumed run finds the agent's history."""
    earlier = journal.all(events.Spawned)
    return next((spawned.agent for spawned in earlier if spawned.key == claim.key), f"review-{len(earlier) + 1}")


async def run_reviewer(shared: SharedReviewTools, persona: Persona, claim: Claim) -> events.Reviewed:
    """Returns the review's summary and findings. Raises if the agent never calls `finish`."""
    journal, model = shared.caller.journal, shared.caller.models.chosen("subagent", persona.model)
    name = reviewer_name(journal, claim)
    offered = [tool for tool in _TOOLS if persona.allows(tool.name)]
    agent = Agent(ReviewerTools(shared, name, model), sections(prompt("review"), persona.prompt), offered)
    if not agent.history.messages:
        task = f"Review the work as {persona.name}."
        journal.record(
            events.Spawned(agent=name, parent="gate", key=claim.key, task=task, paths=(), model=model.ref),
            events.Prompted(agent=name, text=_first_prompt(shared, claim, task, takes_images=model.takes_images)),
        )
    elif agent.history.steps and not (agent.history.finished or agent.history.open_calls()):
        agent.history.tell(_RESUMED)

    minutes = shared.caller.limits.minutes
    try:
        async with asyncio.timeout(minutes * 60) as clock:
            finished = await agent.run()
    except TimeoutError:
        if not clock.expired():
            raise
        raise LimitReached(f"the time limit of {minutes:g} minutes was reached", "minutes") from None
    # One reply may hold several calls to `finish`. The findings of all of them count.
    reports = [FinishReview.model_validate(form.answer) for form in journal.all(events.Filled) if form.agent == name]
    findings = [_trimmed(text) for report in reports for text in report.findings if text.strip()]
    return events.Reviewed(
        persona=persona.name,
        key=claim.key,
        summary=_trimmed(finished.summary),
        findings=tuple(findings[:_MAX_FINDINGS]),
    )


def _first_prompt(shared: SharedReviewTools, claim: Claim, task: str, *, takes_images: bool) -> str:
    journal = shared.caller.journal
    ticket, last = journal.ticket, journal.last(events.Reviewed)
    acceptance = bulleted(ticket.mandate.acceptance)
    earlier = bulleted(last.findings if last else ())
    files = printable(listed(claim.files, 100)) or "none. The engineer's summary is a report: check what it says."
    if not shared.browser.works:
        browser = "This machine has no browser, so `remit-browser` does not work. Say what that left unchecked."
    else:
        browser = "To look at a screenshot, give its path to read_file." if takes_images else ""
    return sections(
        standing_instructions(shared),
        skills_offered(shared),
        quoted("request", ticket.order.request),
        acceptance and f"Acceptance criteria:\n{quoted('acceptance', acceptance)}",
        f"The engineer's summary, which proves nothing:\n{quoted('summary', clipped(claim.summary, 20_000))}",
        f"Changed files: {files}",
        earlier and f"The last review sent the work back. Try these again too:\n{quoted('findings', earlier)}",
        browser,
        quoted("task", task),
    )


def _trimmed(text: str) -> str:
    return printable(clipped(text.strip(), 4_000))
