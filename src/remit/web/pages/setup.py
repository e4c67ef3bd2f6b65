"""First use: choose a model and a repository, and see the set-up proven."""

from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response

from remit.domain.errors import RemitError
from remit.onboarding.model_choice import choose_model, choose_server, offers, server_name, usable_model
from remit.onboarding.repo_choice import add_repository
from remit.web.auth import operator, server_owner
from remit.web.filters import digest
from remit.web.pages.live import Live, stamps
from remit.web.pages.page import chosen_repo, page
from remit.web.requests import TheApp, form_of, lines_in, named_repo, proofs_of

router = APIRouter()

_MAX_FORM_BYTES = 2**20


@router.get("/setup")
async def show(request: Request, app: TheApp) -> Response:
    settings = app.settings
    chosen = chosen_repo(request) or next(iter(settings.repos), None)
    values = {
        "model": usable_model(settings),
        "offers": offers(settings),
        "server": server_name(settings),
        "entries": settings.repos,
        "chosen": chosen,
        "proof": chosen and proofs_of(request).of(app, chosen),
        "config": str(app.home.config),
    }
    return page(request, "setup", live=Live("setup", _stamp(request)), **values)


@router.get("/live/setup")
async def live(request: Request) -> Response:
    return stamps(request, lambda: _stamp(request))


@router.post("/setup/model", dependencies=[Depends(server_owner)])
async def set_model(request: Request, app: TheApp) -> dict[str, str]:
    choose_model(app, *await _fields(request, "provider", "model"))
    return {}


@router.post("/setup/server", dependencies=[Depends(server_owner)])
async def set_server(request: Request, app: TheApp) -> dict[str, str]:
    await choose_server(app, *await _fields(request, "provider", "address", "model"))
    return {}


@router.post("/setup/repo", dependencies=[Depends(server_owner)])
async def set_repo(request: Request, app: TheApp) -> dict[str, str]:
    name = await add_repository(app, *await _fields(request, "place", "name"))
    proofs_of(request).start(app.reloaded(), name)
    return {"go": f"/setup?{urlencode({'repo': name})}"}


@router.post("/setup/proof", dependencies=[Depends(operator)])
async def prove(request: Request, app: TheApp) -> dict[str, str]:
    repo, checks = await _fields(request, "repo", "checks")
    proofs_of(request).start(app, named_repo(app, repo), lines_in(checks))
    return {}


async def _fields(request: Request, *names: str) -> list[str]:
    """Any other field is refused, so that nobody believes that it was saved."""
    form = await form_of(request, _MAX_FORM_BYTES)
    if unknown := sorted(form.keys() - set(names)):
        raise RemitError(f"{unknown[0][:60]} cannot be set from the browser.\nChange it in config.toml.")
    return [form.get(name, "").strip() for name in names]


def _stamp(request: Request) -> str:
    settings = request.app.state.services.app.settings
    return digest((proofs_of(request), settings.models, list(settings.repos)))
