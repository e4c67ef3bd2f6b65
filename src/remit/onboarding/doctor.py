"""`remit doctor`: check each thing that a run needs."""

import asyncio
import shutil
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

from remit.agents.outside.login import Login
from remit.agents.outside.program import BUILT_IN, presets, program_named
from remit.app import App
from remit.channels.registry import check_channels
from remit.daemon.temporal import connection
from remit.domain.criteria import Criterion
from remit.domain.errors import RemitError
from remit.domain.mandate import Mandate
from remit.domain.order import Order, SandboxChoice
from remit.domain.wording import counted, headline, listed
from remit.gate.prover import Prover
from remit.gate.setup import SetupProver
from remit.git import Clone, Repository
from remit.git.process import require_git
from remit.models import Models
from remit.onboarding.model_check import check_models
from remit.run.models import all_models
from remit.sandbox import caveats, choose
from remit.sandbox.kinds.container import proven_image
from remit.settings.user import Limits
from remit.tickets.opening import order_and_mandate
from remit.tickets.task import Requester, Task
from remit.workspace.target import Target


async def diagnose(
    repo: str, sandbox: SandboxChoice, on_progress: Callable[[str], None], *, call_models: bool = False
) -> dict[str, Criterion]:
    """Each thing that a run needs: what was found, or what is wrong and how to mend it."""
    try:
        app = App.load()
    except RemitError as error:
        return {"settings": Criterion(ok=False, evidence=str(error))}
    config = app.home.config
    findings = {"settings": Criterion(ok=True, evidence=f"{config}{'' if config.exists() else ' (absent: defaults)'}")}
    probes: dict[str, Callable[[App], Awaitable[str]]] = {
        "git": lambda _: require_git(),
        "models": _models,
        "store": _store,
    }
    if any(repo.url for repo in app.settings.repos.values()):
        probes["remotes"] = _remotes
    if _agents_named(app) or _presets_installed(app):
        probes["agents"] = _agents
    if app.settings.temporal:
        probes["temporal"] = _temporal
    for name, probe in probes.items():
        try:
            findings[name] = Criterion(ok=True, evidence=await probe(app))
        except RemitError as error:
            findings[name] = Criterion(ok=False, evidence=str(error))
    if "agents" in findings and findings["agents"].ok and not Models(app.settings).has("manager"):
        findings["models"] = Criterion(evidence="none is set: only tasks with an outside agent can run (--agent NAME)")
    elif call_models:
        on_progress("Calling each model once…")
        findings["models"] = await check_models(app.settings)
    findings["sandbox"] = check_sandbox(sandbox)
    findings["limits"] = _limits(app.settings.limits)
    if images := sorted({repo.sandbox.image for repo in app.settings.repos.values() if repo.sandbox.image}):
        findings["container"] = await asyncio.to_thread(_containers, images)
    ripgrep = shutil.which("rg")
    findings["ripgrep"] = Criterion(
        ok=True if ripgrep else None, evidence=ripgrep or "absent: git grep is used instead"
    )
    findings |= await _repository(app, repo, sandbox, on_progress, sandbox_works=bool(findings["sandbox"].ok))
    return findings | await check_channels(app)


def check_sandbox(sandbox: SandboxChoice) -> Criterion:
    try:
        return Criterion(ok=True, evidence=choose(sandbox))
    except RemitError as error:
        return Criterion(ok=False, evidence=str(error))


def _limits(limits: Limits) -> Criterion:
    disk = f"{limits.disk_mb} MB of disk"
    if sys.platform != "linux":
        return Criterion(evidence=f"for each sandbox: {disk}. Memory and processes cannot be limited on this system")
    return Criterion(
        ok=True, evidence=f"for each sandbox: {limits.memory_mb} MB of memory, {limits.processes} processes, {disk}"
    )


def _containers(images: list[str]) -> Criterion:
    try:
        choose("container")
        return Criterion(ok=True, evidence="\n".join(f"{name}, on {proven_image(name).engine.name}" for name in images))
    except RemitError as error:
        return Criterion(ok=False, evidence=str(error))


async def _models(app: App) -> str:
    models = all_models(app, None)
    return f"manager {models.ref('manager')}, executor {models.ref('executor')} (not called: add --models)"


def _agents_named(app: App) -> list[str]:
    settings = app.settings
    names = [
        *settings.agents,
        *(repo.agent for repo in settings.repos.values()),
        *(rule.agent for rule in settings.rules),
    ]
    return [name for name in dict.fromkeys(names) if name and name != BUILT_IN]


def _presets_installed(app: App) -> list[str]:
    """Those with a login. One that the user never asked for is no fault."""
    found = []
    for name in presets():
        with suppress(RemitError):
            login = Login(program := program_named(name, app.settings))
            found += [name] if (login.files or login.variables) and program.locate() else []
    return found


async def _agents(app: App) -> str:
    lines, healthy = [], True
    for name in dict.fromkeys([*_agents_named(app), *_presets_installed(app)]):
        try:
            program = program_named(name, app.settings)
            path, login = program.locate(), Login(program)
        except RemitError as error:
            lines.append(str(error))
            healthy = False
            continue
        shared = listed([*login.variables, *(f"~/{path}" for path in login.files)]) or "no login"
        lines.append(f"{name}: {path} (not started); gets {shared}; reaches {listed(program.entry.hosts) or 'no host'}")
    if not healthy:
        raise RemitError("\n".join(lines))
    return "\n".join(lines)


async def _store(app: App) -> str:
    where = f" in {app.store.address}" if app.settings.database_url else ""
    return f"{counted(len(app.store.tickets()), 'ticket')}{where}; state in {app.home.state}"


async def _remotes(app: App) -> str:
    lines, healthy = [], True
    for name in (name for name, repo in app.settings.repos.items() if repo.url):
        try:
            clone = await app.repository(name)
            assert isinstance(clone, Clone)
            await clone.require_access()
            lines.append(f"{name}: {clone.name} can be read and pushed to")
        except RemitError as error:
            lines.append(f"{name}: {error}")
            healthy = False
    if not healthy:
        raise RemitError("\n".join(lines))
    return "\n".join(lines)


async def _temporal(app: App) -> str:
    settings = app.settings.temporal
    assert settings
    await connection.connect(settings)
    return f"{settings.address}, namespace {settings.namespace}"


async def _repository(
    app: App, name: str, sandbox: SandboxChoice, on_progress: Callable[[str], None], *, sandbox_works: bool
) -> dict[str, Criterion]:
    try:
        repo = await app.repository(name)
    except RemitError as error:
        return {"repository": Criterion(ok=None if name == "." else False, evidence=str(error))}
    try:
        target = await Target.find(repo)
        order, mandate = order_and_mandate(app, Task(request="", sandbox=sandbox), Requester(app.user, "cli"), target)
    except RemitError as error:
        return {"repository": Criterion(ok=False, evidence=str(error))}
    notes = caveats(choose(sandbox), repo.root, target.carry) if sandbox_works else []
    findings = {
        "repository": Criterion(ok=True, evidence="\n".join([f"{repo.name}, on {target.branch}", *notes])),
        "checks": Criterion(ok=True, evidence="\n".join(map(str, mandate.checks))),
    }
    return findings | ({"set_up": await _set_up(app, repo, order, mandate, on_progress)} if sandbox_works else {})


async def _set_up(
    app: App, repo: Repository, order: Order, mandate: Mandate, on_progress: Callable[[str], None]
) -> Criterion:
    """Runs what a ticket would run before its Executor starts."""
    with app.scratch() as folder:
        workspace = app.workspace(repo, order, folder, mandate.checks, remember=True)
        workspace.on_install = lambda command: on_progress(f"install   {headline(command, 100)}")
        on_progress("Running the checks on a clean checkout of the target…")
        try:
            setup = SetupProver(Prover(workspace, mandate.allows("network")), str(await repo.tip(order.target)))
            proven = await setup.prove(mandate.model_copy(update={"grants": ()}))
        except RemitError as error:
            return Criterion(ok=False, evidence=str(error))
    lines = [f"{check}: {cell.outcome if cell else 'nothing to run yet'}" for check, cell in proven.baselines.items()]
    lines += [*(f"{check}: passed ({check.source})" for check in proven.added), *proven.warnings]
    return Criterion(ok=True, evidence="\n".join([*lines, "To try the whole gate on past commits: remit rehearse"]))
