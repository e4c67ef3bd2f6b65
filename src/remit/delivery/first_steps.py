"""Setting a repository up, and finding out why a run could not start."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from remit.agents.models import Models
from remit.agents.outside.login import Login
from remit.agents.outside.program import BUILT_IN, presets, program_named
from remit.delivery import temporal
from remit.delivery.host import Host
from remit.delivery.opening import PROJECT_FILE, Task, carry_for, checks_for, find_target, read_project
from remit.delivery.run import models_for
from remit.domain.check import Check
from remit.domain.criteria import Criterion
from remit.domain.errors import RemitError
from remit.domain.wording import counted, listed
from remit.git import Clone, Repository
from remit.git.process import require_git
from remit.projects import detect_checks
from remit.sandbox import caveats, choose
from remit.settings.project import parse_project, write_project


async def write_settings(repo: Repository, commands: Sequence[str]) -> tuple[Path, Sequence[Check]]:
    """Write the given or detected checks to remit.toml. Checks that it has already give way only to given ones."""
    if isinstance(repo, Clone):
        raise RemitError(f"{repo.name} is a remote.\nRun `remit init` in a checkout of it, and push {PROJECT_FILE}.")
    file = repo.root / PROJECT_FILE
    existing = file.read_bytes() if file.exists() else None
    _, tree = await find_target(repo, None)
    given = [Check(command=command) for command in commands if command.strip()]
    checks = given or parse_project(existing, str(file)).checks or detect_checks(tree, repo.root)
    if not checks:
        raise RemitError('no check found for this repository.\nName one: remit init --check "pytest -q"')
    # `prepare` stays with detection, which installs only when something is missing.
    file.write_bytes(write_project(existing, checks, ()).encode())
    return file, checks


async def examine(repo: str) -> dict[str, Criterion]:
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
    return findings | await _repository(host, repo, sandbox_works=bool(findings["sandbox"].ok))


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


async def _repository(host: Host, name: str, *, sandbox_works: bool) -> dict[str, Criterion]:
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
    return {
        "repository": Criterion(ok=True, evidence="\n".join([f"{repo.name}, on {target}", *notes])),
        "checks": Criterion(ok=True, evidence="\n".join(map(str, checks))),
    }
