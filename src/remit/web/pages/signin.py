"""Signing in, by a link or with a token."""

import re

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from remit.store.tokens import TokenOwner
from remit.web.auth import SignedIn, credentials_of
from remit.web.guard import is_https
from remit.web.pages.page import page, snapshot_of
from remit.web.requests import form_of

router = APIRouter()

_SESSION_SECONDS = 30 * 24 * 3600
_OWN_PATH = re.compile(r"(/[\w-]+)+", re.ASCII)


@router.get("/signin")
async def by_link(request: Request, key: str = "") -> Response:
    keys = credentials_of(request)
    if holder := keys.by_link(key) or keys.by_session(request.cookies.get(keys.cookie, "")):
        return _admit(request, holder, "/")
    return page(request, "signin", 401 if key else 200, next="/", fault=key and "link")


@router.post("/signin")
async def by_token(request: Request) -> Response:
    form = await form_of(request, 2**20)
    path = form["next"] if _OWN_PATH.fullmatch(form.get("next", "")) else "/"
    # Another site could otherwise sign a person in under a name of its choosing.
    is_own_form = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if is_own_form and (holder := credentials_of(request).by_token(form.get("token", "").strip())):
        return _admit(request, holder, path)
    return page(request, "signin", 401, next=path, fault="token")


@router.post("/signout")
async def sign_out(request: Request, holder: SignedIn) -> Response:
    response = JSONResponse({"go": "/signin"})
    response.delete_cookie(credentials_of(request).cookie)
    return response


def _is_first_use(request: Request) -> bool:
    return not (request.app.state.services.app.settings.repos or snapshot_of(request).rows)


def _admit(request: Request, holder: TokenOwner, path: str) -> Response:
    if path == "/" and _is_first_use(request) and credentials_of(request).is_servers_own(holder):
        path = "/setup"
    keys, response = credentials_of(request), RedirectResponse(path, 303)
    response.set_cookie(keys.cookie, keys.session(holder), _SESSION_SECONDS, secure=is_https(request), httponly=True)
    return response
