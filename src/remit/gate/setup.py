"""Proving a set-up on a clean checkout of the target: it installs, and the checks start."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from remit.domain.baseline import Baseline
from remit.domain.check import Check, LeftOut
from remit.domain.errors import CannotStart
from remit.domain.mandate import Mandate
from remit.domain.proof import Cell
from remit.domain.scope import EVERYTHING, intersection
from remit.domain.wording import headline
from remit.gate.prover import Prover
from remit.projects import Derived, Project, Tree, command_for_one, diagnose, leave_out


@dataclass(frozen=True)
class Proven:
    baselines: dict[Check, Cell | None]
    added: tuple[Check, ...] = ()
    """What the project's CI enforces, and the target passes."""
    left_out: tuple[LeftOut, ...] = ()
    warnings: tuple[str, ...] = ()
    parts: dict[Check, Cell | None] = field(default_factory=dict)
    """The baselines of the checks with `paths` that were run."""

    def summaries(self, target: Tree, request: str) -> tuple[Baseline, ...]:
        return tuple(
            Baseline.of(check, cell, command_for_one(check, target, " ".join((request, *cell.failed))))
            for check, cell in (self.baselines | self.parts).items()
            if cell
        )


class SetupProver:
    def __init__(self, prover: Prover, base: str, *, derive: bool = True) -> None:
        self._prover, self._workspace, self._base = prover, prover.workspace, base
        self._derived: Derived | None = None if derive else Derived()

    async def start(self, mandate: Mandate) -> None:
        """Run all that does not depend on the scope, so that it can go on while the Manager sets that."""
        environment = await self._workspace.environment(self._base)
        if not (environment.failure and self._workspace.checks_detected):
            await self._prover.run_baseline(self._base, await self._unconditional_checks(mandate, environment.project))

    async def prove(self, mandate: Mandate) -> Proven:
        """Raises CannotStart. A target that is red, or broken in its own files, is no reason for that."""
        if mandate.read_only or not mandate.checks:
            return Proven({})
        environment = await self._workspace.environment(self._base)
        if environment.failure and self._workspace.checks_detected and not mandate.allows("edit_dependencies"):
            raise CannotStart(environment.failure)
        first = await self._unconditional_checks(mandate, environment.project)
        baselines = dict(await self._prover.baselines(self._base, first, mandate))
        parts = await self._prove_parts(mandate)
        derived = await self._candidates(mandate, environment.project)
        failing = {check: cell for check in derived.candidates if (cell := baselines.pop(check)) and not cell.passed}
        reasons = (leave_out(check, _why_left_out(check, cell, environment.project)) for check, cell in failing.items())
        warnings = [f"{words}\nThe checks run without them." for words in environment.record.failures.values()]
        warnings += {
            f"the build fails on the target:\n{cell.build_error}"
            for cell in baselines.values()
            if cell and cell.build_error
        }
        added = tuple(check for check in derived.candidates if check not in failing)
        return Proven(baselines, added, (*reasons, *derived.left_out), tuple(warnings), parts)

    async def _unconditional_checks(self, mandate: Mandate, project: Project) -> Sequence[Check]:
        """Checks with `paths` wait until the scope says whether they may apply."""
        own = [check for check in mandate.checks if not check.paths]
        return list(dict.fromkeys((*own, *(await self._candidates(mandate, project)).candidates)))

    async def _candidates(self, mandate: Mandate, project: Project) -> Derived:
        if self._derived is None:
            self._derived = (
                (await asyncio.to_thread(self._workspace.derived, project))[1] if mandate.checks else Derived()
            )
        return self._derived

    async def _prove_parts(self, mandate: Mandate) -> dict[Check, Cell | None]:
        """In a monorepo, each project in the scope must start. With no narrower scope, one is enough."""
        checks = [check for check in mandate.checks if check.paths and intersection(check.paths, mandate.paths)]
        if EVERYTHING not in mandate.paths:
            return dict(await self._prover.baselines(self._base, checks, mandate))
        if len(checks) == len(mandate.checks):
            for check in checks:
                try:
                    return dict(await self._prover.baselines(self._base, [check], mandate))
                except CannotStart:
                    if check == checks[-1]:
                        raise
        return {}


def _why_left_out(check: Check, cell: Cell, project: Project) -> str:
    if cause := diagnose(check, cell, project):
        return cause.message.removeprefix(f"the check `{check}` ").replace("needs", "it needs", 1)
    if cell.rewrote or cell.exit_code is None:
        return f"on the target it {cell.outcome}"
    lines = [line for line in cell.output.splitlines() if any(map(str.isalpha, line))]
    return "it fails on the target, offline" + (f" ({headline(lines[-1], 120)})" if lines else "")
