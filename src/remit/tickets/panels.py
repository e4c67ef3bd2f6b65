"""Opening a panel's ticket. It needs no repository, and its mandate allows no change."""

from remit.agents.personas import load_personas
from remit.app import App
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.git import Repository
from remit.panels.configure import build_panel_config
from remit.panels.kind import load_kind
from remit.panels.models import PanelModels
from remit.panels.request import PanelRequest, check_request
from remit.panels.subject import subject_for
from remit.sandbox import choose
from remit.sandbox.kinds.container import NO_IMAGE
from remit.tickets.opening import container_image
from remit.tickets.task import Requester
from remit.workspace.target import carry_for, read_settings


async def open_panel(app: App, request: PanelRequest, requester: Requester) -> str:
    """The id of the ticket that holds the panel's events."""
    kind = load_kind(request.kind, app.home.config.parent)
    check_request(request, kind, app.settings.mcp)
    repo = await _repository(app, request.repo)
    head = await repo.find_commit("HEAD") if repo else None
    files = await repo.trees.list(head) if repo and head else None
    personas = load_personas(files, app.home.config.parent) if request.member_choices else None
    config = build_panel_config(
        app.settings.limits, kind, request, await subject_for(app.store, kind, request, repo), personas
    )
    if config.has_tools:
        choose(request.sandbox)
    PanelModels(app.settings, request.model).for_panel(config)

    target = (await repo.current_branch() if repo else None) or ""
    order = Order(
        request=request.question,
        repo=repo.name if repo else "",
        target=target,
        mode="panel",
        model=request.model,
        sandbox=request.sandbox,
    )
    if repo and files and config.has_shell:
        project = await read_settings(repo, target, files)
        order = order.model_copy(update={"prepare": project.prepare, "carry": carry_for(repo, project)})
    if config.has_tools and request.sandbox == "container":
        if not (repo and files):
            raise RemitError(NO_IMAGE)
        order = order.model_copy(update={"image": container_image(app, repo, files)})
    mandate = Mandate(
        version=1,
        origin=requester.origin,
        requester=requester.name,
        policy_version="",
        paths=(),
        servers=config.servers,
        deliver="report",
    )
    id = app.store.open(events.Opened(order=order, mandate=mandate, foreground=True)).id
    app.store.append(id, events.Convened(brief=config.model_dump(mode="json")))
    return id


async def _repository(app: App, named: str | None) -> Repository | None:
    try:
        return await app.repository(named or ".")
    except (RemitError, OSError):
        if named:
            raise
        return None
