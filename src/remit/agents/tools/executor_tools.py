"""What one agent's tools work with: its model, its write guard, its shell and its result size."""

import hashlib
from pathlib import Path

from remit.agents.tools.shared_tools import SharedTools
from remit.domain.errors import ToolError
from remit.domain.scope import covers
from remit.domain.wording import clipped
from remit.models import Model
from remit.projects import changes_dependencies
from remit.sandbox.output import Output

_OUTPUTS_BYTES = 256 * 2**20  # for each ticket; beyond it the oldest are deleted


class ExecutorTools:
    """Allows whatever the mandate allows. The other agents use subclasses that allow less."""

    _scope_hint = "If the request needs it, call propose_scope."

    def __init__(self, shared: SharedTools, agent: str, model: Model | None = None) -> None:
        self.shared = shared
        self.agent = agent
        self._model = model
        self.journal = shared.caller.journal
        self.files = shared.files
        self.max_result_chars = min(30_000, shared.caller.limits.context_tokens)
        """At most about a third of a small context."""

    @property
    def model(self) -> Model:
        return self._model or self.shared.caller.models.get("executor")

    def guard(self, path: str, old: bytes | None, new: bytes | None) -> None:
        """Refuses a write that the gate would take out."""
        mandate = self.journal.ticket.mandate
        if refusal := mandate.refusal(path, changes_dependencies(path, old, new)):
            advice = "Do without it." if mandate.denies(path) else self._scope_hint
            raise ToolError(f"{path} was not changed: {refusal}. {advice}")
        if covers(self.shared.worktree.submodules, path):
            raise ToolError(f"{path} is in a submodule, which is another repository. It cannot be changed here.")

    def answers_for(self, path: str) -> bool:
        """Whether a change to this file is this agent's concern."""
        return True

    async def shell(self, command: str, *, timeout: float, log: Path, limit: int) -> tuple[Output, str]:
        """Returns the command's output, and a note from the host if there is one."""
        return await self.shared.sandbox.run(command, timeout=timeout, log=log, limit=limit), ""

    def prepare_shell(self) -> None:
        self.shared.sandbox.prepare_shell()

    async def checkpoint(self) -> None:
        """Saves the worktree before a call's result is stored, so that a history never reports lost changes."""
        if self.shared.share:
            await self.shared.share()

    def fit_result(self, text: str) -> str:
        """Returns the text, or its head and tail with the name of a file that holds all of it."""
        if len(text) <= self.max_result_chars:
            return text
        data = text.encode()
        file = self.shared.outputs / f"{hashlib.sha256(data).hexdigest()[:12]}.txt"
        file.write_bytes(data)
        self.shared.stored_outputs.keep(file)
        return f"{clipped(text, self.max_result_chars - 400)}\n[The whole result is in {file}]"

    def save_log(self, log: Path) -> Path:
        """Renames a command's log by its content, so that the same output gives the same result."""
        with log.open("rb") as file:
            saved = log.replace(self.shared.outputs / f"{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}.txt")
        self.shared.stored_outputs.keep(saved)
        total = 0
        for path in sorted(self.shared.outputs.glob("*.txt"), key=lambda output: -output.stat().st_mtime):
            total += path.stat().st_size
            if total > _OUTPUTS_BYTES:
                path.unlink()
                self.shared.stored_outputs.forget(path)
        return saved
