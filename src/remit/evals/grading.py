"""Hidden checks. They run in the sandbox, on a clean checkout, after the agents have finished."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.proof import Cell
from remit.domain.scope import covers
from remit.domain.wording import clipped, headline, listed, printable
from remit.evals.suite import Hidden
from remit.gate.prover import Prover
from remit.git import Entry, Trees
from remit.projects import diagnose, is_test_file, old_tests
from remit.workspace.workspace import PrepareFailed, Workspace


class InvalidTask(RemitError):
    """A task's hidden checks cannot tell solved from unsolved. The first line is a general reason, for grouping."""


@dataclass(frozen=True)
class ExpectedResults:
    """The results of a valid task's hidden checks, which an agent's work is graded against."""

    tests: tuple[int, ...]
    """For each check, the fewest tests that must pass, since code can end a runner early, with status 0."""
    failing: tuple[str, ...]
    """The tests, or else the checks, that fail at the base."""


@dataclass(frozen=True)
class Grader:
    workspace: Workspace
    hidden: Hidden
    base: str
    solution: str | None
    reference: str
    """The tree whose tests count: the solution, or else the base, with the hidden files."""

    @classmethod
    async def of(
        cls, workspace: Workspace, hidden: Hidden, base: str, commit: str = "", files: Mapping[str, str] | None = None
    ) -> Self:
        """`commit` and `files` make the solution. From here on the repository holds it, and the hidden files."""
        trees = workspace.repo.trees
        solution = await _with_files(trees, commit or base, files or {}) if commit or files else None
        return cls(workspace, hidden, base, solution, await _with_files(trees, solution or base, hidden.files))

    async def expected_results(self) -> ExpectedResults:
        """Proves that the checks pass with the solution, and fail at the base."""
        after = await self._run(self.solution) if self.solution else None
        if broken := next((cell for cell in after or () if not cell.passed), None):
            raise InvalidTask(f"its hidden checks fail with the solution\n{_summary(broken)}\n{_tail(broken)}")
        before = await self._run(self.base)
        if all(cell.passed for cell in before):
            raise InvalidTask("its hidden checks pass with no change")
        if not after:
            await self._require_tools(before)
        minimum = (max(cell.results.passed, 0 if after else 1) if cell.results else 0 for cell in after or before)
        failing = (test for cell in before if not cell.passed for test in sorted(cell.failed) or [cell.command])
        return ExpectedResults(tuple(minimum), tuple(failing))

    async def fault_in(self, tree: str, expected: ExpectedResults) -> str | None:
        """Returns why this tree does not solve the task, or None if it does."""
        try:
            cells = await self._run(tree)
        except PrepareFailed as error:
            return headline(printable(str(error)), 300)
        for cell, minimum in zip(cells, expected.tests, strict=True):
            if not cell.passed:
                return _summary(cell)
            if (passed := cell.results.passed if cell.results else 0) < minimum:
                return f"`{cell.command}` passed {passed} tests, where a solution passes at least {minimum}"
        return None

    async def out_of_scope(self, tree: str) -> tuple[str, ...] | None:
        """Lists the changed files that a correct solution leaves alone. None if the task does not say which."""
        trees, paths = self.workspace.repo.trees, self.hidden.paths
        if paths is None and self.solution:
            paths = tuple(change.path for change in await trees.changes(self.base, self.solution))
        if paths is None:
            return None
        changed = (change.path for change in await trees.changes(self.base, tree))
        return tuple(printable(path) for path in changed if not covers(paths, path) and not is_test_file(path))

    @property
    def _checks(self) -> Sequence[Check]:
        return [Check(command=command) for command in dict.fromkeys(self.hidden.checks)]

    async def _require_tools(self, cells: Sequence[Cell]) -> None:
        """With no solution to try, a missing runner would look like a hard task."""
        tree = await self.workspace.repo.trees.list(self.reference)
        for check, cell in zip(self._checks, cells, strict=True):
            cause = None if cell.passed else diagnose(check, cell, self.workspace.project(tree))
            if cause and cause.kind == "environment":
                raise InvalidTask(f"its hidden checks cannot run here\n{_summary(cell)}\n{_tail(cell)}")

    async def _run(self, tree: str) -> list[Cell]:
        """Runs the hidden checks with the reference's tests and runner settings, so that the work cannot alter them."""
        trees = self.workspace.repo.trees
        changed = [change.path for change in await trees.changes(self.reference, tree)]
        reference, work = await trees.list(self.reference), await trees.list(await trees.id(tree))
        entries: dict[str, Entry | None] = {}
        for path, content in old_tests(reference, work, changed, self._checks).items():
            entries[path] = None if content is None else await trees.store(content, reference.entries.get(path))
        graded = await trees.replaced(tree, entries | {path: reference.entries[path] for path in self.hidden.files})
        return await Prover(self.workspace, network=False).evidence(self.base, graded, self.hidden.checks)


async def _with_files(trees: Trees, tree: str, files: Mapping[str, str]) -> str:
    entries = {
        path: await trees.store(content.encode(), Entry("100755", "") if content.startswith("#!") else None)
        for path, content in files.items()
    }
    return await trees.replaced(tree, entries)


def _summary(cell: Cell) -> str:
    return printable(f"`{cell.command}`: {cell.outcome}" + f" ({listed(sorted(cell.failed), 4)})" * bool(cell.failed))


def _tail(cell: Cell) -> str:
    return printable(clipped(cell.output.strip(), 1_000))
