"""Tools that run commands in the sandbox."""

from pydantic import Field

from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool
from remit.domain.errors import ToolError
from remit.workspace.workspace import PrepareFailed

_DEFAULT_SECONDS, _MAX_SECONDS = 120, 3600
_EXCERPT_CHARS = 12_000


class Shell(Tool):
    """Run a bash command, with no input. Each call starts afresh at the repository's root.

    A server started with & keeps running until you finish or ask the user.
    """

    name = "shell"

    command: str
    timeout: float | None = Field(None, description=f"Seconds; {_DEFAULT_SECONDS} by default")

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        timeout = min(self.timeout, _MAX_SECONDS) if self.timeout and self.timeout > 0 else _DEFAULT_SECONDS
        log = tools.shared.outputs / f"{tools.agent}.running"
        limit = min(_EXCERPT_CHARS, tools.max_result_chars - 500)
        output, note = await tools.shell(self.command, timeout=timeout, log=log, limit=limit)
        lines = [output.excerpt.rstrip() or "(no output)"]
        if note:
            lines.append(note)
        if output.clipped:
            lines.append(f"[The whole output is in {tools.save_log(log)}]")
        if output.exit_code is None:
            lines.append(f"[Timed out after {timeout:g} s. The command and its children were ended.]")
        else:
            lines.append(f"[exit code {output.exit_code}]")
        return Outcome("\n".join(lines), ok=output.exit_code == 0)


class Prepare(Tool):
    """Install dependencies and update the lock file, with network, after you have edited a manifest.

    Needs edit_dependencies.
    """

    name = "prepare"
    repeatable = True

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        if not tools.journal.ticket.mandate.allows("edit_dependencies"):
            raise ToolError(
                "the host has set up the target's own dependencies already, and the mandate does not grant "
                "edit_dependencies. If the request needs others, call propose_scope."
            )
        workspace, worktree = tools.shared.workspace, tools.shared.worktree
        await tools.shared.end_commands()
        tree = await workspace.repo.trees.list(await worktree.snapshot())
        try:
            output = await workspace.update(worktree, tree)
        except PrepareFailed as error:
            raise ToolError(str(error)) from None
        if output is None:
            raise ToolError("no install command is known for this project. The user can set `prepare` in remit.toml.")
        return Outcome(f"{output}\n[Installed. Background commands have ended.]")
