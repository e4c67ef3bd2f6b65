"""Running the proof matrix: each cell on a clean checkout, and each only once."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from remit.domain.check import Check
from remit.domain.errors import CannotStart
from remit.domain.mandate import Mandate
from remit.domain.proof import Cell, Row, fails_as_before, read_matrix
from remit.domain.wording import indented_tail, listed
from remit.gate.cells import run_checks
from remit.git import Change, Tree
from remit.projects import (
    TargetTests,
    diagnose,
    holds_tests,
    is_test_file,
    later_steps,
    misses_coverage,
    only_tests,
    runner_uses,
    runs_no_tests,
    unrun_tests,
)
from remit.workspace.baselines import Known, SharedBaselines
from remit.workspace.environment import Environment
from remit.workspace.workspace import PrepareFailed, Workspace

Baselines = Mapping[Check, Cell | None]


@dataclass
class Prover:
    workspace: Workspace
    network: bool
    cells: dict[tuple[str, str], Cell] = field(default_factory=dict)
    """By tree and command. A result counts only in the environment that it came from."""
    on_cell: Callable[[str, Cell], None] = lambda purpose, cell: None
    keep_log: Callable[[Path], str | None] = lambda log: None
    fresh_locks: bool = False
    """Refuse a lock file that an install would change."""
    shared: SharedBaselines = field(default_factory=SharedBaselines)
    """Other tickets' passes on the target, which serve as a baseline and as nothing else."""
    shares_as: str | None = None
    """The ticket whose baseline others may use. None once a change has run here, as it could write to the caches."""
    on_reuse: Callable[[Known], None] = lambda known: None
    _on_old_code: dict[tuple[Change, ...], dict[Check, Cell]] = field(default_factory=dict, init=False)
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def matrix(self, base: str, tree: str, mandate: Mandate) -> list[Row]:
        trees = self.workspace.repo.trees
        changes = await trees.changes(base, tree)
        checks = [check for check in mandate.checks if check.applies_to(change.path for change in changes)]
        if not checks:
            return []
        self.shares_as = None
        baselines = await self.baselines(base, checks, mandate)
        checks = [check for check in checks if not check.source or ((cell := baselines[check]) and cell.passed)]
        environment = await self.workspace.environment(base, tree)
        if self.fresh_locks and environment.project.updating and (stale := environment.record.rewritten):
            raise PrepareFailed(
                f"installing the dependencies changes {listed(stale)}. Call prepare, and keep what it writes."
            )
        rows = await self._with_new_tests(base, tree, changes, {check: baselines[check] for check in checks})
        if not read_matrix(rows, mandate).failures:
            rows = await self._with_later_steps(base, tree, changes, rows, mandate)
        if read_matrix(rows, mandate).failures:
            return rows
        done: dict[Check, Row] = {}
        for kind in dict.fromkeys(map(_kind, rows)):
            alike = [row for row in rows if _kind(row) == kind]
            done |= {row.check: row for row in await self._with_old_tests(base, tree, changes, alike, mandate)}
        return [done[row.check] for row in rows]

    async def run_baseline(self, base: str, checks: Sequence[Check]) -> dict[Check, Cell]:
        environment = await self.workspace.environment(base)
        id = await self.workspace.repo.trees.id(base)
        is_known = partial(_has_all, self.cells, id, checks, environment)
        async with self.shared.running(id) if self.shares_as and not is_known() else nullcontext():
            if is_known():  # The run that it waited for may have been its own.
                return {check: self.cells[id, str(check)] for check in checks}
            if known := self.shared.find(id, checks, environment.key):
                for each in known.values():
                    self.on_reuse(each)
                return {check: each.cell for check, each in known.items()}
            cells = await self._cells("baseline", base, base, checks, environment)
            if self.shares_as:
                self.shared.add(self.shares_as, cells.values())
        return cells

    async def baselines(self, base: str, checks: Sequence[Check], mandate: Mandate) -> Baselines:
        """None for a check that the ticket is to create. One that the environment keeps from starting ends the run."""
        found: dict[Check, Cell | None] = {}
        project = self.workspace.project(await self.workspace.repo.trees.list(base))
        for check, cell in (await self.run_baseline(base, checks)).items():
            cause = None if cell.passed or check.source else diagnose(check, cell, project)
            if cause and cause.kind == "environment" and not mandate.allows("edit_dependencies"):
                words = indented_tail(f"{cell.build_error}\n{cell.output}")
                failed_installs = (await self.workspace.environment(base)).record.failures.values()
                advice = f"{cause.fix} To use another check, name it with --check.".strip()
                raise CannotStart("\n".join([f"{cause.message}:", words, advice, *failed_installs]))
            found[check] = None if cause else cell
        return found

    async def run_new_tests_on_old_code(self, base: str, tree: str, rows: Sequence[Row]) -> list[Row]:
        """Add the changed tests' run on the old code, where they should fail. A newer target does not repeat it."""
        trees = self.workspace.repo.trees
        changes = await trees.changes(base, tree)
        tests = {change.path: change.new for change in changes if is_test_file(change.path)}
        present = [path for path, entry in tests.items() if entry]
        if not present or len(tests) == len(changes):
            return list(rows)
        old_code = await trees.replaced(base, tests)
        listing = await trees.list(old_code)
        narrowed = {
            row.check: row.check.model_copy(
                update={"command": only_tests(row.check, present, listing) or row.check.command}
            )
            for row in rows
            if row.baseline and row.new_tests.results and not row.check.source
        }
        environment = await self.workspace.environment(base, tree)
        cells = self._on_old_code.setdefault(changes, {})
        if not cells.keys() >= set(narrowed.values()):
            cells |= await self._cells("old code, new tests", base, old_code, list(narrowed.values()), environment)
        return [
            row.model_copy(update={"new_tests_on_old_code": cells[narrowed[row.check]]})
            if row.check in narrowed
            else row
            for row in rows
        ]

    async def evidence(self, base: str, tree: str, commands: Sequence[str]) -> list[Cell]:
        """An agent wrote these commands, so they get a checkout of their own, and no check ever reads their cells."""
        known = {command: self.cells[tree, command] for command in commands if (tree, command) in self.cells}
        if unknown := [Check(command=command) for command in dict.fromkeys(commands) if command not in known]:
            async with self.workspace.checkout("agent", base, tree) as checkout:
                ran = await run_checks(self.workspace, checkout, "agent", tree, unknown, self.network, self.keep_log)
            for check, cell in ran.items():
                known[check.command] = cell
                self.on_cell("evidence", cell)
        return [known[command] for command in dict.fromkeys(commands)]

    async def _with_new_tests(self, base: str, tree: str, changes: Sequence[Change], baselines: Baselines) -> list[Row]:
        """A row for each of these checks, with its run on the change as it is."""
        trees, paths = self.workspace.repo.trees, [change.path for change in changes]
        environment = await self.workspace.environment(base, tree)
        cells = await self._cells("new code, new tests", base, tree, list(baselines), environment, baselines)
        old, new = await trees.list(base), await trees.list(tree)
        project, rows = self.workspace.project(old), []
        uses = tuple(runner_uses(old, new, paths))
        for check, baseline in baselines.items():
            before, now = baseline.results if baseline else None, cells[check].results
            rows.append(
                Row(
                    check=check,
                    baseline=baseline,
                    new_tests=cells[check],
                    runs_tests=not runs_no_tests(check, project),
                    changes_tests=any(map(is_test_file, paths)),
                    unrun=tuple(unrun_tests(old, new, paths, before, now)) if now else (),
                    runner_uses=uses,
                )
            )
        return rows

    async def _with_later_steps(
        self, base: str, tree: str, changes: Sequence[Change], rows: list[Row], mandate: Mandate
    ) -> list[Row]:
        """Add a row for each step that a known failure keeps from running, as `mypy` in `pytest && mypy`."""
        # The target's scripts count too, or taking a step out of one would go unnoticed.
        versions = (tree,) if mandate.allows("edit_tests") else (base, tree)
        listings = [await self.workspace.repo.trees.list(version) for version in versions]
        own = {str(row.check) for row in rows}
        steps: dict[Check, list[Check]] = {}
        hiding = set()
        for row in rows:
            found = [] if row.new_tests.passed else [later_steps(row.check, listing) for listing in listings]
            later = [step for step in dict.fromkeys(s for each in found for s in each.checks) if str(step) not in own]
            # Where every test passes, a single later step has run: it is the one that fails.
            steps[row.check] = later if row.new_tests.failed or len(later) > 1 else []
            own.update(map(str, later))
            hiding |= set() if all(each.complete for each in found) else {row.check}
        # They follow their check in its checkout, since they may need what it leaves there.
        checks = [each for check, later in steps.items() for each in (check, *later)]
        unproven: set[Check] = set()
        if len(checks) > len(rows):
            before = await self.run_baseline(base, checks)
            unproven = {check for check in checks if check not in steps and not _shows_something(before[check])}
            baselines = {check: before[check] for check in checks if check not in unproven}
            known = {row.check: row.baseline for row in rows}
            rows = await self._with_new_tests(base, tree, changes, baselines | known)
        return [
            row.model_copy(
                update={
                    "unproven_steps": tuple(str(step) for step in steps[row.check] if step in unproven),
                    "hides_steps": row.check in hiding,
                }
                if row.check in steps
                else {"is_later_step": True, "runs_tests": True}  # The old tests' run then has it after its check too.
            )
            for row in rows
        ]

    async def _with_old_tests(
        self, base: str, tree: str, changes: Sequence[Change], rows: Sequence[Row], mandate: Mandate
    ) -> list[Row]:
        """Add the run of the target's own tests on the new code. The rows are all of one kind."""
        trees, by_path = self.workspace.repo.trees, {change.path: change for change in changes}
        old, new = await trees.list(base), await trees.list(tree)
        checks, (exists, runs_tests) = [row.check for row in rows], _kind(rows[0])
        target = TargetTests(old, new, by_path, checks, mandate.tests)
        contents = target.contents()
        if not exists:  # A new check needs its new files, but what the target has of it still holds.
            contents = {
                path: content for path, content in contents.items() if content is not None and path in old.paths
            }
        if not runs_tests:  # A linter's settings are put back, and the tests that it reads stay as they are.
            contents = {path: content for path, content in contents.items() if target.only_defines(path)}
        edited = tuple(sorted(path for path in contents if path in old.paths))
        sources = [path for path in by_path if path in old.paths and not target.is_test(path)]

        def with_unprotected(row: Row, more: Sequence[str] = ()) -> Row:
            inside = _with_tests_inside(row, sources, old) if runs_tests else ()
            is_unknown = runs_tests and exists and not (row.new_tests.results or row.is_later_step or target.exist())
            return row.model_copy(update={"unprotected": (*more, *inside, *(sources if is_unknown else ()))})

        if not contents or mandate.allows("edit_tests"):
            return [with_unprotected(row, edited) for row in rows]
        entries = {
            path: None if content is None else await trees.store(content, by_path[path].old or by_path[path].new)
            for path, content in contents.items()
        }
        environment = await self.workspace.environment(base, tree)
        baselines = {row.check: row.baseline for row in rows}
        cells = await self._cells(
            "new code, old tests", base, await trees.replaced(tree, entries), checks, environment, baselines
        )
        restored, only_tests_differ = edited or tuple(sorted(contents)), all(map(target.is_test, contents))
        rows = [_with_old_result(row, cells[row.check], restored, only_tests_differ=only_tests_differ) for row in rows]
        return [with_unprotected(row, edited if row.old_tests_cut_short else ()) for row in rows]

    async def _cells(
        self,
        purpose: str,
        base: str,
        tree: str,
        checks: Sequence[Check],
        environment: Environment,
        baselines: Baselines | None = None,
    ) -> dict[Check, Cell]:
        """With `baselines`, a new failure is run once more."""
        id = await self.workspace.repo.trees.id(tree)

        async def run(some: Sequence[Check]) -> dict[Check, Cell]:
            async with self.workspace.checkout("gate", base, tree, environment) as checkout:
                ran = await run_checks(self.workspace, checkout, "gate", tree, some, self.network, self.keep_log)
            return {check: cell.model_copy(update={"environment": environment.key}) for check, cell in ran.items()}

        async with self._lock:
            # Checks share a checkout, in order, since one may build what the next one needs.
            if not _has_all(self.cells, id, checks, environment):
                cells = await run(checks)
                cells |= await _find_flakes(run, cells, baselines) if baselines is not None else {}
                for cell in cells.values():
                    self.cells[id, cell.command] = cell
                    self.on_cell(purpose, cell)
        return {check: self.cells[id, str(check)] for check in checks}


async def _find_flakes(
    run: Callable[[Sequence[Check]], Awaitable[dict[Check, Cell]]], cells: dict[Check, Cell], baselines: Baselines
) -> dict[Check, Cell]:
    """Run new failures once more, with the checks before them. Returns those that did not fail again."""
    checks = list(cells)
    suspects = [check for check in checks if _may_be_flake(cells[check], baselines[check])]
    if not suspects:
        return {}
    again = await run(checks[: checks.index(suspects[-1]) + 1])
    flakes = (check for check in suspects if not _is_new_failure(again[check], baselines[check]))
    return {check: again[check].model_copy(update={"flaky": True}) for check in flakes}


def _with_old_result(row: Row, cell: Cell, restored: tuple[str, ...], *, only_tests_differ: bool) -> Row:
    # Old tests cannot cover new code, so a threshold that they miss is no failure.
    is_report = row.is_later_step and not cell.results and bool(cell.exit_code) and misses_coverage(cell.output)
    is_excused = only_tests_differ and (is_report or _only_misses_coverage(cell))
    cut_short = is_excused and _skips_later_steps(cell, row.baseline)
    cell = cell.model_copy(update={"exit_code": 0}) if is_excused else cell
    return row.model_copy(update={"old_tests": cell, "restored": restored, "old_tests_cut_short": cut_short})


def _shows_something(baseline: Cell) -> bool:
    """Whether a change that made the step worse would be noticed."""
    return baseline.passed or bool(baseline.failed)


def _kind(row: Row) -> tuple[bool, bool]:
    return row.baseline is not None, row.runs_tests


def _has_all(cells: Mapping[tuple[str, str], Cell], tree: str, checks: Sequence[Check], made: Environment) -> bool:
    return all((cell := cells.get((tree, str(check)))) and cell.environment == made.key for check in checks)


def _is_new_failure(cell: Cell, baseline: Cell | None) -> bool:
    return not cell.passed and not fails_as_before(cell, baseline)


def _may_be_flake(cell: Cell, baseline: Cell | None) -> bool:
    is_certain = cell.exit_code is None or cell.rewrote or _only_misses_coverage(cell)
    return _is_new_failure(cell, baseline) and not is_certain


def _only_misses_coverage(cell: Cell) -> bool:
    all_pass = cell.results and cell.results.passed and not cell.failed and not cell.stopped_early
    return bool(cell.exit_code and all_pass and misses_coverage(cell.output))


def _skips_later_steps(cell: Cell, baseline: Cell | None) -> bool:
    """As in `jest --coverage && jest --env edge`, whose second step a missed threshold keeps from running."""
    before, now = baseline.results if baseline else None, cell.results
    return bool(before and now and now.ran < before.ran and now.skipped <= before.skipped)


def _with_tests_inside(row: Row, sources: Sequence[str], old: Tree) -> list[str]:
    results = row.baseline.results if row.baseline else None
    if results is None:
        return []
    named = {test.partition("::")[0] for test in results.passed_ids or ()}  # a module's doctests
    return [path for path in sources if path in named or (results.in_source and holds_tests(path, old))]
