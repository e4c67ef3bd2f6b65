"""Middleware that checks each request's Host header, and adds security headers to each response."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_UNKNOWN_HOST = "This server does not accept that host name. If it should, set `intake.public_url` in config.toml."


class SecurityMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/") and message["status"] == 200:
                    headers["Cache-Control"] = "max-age=31536000, immutable"
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # Health checks and webhooks arrive under whatever name a proxy uses, and neither exposes data.
        is_public = scope["path"] in ("/healthz", "/readyz") or scope["path"].startswith("/hooks/")
        is_allowed = is_public or _is_our_host(Request(scope))
        app = self._app if is_allowed else JSONResponse({"detail": _UNKNOWN_HOST}, 400)
        return await app(scope, receive, with_headers)


def is_https(request: Request) -> bool:
    public = urlsplit(request.app.state.services.app.settings.intake.public_url or "")
    return request.url.scheme == "https" or (public.scheme == "https" and public.hostname == request.url.hostname)


def _is_our_host(request: Request) -> bool:
    """Refuses DNS rebinding: another site pointing its own name at this machine."""
    state = request.app.state
    try:
        name = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
        public = urlsplit(state.services.app.settings.intake.public_url or "").hostname
        if name in ("localhost", state.address.lower(), public):
            return True
        return ip_address(name).is_loopback or ip_address(state.address).is_unspecified
    except ValueError:
        return False
