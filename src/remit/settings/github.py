"""The `[github]` table."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from remit.settings.table import Table


def _address(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./-]*)?", url, re.ASCII):
        raise ValueError("write it as https://api.github.com or https://HOST/api/v3, with no token in it")
    return url.rstrip("/")


def _login(handle: str) -> str:
    if not (found := re.fullmatch(r"@?(\w[\w-]*)(\[bot\])?", handle, re.ASCII)):
        raise ValueError('give the login that people mention, such as "remit-bot"')
    return found[1]


class GitHub(Table):
    api_url: Annotated[str, AfterValidator(_address)] = "https://api.github.com"
    handle: Annotated[str, AfterValidator(_login)]
    token_env: str = "GITHUB_TOKEN"
    webhook_secret_env: str | None = None
    poll_seconds: float | None = Field(default=None, gt=0)
    """By default 30, and 600 when webhooks are set up."""
