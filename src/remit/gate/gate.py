"""The gate: the host code between "the change is finished" and "it may land".

It takes a base, a tree and a mandate, and knows nothing of who made the tree. It changes no branch and no worktree:
its caller acts on what it finds, and calls it again whenever the base or the tree has changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from remit.domain.events import Measured
from remit.domain.mandate import Mandate
from remit.domain.proof import Findings, Row, read_matrix
from remit.gate.prover import Prover
from remit.gate.scope import out_of_scope
from remit.gate.verdict import Judges, require_done, unrequested
from remit.git import Change
from remit.workspace.hooks import run_hooks


@dataclass(frozen=True)
class Commit:
    """What the commit hooks are shown."""

    branch: str
    message: str


@dataclass(frozen=True)
class Examination:
    refused: dict[Change, str] = field(default_factory=dict)
    """The changes that may not land, each with the reason. If there are any, the other fields are empty."""
    message: str = ""
    """The commit message, as the hooks left it."""
    rows: Sequence[Row] = ()
    findings: Findings = field(default_factory=Findings)
    approval: Measured | None = None
    """The `implemented` criterion. None if there were no judges, or a check failed."""


@dataclass(frozen=True)
class Gate:
    prover: Prover
    judges: Judges | None = None
    """Without them, the gate needs no model and no ticket."""

    async def examine(self, base: str, tree: str, mandate: Mandate, commit: Commit | None = None) -> Examination:
        """Raises HookRefused, PrepareFailed or CannotStart, and a Gap if the judges are not content."""
        prover, judges, workspace = self.prover, self.judges, self.prover.workspace
        changes = await workspace.repo.trees.changes(base, tree)

        # 1. Refuse what is out of scope.
        if outside := await out_of_scope(workspace.repo, mandate, base, changes):
            return Examination(refused=outside)

        # 2. Pass the commit hooks.
        message = ""
        if commit:
            message = await run_hooks(workspace, base, tree, commit.branch, commit.message, network=prover.network)

        # 3. Run the checks on clean checkouts, with the target's tests and with the change's.
        rows = await prover.matrix(base, tree, mandate)
        examined = Examination(message=message, rows=rows, findings=read_matrix(rows, mandate))
        if examined.findings.failures or judges is None:
            return examined

        # 4. Have the Manager judge, then any reviewer. Both can refuse work that passes, and see none that fails.
        findings = judges.screen(rows)
        rows = await prover.run_new_tests_on_old_code(base, tree, rows)
        judgement = await judges.ask_manager(base, tree, changes, rows, findings)
        if refused := unrequested(judgement.verdict, changes):
            return Examination(refused=refused)
        require_done(judgement.verdict)
        review = await judges.ask_reviewer(base, tree, changes)
        return replace(examined, rows=rows, findings=findings, approval=judges.approve(judgement, rows, review))
