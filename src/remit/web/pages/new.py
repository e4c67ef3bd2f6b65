"""Starting a task, a chat or a plan."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response

from remit.agents.outside.program import BUILT_IN, presets
from remit.agents.personas import load_personas
from remit.agents.templates import template_files
from remit.app import App
from remit.domain.contender import MAX_CONTENDERS
from remit.domain.errors import RemitError
from remit.domain.mandate import Delivery, Land
from remit.domain.order import Mode
from remit.intake.addresses import with_issues
from remit.onboarding.model_choice import usable_model
from remit.settings.user import Repo
from remit.tickets.opening import open_ticket
from remit.tickets.task import ON_BOARD, Requester, Scheduling, Task
from remit.web.auth import OperatorName
from remit.web.pages.page import chosen_repo, page
from remit.web.requests import TheApp, form_of, lines_in, named_repo, priority_in, proofs_of, uploads_in
from remit.workspace.target import Target

router = APIRouter()

_MODES: dict[str, Mode] = {"manager": "manager", "coder": "coder", "chat": "chat", "plan": "plan"}
_DELIVERIES: dict[str, Delivery] = {"merge": "merge", "branch": "branch", "pr": "pr"}
_LANDINGS: dict[str, Land | None] = {"": None, "auto": "auto", "ask": "ask", "clean": "clean"}


class Defaults:
    """The settings that a task would get in one repository."""

    def __init__(self, app: App, repo: Repo, target: Target) -> None:
        tree = target.tree
        self.personas = [persona.name for persona in load_personas(tree, app.home.config.parent)]
        self.templates = sorted({file.stem for file in template_files(tree, app.home.config.parent)})
        self.target = target.branch
        self.checks = target.checks()
        self.deny = target.settings.deny
        self.allow = repo.allow
        self.land = repo.land
        self.project = repo.project


@router.get("/new")
async def form(request: Request, app: TheApp) -> Response:
    name = chosen_repo(request) or next(iter(app.settings.repos), None)
    defaults, fault = None, ""
    if name:
        try:
            defaults = Defaults(app, app.settings.repos[name], await Target.find(await app.repository(name)))
        except RemitError as error:
            fault = str(error)
    models = app.settings.role_models
    proof = proofs_of(request).of(app, name) if name else None
    offered = {
        "proven_checks": proof.checks if proof and proof.is_proven else (),
        "models": sorted(set(models.values())),
        "default_model": usable_model(app.settings),
        "max_contenders": MAX_CONTENDERS,
    }
    agents = [BUILT_IN, *sorted({*presets(), *app.settings.agents})]
    return page(request, "new", agents=agents, chosen=name, defaults=defaults, fault=fault, **offered)


@router.post("/new")
async def start(request: Request, by: OperatorName, app: TheApp) -> dict[str, str]:
    form = await form_of(request)
    task, scheduling = _task(app, form), ON_BOARD
    if task.mode != "plan":
        task = await with_issues(app, replace(task, attachments=uploads_in(form.get("attachments", "[]"))))
    if task.mode in ("manager", "coder"):
        scheduling = Scheduling([form.get("after", "")], priority_in(form.get("priority", "0")))
    ticket = await open_ticket(app, task, Requester(by, "web"), scheduling, require_models=True)
    return {"go": f"/tickets/{ticket.id}"}


def _task(app: App, form: dict[str, str]) -> Task:
    def lines(name: str) -> list[str]:
        return lines_in(form.get(name, ""))

    mode, deliver = _MODES.get(form.get("mode", "manager")), _DELIVERIES.get(form.get("deliver", "merge"))
    if not (mode and deliver):
        raise RemitError(f"`mode` is one of {', '.join(_MODES)}, and `deliver` one of {', '.join(_DELIVERIES)}.")
    repo = named_repo(app, form.get("repo", ""))
    task = Task(form.get("request", ""), repo, mode=mode, model=form.get("model", "").strip() or None)
    if mode == "chat":
        return replace(task, deliver="report")
    task = replace(task, scope=lines("paths"), checks=lines("checks"), deliver=deliver, reviewer=form.get("review"))
    if mode == "plan":
        return task
    if (land := form.get("land", "")) not in _LANDINGS:
        raise RemitError("`land` is one of auto, ask and clean.")
    task = replace(task, template=form.get("template"), agent=form.get("agent"), land=_LANDINGS[land])
    if mode == "coder":  # It has no Manager to choose, and the form hides these fields.
        return task
    return replace(task, best_of=_best_of(form.get("best_of", "").strip()), contenders=lines("contenders"))


def _best_of(text: str) -> int | None:
    if text and not (text.isdecimal() and len(text) <= 2):
        raise RemitError(f"the Best of field takes a whole number, from 1 to {MAX_CONTENDERS}.")
    return int(text) if text else None
