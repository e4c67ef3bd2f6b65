"""`remit init`: work a set-up out, prove it on a clean checkout, and write it down."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from remit import projects
from remit.agents.function import BadArguments
from remit.agents.setup import Setup, propose_setup
from remit.app import App
from remit.domain.check import Check, LeftOut
from remit.domain.errors import CannotStart, RemitError
from remit.domain.wording import bulleted, headline, indented_tail
from remit.gate.prover import Prover
from remit.gate.setup import Proven, SetupProver
from remit.git import Clone, Repository
from remit.models import ContextTooLong, Models
from remit.sandbox import choose
from remit.settings.project import ProjectSettings, parse_project, write_project
from remit.settings.user import SandboxGrants
from remit.settings.validation import validate
from remit.tickets.opening import order_and_mandate
from remit.tickets.task import Requester, Task
from remit.workspace.target import PROJECT_FILE, Target, find_branch

_TRIES = 3


@dataclass(frozen=True)
class InitResult:
    checks: Sequence[Check]
    prepare: Sequence[str] = ()
    carry: Sequence[str] = ()
    failure: str = ""
    """Why it is not proven."""
    outcomes: Sequence[str] = ()
    """How each check does on the target."""
    left_out: Sequence[LeftOut] = ()


@dataclass(frozen=True)
class Initializer:
    app: App
    repo: Repository
    task: Task
    on_progress: Callable[[str], None]
    approve: Callable[[ProjectSettings], Awaitable[bool]]
    """Shows a model's commands, and says whether they may run."""

    async def write_settings(self) -> InitResult:
        """Existing checks in remit.toml are replaced only by those that the user names."""
        if isinstance(self.repo, Clone):
            raise RemitError(f"{self.repo.name} is a remote.\nRun `remit init` in a checkout, and push {PROJECT_FILE}.")
        file = self.repo.root / PROJECT_FILE
        existing = file.read_bytes() if file.exists() else None
        project = parse_project(existing, str(file))
        given = tuple(Check(command=command) for command in map(str, self.task.checks) if command.strip())
        project = project.model_copy(update={"checks": given or project.checks or None})
        written = await self._find_setup(Target(self.repo, *await find_branch(self.repo, None), project))
        if not written.checks:
            about_model = [line for line in written.failure.splitlines() if line.startswith("A model")]
            advice = 'Name one: remit init --check "make test"'
            raise RemitError("\n".join(["no check found for this repository.", *about_model, advice]))
        file.write_bytes(write_project(existing, written.checks, written.prepare, written.carry).encode())
        return written

    async def _find_setup(self, target: Target) -> InitResult:
        try:
            choose(self.task.sandbox)
        except RemitError as error:
            return InitResult(target.checks(), failure=str(error))
        try:
            return await self.prove(target, by_model=False)
        except RemitError as error:
            unproven = InitResult(target.checks(), failure=str(error))
        project, tree = target.settings, target.tree
        models = Models(self.app.settings)
        if not models.has("planner"):
            return unproven
        failures = [_attempt(project.prepare or (), unproven.checks, unproven.failure)]
        async with models:
            for _ in range(_TRIES):
                self.on_progress(f"failed    {headline(failures[-1].rpartition('Result: ')[2], 100)}")
                self.on_progress("asking    a model")
                try:
                    tokens = self.app.settings.limits.context_tokens
                    form = await propose_setup(models, projects.Project(tree, self.repo.root), tree, failures, tokens)
                except BadArguments as error:
                    failures.append(f"Result: {error}")
                    continue
                except (RemitError, ContextTooLong) as error:
                    return replace(unproven, failure=f"{unproven.failure}\nA model could not be asked: {error}")
                try:
                    proposed = _as_project(form, project)
                    if not await self.approve(proposed):
                        advice = "A model proposed other commands, which were not run. To let them, pass --yes."
                        return replace(unproven, failure=f"{unproven.failure}\n{advice}")
                    return await self.prove(replace(target, settings=proposed), by_model=True)
                except RemitError as error:
                    failures.append(_attempt(form.prepare, form.checks, str(error)))
        return replace(unproven, failure=f"{unproven.failure}\nA model's {_TRIES} proposals failed too.")

    async def prove(self, target: Target, *, by_model: bool) -> InitResult:
        project, tree = target.settings, target.tree
        task, requester = replace(self.task, checks=()), Requester(self.app.user, "cli")
        order, mandate = order_and_mandate(self.app, task, requester, target)
        mandate = mandate.model_copy(update={"grants": () if by_model else mandate.grants})
        base = str(await self.repo.tip(target.branch))
        with self.app.scratch() as folder:
            workspace = self.app.workspace(self.repo, order, folder, mandate.checks, remember=not by_model)
            if by_model:
                workspace = replace(workspace, grants=SandboxGrants(read=workspace.grants.read), carry=())
            workspace.on_install = lambda command: self.on_progress(f"install   {headline(command, 100)}")
            prover = Prover(workspace, network=mandate.allows("network"))
            prover.on_cell = lambda _, cell: self.on_progress(f"check     {headline(cell.command, 80)}: {cell.outcome}")
            strict = mandate.model_copy(update={"grants": ()})  # `edit_dependencies` would excuse a failed install.
            proven = await SetupProver(prover, base).prove(strict)
            with_paths = [check for check in mandate.checks if check.paths]
            proven.baselines.update(await prover.baselines(base, with_paths, strict))
            record = (await workspace.environment(base)).record
        _require_running(proven, workspace.project(tree))
        outcomes = [cell.outcome if (cell := proven.baselines.get(check)) else "" for check in mandate.checks]
        added = [check.model_copy(update={"source": ""}) for check in proven.added]
        written = InitResult([*mandate.checks, *added], outcomes=[*outcomes, *["passed"] * len(added)])
        if not by_model:
            return replace(written, left_out=proven.left_out)
        # Later runs would show the user's own file of that name to these commands.
        made = [entry for entry in project.carry or () if entry in (*record.views, *record.copies)]
        carry = [entry for entry in made if not (self.repo.root / entry).exists()]
        return replace(written, prepare=project.prepare or (), carry=carry)


async def prove_setup(app: App, task: Task, on_progress: Callable[[str], None]) -> InitResult:
    """Proves the set-up that a task would get, or raises. It asks no model, and writes no file of the repository."""

    async def refuse(proposed: ProjectSettings) -> bool:
        return False

    choose(task.sandbox)
    target = await Target.find(await app.repository(task.repo))
    if given := tuple(Check(command=str(command)) for command in task.checks):
        target = replace(target, settings=target.settings.model_copy(update={"checks": given}))
    return await Initializer(app, target.repo, task, on_progress, refuse).prove(target, by_model=False)


def _as_project(form: Setup, own: ProjectSettings) -> ProjectSettings:
    """Held to the same rules as a remit.toml. Checks that the user named stay."""
    proposed = validate(ProjectSettings, form.model_dump(), "the proposal")
    if not proposed.checks:
        raise RemitError("the proposal has no check.")
    return own.model_copy(
        update={"prepare": proposed.prepare, "checks": own.checks or proposed.checks, "carry": proposed.carry}
    )


def _require_running(proven: Proven, project: projects.Project) -> None:
    """Stricter than a run, where creating the missing check may be the task."""
    for check, cell in proven.baselines.items():
        if cell is None:
            raise CannotStart(f"the check `{check}` finds nothing to run on the target.")
        if not projects.has_started(check, cell, project):
            raise CannotStart(f"the check `{check}` does not get as far as its tests:\n{indented_tail(cell.output)}")


def _attempt(prepare: Sequence[str], checks: Sequence[object], failure: str) -> str:
    commands = [*(f"prepare: {command}" for command in prepare), *(f"check: {check}" for check in checks)]
    return f"{bulleted(commands)}\nResult: {failure}".strip()
