"""Finding out why a run could not start."""

import shutil
from collections.abc import Callable
from contextlib import suppress

from remit.agents.models import Models
from remit.agents.outside.login import Login
from remit.agents.outside.program import BUILT_IN, presets, program_named
from remit.delivery import temporal
from remit.delivery.host import Host
from remit.delivery.opening import Task, carry_for, checks_for, find_target, read_project, terms_for
from remit.delivery.prover import Prover
from remit.delivery.readiness import Readiness
from remit.delivery.run import models_for
from remit.domain.criteria import Criterion
from remit.domain.errors import RemitError
from remit.domain.wording import counted, headline, listed
from remit.git import Clone, Repository, Tree
from remit.git.process import require_git
from remit.sandbox import caveats, choose
from remit.settings.project import Project


async def examine(repo: str, tell: Callable[[str], None]) -> dict[str, Criterion]:
    """Each thing that a run needs: what was found, or what is wrong and how to mend it."""
    try:
        host = Host.load()
    except RemitError as error:
        return {"settings": Criterion(ok=False, evidence=str(error))}
    config = host.home.config
    findings = {"settings": Criterion(ok=True, evidence=f"{config}{'' if config.exists() else ' (absent: defaults)'}")}
    probes = {"git": _git, "models": _models, "store": _store}
    if any(it.url for it in host.settings.repos.values()):
        probes["remotes"] = _remotes
    if _agents_named(host) or _presets_installed(host):
        probes["agents"] = _agents
    if host.settings.temporal:
        probes["temporal"] = _temporal
    for name, probe in probes.items():
        try:
            findings[name] = Criterion(ok=True, evidence=await probe(host))
        except RemitError as error:
            findings[name] = Criterion(ok=False, evidence=str(error))
    if "agents" in findings and findings["agents"].ok and not Models(host.settings).has("manager"):
        findings["models"] = Criterion(evidence="none is set: only tasks with an outside agent can run (--agent NAME)")
    findings["sandbox"] = examine_sandbox()
    ripgrep = shutil.which("rg")
    findings["ripgrep"] = Criterion(
        ok=True if ripgrep else None, evidence=ripgrep or "absent: git grep is used instead"
    )
    return findings | await _repository(host, repo, tell, sandbox_works=bool(findings["sandbox"].ok))


def examine_sandbox() -> Criterion:
    try:
        return Criterion(ok=True, evidence=choose("auto"))
    except RemitError as error:
        return Criterion(ok=False, evidence=str(error))


async def _git(host: Host) -> str:
    return await require_git()


async def _models(host: Host) -> str:
    models = models_for(host, None)
    return f"manager {models.ref('manager')}, executor {models.ref('executor')} (not called)"


def _agents_named(host: Host) -> list[str]:
    settings = host.settings
    names = [*settings.agents, *(it.agent for it in settings.repos.values()), *(it.agent for it in settings.rules)]
    return [name for name in dict.fromkeys(names) if name and name != BUILT_IN]


def _presets_installed(host: Host) -> list[str]:
    """Those with a login. One that the user never asked for is no fault."""
    found = []
    for name in presets():
        with suppress(RemitError):
            login = Login(program := program_named(name, host.settings))
            found += [name] if (login.files or login.variables) and program.locate() else []
    return found


async def _agents(host: Host) -> str:
    lines, healthy = [], True
    for name in dict.fromkeys([*_agents_named(host), *_presets_installed(host)]):
        try:
            program = program_named(name, host.settings)
            path, login = program.locate(), Login(program)
        except RemitError as error:
            lines.append(str(error))
            healthy = False
            continue
        lent = listed([*login.variables, *(f"~/{it}" for it in login.files)]) or "no login"
        lines.append(f"{name}: {path} (not started); gets {lent}; reaches {listed(program.entry.hosts) or 'no host'}")
    if not healthy:
        raise RemitError("\n".join(lines))
    return "\n".join(lines)


async def _store(host: Host) -> str:
    where = f" in {host.store.address}" if host.settings.database_url else ""
    return f"{counted(len(host.store.tickets()), 'ticket')}{where}; state in {host.home.state}"


async def _remotes(host: Host) -> str:
    lines, healthy = [], True
    for name, url in ((name, it.url) for name, it in host.settings.repos.items() if it.url):
        try:
            clone = await Clone.of(url, host.home.make_state() / "clones")
            await clone.require_access()
            lines.append(f"{name}: {clone.name} can be read and pushed to")
        except RemitError as error:
            lines.append(f"{name}: {error}")
            healthy = False
    if not healthy:
        raise RemitError("\n".join(lines))
    return "\n".join(lines)


async def _temporal(host: Host) -> str:
    settings = host.settings.temporal
    assert settings
    await temporal.connect(settings)
    return f"{settings.address}, namespace {settings.namespace}"


async def _repository(
    host: Host, name: str, tell: Callable[[str], None], *, sandbox_works: bool
) -> dict[str, Criterion]:
    try:
        repo = await host.repository(name)
    except RemitError as error:
        return {"repository": Criterion(ok=None if name == "." else False, evidence=str(error))}
    try:
        target, tree = await find_target(repo, None)
        project = await read_project(repo, target, tree)
        checks = checks_for(Task(request=""), project, tree, repo)
    except RemitError as error:
        return {"repository": Criterion(ok=False, evidence=str(error))}
    notes = caveats(choose("auto"), repo.root, carry_for(repo, project)) if sandbox_works else []
    findings = {
        "repository": Criterion(ok=True, evidence="\n".join([f"{repo.name}, on {target}", *notes])),
        "checks": Criterion(ok=True, evidence="\n".join(map(str, checks))),
    }
    return findings | ({"set_up": await _set_up(host, repo, project, target, tree, tell)} if sandbox_works else {})


async def _set_up(
    host: Host, repo: Repository, project: Project, target: str, tree: Tree, tell: Callable[[str], None]
) -> Criterion:
    """Runs what a ticket would run before its Executor starts."""
    order, mandate = terms_for(host, Task(request=""), repo, target, tree, project)
    with host.scratch() as folder:
        workspace = host.workspace(repo, order, folder, mandate.checks, remember=True)
        workspace.on_install = lambda command: tell(f"install   {headline(command, 100)}")
        tell("Running the checks on a clean checkout of the target…")
        try:
            readiness = Readiness(Prover(workspace, mandate.allows("network")), str(await repo.tip(target)))
            proven = await readiness.prove(mandate.model_copy(update={"grants": ()}))
        except RemitError as error:
            return Criterion(ok=False, evidence=str(error))
    lines = [f"{check}: {cell.outcome if cell else 'nothing to run yet'}" for check, cell in proven.baselines.items()]
    lines += [*(f"{check}: passed ({check.source})" for check in proven.added), *proven.warnings]
    return Criterion(ok=True, evidence="\n".join([*lines, "To try the whole gate on past commits: remit rehearse"]))
