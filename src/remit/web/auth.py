"""Authentication: tokens, sessions, sign-in links and roles."""

import hmac
import os
import secrets
import time
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from remit.app import App
from remit.settings.home import Home
from remit.store.tokens import TokenOwner, digest_of

_LINK_SECONDS = 3600


def find_token(home: Home) -> tuple[str, str]:
    """Returns the server's token and where it comes from. Creates one at the first start, unless one is given."""
    if given := os.environ.get("REMIT_TOKEN", "").strip():
        return given, "REMIT_TOKEN"
    file = home.make_state() / "token"
    file.touch(mode=0o600)
    if not file.read_text().strip():
        file.write_text(secrets.token_urlsafe(32) + "\n")
    return file.read_text().strip(), str(file)


def sign_in_link(url: str, token: str) -> str:
    """Links end up in logs, so this one holds a signature that lasts an hour, and not the server's token."""
    expiry = str(int(time.time()) + _LINK_SECONDS)
    return f"{url.rstrip('/')}/signin?key={expiry}.{_sign(token, 'link', expiry)}"


class Credentials:
    """Checks credentials. Signatures use the server's token, so a copy of the database gives no access."""

    def __init__(self, app: App, token: str) -> None:
        self._token = token
        self._tokens = app.store.tokens
        self._server_owner = TokenOwner(digest_of(token), app.user, "operator")
        # Browsers send a host's cookies to all of its ports, and two servers must not replace each other's.
        self.cookie = f"remit_{_sign(token, 'cookie', '')[:8]}"

    def by_token(self, token: str) -> TokenOwner | None:
        return self._find(digest_of(token), lambda owner: owner.digest)

    def by_session(self, session: str) -> TokenOwner | None:
        return self._find(session, self.session)

    def by_link(self, key: str) -> TokenOwner | None:
        expiry, _, signature = key.partition(".")
        is_valid = _equal(signature, _sign(self._token, "link", expiry))
        return self._server_owner if is_valid and int(expiry) > time.time() else None

    def session(self, owner: TokenOwner) -> str:
        return _sign(self._token, "session", owner.digest)

    def csrf(self, owner: TokenOwner) -> str:
        return _sign(self._token, "csrf", owner.digest)

    def is_servers_own(self, owner: TokenOwner | None) -> bool:
        return owner == self._server_owner

    def is_still_valid(self, owner: TokenOwner) -> bool:
        return owner == self._server_owner or owner in self._tokens.all()

    def _find(self, given: str, expected: Callable[[TokenOwner], str]) -> TokenOwner | None:
        owners = (self._server_owner, *self._tokens.all())
        return next((owner for owner in owners if _equal(given, expected(owner))), None)


def credentials_of(request: Request) -> Credentials:
    keys: Credentials = request.app.state.keys
    return keys


async def signed_in(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> TokenOwner:
    keys = credentials_of(request)
    owner = keys.by_token(bearer.credentials) if bearer else keys.by_session(request.cookies.get(keys.cookie, ""))
    if owner is None and "x-csrf-token" in request.headers:
        raise HTTPException(401, "You were signed out. Sign in again in another tab, then reload this page.")
    if owner is None:
        raise HTTPException(401, "Send the token as `Authorization: Bearer …`.", {"WWW-Authenticate": "Bearer"})
    # A browser sends the cookie even when another site caused the request.
    passes_csrf = bearer or _equal(request.headers.get("x-csrf-token", ""), keys.csrf(owner))
    if request.method != "GET" and not passes_csrf:
        raise HTTPException(403, "This request did not come from one of Remit's pages. Reload the page and try again.")
    request.state.holder = owner
    return owner


SignedIn = Annotated[TokenOwner, Depends(signed_in)]


async def operator(owner: SignedIn) -> str:
    if owner.role != "operator":
        raise HTTPException(403, f"{owner.name} is a viewer, and cannot change anything. Ask for an operator's token.")
    return owner.name


OperatorName = Annotated[str, Depends(operator)]
"""The name of the signed-in operator."""


async def server_owner(request: Request, owner: SignedIn) -> None:
    if not credentials_of(request).is_servers_own(owner):
        raise HTTPException(403, "Only the server's own token can change the settings.")


def _sign(token: str, purpose: str, message: str) -> str:
    return hmac.new(token.encode(), f"{purpose}:{message}".encode(errors="replace"), "sha256").hexdigest()[:40]


def _equal(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
