"""The token for a forge: one from the environment, or a GitHub App's, which is renewed before it expires."""

import os
import re
import time
from functools import partial
from typing import Any

from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.domain.wording import listed, to_install
from remit.git.remote import Login
from remit.settings.forges import ForgeTable, GitHub

# An app's token lasts an hour. The margin lets a push that starts with one finish with it.
_RENEW_AFTER_SECONDS = 45 * 60
_TIMEOUT_SECONDS = 30

_issued: dict[GitHub, tuple[str, float]] = {}
"""By app, its token and when that was asked for."""


def login_for(table: ForgeTable) -> Login:
    return Login(table.web_url, table.token_env, partial(forge_token, table))


async def forge_token(table: ForgeTable) -> str:
    if isinstance(table, GitHub) and table.app_id:
        return await _installation_token(table)
    if re.fullmatch(r"[!-~]+", token := os.environ.get(table.token_env, "").strip()):
        return token
    # A name that is not in capitals may be the token itself, pasted in the wrong place.
    variable = table.token_env if table.token_env.isupper() else f"the variable that `{table.source}.token_env` names"
    raise ServiceRefused(f"there is no usable {table.title} token in {variable}.\nSet it, then start Remit again.")


def forget_token(table: ForgeTable) -> bool:
    """For a token that the forge has refused. Returns whether a new one can be had."""
    return isinstance(table, GitHub) and _issued.pop(table, None) is not None


async def _installation_token(table: GitHub) -> str:
    token, issued_at = _issued.get(table, ("", 0))
    if (now := time.time()) - issued_at > _RENEW_AFTER_SECONDS:
        installation = table.installation_id or await _only_installation(table)
        token = str((await _as_app(table, "POST", f"/app/installations/{installation}/access_tokens"))["token"])
        _issued[table] = token, now
    return token


async def _only_installation(table: GitHub) -> int:
    installations = await _as_app(table, "GET", "/app/installations")
    if not installations:
        raise ServiceRefused("the GitHub App is installed nowhere.\nInstall it on the repository's owner.")
    if len(installations) > 1:
        choices = listed(f"{each['id']} ({each['account'].get('login', '')})" for each in installations)
        raise ServiceRefused(f"the GitHub App has several installations.\nSet `github.installation_id`: {choices}.")
    return int(installations[0]["id"])


async def _as_app(table: GitHub, method: str, path: str) -> Any:
    import httpx2  # Slow to import.

    headers = {"Authorization": f"Bearer {_signed_claim(table)}", "Accept": "application/vnd.github+json"}
    try:
        async with httpx2.AsyncClient(timeout=_TIMEOUT_SECONDS) as client:
            response = await client.request(method, table.api_url + path, headers=headers)
        if response.is_success:
            return response.json()
    except (httpx2.HTTPError, ValueError) as error:
        raise ServiceBusy(f"GitHub gave the app no token ({type(error).__name__}).") from None
    if response.status_code == 429 or response.status_code >= 500:
        raise ServiceBusy(f"GitHub gave the app no token (HTTP {response.status_code}).")
    raise ServiceRefused(
        f"GitHub gave the app no token (HTTP {response.status_code}).\n"
        "Check `github.app_id`, `github.installation_id`, the private key and this machine's clock."
    )


def _signed_claim(table: GitHub) -> str:
    try:
        import jwt
    except ImportError:
        raise ServiceRefused(f"a GitHub App needs the github-app extra.\n{to_install('github-app')}") from None
    file, now = table.private_key_file, int(time.time())
    # GitHub takes ten minutes at most, and its clock may be behind this one.
    claim = {"iss": str(table.app_id), "iat": now - 60, "exp": now + 8 * 60}
    try:
        key = file.read_text("utf-8-sig") if file else os.environ.get(str(table.private_key_env), "")
        # An environment file holds the key on one line.
        return jwt.encode(claim, key.replace("\\n", "\n"), "RS256")
    except (OSError, ValueError, TypeError, AttributeError, jwt.PyJWTError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not an RSA private key in PEM format"
        raise ServiceRefused(
            f"the GitHub App's private key cannot be read: {cause}.\nGive the file that GitHub made, unchanged."
        ) from None
