"""The Executor: the agent that does the work."""

from remit.agents.agent import Agent
from remit.agents.instructions import skills_offered, standing_instructions
from remit.agents.opening import map_of_target, note_problems, proven_setup
from remit.agents.prompting import describe, prompt, quoted, sections
from remit.agents.request_context import attached_images, request_context
from remit.agents.tools.commands import Prepare, Shell
from remit.agents.tools.delegation import Plan, RunSubagent
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.files import EditFile, Glob, Grep, ReadFile, WriteFile
from remit.agents.tools.lsp import Lsp
from remit.agents.tools.shared_tools import SharedTools
from remit.agents.tools.tool import Tool
from remit.agents.tools.user import AskUser, Finish, ProposeScope
from remit.domain import events
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import headline

_READ_TOOLS: tuple[type[Tool], ...] = (ReadFile, Shell, Grep, Glob, Lsp, RunSubagent)
_ALL_TOOLS: tuple[type[Tool], ...] = (*_READ_TOOLS, WriteFile, EditFile, Plan, Prepare, ProposeScope, AskUser, Finish)


def preload(shared: SharedTools) -> None:
    """Makes the cached parts of the Executor's first request, for while another model is answering."""
    for tool in _ALL_TOOLS:
        tool.spec()
    _ = shared.personas


def executor(shared: SharedTools) -> Agent:
    ticket = shared.caller.journal.ticket
    tools = ExecutorTools(shared, EXECUTOR, shared.caller.models.get("executor", ticket.order.executor_model))
    if ticket.order.mode == "chat":
        agent = Agent(tools, prompt("chat"), (*_READ_TOOLS, Finish), ends_with_text=True)
    elif ticket.mandate.read_only:
        agent = Agent(tools, prompt("reporter"), (*_READ_TOOLS, AskUser, Finish))
    else:
        agent = Agent(tools, prompt("executor"), _ALL_TOOLS)
    if not agent.history.messages:
        for problem in shared.personas.problems:
            shared.caller.journal.record(events.Noted(text=problem))
        note_problems(shared)
        personas = "; ".join(f"{persona.name} ({headline(persona.description, 100)})" for persona in shared.personas)
        text = sections(f"Personas for sub-agents: {personas}", ticket_prompt(shared))
        images = attached_images(shared.caller.journal)
        if images and not tools.model.takes_images:
            shared.caller.journal.record(
                events.Noted(text=f"{tools.model.ref} takes no images, and sees none of yours")
            )
            text, images = sections(text, "You cannot see images. If that matters, say so."), ()
        agent.history.record(events.Prompted(agent=EXECUTOR, text=text, images=images))
    return agent


def ticket_prompt(shared: SharedTools) -> str:
    """Returns what any Executor, built in or outside, is told about its ticket."""
    ticket = shared.caller.journal.ticket
    return sections(
        map_of_target(shared),
        standing_instructions(shared),
        skills_offered(shared),
        ticket.order.guidance and f"For this kind of task:\n{quoted('guidance', ticket.order.guidance)}",
        describe(ticket.mandate) if ticket.order.mode != "chat" else "",
        proven_setup(shared),
        quoted("request", ticket.order.request),
        request_context(shared.caller.journal, shared.caller.limits.context_tokens // 10, shared.attachments),
    )
