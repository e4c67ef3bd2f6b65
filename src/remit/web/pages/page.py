"""What every page has: a language, a theme, a repository and a signed-in user."""

from urllib.parse import unquote, urlencode
from zoneinfo import ZoneInfo

from fastapi import Request
from fastapi.responses import HTMLResponse

from remit.settings.user import Settings
from remit.web.auth import credentials_of
from remit.web.rendering import LANGUAGES, render, repo_namer
from remit.web.views.board import Index, Snapshot


def page(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    holder = getattr(request.state, "holder", None)
    repos = _settings(request).repos if holder else {}

    def link(**changes: object) -> str:
        """This page, with other parameters."""
        query = urlencode({name: value for name, value in {**request.query_params, **changes}.items() if value})
        return f"{request.url.path}?{query}".removesuffix("?")

    frame = {
        "holder": holder,
        "may_act": bool(holder and holder.role == "operator"),
        "may_set_up": credentials_of(request).is_servers_own(holder),
        "csrf": holder and credentials_of(request).csrf(holder),
        "theme": _preference(request, "theme"),
        "path": request.url.path,
        "repos": list(repos),
        "repo": chosen_repo(request),
        "repo_name": repo_namer(_settings(request)),
        "link": link,
        "live": None,
        "exported": False,
    }
    return HTMLResponse(render(template, language_of(request), zone_of(request), **frame | values), status)


def chosen_repo(request: Request) -> str | None:
    """A name from [repos], or None for all of them."""
    return name if (name := _preference(request, "repo")) in _settings(request).repos else None


def snapshot_of(request: Request) -> Snapshot:
    index: Index = request.app.state.index
    return index.now()


def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.services.app.settings
    return settings


def _preference(request: Request, name: str) -> str:
    return request.query_params.get(name) or unquote(request.cookies.get(f"remit_{name}", ""))


def zone_of(request: Request) -> ZoneInfo | None:
    """The browser's time zone. None stands for the server's."""
    try:
        return ZoneInfo(_preference(request, "zone"))
    except (KeyError, ValueError, OSError):
        return None


def language_of(request: Request) -> str:
    wanted = (_preference(request, "lang"), *request.headers.get("accept-language", "").split(","))
    return next((code for language in wanted if (code := language.strip()[:2].lower()) in LANGUAGES), "en")
