"""Lets a member claim that a script breaks the change, and has the host reproduce it."""

from dataclasses import replace

from pydantic import Field

from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool
from remit.domain import events
from remit.domain.errors import ToolError
from remit.domain.wording import listed, printable
from remit.panels.config import Subject
from remit.panels.result import Break
from remit.workspace.workspace import Workspace

_MAX_CLAIMS = 5  # for each member
_SECONDS = 60


class ClaimBreak(Tool):
    """Hand the host a break that you have seen. It runs the script on a fresh checkout, with none of your files.

    It counts if the script exits non-zero and prints the symptom, edits no tracked file, and does not do the same
    without the change.
    """

    name = "claim_break"
    repeatable = True

    title: str = Field(description="What breaks, and what should have happened")
    script: str = Field(description=f"Bash, run at the repository's root for at most {_SECONDS} s, with no network")
    symptom: str = Field(description="Exact text in the output that shows the fault, such as the error's message")

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        if not (self.title.strip() and self.script.strip() and self.symptom.strip()) or "\0" in self.script:
            raise ToolError("give a title, a script and a symptom, each as plain text.")
        earlier = sum((form.agent, form.form) == (tools.agent, self.name) for form in tools.journal.all(events.Filled))
        if earlier >= _MAX_CLAIMS:
            raise ToolError(f"you have claimed {_MAX_CLAIMS} breaks, which is the most. Give your statement.")
        return Outcome("Noted. The host will try it after the round.", events=(self.as_event(tools.agent, key),))


async def reproduce(workspace: Workspace, subject: Subject, member: str, claim: ClaimBreak) -> Break:
    assert subject.base and subject.tree
    workspace = replace(workspace, folder=workspace.folder / "host", caches=None)
    reason, output = await _run_script(workspace, subject.base, subject.tree, claim)
    if not reason and subject.diff and not (await _run_script(workspace, subject.base, subject.base, claim))[0]:
        reason = "it does the same without the change"
    return Break(member=member, **claim.model_dump(), output=output, reproduced=not reason, reason=reason)


async def _run_script(workspace: Workspace, base: str, tree: str, claim: ClaimBreak) -> tuple[str, str]:
    """Returns why this run does not show the break (empty if it does), and its output."""
    async with workspace.checkout("gate", base, tree) as checkout:
        async with workspace.sandbox(checkout, "gate", network=False) as sandbox:
            output = await sandbox.run(claim.script, timeout=_SECONDS, limit=4_000)
        edited = set(await checkout.touched()) & set((await workspace.repo.trees.list(tree)).paths)
    if edited:
        return f"the script edits {printable(listed(sorted(edited)))}", output.excerpt
    if output.exit_code == 0:
        return "the script passed", output.excerpt
    return "" if claim.symptom.strip() in output.excerpt else "the symptom did not show", output.excerpt
