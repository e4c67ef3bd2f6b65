"""Puts anyone's commits through the gate. All that decides how they are checked comes from the target."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from remit.agents.outside.program import BUILT_IN
from remit.app import App
from remit.domain.diff import Size
from remit.domain.errors import CannotStart, RemitError
from remit.domain.events import Opened
from remit.domain.mandate import Grant, Mandate
from remit.domain.order import Order
from remit.domain.scope import EVERYTHING
from remit.domain.wording import counted, headline
from remit.gate.gate import Gate
from remit.gate.guards import inspect
from remit.gate.prover import Prover
from remit.gate.scope import out_of_scope
from remit.gate.setup import SetupProver
from remit.git import Repository
from remit.git.process import require_git
from remit.models import Models
from remit.sandbox import choose
from remit.settings.text import check_task
from remit.settings.user import Repo, SandboxGrants
from remit.tickets.check.checkout import ForeignPaths, has_uncommitted_work
from remit.tickets.check.commits import Merge, Sides, own_commits, private_copy
from remit.tickets.check.judging import judges_for
from remit.tickets.check.report import Report, tail
from remit.tickets.check.result import Checked, Problem, shown
from remit.tickets.opening import order_and_mandate, require_room, require_state_outside
from remit.tickets.task import Requester, Task
from remit.workspace.hooks import HookRefused, hook_paths, run_hooks
from remit.workspace.target import Target
from remit.workspace.workspace import PrepareFailed, Workspace


@dataclass(frozen=True)
class Checker:
    app: App
    task: Task
    """With a request, the Manager judges the change. Without one, no model is needed."""
    requester: Requester
    strict: bool = False
    untrusted: bool = False
    """For a stranger's change: none of the user's sandbox grants, standing grants, carried files or hooks."""
    on_progress: Callable[[str], None] = lambda line: None

    async def check(self, ref: str = "HEAD") -> Checked:
        """Raises RemitError if the check cannot start."""
        models = self._manager_models()
        await require_git()
        original = await self.app.repository(self.task.repo)
        require_state_outside(self.app, original)
        sides = await Sides.find(original, ref, self.task.target)
        with self.app.scratch() as folder:
            repo = await private_copy(original, sides.target.commit, folder)
            merge, foreign = await Merge.of(repo, sides), await ForeignPaths.find(repo, sides)
            foreign.require_own_python(repo)
            choose(self.task.sandbox)
            target = await self._target(repo, sides, foreign)
            order, mandate = self._order_and_mandate(target)
            messages = await own_commits(repo, sides)
            report = await self._new_report(repo, sides, merge, mandate, len(messages))
            if await has_uncommitted_work(original, sides.change.commit):
                report.notes.append("the checkout has uncommitted work, which was not checked")

            tree = await _check_scope(repo, report)
            prover = self._prover(self._workspace(target, order, mandate, merge, folder), mandate)
            await _prove_setup(prover, report)
            if messages and not (self.untrusted or report.not_checked):
                await _check_hooks(prover, report, tree, messages[-1], foreign)

            gate = Gate(prover, proof_seconds=self.app.settings.limits.proof_seconds)
            if models and not (report.held_back or report.not_checked):
                opened = Opened(order=order, mandate=report.mandate)
                async with judges_for(opened, models, prover, messages, folder / "store") as judges:
                    await _examine(replace(gate, judges=judges), report, tree)
                    report.usage = judges.caller.journal.ticket.usage
            else:
                await _examine(gate, report, tree)
            if report.held_back:
                await _guard_whole_change(repo, report)
            return report.result(strict=self.strict)

    def _manager_models(self) -> Models | None:
        if not self.task.request:
            return None
        require_room(self.app, check_task(self.task.request))
        models = Models(self.app.settings, self.task.model)
        models.require("manager")
        return models

    @property
    def _granting(self) -> App:
        """The settings from which this change may get grants."""
        app = self.app
        if not self.untrusted:
            return app
        bare = Repo(path=Path())
        repos = {  # An image grants nothing.
            name: bare.model_copy(
                update={"path": repo.path, "url": repo.url, "sandbox": SandboxGrants(image=repo.sandbox.image)}
            )
            for name, repo in app.settings.repos.items()
            if repo.sandbox.image
        }
        return replace(app, settings=app.settings.model_copy(update={"repos": repos}))

    async def _target(self, repo: Repository, sides: Sides, foreign: ForeignPaths) -> Target:
        target = await Target.at(repo, str(sides.target), sides.target.commit)
        # An install of the target has network, and would run what the change has committed to a carried folder.
        return replace(target, withheld=[entry for entry in target.carry if self.untrusted or foreign.touch(entry)])

    def _order_and_mandate(self, target: Target) -> tuple[Order, Mandate]:
        task = replace(self.task, agent=BUILT_IN)
        order, mandate = order_and_mandate(self._granting, task, self.requester, target, needs_check=False)
        if not (mandate.checks or task.no_check):
            raise RemitError(
                f"no check found on {target.branch}.\n"
                'Name one with --check "pytest -q", or commit a remit.toml there (`remit init`). '
                "For the scope and the guards alone, pass --no-check."
            )
        if not self.untrusted and (known := tuple(self.app.store.known_failures(order.repo))):
            mandate = mandate.successor(grants=[Grant(action="known_failures", by="an earlier answer", tests=known)])
        return order, mandate

    async def _new_report(self, repo: Repository, sides: Sides, merge: Merge, mandate: Mandate, commits: int) -> Report:
        files = [change.path for change in await repo.trees.changes(merge.base, merge.tree)]
        size = f"{counted(commits or 1, 'commit')}, {Size.of(await repo.trees.counts(merge.base, merge.tree))}"
        self._say(f"checking {sides.change} against {sides.target}: {size}")
        return Report(sides, merge, mandate, files, size, is_judged=bool(self.task.request))

    def _workspace(self, target: Target, order: Order, mandate: Mandate, merge: Merge, folder: Path) -> Workspace:
        repo, home = target.repo, self.app.home
        workspace = self._granting.workspace(repo, order, folder / "work", mandate.checks, remember=not merge.conflicts)
        workspace.on_install = lambda command: self._say(f"  install   {command}")
        if self.untrusted and (self.app.settings_for(repo).sandbox != SandboxGrants() or target.settings.carry):
            # A remembered environment may hold what its install was given, such as a registry's token.
            return replace(workspace, home=replace(home, state=folder), hide=(*workspace.hide, home.state))
        return workspace

    def _prover(self, workspace: Workspace, mandate: Mandate) -> Prover:
        return Prover(
            workspace,
            network=mandate.allows("network"),
            on_cell=lambda purpose, cell: self._say(f"  {purpose}: {headline(cell.command, 80)}: {cell.outcome}"),
            fresh_locks=True,
        )

    def _say(self, line: str) -> None:
        self.on_progress(shown(line).replace("\n", " ")[:300])


def _widened(mandate: Mandate) -> Mandate:
    """Allows what is safe to run the checks with. Dependencies are not: installing them has network."""
    grants = (Grant(action="edit_ci", by="check"), Grant(action="edit_policy", by="check"))
    return mandate.model_copy(update={"paths": (EVERYTHING,), "deny": (), "grants": (*mandate.grants, *grants)})


async def _check_scope(repo: Repository, report: Report) -> str:
    """Returns the tree to run the checks on: the whole change, but for what is not safe to run them with."""
    base, tree, trees = report.merge.base, report.merge.tree, repo.trees
    report.refused = await out_of_scope(repo, report.mandate, base, await trees.changes(base, tree))
    while unsafe := await out_of_scope(repo, _widened(report.mandate), base, await trees.changes(base, tree)):
        report.refused = unsafe | report.refused
        report.held_back += (change.path for change in unsafe)
        tree = await trees.replaced(tree, {change.path: change.old for change in unsafe})
    if tree == await trees.id(base):
        report.not_checked = "no part of the change could safely be run"
    elif not report.merge.base_was_target:
        report.not_checked = "the conflict must be resolved first"
    return tree


async def _prove_setup(prover: Prover, report: Report) -> None:
    if report.not_checked:
        return
    try:
        proven = await SetupProver(prover, report.merge.base).prove(report.mandate)
    except CannotStart:
        if not report.merge.conflicts:
            raise
        report.not_checked = "the target's checks cannot start on the merge base"
        return
    report.mandate, report.left_out = report.mandate.with_checks(proven.added), proven.left_out
    report.notes += (f"on the target, {headline(warning, 300).rstrip(':')}" for warning in proven.warnings)


async def _check_hooks(prover: Prover, report: Report, tree: str, message: str, foreign: ForeignPaths) -> None:
    workspace, change = prover.workspace, report.sides.change
    if any(map(foreign.touch, hook_paths(workspace.repo))):
        report.notes.append("the commit hooks were not run, since their files may be the change's")
        return
    is_branch = await workspace.repo.git.maybe("show-ref", "--verify", f"refs/heads/{change.name}")
    branch = change.name if is_branch else "remit-check"
    try:
        await run_hooks(workspace, report.merge.base, tree, branch, message, network=prover.network)
    except HookRefused as refusal:
        report.problems.append(Problem(criterion="committed", text=str(refusal), output=tail(refusal.output)))
    except PrepareFailed:
        return  # The checks meet the same failure, and report it.


async def _examine(gate: Gate, report: Report, tree: str) -> None:
    base, mandate = report.merge.base, _widened(report.mandate)
    if not report.not_checked:
        try:
            examined = await gate.examine(base, tree, mandate)
        except PrepareFailed as error:
            # The first sentence says what failed. The rest is output, or advice for an Executor.
            first, _, output = str(error).partition("\n")
            text = first.partition(". Call prepare")[0].rstrip(":")
            report.problems.append(Problem(criterion="verified", text=text, output=tail(output)))
            report.not_checked = "the change's dependencies could not be installed"
        else:
            if not (gate.judges or examined.findings.failures):
                examined = replace(
                    examined, rows=await gate.prover.run_new_tests_on_old_code(base, tree, examined.rows)
                )
            report.examined = examined
            return
    # With no check, the gate runs nothing, and the guards still read the change.
    report.examined = await Gate(gate.prover).examine(base, tree, mandate.model_copy(update={"checks": ()}))


async def _guard_whole_change(repo: Repository, report: Report) -> None:
    """The gate did not see the files that were held back. Guards only read, so they may."""
    found, examined = await inspect(repo, report.merge.base, report.merge.tree), report.examined
    flags = [flag for flag in found.flags if not report.mandate.accepts(flag)]
    report.examined = replace(examined, flags=flags, caveats=tuple(dict.fromkeys((*examined.caveats, *found.caveats))))
