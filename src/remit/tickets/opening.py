"""The one way from a task to a ticket. Whatever is wrong with the task is found here, before a model is paid."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from remit.agents.outside.program import BUILT_IN, program_named
from remit.agents.personas import load_personas
from remit.agents.templates import load_template
from remit.agents.tokens import room_for_input, tokens_in
from remit.app import App
from remit.domain.check import Check
from remit.domain.errors import RemitError
from remit.domain.events import Opened
from remit.domain.mandate import Grant, Mandate
from remit.domain.order import Order
from remit.domain.scope import EVERYTHING, clean_glob
from remit.domain.ticket import Ticket
from remit.git import Repository, Tree
from remit.git.process import require_git
from remit.run.models import models_for_order
from remit.run.sharing import Sharing
from remit.sandbox import choose
from remit.sandbox.kinds.container import NO_IMAGE, proven_image
from remit.settings import devcontainer
from remit.settings.text import check_task
from remit.tickets.attachments import store_attachments
from remit.tickets.board import blockers_named
from remit.tickets.contenders import contenders_for
from remit.tickets.task import ON_BOARD, Requester, Scheduling, Task
from remit.workspace.hooks import hook_paths
from remit.workspace.instructions.local import local_files
from remit.workspace.instructions.policy import Steering
from remit.workspace.target import Target


async def open_ticket(
    app: App, task: Task, requester: Requester, scheduling: Scheduling = ON_BOARD, *, require_models: bool = False
) -> Ticket:
    """`require_models` is for a ticket that this process will run. Another worker may have other models."""
    opened = await opening_event(app, task, requester, scheduling)
    if require_models:
        models_for_order(app, opened.order)
    return app.store.open(opened)


async def opening_event(app: App, task: Task, requester: Requester, scheduling: Scheduling = ON_BOARD) -> Opened:
    """What `open_ticket` stores, for a caller that must compare it, or store it in a transaction of its own."""
    after = blockers_named(app, scheduling.after)
    require_room(app, check_task(task.request))
    await require_git()
    repo = await app.repository(task.repo)
    require_state_outside(app, repo)
    project = app.project_of(repo.name)
    if task.deliver == "pr" and not (project and app.settings.forge_table(project.forge)):
        raise RemitError(
            "a pull request needs GitHub, Gitea or GitLab.\n"
            'In config.toml add its table, such as [github], and github = "owner/name" under this [repos.NAME].'
        )
    if project and (branch := task.target or await repo.current_branch()):
        sharing = Sharing(branch, task.deliver, requester.origin, bool(requester.admitted_by), task.in_pull_request)
        repo = await sharing.applied_to(app, repo)
    target = await Target.find(repo, task.target)
    # A person's ticket needs no check and no sandbox, unless a service may hand it to an agent at any time.
    is_for_person = scheduling.assignee is not None and requester.admitted_by is None
    order, mandate = order_and_mandate(
        app, task, requester, target, needs_check=not (is_for_person or task.mode == "plan")
    )
    if task.reviewer:
        load_personas(target.tree, app.home.config.parent).get(task.reviewer)
    choose("none" if is_for_person else task.sandbox)
    return Opened(order=order, mandate=mandate, **asdict(replace(scheduling, after=after)))


def order_and_mandate(
    app: App, task: Task, requester: Requester, target: Target, *, needs_check: bool = True
) -> tuple[Order, Mandate]:
    """Combine the task with the user's settings and the repository's."""
    repo, settings = target.repo, target.settings
    if task.sandbox == "container":
        target = replace(target, image=container_image(app, repo, target.tree))
    template = load_template(task.template, target.tree, app.home.config.parent) if task.template else None
    steering = Steering.of(target.tree, local_files(repo, target.tree))
    mandate = Mandate(
        origin=requester.origin,
        requester=requester.name,
        paths=_globs("--scope", task.scope, repo) or (EVERYTHING,),
        deny=(*settings.deny, *_globs("--deny", task.deny, repo)),
        policy_paths=(*hook_paths(repo), *steering.paths),
        guards_imports=True,
        checks=_checks(task, target, template.checks if template else (), needs_check),
        tests=settings.tests,
        acceptance=template.acceptance if template else task.acceptance,
        deliver=task.deliver,
        land=task.land or app.settings_for(repo).land,
        **_authority(app, task, requester, target),
    )
    order = Order(
        request=task.request,
        repo=repo.name,
        target=target.branch,
        in_pull_request=task.in_pull_request,
        mode=task.mode,
        title=task.title,
        context=task.context,
        issues=task.issues,
        attachments=store_attachments(app.store.blobs, task.attachments) if task.attachments else (),
        guidance=template.guidance if template else task.guidance,
        review=task.reviewer,
        panel=task.review_panel,
        agent=_outside_agent(app, task, repo),
        contenders=contenders_for(app, task),
        scope_given=bool(task.scope) and not requester.admitted_by,  # A rule's paths are only an upper limit.
        model=task.model,
        sandbox=task.sandbox,
        image=target.image,
        prepare=settings.prepare if task.prepare is None else task.prepare,
        carry=target.carry if task.carry is None else task.carry,
        checks_detected=not task.checks and settings.checks is None,
        skip_checks=settings.skip_checks,
    )
    return order, mandate


def container_image(app: App, repo: Repository, tree: Tree) -> str:
    """The image in the user's settings, or else the one that the tree names. Raises unless it works."""
    if image := app.settings_for(repo).sandbox.image or devcontainer.image_in(tree.read):
        proven_image(image)
        return image
    raise RemitError(NO_IMAGE)


def _authority(app: App, task: Task, requester: Requester, target: Target) -> dict[str, Any]:
    """The mandate's fields that depend on who asks. A rule gives none of what the user allows their own tasks."""
    if match := requester.admitted_by:
        rule = match.rule
        return {
            "trigger": match.trigger,
            "rules": (rule.name,),
            "policy_version": match.policy_version,
            "grants": tuple(Grant(action=action, by=f"rule {rule.name}") for action in rule.actions),
            "servers": tuple(rule.mcp),
            "stop_when": rule.stop_when,
            "cost_usd": rule.cost_usd,
            "evidence": tuple(rule.evidence),
        }
    own = app.settings_for(target.repo)
    grantors = dict.fromkeys(own.allow, "settings") | dict.fromkeys(task.allow, requester.name)
    policy = target.settings.model_dump_json() + own.model_dump_json(exclude={"path", "url"})
    return {
        "policy_version": hashlib.sha256(policy.encode()).hexdigest()[:12],
        "grants": tuple(Grant(action=action, by=by) for action, by in grantors.items()),
        "servers": tuple(app.settings.mcp),
    }


def _checks(task: Task, target: Target, more: Sequence[Check], needs_check: bool) -> tuple[Check, ...]:
    if task.checks and task.no_check:
        raise RemitError("--check and --no-check contradict each other.\nGive one of them.")
    if not all(str(check).strip() for check in task.checks):
        raise RemitError('--check is empty.\nGive it a command, as in --check "pytest -q".')
    if task.no_check or task.deliver == "report":
        return ()
    given = [check if isinstance(check, Check) else Check(command=check) for check in task.checks]
    checks = tuple(dict.fromkeys((*(given or target.checks()), *more)))
    if needs_check and not checks:
        raise RemitError(
            "no check found for this repository.\n"
            'Name one with --check "pytest -q", or run `remit init`. To land unchecked work, pass --no-check.'
        )
    return checks


def _outside_agent(app: App, task: Task, repo: Repository) -> str | None:
    name = app.settings_for(repo).agent if task.agent is None else task.agent
    if name is None or name == BUILT_IN or task.mode not in ("manager", "coder"):
        return None
    return program_named(name, app.settings).name


def _globs(option: str, globs: Iterable[str], repo: Repository) -> tuple[str, ...]:
    try:
        return tuple(clean_glob(glob.removeprefix(f"{repo.root}/")) for glob in globs)
    except ValueError as error:
        raise RemitError(f"{option}: {error}.") from None


def require_state_outside(app: App, repo: Repository) -> None:
    if app.home.state.is_relative_to(repo.root):
        raise RemitError(
            f"Remit's state folder, {app.home.state}, is inside the repository.\nSet REMIT_HOME to a folder outside."
        )


def require_room(app: App, request: str) -> None:
    limit = app.settings.limits.context_tokens
    if tokens_in(request) > room_for_input(limit):
        raise RemitError(
            f"the task is about {tokens_in(request):,} tokens, and a model's context holds {limit:,}.\n"
            "Put the bulk in a file in the repository and refer to it, or raise `limits.context_tokens`."
        )
