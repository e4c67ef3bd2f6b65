"""From what a person typed to a ticket that holds a panel's brief."""

from remit.agents.personas import load_personas
from remit.delivery.host import Host
from remit.delivery.opening import carry_for, read_project
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.git import Repository
from remit.panels.convening import draw_up
from remit.panels.kind import load_kind
from remit.panels.models import PanelModels
from remit.panels.subject import subject_for
from remit.panels.wish import Wish, check_wish
from remit.sandbox import choose


class _NoFiles:
    paths: tuple[str, ...] = ()

    def read(self, path: str) -> None:
        return None


async def open_panel(host: Host, wish: Wish) -> str:
    """The id of the ticket that holds the panel's events."""
    kind = load_kind(wish.kind, host.home.config.parent)
    check_wish(wish, kind, host.settings.mcp)
    repo = await _repository(host, wish.repo)
    head = await repo.find_commit("HEAD") if repo else None
    files = await repo.trees.list(head) if repo and head else None
    personas = load_personas(files or _NoFiles(), host.home.config.parent) if wish.cast else None
    brief = draw_up(host.settings.limits, kind, wish, await subject_for(host.store, kind, wish, repo), personas)
    if brief.has_tools:
        choose(wish.sandbox)
    PanelModels(host.settings, wish.model).cast(brief)

    target = (await repo.current_branch() if repo else None) or ""
    order = Order(
        request=wish.question,
        repo=repo.name if repo else "",
        target=target,
        mode="panel",
        model=wish.model,
        sandbox=wish.sandbox,
    )
    if repo and files and brief.has_shell:
        project = await read_project(repo, target, files)
        order = order.model_copy(update={"prepare": project.prepare, "carry": carry_for(repo, project)})
    mandate = Mandate(
        version=1,
        origin="cli",
        requester=host.user,
        policy_version="",
        paths=(),
        servers=brief.servers,
        deliver="report",
    )
    id = host.store.open(events.Opened(order=order, mandate=mandate, foreground=True)).id
    host.store.append(id, events.Convened(brief=brief.model_dump(mode="json")))
    return id


async def _repository(host: Host, named: str | None) -> Repository | None:
    try:
        return await host.repository(named or ".")
    except (RemitError, OSError):
        if named:
            raise
        return None
