"""The `[jira]` table."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from remit.settings.table import Table


def _address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"[\s?#]", url):
        raise ValueError("it must be the site's address, as in https://example.atlassian.net")
    if parts.username is not None:
        raise ValueError("it must contain no user or token; set `user` and `token_env`")
    return url.rstrip("/")


def _matching(pattern: str, wanted: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"it must be {wanted}")
        return value

    return AfterValidator(check)


class Jira(Table):
    url: Annotated[str, AfterValidator(_address)]
    flavor: Literal["cloud", "datacenter"] = "cloud"
    user: str | None = None
    token_env: str = "JIRA_TOKEN"
    project: Annotated[
        str, _matching(r"[A-Za-z][A-Za-z0-9_]*", "the project's key, as in SHOP"), AfterValidator(str.upper)
    ]
    label: Annotated[str, _matching(r'[^\s"\\]+', "one word, with no quotation mark or backslash")] = "remit"
    repo: str
    poll_seconds: float = Field(default=30, gt=0)
    acceptance_field: (
        Annotated[str, _matching(r"customfield_[0-9]+", "a field's id, as in customfield_10042")] | None
    ) = None
    link_type: str = "Blocks"
    started_status: str | None = None
    """By default this and `finished_status` are picked by their status category."""
    finished_status: str | None = None
    issue_type: str | None = None
    """For `remit plan --jira`. By default Task, or else the project's first ordinary type."""
