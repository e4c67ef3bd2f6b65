"""From what a person typed to a ticket. Whatever is wrong with it is found here, before a model is paid."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from remit import projects
from remit.agents.briefing import INSTRUCTION_FILES, link_target
from remit.agents.outside.program import BUILT_IN, program_named
from remit.agents.personas import load_personas
from remit.agents.templates import Template, load_template
from remit.agents.tokens import room_for_input, tokens_in
from remit.delivery.host import Host
from remit.domain.actions import Action
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.events import Opened
from remit.domain.mandate import Delivery, Grant, Mandate
from remit.domain.order import Mode, Order
from remit.domain.scope import EVERYTHING, clean_glob
from remit.git import Clone, Repository, Tree
from remit.git.process import require_git
from remit.sandbox import choose
from remit.settings.project import Project, parse_project
from remit.settings.text import check_task
from remit.settings.user import Repo
from remit.workspace.hooks import hook_paths

PROJECT_FILE = "remit.toml"


@dataclass(frozen=True)
class Task:
    """A request and its options, as given."""

    request: str
    repo: str = "."
    target: str | None = None
    scope: Sequence[str] = ()
    deny: Sequence[str] = ()
    checks: Sequence[str] = ()
    allow: Sequence[Action] = ()
    no_check: bool = False
    deliver: Delivery = "merge"
    mode: Mode = "manager"
    template: str | None = None
    model: str | None = None
    sandbox: Literal["auto", "none"] = "auto"
    review: str | None = None
    panel: bool = False
    agent: str | None = None
    for_person: bool = False
    """A person's ticket needs no check and no sandbox."""


async def draw_up(host: Host, task: Task) -> Opened:
    _require_room(host, check_task(task.request))
    await require_git()
    repo = await host.repository(task.repo)
    if host.home.state.is_relative_to(repo.root):
        raise RemitError(
            f"Remit's state folder, {host.home.state}, is inside the repository.\nSet REMIT_HOME to a folder outside."
        )
    target, tree = await find_target(repo, task.target)
    project = await read_project(repo, target, tree)
    own = host.settings_for(repo)
    if task.deliver == "pr" and not (host.settings.github and own.github):
        raise RemitError(
            "a pull request needs GitHub.\n"
            'In config.toml add [github], and github = "owner/name" under this repository\'s [repos.NAME].'
        )
    template = load_template(task.template, tree, host.home.config.parent) if task.template else None
    order, mandate = terms_for(host, task, repo, target, tree, project, template)
    if task.review:
        load_personas(tree, host.home.config.parent).get(task.review)
    choose("none" if task.for_person else task.sandbox)
    return Opened(order=order, mandate=mandate)


def terms_for(
    host: Host,
    task: Task,
    repo: Repository,
    target: str,
    tree: Tree,
    project: Project,
    template: Template | None = None,
) -> tuple[Order, Mandate]:
    """What the task, the user's settings and the repository's add up to, on this tree of the target."""
    own = host.settings_for(repo)
    grants = {action: Grant(action=action, by="settings") for action in own.allow}
    grants |= {action: Grant(action=action, by=host.user) for action in task.allow}
    linked = {link_target(tree, name) for name in INSTRUCTION_FILES} - set(INSTRUCTION_FILES)
    policy = project.model_dump_json() + own.model_dump_json(exclude={"path", "url"})
    mandate = Mandate(
        origin="cli",
        requester=host.user,
        policy_version=hashlib.sha256(policy.encode()).hexdigest()[:12],
        paths=_globs("--scope", task.scope, repo) or (EVERYTHING,),
        deny=(*project.deny, *_globs("--deny", task.deny, repo)),
        policy_paths=(*hook_paths(repo), *sorted(linked)),
        grants=tuple(grants.values()),
        checks=checks_for(task, project, tree, repo, template.checks if template else ()),
        tests=project.tests,
        acceptance=template.acceptance if template else (),
        servers=tuple(host.settings.mcp),
        deliver=task.deliver,
    )
    order = Order(
        request=task.request,
        repo=repo.name,
        target=target,
        mode=task.mode,
        guidance=template.guidance if template else "",
        review=task.review,
        panel=task.panel,
        agent=_agent(host, task, own),
        scope_given=bool(task.scope),
        model=task.model,
        sandbox=task.sandbox,
        prepare=project.prepare,
        carry=carry_for(repo, project),
        checks_detected=not task.checks and project.checks is None,
        skip_checks=project.skip_checks,
    )
    return order, mandate


async def find_target(repo: Repository, named: str | None) -> tuple[str, Tree]:
    target = named or await repo.current_branch()
    if target is None:
        if isinstance(repo, Clone):
            raise RemitError(f"{repo.name} has no default branch.\nPush one, or name the target with --target BRANCH.")
        raise RemitError("no branch is checked out.\nSwitch to one, or name the target with --target BRANCH.")
    tip = await repo.tip(target)
    if tip is None and named:
        raise RemitError(f"{repo.name} has no branch {named!r}.\nSee which there are with `git branch`.")
    if tip is None:
        raise RemitError(
            f"{target} has no commit yet, so there is nothing to build on.\n"
            'Commit your files, or start with `git commit --allow-empty -m "Start"`.'
        )
    return target, await repo.trees.list(tip)


async def read_project(repo: Repository, target: str, tree: Tree) -> Project:
    """The target's settings. Where it is checked out, the user's edits count before they are committed."""
    file = repo.root / PROJECT_FILE
    if file.is_file() and await repo.current_branch() == target:
        return parse_project(file.read_bytes(), str(file))
    return parse_project(tree.read(PROJECT_FILE), f"{PROJECT_FILE} on {target}")


def carry_for(repo: Repository, project: Project) -> tuple[str, ...]:
    """What remit.toml names adds to the default. Only an empty list means none."""
    return (
        ()
        if project.carry == ()
        else tuple(dict.fromkeys((*projects.default_carry(repo.root), *(project.carry or ()))))
    )


def detected_checks(repo: Repository, project: Project, tree: Tree) -> tuple[Check, ...]:
    found = projects.Project(tree, repo.root, carry_for(repo, project), prepared=project.prepare is not None)
    return projects.usual_checks(found, project.skip_checks)


def checks_for(
    task: Task, project: Project, tree: Tree, repo: Repository, more: Sequence[Check] = ()
) -> tuple[Check, ...]:
    if task.checks and task.no_check:
        raise RemitError("--check and --no-check contradict each other.\nGive one of them.")
    if not all(command.strip() for command in task.checks):
        raise RemitError('--check is empty.\nGive it a command, as in --check "pytest -q".')
    if task.no_check or task.deliver == "report":
        return ()
    given = tuple(Check(command=command) for command in dict.fromkeys(task.checks))
    usual = given or (detected_checks(repo, project, tree) if project.checks is None else project.checks)
    if checks := tuple(dict.fromkeys((*usual, *more))):
        return checks
    if task.for_person:
        return ()
    raise RemitError(
        "no check found for this repository.\n"
        'Name one with --check "pytest -q", or run `remit init`. To land unchecked work, pass --no-check.'
    )


def _agent(host: Host, task: Task, own: Repo) -> str | None:
    name = own.agent if task.agent is None else task.agent
    if name is None or name == BUILT_IN or task.mode not in ("manager", "coder"):
        return None
    return program_named(name, host.settings).name


def _globs(option: str, globs: Iterable[str], repo: Repository) -> tuple[str, ...]:
    try:
        return tuple(clean_glob(glob.removeprefix(f"{repo.root}/")) for glob in globs)
    except ValueError as error:
        raise RemitError(f"{option}: {error}.") from None


def _require_room(host: Host, request: str) -> None:
    limit = host.settings.limits.context_tokens
    if tokens_in(request) > room_for_input(limit):
        raise RemitError(
            f"the task is about {tokens_in(request):,} tokens, and a model's context holds {limit:,}.\n"
            "Put the bulk in a file in the repository and refer to it, or raise `limits.context_tokens`."
        )
