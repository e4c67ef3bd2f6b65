"""The gate's steps that need no model. They take a base, a tree and a mandate, and never ask who made the tree."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from remit.domain.mandate import Mandate
from remit.domain.proof import Row
from remit.gate.prover import Prover
from remit.gate.scope import out_of_scope
from remit.git import Change
from remit.workspace.hooks import run_hooks


@dataclass(frozen=True)
class Commit:
    """What the commit hooks are shown."""

    branch: str
    message: str


@dataclass(frozen=True)
class Examination:
    outside: dict[Change, str] = field(default_factory=dict)
    """The changes that the mandate does not allow. With any, nothing else was looked at."""
    message: str = ""
    """As the hooks left it."""
    rows: Sequence[Row] = ()


async def examine(prover: Prover, base: str, tree: str, mandate: Mandate, commit: Commit | None = None) -> Examination:
    """Scope, commit hooks, and the proof matrix. Raises HookRefused, PrepareFailed or CannotStart."""
    workspace = prover.workspace
    changes = await workspace.repo.trees.changes(base, tree)
    if outside := await out_of_scope(workspace.repo, mandate, base, changes):
        return Examination(outside)
    message = ""
    if commit:
        message = await run_hooks(workspace, base, tree, commit.branch, commit.message, network=prover.network)
    return Examination(message=message, rows=await prover.matrix(base, tree, mandate))
