"""A review panel inside a ticket's gate. It advises the Manager, and decides nothing."""

from dataclasses import dataclass, replace

from remit.agents.budget import GaveUp
from remit.agents.caller import Caller
from remit.domain import events
from remit.domain.errors import Pause, RemitError
from remit.panels import relay
from remit.panels.configure import draw_up
from remit.panels.kind import load_kind
from remit.panels.models import PanelModels
from remit.panels.moderator import Moderator
from remit.panels.report import gist
from remit.panels.request import PanelRequest
from remit.panels.state import PanelState
from remit.panels.subject import between
from remit.panels.transcript import transcript_path, write_transcript
from remit.sandbox import remove_tree
from remit.workspace.workspace import Workspace


@dataclass(frozen=True)
class Advice:
    whole: str
    """For the Manager."""
    gist: str
    """For the receipt."""


async def review_change(caller: Caller, workspace: Workspace, key: str, base: str, tree: str) -> Advice:
    """On the ticket's account. A panel that does not conclude raises, and can be resumed."""
    state = await _concluded(caller, workspace, key, base, tree)
    return Advice(relay.for_manager(state), gist(state))


async def _concluded(caller: Caller, workspace: Workspace, key: str, base: str, tree: str) -> PanelState:
    journal = caller.journal
    held = {convened.key: convened.panel for convened in journal.all(events.Convened) if convened.key}
    state = PanelState(journal.events, held.get(key, f"review-{len(held) + 1}"))
    if state.result:
        return state

    journal.record(events.Entered(phase="reviewing"))
    path = transcript_path(workspace.home, journal.ticket.id, state.panel)
    state.on_change = lambda: write_transcript(path, state)
    own = replace(workspace, folder=workspace.folder / "panel")
    remove_tree(own.folder)  # what a killed attempt left
    async with PanelModels.beside(caller.models) as models:
        subject = await between(workspace.repo, journal.ticket.id, base, tree)
        request = PanelRequest(
            "review", f"Review this change. It was made for this request:\n{journal.ticket.order.request}"
        )
        try:
            kind = state.brief.kind if state.convened else load_kind(request.kind, workspace.home.config.parent)
            brief = draw_up(caller.limits, kind, request, subject)
            if state.convened:
                # The members stay. The code is named afresh: the target may have moved, or the worker changed.
                brief = state.brief.model_copy(update={"subject": brief.subject})
            models.cast(brief)
        except RemitError as error:
            raise Pause(f"the review panel cannot sit: {error}") from None  # The set-up is at fault, not the work.
        state.take_down(journal, events.Convened(panel=state.panel, key=key, brief=brief.model_dump(mode="json")))
        try:
            await Moderator(journal, state, models, own if state.brief.has_tools else None).hold()
        except GaveUp as error:
            raise GaveUp(f"the review panel did not finish: {error}") from None
        finally:
            remove_tree(own.folder)
    return state
