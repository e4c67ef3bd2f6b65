"""Who is asking, and whether they may."""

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
    """The token, which is made at the first start unless one is given, and where it comes from."""
    if given := os.environ.get("REMIT_TOKEN", "").strip():
        return given, "REMIT_TOKEN"
    file = home.make_state() / "token"
    file.touch(mode=0o600)
    if not file.read_text().strip():
        file.write_text(secrets.token_urlsafe(32) + "\n")
    return file.read_text().strip(), str(file)


def sign_in_link(url: str, token: str) -> str:
    """For the server's own token. Links end up in logs, so this one holds a signature that lasts an hour instead."""
    expiry = str(int(time.time()) + _LINK_SECONDS)
    return f"{url.rstrip('/')}/signin?key={expiry}.{_sign(token, 'link', expiry)}"


class Keys:
    """All that is signed is signed with the server's own token, so a copy of the database opens nothing."""

    def __init__(self, app: App, token: str) -> None:
        self._token = token
        self._tokens = app.store.tokens
        self._owner = TokenOwner(digest_of(token), app.user, "operator")
        # Browsers send a host's cookies to all of its ports, and two servers must not replace each other's.
        self.cookie = f"remit_{_sign(token, 'cookie', '')[:8]}"

    def by_token(self, token: str) -> TokenOwner | None:
        return self._find(digest_of(token), lambda it: it.digest)

    def by_session(self, session: str) -> TokenOwner | None:
        return self._find(session, self.session)

    def by_link(self, key: str) -> TokenOwner | None:
        expiry, _, signature = key.partition(".")
        is_ours = _same(signature, _sign(self._token, "link", expiry))
        return self._owner if is_ours and int(expiry) > time.time() else None

    def session(self, holder: TokenOwner) -> str:
        return _sign(self._token, "session", holder.digest)

    def csrf(self, holder: TokenOwner) -> str:
        return _sign(self._token, "csrf", holder.digest)

    def still_holds(self, holder: TokenOwner) -> bool:
        return holder == self._owner or holder in self._tokens.all()

    def _find(self, given: str, expected: Callable[[TokenOwner], str]) -> TokenOwner | None:
        return next((it for it in (self._owner, *self._tokens.all()) if _same(given, expected(it))), None)


def keys_of(request: Request) -> Keys:
    keys: Keys = request.app.state.keys
    return keys


async def signed_in(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> TokenOwner:
    keys = keys_of(request)
    holder = keys.by_token(bearer.credentials) if bearer else keys.by_session(request.cookies.get(keys.cookie, ""))
    if holder is None:
        raise HTTPException(401, "Send the token as `Authorization: Bearer …`.", {"WWW-Authenticate": "Bearer"})
    # A browser adds the cookie by itself, whoever made it send the request.
    is_proven = bearer or _same(request.headers.get("x-csrf-token", ""), keys.csrf(holder))
    if request.method != "GET" and not is_proven:
        raise HTTPException(403, "This request did not come from one of Remit's pages. Reload the page and try again.")
    request.state.holder = holder
    return holder


SignedIn = Annotated[TokenOwner, Depends(signed_in)]


async def operator(holder: SignedIn) -> str:
    if holder.role != "operator":
        raise HTTPException(403, f"{holder.name} is a viewer, and can change nothing. Ask for an operator's token.")
    return holder.name


By = Annotated[str, Depends(operator)]
"""The name of someone who may change things."""


def _sign(token: str, purpose: str, words: str) -> str:
    return hmac.new(token.encode(), f"{purpose}:{words}".encode(errors="replace"), "sha256").hexdigest()[:40]


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
