"""The review: a persona tries the finished work, and what it captured becomes evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from remit.agents.caller import Caller
from remit.agents.personas import load_personas
from remit.agents.reviewer import Claim, SharedReviewTools, reviewer_name, run_reviewer
from remit.domain import events
from remit.domain.criteria import Criterion
from remit.domain.errors import GaveUp
from remit.sandbox import remove_tree
from remit.settings.user import LanguageServer
from remit.workspace.browser.browser import Browser
from remit.workspace.mcp.bridge import Bridge
from remit.workspace.workspace import Workspace


@dataclass(frozen=True)
class Review:
    caller: Caller
    workspace: Workspace
    lsp: Mapping[str, LanguageServer]

    async def of(self, persona: str, claim: Claim, base: str, tree: str) -> events.Reviewed:
        """The stored review of this claim, or a new one. One that does not finish raises, and can be resumed."""
        journal = self.caller.journal
        if stored := next((review for review in journal.all(events.Reviewed) if review.key == claim.key), None):
            return stored
        journal.record(events.Entered(phase="reviewing"))
        try:
            return await self._run(persona, claim, base, tree)
        except GaveUp as error:
            reason = f"the review by {persona} did not finish: {error}"
            unmet = Criterion(ok=False, evidence=reason.partition("\n")[0])
            journal.record(events.Measured(name="implemented", criterion=unmet))
            raise GaveUp(reason) from None

    async def _run(self, persona_name: str, claim: Claim, base: str, tree: str) -> events.Reviewed:
        journal, folder = self.caller.journal, self.workspace.folder / "review"
        workspace = replace(self.workspace, caches=folder)
        target = await workspace.repo.trees.list(base)
        persona = load_personas(target, workspace.home.config.parent).get(persona_name)
        name = reviewer_name(journal, claim)
        # Among the outputs, read_file reaches the screenshots, and they outlast an attempt that is cut short.
        saved = workspace.folder / "outputs" / f"{name}-captures"
        browser = Browser(folder / "browser", saved, workspace.repo.root, in_container=bool(workspace.image))
        self._note(browser.missing)

        async with workspace.checkout("agent", base, tree) as checkout:
            await checkout.switch(base, tree)  # so that git shows the change
            tools = SharedReviewTools(
                self.caller, workspace, checkout, target, Bridge({}, folder / "mcp"), self.lsp, browser
            )
            async with tools:
                reviewed = await run_reviewer(tools, persona, claim)
                captures, problems = await browser.finish(tools.sandbox)

        self._note(*problems)
        put = journal.store.blobs.put
        attached = (
            events.Attachment(name=capture.name, media_type=capture.media_type, blob=put(capture.content))
            for capture in captures
        )
        reviewed = reviewed.model_copy(update={"attachments": tuple(attached)})
        journal.record(events.Returned(agent=name, ok=True), reviewed)
        remove_tree(browser.captures)
        return reviewed

    def _note(self, *texts: str) -> None:
        journal = self.caller.journal
        for note in (events.Noted(text=f"in the review, {text}") for text in texts if text):
            if note not in journal.all(events.Noted):
                journal.record(note)
