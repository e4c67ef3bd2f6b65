"""Runs checks in a checkout, and reads what each reported."""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from remit.domain.check import Check
from remit.domain.proof import Cell
from remit.domain.wording import clipped, printable
from remit.git import Tree, Worktree
from remit.projects import Report
from remit.sandbox import nofollow
from remit.workspace.workspace import Owner, Workspace

_EXCERPT = 6_000


async def run_checks(
    workspace: Workspace,
    checkout: Worktree,
    owner: Owner,
    tree: str,
    checks: Sequence[Check],
    network: bool,
    keep_log: Callable[[Path], str | None],
    timeout: float | None = None,
) -> dict[Check, Cell]:
    trees, built = workspace.repo.trees, workspace.built(checkout)
    id, listing = await trees.id(tree), await trees.list(tree)
    # All report folders are filled before any check runs, since a check could plant a link in a later one's.
    folders = [Path(tempfile.mkdtemp(prefix="reports-", dir=checkout.folder)) for _ in checks]
    reports = [Report(check, listing, folder) for check, folder in zip(checks, folders, strict=True)]
    cells: dict[Check, Cell] = {}
    edits = None
    async with workspace.sandbox(checkout, owner, network=network, write=tuple(folders)) as sandbox:
        for check, report, folder in zip(checks, reports, folders, strict=True):
            before = (edits if edits is not None else await _edits(checkout, listing)) if check.source else {}
            log, env = folder.with_suffix(".log"), _with_forwarded(report.env, workspace.grants.env)
            output = await sandbox.run(
                report.command, cwd=check.cwd, env=env, timeout=timeout or workspace.timeout, log=log, limit=_EXCERPT
            )
            edits = await _edits(checkout, listing) if check.source else None
            readable = report.output(log)
            cells[check] = Cell(
                command=str(check),
                tree=id,
                exit_code=output.exit_code,
                seconds=output.seconds + (0 if cells else built.seconds),
                results=report.read(log, sandbox.layout.tree, sandbox.layout.root),
                output=output.excerpt if readable is None else printable(clipped(readable, _EXCERPT)),
                log=keep_log(log) if output.clipped else None,
                build_error=built.error,
                stale_build=built.stale,
                rewrote=tuple(printable(path) for path, digest in (edits or {}).items() if before.get(path) != digest),
            )
    return cells


async def _edits(checkout: Worktree, tree: Tree) -> dict[str, int]:
    """A hash of each tracked file that differs from the tree."""
    return {path: hash(nofollow.read(checkout.tree, path)) for path in await checkout.touched() if path in tree.paths}


def _with_forwarded(env: dict[str, str], forwarded: Sequence[str]) -> dict[str, str]:
    """Add to a variable that the user forwards, rather than replace it."""
    theirs = {name: os.environ[name] for name in env if name in forwarded and name in os.environ}
    return env | {name: value + (":" if name.endswith("PATH") else " ") + env[name] for name, value in theirs.items()}
