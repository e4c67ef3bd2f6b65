"""From what a person typed to a ticket. Whatever is wrong with it is found here, before a model is paid."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from remit.agents.briefing import INSTRUCTION_FILES, link_target
from remit.agents.outside.program import BUILT_IN, program_named
from remit.agents.personas import load_personas
from remit.agents.templates import Template, load_template
from remit.agents.tokens import room_for_input, tokens_in
from remit.app import App
from remit.domain.actions import Action
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.events import Opened
from remit.domain.mandate import Delivery, Grant, Mandate
from remit.domain.order import Mode, Order
from remit.domain.scope import EVERYTHING, clean_glob
from remit.git import Repository, Tree
from remit.git.process import require_git
from remit.sandbox import choose
from remit.settings.project import Project
from remit.settings.text import check_task
from remit.settings.user import Repo
from remit.workspace.hooks import hook_paths
from remit.workspace.target import carry_for, detected_checks, find_target, read_project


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


async def draw_up(app: App, task: Task) -> Opened:
    _require_room(app, check_task(task.request))
    await require_git()
    repo = await app.repository(task.repo)
    if app.home.state.is_relative_to(repo.root):
        raise RemitError(
            f"Remit's state folder, {app.home.state}, is inside the repository.\nSet REMIT_HOME to a folder outside."
        )
    target, tree = await find_target(repo, task.target)
    project = await read_project(repo, target, tree)
    own = app.settings_for(repo)
    if task.deliver == "pr" and not (app.settings.github and own.github):
        raise RemitError(
            "a pull request needs GitHub.\n"
            'In config.toml add [github], and github = "owner/name" under this repository\'s [repos.NAME].'
        )
    template = load_template(task.template, tree, app.home.config.parent) if task.template else None
    order, mandate = order_and_mandate(app, task, repo, target, tree, project, template)
    if task.review:
        load_personas(tree, app.home.config.parent).get(task.review)
    choose("none" if task.for_person else task.sandbox)
    return Opened(order=order, mandate=mandate)


def order_and_mandate(
    app: App,
    task: Task,
    repo: Repository,
    target: str,
    tree: Tree,
    project: Project,
    template: Template | None = None,
) -> tuple[Order, Mandate]:
    """What the task, the user's settings and the repository's add up to, on this tree of the target."""
    own = app.settings_for(repo)
    grants = {action: Grant(action=action, by="settings") for action in own.allow}
    grants |= {action: Grant(action=action, by=app.user) for action in task.allow}
    linked = {link_target(tree, name) for name in INSTRUCTION_FILES} - set(INSTRUCTION_FILES)
    policy = project.model_dump_json() + own.model_dump_json(exclude={"path", "url"})
    mandate = Mandate(
        origin="cli",
        requester=app.user,
        policy_version=hashlib.sha256(policy.encode()).hexdigest()[:12],
        paths=_globs("--scope", task.scope, repo) or (EVERYTHING,),
        deny=(*project.deny, *_globs("--deny", task.deny, repo)),
        policy_paths=(*hook_paths(repo), *sorted(linked)),
        grants=tuple(grants.values()),
        checks=checks_for(task, project, tree, repo, template.checks if template else ()),
        tests=project.tests,
        acceptance=template.acceptance if template else (),
        servers=tuple(app.settings.mcp),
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
        agent=_agent(app, task, own),
        scope_given=bool(task.scope),
        model=task.model,
        sandbox=task.sandbox,
        prepare=project.prepare,
        carry=carry_for(repo, project),
        checks_detected=not task.checks and project.checks is None,
        skip_checks=project.skip_checks,
    )
    return order, mandate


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


def _agent(app: App, task: Task, own: Repo) -> str | None:
    name = own.agent if task.agent is None else task.agent
    if name is None or name == BUILT_IN or task.mode not in ("manager", "coder"):
        return None
    return program_named(name, app.settings).name


def _globs(option: str, globs: Iterable[str], repo: Repository) -> tuple[str, ...]:
    try:
        return tuple(clean_glob(glob.removeprefix(f"{repo.root}/")) for glob in globs)
    except ValueError as error:
        raise RemitError(f"{option}: {error}.") from None


def _require_room(app: App, request: str) -> None:
    limit = app.settings.limits.context_tokens
    if tokens_in(request) > room_for_input(limit):
        raise RemitError(
            f"the task is about {tokens_in(request):,} tokens, and a model's context holds {limit:,}.\n"
            "Put the bulk in a file in the repository and refer to it, or raise `limits.context_tokens`."
        )
