"""From a panel's result to a draft ticket."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from remit.agents.prompting import quoted, sections
from remit.app import App
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.domain.wording import bulleted, headline
from remit.panels.report import conclusion
from remit.panels.state import PanelState
from remit.tickets.opening import open_ticket, opening_event
from remit.tickets.task import Requester, Scheduling, Task


@dataclass(frozen=True)
class DraftRequest:
    """What the person wants made of the result."""

    pick: int | None = None
    """The option that they chose. Without one, the draft is about the whole conclusion."""
    repo: str | None = None
    checks: Sequence[str] = ()
    no_check: bool = False

    async def validate(self, app: App, options: Sequence[str]) -> None:
        """Raises what would keep the draft from being made, while no model has been paid."""
        if self.pick is not None and not 1 <= self.pick <= len(options):
            advice = f"Give a number from 1 to {len(options)}." if options else "Use --draft."
            raise RemitError(f"--pick: there is no option {self.pick}.\n{advice}")
        task = Task("A draft", self.repo or ".", checks=self.checks, no_check=self.no_check, sandbox="none")
        await opening_event(app, task, Requester(app.user, "cli"))

    async def open_draft(self, app: App, panel: Ticket, state: PanelState) -> Ticket:
        config, result = state.config, state.result
        assert result
        advice = f"Models wrote this, so check it against the code:\n{quoted('panel', conclusion(state, result))}"
        if self.pick:
            goal = f"Go ahead with this: {config.options[self.pick - 1]}"
        else:
            goal = f"Act on the {config.name} panel's conclusion: {headline(config.question, 140)}"
        # Without a pick the conclusion is the task, so it goes where the person and the Manager will read it.
        request = sections(
            goal,
            f"The question was: {config.question}",
            f"Constraints:\n{bulleted(config.constraints)}" if config.constraints else "",
            "" if self.pick else advice,
        )
        origin = f"panel {panel.id}"
        for ticket in app.store.tickets():
            if (ticket.mandate.origin, ticket.order.request, ticket.status) == (origin, request, "draft"):
                return ticket
        task = Task(request, self.repo or ".", checks=self.checks, no_check=self.no_check, sandbox=panel.order.sandbox)
        task = replace(task, guidance=advice if self.pick else "")
        return await open_ticket(app, task, Requester(app.user, origin), Scheduling(draft=True))
