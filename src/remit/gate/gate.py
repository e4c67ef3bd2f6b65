"""The gate: the host code between "the change is finished" and "it may land".

It takes a base, a tree and a mandate, and knows nothing of who made the tree. It changes no branch and no worktree:
its caller acts on what it finds, and calls it again whenever the base or the tree has changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from remit.domain.caveats import Caveat
from remit.domain.events import Measured
from remit.domain.flags import Flag
from remit.domain.mandate import Mandate
from remit.domain.probes import Probes
from remit.domain.proof import Findings, Row, read_matrix
from remit.gate.caveats import caveats_of
from remit.gate.gaps import Gap
from remit.gate.guards import inspect
from remit.gate.probes import caveats_of_probes, probe
from remit.gate.prover import Prover
from remit.gate.scope import imported_and_allowed, out_of_scope
from remit.gate.verdict import Judges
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
    """The changes that may not land, each with the reason. If they are out of scope, the other fields are empty."""
    message: str = ""
    """The commit message, as the hooks left it."""
    flags: Sequence[Flag] = ()
    """What the guards found, and no grant accepts."""
    rows: Sequence[Row] = ()
    findings: Findings = field(default_factory=Findings)
    probes: Probes = field(default_factory=Probes)
    caveats: tuple[Caveat, ...] = ()
    objection: Gap | None = None
    """Why the judges are not content."""
    approval: Measured | None = None
    """The `implemented` criterion. None unless every check passed, and there were judges who were content."""


@dataclass(frozen=True)
class Gate:
    prover: Prover
    judges: Judges | None = None
    """Without them, the gate needs no model and no ticket."""
    proof_seconds: float = 0

    async def examine(self, base: str, tree: str, mandate: Mandate, commit: Commit | None = None) -> Examination:
        """Raises HookRefused, PrepareFailed or CannotStart."""
        prover, workspace = self.prover, self.prover.workspace

        # 1. Refuse what is out of scope.
        changes = await workspace.repo.trees.changes(base, tree)
        if outside := await out_of_scope(workspace.repo, mandate, base, changes):
            return Examination(refused=outside)

        # 2. Look for secrets, stray files and the like.
        inspection = await inspect(workspace.repo, base, tree)
        flags = [flag for flag in inspection.flags if not mandate.accepts(flag)]
        accepted = [Caveat(kind="flagged_file", text=flag.text) for flag in inspection.flags if mandate.accepts(flag)]

        # 3. Pass the commit hooks.
        message = ""
        if commit:
            message = await run_hooks(workspace, base, tree, commit.branch, commit.message, network=prover.network)

        # 4. Run the checks on clean checkouts, with the target's tests and with the change's.
        rows = await prover.matrix(base, tree, mandate)
        examined = Examination(message=message, flags=flags, rows=rows, findings=read_matrix(rows, mandate))
        if examined.findings.failures:
            return replace(examined, caveats=inspection.caveats)

        try:
            # 5. What only a person could accept goes back to its author once.
            if self.judges:
                mandate = self.judges.screen(rows, flags)

            # 6. Probe: make the change wrong in small ways, and see whether the tests notice.
            probes = await self._probe(base, tree, changes, rows)
            caveats = (
                *caveats_of(mandate, rows, workspace.kind),
                *inspection.caveats,
                *accepted,
                *caveats_of_probes(probes),
            )
            examined = replace(examined, findings=read_matrix(rows, mandate), probes=probes, caveats=caveats)

            # 7. Have the Manager judge, then any reviewer. Both can refuse work that passes, and see none that fails.
            return await self._judge(self.judges, base, tree, changes, examined) if self.judges else examined
        except Gap as gap:
            return replace(examined, objection=gap)

    async def _probe(self, base: str, tree: str, changes: Sequence[Change], rows: Sequence[Row]) -> Probes:
        async def run() -> Probes:
            return await probe(self.prover, base, tree, rows, self.proof_seconds)

        return await (self.judges.probe_once(changes, self.proof_seconds, run) if self.judges else run())

    async def _judge(
        self, judges: Judges, base: str, tree: str, changes: Sequence[Change], examined: Examination
    ) -> Examination:
        rows = await self.prover.run_new_tests_on_old_code(base, tree, examined.rows)
        remarks = [*(flag.text for flag in examined.flags), *(caveat.text for caveat in examined.caveats)]
        remarks += await imported_and_allowed(self.prover.workspace.repo, base, changes)
        judgement = await judges.ask_manager(base, tree, changes, rows, examined.findings, remarks)
        examined = replace(examined, rows=rows, refused=judgement.unrequested, objection=judgement.objection)
        if examined.refused or examined.objection:
            return examined
        return replace(
            examined, approval=judges.approve(judgement, rows, await judges.ask_reviewer(base, tree, changes))
        )
