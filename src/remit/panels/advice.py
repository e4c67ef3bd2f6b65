"""A review panel inside a ticket's gate. It advises the Manager, and decides nothing."""

from dataclasses import dataclass, replace

from remit.agents.caller import Caller
from remit.agents.prompting import sections
from remit.domain import events
from remit.domain.errors import GaveUp, Pause, RemitError
from remit.panels.configure import build_panel_config
from remit.panels.kind import load_kind
from remit.panels.models import PanelModels
from remit.panels.moderator import Moderator
from remit.panels.relay import discussion
from remit.panels.report import conclusion, gist
from remit.panels.request import PanelRequest
from remit.panels.state import PanelState
from remit.panels.subject import subject_between
from remit.panels.transcript import transcript_path, write_transcript
from remit.sandbox import remove_tree
from remit.workspace.workspace import Workspace


@dataclass(frozen=True)
class Advice:
    whole: str
    """The conclusion and the statements, for the Manager."""
    gist: str
    """One line, for the receipt."""


async def review_change(caller: Caller, workspace: Workspace, key: str, base: str, tree: str) -> Advice:
    """Reviews the change once for each `key`, on the ticket's budget. An unfinished panel raises, and can resume."""
    earlier = {event.key: event.panel for event in caller.journal.all(events.Convened) if event.key}
    state = PanelState(caller.journal.events, earlier.get(key, f"review-{len(earlier) + 1}"))
    if not state.result:
        await _run_review(caller, workspace, state, key, base, tree)
    assert state.result
    # The statements count even if the judge ignored them.
    return Advice(sections(conclusion(state, state.result), discussion(state, state.spoken)), gist(state))


async def _run_review(caller: Caller, workspace: Workspace, state: PanelState, key: str, base: str, tree: str) -> None:
    journal = caller.journal
    journal.record(events.Entered(phase="reviewing"))
    path = transcript_path(workspace.home, journal.ticket.id, state.panel)
    state.on_change = lambda: write_transcript(path, state)
    workspace = replace(workspace, folder=workspace.folder / "panel")
    remove_tree(workspace.folder)  # A killed attempt may have left it.
    async with PanelModels(caller.models.settings, caller.models.override) as models:
        subject = await subject_between(workspace.repo, journal.ticket.id, base, tree)
        question = f"Review this change. It was made for this request:\n{journal.ticket.order.request}"
        try:
            kind = state.config.kind if state.convened else load_kind("review", workspace.home.config.parent)
            config = build_panel_config(caller.limits, kind, PanelRequest("review", question), subject)
            if state.convened:
                # Keep the members, but renew the subject: the target may have moved, or the worker changed.
                config = state.config.model_copy(update={"subject": config.subject})
            models.for_panel(config)
        except RemitError as error:
            raise Pause(f"the review panel cannot start: {error}") from None  # The set-up is at fault, not the work.
        state.record(journal, events.Convened(panel=state.panel, key=key, brief=config.model_dump(mode="json")))
        try:
            await Moderator(journal, state, models, workspace if config.has_tools else None).run()
        except GaveUp as error:
            raise GaveUp(f"the review panel did not finish: {error}") from None
        finally:
            remove_tree(workspace.folder)
