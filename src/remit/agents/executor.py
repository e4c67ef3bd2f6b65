"""The Executor: the agent that does the work."""

from remit.agents.agent import Agent
from remit.agents.briefing import standing_instructions
from remit.agents.prompting import background, describe, prompt, quoted, sections
from remit.agents.tokens import shortened
from remit.agents.tools.commands import Prepare, Shell
from remit.agents.tools.delegation import Plan, RunSubagent
from remit.agents.tools.executor_tools import ExecutorTools, SharedTools
from remit.agents.tools.files import EditFile, Glob, Grep, ReadFile, WriteFile
from remit.agents.tools.lsp import Lsp
from remit.agents.tools.people import AskUser, Finish, ProposeScope
from remit.agents.tools.tool import Tool
from remit.domain import events
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import headline

_LOOKING: tuple[type[Tool], ...] = (ReadFile, Shell, Grep, Glob, Lsp, RunSubagent)
_CHANGING: tuple[type[Tool], ...] = (WriteFile, EditFile, Plan, Prepare, ProposeScope)


def executor(team: SharedTools) -> Agent:
    ticket = team.caller.journal.ticket
    desk = ExecutorTools(team, EXECUTOR)
    if ticket.order.mode == "chat":
        agent = Agent(desk, prompt("chat"), (*_LOOKING, Finish), ends_with_text=True)
    elif ticket.mandate.read_only:
        agent = Agent(desk, prompt("reporter"), (*_LOOKING, AskUser, Finish))
    else:
        agent = Agent(desk, prompt("executor"), (*_LOOKING, *_CHANGING, AskUser, Finish))
    if not agent.history.messages:
        for problem in team.personas.problems:
            team.caller.journal.record(events.Noted(text=problem))
        agent.tell(_brief(team))
    return agent


def _brief(team: SharedTools) -> str:
    personas = "; ".join(f"{persona.name} ({headline(persona.description, 100)})" for persona in team.personas)
    return sections(f"Personas for sub-agents: {personas}", assignment(team))


def assignment(team: SharedTools) -> str:
    """What any Executor is told of its ticket."""
    ticket = team.caller.journal.ticket
    return sections(
        standing_instructions(team),
        ticket.order.guidance and f"For this kind of task:\n{quoted('guidance', ticket.order.guidance)}",
        describe(ticket.mandate) if ticket.order.mode != "chat" else "",
        _builds(team),
        quoted("request", ticket.order.request),
        ticket.order.context and background(shortened(ticket.order.context, team.caller.limits.context_tokens // 10)),
    )


def _builds(team: SharedTools) -> str:
    proven = team.caller.journal.last(events.SetUpProven)
    if not (proven and proven.builds) or team.caller.journal.ticket.mandate.read_only:
        return ""
    lead = "The worktree is built. After you change what is compiled or generated, build it again, as the host will:"
    return f"{lead}\n{quoted('build', chr(10).join(proven.builds))}"
