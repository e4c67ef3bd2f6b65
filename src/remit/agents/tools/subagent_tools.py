"""Holds a sub-agent's file tools and commands to its own paths."""

from collections.abc import Sequence
from pathlib import Path

from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.shared_tools import SharedTools
from remit.domain.errors import ToolError
from remit.domain.scope import covers
from remit.domain.wording import listed, printable
from remit.models import Model
from remit.sandbox import Sandbox, remove_tree
from remit.sandbox.output import Output
from remit.workspace.mirror import Mirror
from remit.workspace.workspace import PrepareFailed


class SubagentTools(ExecutorTools):
    _scope_hint = "If the task needs it, say so in `finish`."

    def __init__(self, shared: SharedTools, agent: str, model: Model, paths: Sequence[str]) -> None:
        super().__init__(shared, agent, model)
        self._paths = paths
        self._copy = shared.workspace.worktree(f"copy-{agent}")
        self.files = shared.files.also_shown_at(self._copy.tree)
        self._shell: tuple[Mirror, Sandbox] | None = None

    def guard(self, path: str, old: bytes | None, new: bytes | None) -> None:
        if not covers(self._paths, path):
            yours = f"your paths are {listed(self._paths)}" if self._paths else "you are read-only"
            raise ToolError(f"{path} was not changed: {yours}. {self._scope_hint}")
        super().guard(path, old, new)

    def answers_for(self, path: str) -> bool:
        return covers(self._paths, path)

    async def shell(self, command: str, *, timeout: float, log: Path, limit: int) -> tuple[Output, str]:
        mirror, sandbox = self._shell = self._shell or await self._open_shell()
        undone = await mirror.exchange(self._may_write)
        output = await sandbox.run(command, timeout=timeout, log=log, limit=limit)
        undone += await mirror.exchange(self._may_write)
        return output, f"[Undone, as you may not change them: {printable(listed(undone))}]" if undone else ""

    def prepare_shell(self) -> None:
        if self._shell:
            self._shell[1].prepare_shell()

    async def close(self) -> None:
        if self._shell:
            mirror, sandbox = self._shell
            await sandbox.close()
            await mirror.exchange(self._may_write)
        remove_tree(self._copy.folder)

    async def _open_shell(self) -> tuple[Mirror, Sandbox]:
        shared = self.shared
        base, tree = shared.worktree.base, await shared.worktree.indexed()
        assert base
        try:
            commit = await shared.workspace.repo.trees.commit(tree, base, "work so far")
            await shared.workspace.set_up(self._copy, "agent", base, commit)
        except PrepareFailed as error:
            raise ToolError(str(error)) from None
        await self._copy.switch(base, tree)
        return Mirror(shared.worktree, self._copy), shared.sandbox_for(self._copy)

    def _may_write(self, path: str, old: bytes | None, new: bytes | None) -> bool:
        try:
            self.guard(path, old, new)
        except ToolError:
            return False
        return True
