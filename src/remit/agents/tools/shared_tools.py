"""What the tools of all of a ticket's agents share: the worktree, the sandbox and the servers."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from remit.agents.caller import Caller
from remit.agents.personas import Personas, load_personas
from remit.agents.request_context import copy_attachments
from remit.agents.subagent_queue import SubagentQueue
from remit.git import Tree, Worktree
from remit.sandbox import Sandbox
from remit.settings.user import LanguageServer
from remit.workspace.files.operations import Files
from remit.workspace.git_advice import install_git_advice
from remit.workspace.instructions.files import Instructions
from remit.workspace.instructions.local import local_files
from remit.workspace.instructions.skills import Skills, install_skills, other_agents_folders
from remit.workspace.lsp.operations import LanguageServers
from remit.workspace.mcp.bridge import Bridge
from remit.workspace.workspace import Workspace

_SEARCH_SECONDS = 60


@dataclass
class SharedTools:
    """Leaving its `async with` block ends every process that the agents started."""

    caller: Caller
    workspace: Workspace
    worktree: Worktree
    target: Tree
    """Instructions, skills and personas come from here, where no agent has touched them."""
    bridge: Bridge
    lsp: Mapping[str, LanguageServer]
    share: Callable[[], Awaitable[None]] | None = field(default=None, kw_only=True)
    """Saves the worktree's files where another machine can fetch them."""
    isolated: bool = field(default=False, kw_only=True)
    """No network, whatever the mandate grants, and none of the stored outputs, which show what other agents ran."""
    outputs_folder: Path | None = field(default=None, kw_only=True)
    """In place of the workspace's own."""

    def __post_init__(self) -> None:
        self.outputs = self.outputs_folder or self.workspace.folder / "outputs"
        """Long outputs and folded turns. Agents can read them, and only the host writes them."""
        self.outputs.mkdir(parents=True, exist_ok=True)
        journal = self.caller.journal
        self.stored_outputs = journal.store.outputs(journal.ticket.id)
        if not self.isolated:
            self.stored_outputs.restore(self.outputs)
        self.skills = self._install_skills()
        self.attachments = self.outputs / "attachments"
        copy_attachments(journal, self.attachments)
        self.subagent_queue = SubagentQueue(self.caller.limits.subagents)
        self.git_advice = install_git_advice(self.workspace.folder / "git-advice")
        self.sandbox = self.sandbox_for(self.worktree)
        self.files = Files(
            self.worktree.tree, shown_at=self.workspace.repo.root, outputs=self.outputs, run=self._search
        )
        self.language_servers = LanguageServers(self._server_sandbox, self.files, self.worktree.tree, self.lsp)
        self._servers_started = 0

    @cached_property
    def personas(self) -> Personas:
        return load_personas(self.target, self.workspace.home.config.parent)

    @cached_property
    def instructions(self) -> Instructions:
        return Instructions(self.target, local_files(self.workspace.repo, self.target) if self._is_users_own else {})

    @property
    def _is_users_own(self) -> bool:
        """Someone whom a rule admits reads the answers, so their ticket gets none of the user's private files."""
        return not self.caller.journal.ticket.mandate.rules

    def _install_skills(self) -> Skills:
        """Among the outputs, where read_file and the shell reach them and cannot write."""
        if self.isolated:
            return Skills(self.outputs)
        folders = [self.workspace.home.config.parent / "skills", *(other_agents_folders() * self._is_users_own)]
        return install_skills(self.target, folders, self.outputs / "skills")

    def sandbox_for(self, worktree: Worktree) -> Sandbox:
        network = not self.isolated and self.caller.journal.ticket.mandate.allows("network")
        programs = (self.bridge.programs, self.git_advice)
        return self.workspace.sandbox(worktree, "agent", network=network, read=(self.outputs,), programs=programs)

    async def __aenter__(self) -> Self:
        await self.bridge.start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.end_commands()
        await self.bridge.close()

    async def end_commands(self) -> None:
        await self.sandbox.close()
        await self.language_servers.close()

    def _server_sandbox(self, read: tuple[Path, ...]) -> Sandbox:
        self._servers_started += 1
        name = f"server-{self._servers_started}"
        return self.workspace.sandbox(self.worktree, "agent", network=False, read=read, name=name)

    async def _search(self, command: str) -> tuple[int | None, str]:
        output = await self.sandbox.run(command, timeout=_SEARCH_SECONDS, limit=30_000)
        return output.exit_code, output.excerpt
