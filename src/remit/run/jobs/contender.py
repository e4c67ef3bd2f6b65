"""One contender's run under `--best-of`: a change that passes the gate in a worktree of its own, and does not land."""

from contextlib import suppress
from dataclasses import replace

from remit.domain.contender import Contender, contender_name
from remit.domain.diff import Size
from remit.domain.errors import RemitError
from remit.domain.proof import Cell
from remit.domain.wording import listed, printable
from remit.gate import evidence
from remit.gate.gaps import describe_doubts
from remit.gate.gate import Examination
from remit.gate.verdict import Judges
from remit.projects import is_test_file, only_tests
from remit.run.cleanup import clear_scratch
from remit.run.jobs.base import WorktreeJob
from remit.run.jobs.change import ChangeJob
from remit.run.work import Work
from remit.store.contender_journal import ContenderJournal


class ContenderJob(ChangeJob):
    journal: ContenderJournal
    tree: str
    examined: Examination
    """These two are set once it has passed."""

    def __init__(self, parent: WorktreeJob, contender: Contender, baselines: dict[tuple[str, str], Cell]) -> None:
        super().__init__(parent.app, parent.unclaimed)
        self.contender = contender
        self.journal = ContenderJournal(parent.journal, contender)
        self.caller = replace(parent.caller, journal=self.journal)
        name, ticket, shared = contender_name(contender.number), self.journal.ticket, parent.work.workspace
        order = ticket.order.model_copy(update={"prepare": shared.prepare, "carry": shared.carry})
        workspace = self.app.workspace(shared.repo, order, shared.folder / name, shared.checks, remember=True)
        self.work = Work(self.journal, workspace)
        # Inside the ticket's, so that the chosen history still finds the files that it names.
        self._outputs = shared.folder / "outputs" / name
        self._prover = self.new_prover()
        self.cells = self._prover.cells
        self.cells |= baselines

    @property
    def doubts(self) -> frozenset[str]:
        """The tests and flags about which the gate would ask a person."""
        return self.examined.findings.needs_approval.union(flag.id for flag in self.examined.flags)

    async def compete(self) -> None:
        """Returns once the work has passed the gate. However it ends, the work is kept on its branch."""
        clear_scratch(self.work.workspace.folder)
        await self.work.take_over(self.unclaimed)
        try:
            async with await self.open_tools(self._outputs) as tools:
                await self.work_in_rounds(tools)
        except BaseException:
            if self.work.worktree.base:
                with suppress(RemitError, OSError):  # The first error is the one to report.
                    await self.work.worktree.reopen()
                    await self.work.keep()
            raise

    async def deliver(self, judges: Judges) -> None:
        self.tree, self.examined = await self.pass_gate(judges)

    async def standing(self, error: Exception | None) -> Contender:
        """The contender as its run has left it."""
        facts: dict[str, object] = {"outcome": "dropped", "reason": printable(str(error))}
        if error is None:
            examined = self.examined
            doubts = describe_doubts(examined.findings, examined.flags)
            checks = evidence.verified(self.journal.ticket.mandate, examined.rows).evidence
            checks += f"; a person must accept {doubts}" if doubts else ""
            facts = {"outcome": "passed", "reason": "", "checks": printable(checks), "caveats": examined.caveats}
        if kept := self.work.branch.kept:
            size = Size.of(await self.work.workspace.repo.trees.counts(kept.base, kept.commit))
            facts |= kept.model_dump(include={"commit", "files", "diff"}) | {
                "added": size.added,
                "removed": size.removed,
            }
        return self.contender.model_copy(update=facts | {"branch": kept.branch if kept else None})

    async def on_tests_of(self, rival: "ContenderJob") -> str | None:
        """How the rival's changed tests do on this code. None if they are this one's too, or it changed none."""
        trees = self.work.workspace.repo.trees
        changes = await trees.changes(rival.work.base, rival.tree)
        tests = {change.path: change.new for change in changes if change.new and is_test_file(change.path)}
        tree = await trees.replaced(self.tree, tests)
        if tree == self.tree:
            return None
        listing = await trees.list(tree)
        checks = [row.check for row in rival.examined.rows if row.runs_tests and not row.check.source]
        narrowed = (
            check.model_copy(update={"command": only_tests(check, list(tests), listing) or check.command})
            for check in checks
        )
        prover = replace(self._prover, on_cell=lambda purpose, cell: None)
        cells = await prover.evidence(self.work.base, tree, [*map(str, narrowed)])
        failed = printable(listed(sorted(test for cell in cells for test in cell.failed), 5))
        return "; ".join(cell.outcome for cell in cells) + (f" ({failed})" if failed else "")
