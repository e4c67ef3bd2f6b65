"""Members' tools. Each member has a checkout and a sandbox of its own, so none sees another's work."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from remit.agents.caller import Caller
from remit.agents.prompting import sections
from remit.agents.tools.commands import Shell
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.files import Glob, Grep, ReadFile
from remit.agents.tools.shared_tools import SharedTools
from remit.agents.tools.tool import Outcome, Tool
from remit.domain import events
from remit.domain.errors import ToolError
from remit.git import Repository
from remit.git.process import Git
from remit.git.trees import REMIT_IDENTITY
from remit.models import Model
from remit.panels.breaks import ClaimBreak
from remit.panels.config import Member, PanelConfig
from remit.sandbox import remove_tree
from remit.settings.user import Settings
from remit.workspace.mcp.bridge import Bridge
from remit.workspace.workspace import Workspace


class MemberTools(ExecutorTools):
    def __init__(self, shared: SharedTools, agent: str, model: Model, reminder: Callable[[], str]) -> None:
        super().__init__(shared, agent, model)
        self._reminder = reminder

    def fit_result(self, text: str) -> str:
        """Adds a reminder when time is short. A model has no clock, and loses its statement if it is cut off."""
        return sections(super().fit_result(text), self._reminder())

    def guard(self, path: str, old: bytes | None, new: bytes | None) -> None:
        raise ToolError(f"{path} was not changed: a panel only advises.")


class FinishTurn(Tool):
    """End your turn with this statement. A plain reply with no call does the same."""

    name = "finish"
    repeatable = True

    summary: str = Field(description="Your whole statement")

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        return Outcome("Handed in.", events=(events.Finished(agent=tools.agent, summary=self.summary),))


def tools_for(config: PanelConfig, member: Member) -> list[type[Tool]]:
    offered: list[type[Tool]] = [ReadFile, Grep, Glob, *([Shell] if config.has_shell else [])]
    allowed = [tool for tool in offered if member.allowed is None or tool.name in member.allowed]
    return [*allowed, *([ClaimBreak] if config.kind.reproduce else []), FinishTurn]


@asynccontextmanager
async def shared_tools_for(
    caller: Caller, settings: Settings, parent: Workspace, config: PanelConfig, member: Member
) -> AsyncIterator[SharedTools]:
    workspace = replace(parent, folder=parent.folder / member.name, caches=None)
    if not config.has_shell:
        workspace = replace(workspace, prepare=(), carry=())  # Nothing runs, so nothing need be installed.
    subject = config.subject
    base = (subject and subject.base) or await workspace.repo.find_commit("HEAD")
    assert base
    tree = (subject and subject.tree) or base
    servers = {name: server for name, server in settings.mcp.items() if name in config.servers}
    async with workspace.checkout("agent", base, tree) as checkout:
        await checkout.switch(base, tree)  # so that git shows the change
        target = await workspace.repo.trees.list(base)
        bridge = Bridge(servers, workspace.folder / "mcp")
        async with SharedTools(caller, workspace, checkout, target, bridge, {}, isolated=True) as shared:
            yield shared


async def empty_repository(folder: Path) -> Repository:
    """Makes a repository for members who need a shell to reach MCP servers, and have no code to look at."""
    remove_tree(folder)
    folder.mkdir(parents=True)
    git = Git(folder).with_env(**REMIT_IDENTITY)
    await git("init", "-q", "--template=")
    await git("commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Empty")
    return await Repository.open(folder)
