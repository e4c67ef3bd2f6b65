"""Would Remit work here? A branch's last commits, replayed through the gate on a copy, with no model."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from remit.app import App
from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.errors import RemitError
from remit.domain.frozen import Frozen
from remit.domain.mandate import Grant
from remit.domain.probes import Probes
from remit.domain.proof import Cell
from remit.domain.wording import headline, indented_tail, listed, printable
from remit.gate import evidence
from remit.gate.gaps import describe_doubts
from remit.gate.gate import Commit, Gate
from remit.gate.prover import Prover
from remit.gate.setup import SetupProver
from remit.git.process import require_git
from remit.sandbox import choose, remove_tree
from remit.tickets.opening import order_and_mandate
from remit.tickets.task import Requester, Task
from remit.workspace.hooks import HookRefused
from remit.workspace.target import Target, find_branch
from remit.workspace.workspace import PrepareFailed


class Rehearsed(Frozen):
    commit: str
    subject: str = ""
    outcome: Literal["lands", "question", "fails", "cannot_start"]
    reason: str
    checks: tuple[str, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    probes: Probes = Probes()


@dataclass(frozen=True)
class Rehearsal:
    app: App
    task: Task
    on_progress: Callable[[str], None]

    async def last_commits(self, count: int) -> list[tuple[str, str]]:
        """Each with its first parent, the oldest first."""
        await require_git()
        repo = await self.app.repository(self.task.repo)
        target, _ = await find_branch(repo, self.task.target)
        history = await repo.git.line("rev-list", "--first-parent", "--parents", f"-{count}", f"refs/heads/{target}")
        pairs = [(ids[0], ids[1]) for line in reversed(history.splitlines()) if len(ids := line.split()) > 1]
        if not pairs:
            raise RemitError(
                f"{target} has no commit with a parent to replay it on.\n"
                "In a shallow clone, get some with `git fetch --deepen 10`."
            )
        return pairs

    async def replay(self, pairs: Sequence[tuple[str, str]]) -> AsyncIterator[Rehearsed]:
        """With the settings as they are now, and the checks that each parent would have given."""
        choose(self.task.sandbox)
        original = await self.app.repository(self.task.repo)
        target = await Target.find(original, self.task.target)
        with self.app.scratch() as folder:
            repo = await original.scratch_copy(folder)
            cells: dict[tuple[str, str], Cell] = {}  # One commit's run is the next one's baseline.
            for number, (commit, parent) in enumerate(pairs, 1):
                subject = printable(headline(await repo.describe(commit, "%s"), 72))
                self.on_progress(f"[{number}/{len(pairs)}] {commit[:7]} {subject}")
                try:
                    at_parent = replace(target, repo=repo, tree=await repo.trees.list(parent))
                    found = await self._replay_one(at_parent, parent, commit, folder / "work", cells)
                except (HookRefused, PrepareFailed) as error:
                    found = Rehearsed(commit=commit, outcome="fails", reason=str(error))
                except RemitError as error:
                    found = Rehearsed(commit=commit, outcome="cannot_start", reason=str(error))
                yield found.model_copy(update={"subject": subject, "reason": printable(found.reason)})
                remove_tree(folder / "work")

    async def _replay_one(
        self, target: Target, parent: str, commit: str, folder: Path, cells: dict[tuple[str, str], Cell]
    ) -> Rehearsed:
        repo = target.repo
        order, mandate = order_and_mandate(self.app, self.task, Requester(self.app.user, "cli"), target)
        workspace = self.app.workspace(repo, order, folder, mandate.checks, remember=True)
        workspace.on_install = lambda command: self.on_progress(f"  install   {headline(command, 100)}")
        prover = Prover(
            workspace,
            network=mandate.allows("network"),
            cells=cells,
            on_cell=lambda purpose, cell: self.on_progress(
                f"  {purpose}: {headline(cell.command, 80)}: {cell.outcome}"
            ),
            fresh_locks=True,
        )
        proven = await SetupProver(prover, parent).prove(mandate)
        mandate = mandate.with_checks(proven.added)
        if known := tuple(self.app.store.known_failures(repo.name)):
            mandate = mandate.successor(grants=[Grant(action="known_failures", by=self.app.user, tests=known)])
        result = partial(Rehearsed, commit=commit, checks=tuple(map(str, mandate.checks)), left_out=proven.left_out)

        tree, message = await repo.trees.id(commit), await repo.describe(commit, "%B")
        gate = Gate(prover, proof_seconds=self.app.settings.limits.proof_seconds)
        examined = await gate.examine(parent, tree, mandate, Commit(target.branch, message))
        if examined.refused:
            reasons = listed((f"{change.path}: {why}" for change, why in examined.refused.items()), 3)
            can_be_granted = all("needs edit_" in why for why in examined.refused.values())
            return result(outcome="question" if can_be_granted else "fails", reason=reasons)
        found = examined.findings
        if found.failures:
            failures = "; ".join(failure.text for failure in found.failures)
            return result(outcome="fails", reason=f"{failures}\n{indented_tail(found.failures[0].cell.output)}")
        if found.needs_approval or examined.flags:
            return result(outcome="question", reason=describe_doubts(found, examined.flags))
        verified = evidence.verified(mandate, examined.rows).evidence
        return result(outcome="lands", reason=verified, caveats=examined.caveats, probes=examined.probes)
