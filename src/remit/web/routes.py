"""Builds the FastAPI app: its routes, which of them need a token, and its error responses."""

from collections.abc import Callable

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from remit import __version__
from remit.daemon.services import Services
from remit.display.host_text import host_text
from remit.domain.errors import RemitError
from remit.onboarding.proving import SetupProofs
from remit.store import StoreUnavailable
from remit.web import api, health, hooks
from remit.web.auth import Credentials, signed_in
from remit.web.guard import SecurityMiddleware
from remit.web.metrics import Metrics
from remit.web.pages import actions, board, intake, live, new, setup, signin, ticket
from remit.web.pages.page import language_of, page
from remit.web.rendering import FOLDER, STATIC
from remit.web.views.board import Index


def make_app(services: Services, token: str, is_working: Callable[[], bool]) -> FastAPI:
    # FastAPI's own pages would load scripts from a CDN, and would need no token.
    app = FastAPI(title="Remit", version=__version__, openapi_url=None)
    app.state.services = services
    app.state.keys = Credentials(services.app, token)
    app.state.index = Index(services.app.store)
    app.state.is_working = is_working
    app.state.metrics = Metrics(services.app.store)
    app.state.proofs = SetupProofs()
    app.state.address = "127.0.0.1"
    app.state.closing = False
    app.add_middleware(SecurityMiddleware)

    needs_token = [Depends(signed_in)]
    app.include_router(api.router, dependencies=needs_token)
    for module in (board, ticket, new, setup, intake, actions, live):
        app.include_router(module.router, dependencies=needs_token, include_in_schema=False)
    app.include_router(signin.router, include_in_schema=False)
    app.include_router(hooks.router)
    app.include_router(health.router)
    app.mount(STATIC, StaticFiles(directory=FOLDER / "static"))

    @app.get("/openapi.json", dependencies=needs_token, include_in_schema=False)
    async def openapi() -> JSONResponse:
        return JSONResponse(app.openapi())

    for kind in (RemitError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _error_response)
    return app


async def _error_response(request: Request, error: Exception) -> Response:
    """Returns an error page to a browser, and JSON to any other client."""
    status, detail, headers = 503 if isinstance(error, StoreUnavailable) else 400, str(error), None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        detail = "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
    if request.url.path.startswith(("/api/", "/hooks/")):
        return JSONResponse({"detail": detail}, status, headers)
    detail = host_text(language_of(request))(detail, capital=True)
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"detail": detail}, status, headers)
    if status == 401:
        return page(request, "signin", status, next=request.url.path, fault="")
    return page(request, "error", status, code=status, detail=detail)
