"""What one agent's tools work with."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Self

from remit.agents.caller import Caller
from remit.agents.personas import Personas, load_personas
from remit.agents.turns import Turns
from remit.domain.errors import ToolError
from remit.domain.scope import covers
from remit.domain.wording import clipped
from remit.git import Tree, Worktree
from remit.models import Model
from remit.projects import changes_dependencies
from remit.sandbox import Output, Sandbox
from remit.settings.user import LanguageServer
from remit.workspace.files import Files
from remit.workspace.lsp import LanguageServers
from remit.workspace.mcp import Bridge
from remit.workspace.workspace import Workspace

_SEARCH_SECONDS = 60
_OUTPUTS_BYTES = 256 * 2**20  # for each ticket; beyond it the oldest go


@dataclass
class SharedTools:
    """What all of a ticket's agents share. Leaving its `async with` block ends every process of theirs."""

    caller: Caller
    workspace: Workspace
    worktree: Worktree
    target: Tree
    """Instructions and personas come from here, where no agent has touched them."""
    bridge: Bridge
    lsp: Mapping[str, LanguageServer]
    share: Callable[[], Awaitable[None]] | None = field(default=None, kw_only=True)
    """Puts the worktree's files within another machine's reach."""

    def __post_init__(self) -> None:
        self.outputs = self.workspace.folder / "outputs"
        """Long outputs and folded turns. Agents can read them, and only the host writes them."""
        self.outputs.mkdir(parents=True, exist_ok=True)
        journal = self.caller.journal
        self.copies = journal.store.outputs(journal.ticket.id)
        self.restore_outputs()
        self.turns = Turns(self.caller.limits.subagents)
        self.sandbox = self.sandbox_for(self.worktree)
        self.files = Files(
            self.worktree.tree, shown_at=self.workspace.repo.root, outputs=self.outputs, run=self._search
        )
        self.language_servers = LanguageServers(self._server_sandbox, self.files, self.worktree.tree, self.lsp)
        self._servers_started = 0

    @cached_property
    def personas(self) -> Personas:
        return load_personas(self.target, self.workspace.home.config.parent)

    def restore_outputs(self) -> None:
        self.copies.restore(self.outputs)

    def sandbox_for(self, worktree: Worktree) -> Sandbox:
        network = self.caller.journal.ticket.mandate.allows("network")
        programs = (self.bridge.programs,)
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


class ExecutorTools:
    """The Executor's. It may change whatever the mandate allows."""

    def __init__(self, team: SharedTools, agent: str, model: Model | None = None) -> None:
        self.team = team
        self.agent = agent
        self._model = model
        self.journal = team.caller.journal
        self.files = team.files
        self.language_servers = team.language_servers
        self.most = min(30_000, team.caller.limits.context_tokens)
        """Characters in one result: about a third of a small context."""

    @property
    def model(self) -> Model:
        return self._model or self.team.caller.models.get("executor")

    def guard(self, path: str, old: bytes | None, new: bytes | None) -> None:
        """Refuse a write that the gate would take out."""
        mandate = self.journal.ticket.mandate
        if refusal := mandate.refusal(path, changes_dependencies(path, old, new)):
            advice = "Do without it." if mandate.denies(path) else self._way_to_more()
            raise ToolError(f"{path} was not changed: {refusal}. {advice}")
        if covers(self.team.worktree.submodules, path):
            raise ToolError(f"{path} is in a submodule, which is another repository. It cannot be changed here.")

    async def shell(self, command: str, *, timeout: float, log: Path, limit: int) -> tuple[Output, str]:
        """The command's output, and anything that the host has to add."""
        return await self.team.sandbox.run(command, timeout=timeout, log=log, limit=limit), ""

    async def checkpoint(self) -> None:
        """Between a call and the storing of its result: a history must never tell of changes that were lost."""
        if self.team.share:
            await self.team.share()

    def fitted(self, text: str) -> str:
        """The text, or its head and tail with the name of a file that holds all of it."""
        if len(text) <= self.most:
            return text
        data = text.encode()
        file = self.team.outputs / f"{hashlib.sha256(data).hexdigest()[:12]}.txt"
        file.write_bytes(data)
        self.team.copies.keep(file)
        return f"{clipped(text, self.most - 400)}\n[The whole result is in {file}]"

    def saved(self, log: Path) -> Path:
        """Name a command's log by its content, so that the same output reads the same."""
        with log.open("rb") as file:
            saved = log.replace(self.team.outputs / f"{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}.txt")
        self.team.copies.keep(saved)
        newest_first = sorted(
            ((file.stat(), file) for file in self.team.outputs.glob("*.txt")), key=lambda file: -file[0].st_mtime
        )
        for total, (_, path) in zip(accumulate(stat.st_size for stat, _ in newest_first), newest_first, strict=True):
            if total > _OUTPUTS_BYTES:
                path.unlink()
                self.team.copies.forget(path)
        return saved

    def _way_to_more(self) -> str:
        return "If the request needs it, call propose_scope."
