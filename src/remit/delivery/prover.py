"""Running the proof matrix: each cell on a clean checkout, and each only once."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.mandate import Mandate
from remit.domain.manifests import is_manifest
from remit.domain.proof import Cell, Row, fails_as_before, read_matrix
from remit.domain.wording import listed
from remit.git import Change, Worktree
from remit.projects import Report, diagnose, is_test_file, old_tests, only_tests
from remit.sandbox import Sandbox
from remit.workspace.workspace import Owner, PrepareFailed, Workspace

Baselines = Mapping[Check, Cell | None]

_EXCERPT = 6_000


@dataclass
class Prover:
    workspace: Workspace
    network: bool
    cells: dict[tuple[str, str], Cell] = field(default_factory=dict)
    """By tree and command."""
    on_cell: Callable[[str, Cell], None] = lambda purpose, cell: None
    keep_log: Callable[[Path], str | None] = lambda log: None
    fresh_locks: bool = False
    """Refuse a lock file that an install would change."""
    landed: dict[tuple[str, str], Cell] = field(default_factory=dict)
    """The passes of the last tree that another ticket landed, which serve as a baseline and as nothing else."""
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def matrix(self, base: str, tree: str, mandate: Mandate) -> list[Row]:
        changes = await self.workspace.repo.trees.changes(base, tree)
        checks = [check for check in mandate.checks if check.applies_to(change.path for change in changes)]
        baselines = await self.baselines(base, checks, mandate)
        new = await self._cells("new code, new tests", base, tree, checks, baselines)
        rows = [Row(check=check, baseline=baselines[check], new_tests=new[check]) for check in checks]
        if read_matrix(rows, mandate).failures:
            return rows
        if not mandate.allows("edit_tests"):
            old = await self._with_old_tests(base, tree, changes, baselines)
            rows = [row.model_copy(update={"old_tests": old.get(row.check)}) for row in rows]
        return rows

    async def run_baseline(self, base: str, checks: Sequence[Check]) -> dict[Check, Cell]:
        if self.landed and not self.network:
            id = await self.workspace.repo.trees.id(base)
            if all((id, str(check)) in self.landed for check in checks):
                return {check: self.landed[id, str(check)] for check in checks}
        return await self._cells("baseline", base, base, checks)

    def pass_on(self, rows: Sequence[Row]) -> None:
        """These rows' tree is now the target's."""
        self.landed.clear()
        if not self.network:
            self.landed |= {(it.tree, it.command): it for row in rows if (it := row.new_tests).passed}

    async def baselines(self, base: str, checks: Sequence[Check], mandate: Mandate) -> Baselines:
        """None for a check that the ticket is to create. A missing tool ends the run."""
        found: dict[Check, Cell | None] = {}
        for check, cell in (await self.run_baseline(base, checks)).items():
            tree = await self.workspace.repo.trees.list(base)
            cause = None if cell.passed else diagnose(check, cell.exit_code, cell.output, tree)
            if cause and cause.kind == "missing_tool" and not mandate.allows("edit_dependencies"):
                raise RemitError(cause.message)
            found[check] = None if cause else cell
        return found

    async def with_teeth(self, base: str, tree: str, rows: Sequence[Row]) -> list[Row]:
        """Add the changed tests' run on the old code, where they should fail."""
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
            if row.baseline and row.new_tests.results
        }
        cells = await self._cells("old code, new tests", base, old_code, list(narrowed.values()))
        return [
            row.model_copy(update={"teeth": cells[narrowed[row.check]]}) if row.check in narrowed else row
            for row in rows
        ]

    async def evidence(self, base: str, tree: str, commands: Sequence[str]) -> list[Cell]:
        """An agent wrote these commands, so they get a checkout of their own, and no check ever reads their cells."""
        known = {it: self.cells[tree, it] for it in commands if (tree, it) in self.cells}
        unknown = [Check(command=command) for command in dict.fromkeys(commands) if command not in known]
        for check, cell in (await self._run("agent", base, tree, unknown)).items():
            known[check.command] = cell
            self.on_cell("evidence", cell)
        return [known[command] for command in dict.fromkeys(commands)]

    async def _with_old_tests(
        self, base: str, tree: str, changes: Sequence[Change], baselines: Baselines
    ) -> dict[Check, Cell]:
        trees = self.workspace.repo.trees
        by_path = {change.path: change for change in changes}
        old, new = await trees.list(base), await trees.list(tree)
        cells: dict[Check, Cell] = {}
        for exists in (True, False):
            checks = [check for check, baseline in baselines.items() if bool(baseline) == exists]
            contents = old_tests(old, new, by_path, checks) if checks else {}
            if not exists:
                # A new check needs its new files, but what the target has of it still holds.
                contents = {path: it for path, it in contents.items() if it is not None and path in old.paths}
            if contents:
                entries = {
                    path: None
                    if content is None
                    else await trees.store(content, by_path[path].old or by_path[path].new)
                    for path, content in contents.items()
                }
                cells |= await self._cells(
                    "new code, old tests", base, await trees.replaced(tree, entries), checks, baselines
                )
        return cells

    async def _cells(
        self, purpose: str, base: str, tree: str, checks: Sequence[Check], baselines: Baselines | None = None
    ) -> dict[Check, Cell]:
        """With `baselines`, a new failure is run once more."""
        id = await self.workspace.repo.trees.id(tree)
        async with self._turn:
            # Checks share a checkout, in order, since one may build what the next one needs.
            if any((id, str(check)) not in self.cells for check in checks):
                cells = await self._run("gate", base, tree, checks)
                if baselines is not None:
                    cells |= await self._flakes(base, tree, cells, baselines)
                for cell in cells.values():
                    self.cells[id, cell.command] = cell
                    self.on_cell(purpose, cell)
        return {check: self.cells[id, str(check)] for check in checks}

    async def _flakes(self, base: str, tree: str, first: dict[Check, Cell], baselines: Baselines) -> dict[Check, Cell]:
        def is_new_failure(check: Check, cell: Cell) -> bool:
            return not cell.passed and not fails_as_before(cell, baselines[check])

        suspects = [
            check for check, cell in first.items() if cell.exit_code is not None and is_new_failure(check, cell)
        ]
        if not suspects:
            return {}
        checks = list(first)
        again = await self._run("gate", base, tree, checks[: checks.index(suspects[-1]) + 1])
        return {
            it: again[it].model_copy(update={"flaky": True}) for it in suspects if not is_new_failure(it, again[it])
        }

    async def _run(self, owner: Owner, base: str, tree: str, checks: Sequence[Check]) -> dict[Check, Cell]:
        if not checks:
            return {}
        id = await self.workspace.repo.trees.id(tree)
        async with self.workspace.checkout(owner, base, tree) as checkout:
            await self._require_fresh_locks(checkout)
            # All are furnished before any check runs, and could plant a link in another's.
            folders = [Path(tempfile.mkdtemp(prefix="reports-", dir=checkout.folder)) for _ in checks]
            listing = await self.workspace.repo.trees.list(tree)
            reports = [Report(check, listing, folder) for check, folder in zip(checks, folders, strict=True)]
            async with self.workspace.sandbox(checkout, owner, network=self.network, write=tuple(folders)) as sandbox:
                return {
                    check: await self._cell(sandbox, check, id, report, folder)
                    for check, report, folder in zip(checks, reports, folders, strict=True)
                }

    def _with_forwarded(self, env: dict[str, str]) -> dict[str, str]:
        """Add to a variable that the user forwards, rather than replace it."""
        theirs = {name: os.environ[name] for name in env if name in self.workspace.grants.env and name in os.environ}
        return env | {name: it + (":" if name.endswith("PATH") else " ") + env[name] for name, it in theirs.items()}

    async def _cell(self, sandbox: Sandbox, check: Check, tree: str, report: Report, folder: Path) -> Cell:
        log, env = folder.with_suffix(".log"), self._with_forwarded(report.env)
        output = await sandbox.run(
            report.command, cwd=check.cwd, env=env, timeout=self.workspace.timeout, log=log, limit=_EXCERPT
        )
        return Cell(
            command=str(check),
            tree=tree,
            exit_code=output.exit_code,
            seconds=output.seconds,
            results=report.read(log, sandbox.layout.tree, sandbox.layout.root(sandbox.kind)),
            output=output.excerpt,
            log=self.keep_log(log) if output.clipped else None,
        )

    async def _require_fresh_locks(self, checkout: Worktree) -> None:
        if self.fresh_locks and (stale := list(filter(is_manifest, await checkout.touched()))):
            raise PrepareFailed(
                f"installing the dependencies changes {listed(stale)}. Call prepare, and keep what it writes."
            )
