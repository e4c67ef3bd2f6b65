"""The `[github]`, `[gitea]` and `[gitlab]` tables."""

import re
from pathlib import Path
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from remit.domain.trigger import Forge
from remit.settings.table import Table


def _address(example: str) -> AfterValidator:
    def checked(url: str) -> str:
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./-]*)?", url, re.ASCII):
            raise ValueError(f"write it as {example}, with no token in it")
        return url.rstrip("/")

    return AfterValidator(checked)


def _login(handle: str) -> str:
    if not (found := re.fullmatch(r"@?(\w[\w.-]*)(\[bot\])?", handle, re.ASCII)):
        raise ValueError('give the login that people mention, such as "remit-bot"')
    return found[1]


class ForgeTable(Table):
    source: ClassVar[Forge]
    title: ClassVar[str]

    handle: Annotated[str, AfterValidator(_login)]
    token_env: str
    webhook_secret_env: str | None = None
    poll_seconds: float | None = Field(default=None, gt=0)
    """By default 30, and 600 when webhooks are set up."""
    label: str = "remit"
    """Putting it on an issue asks for that issue. An empty one turns that off."""

    @property
    def web_url(self) -> str:
        """Where its pages and its repositories are served."""
        raise NotImplementedError


class GitHub(ForgeTable):
    source, title = "github", "GitHub"

    api_url: Annotated[str, _address("https://api.github.com or https://HOST/api/v3")] = "https://api.github.com"
    token_env: str = "GITHUB_TOKEN"
    app_id: int | str | None = None
    """With it, Remit is a GitHub App, and `token_env` is not read."""
    private_key_file: Annotated[Path, Field(strict=False), AfterValidator(Path.expanduser)] | None = None
    private_key_env: str | None = None
    installation_id: int | None = None
    """By default, the app's only installation."""

    @property
    def web_url(self) -> str:
        url = urlsplit(self.api_url.lower())
        hosted = re.fullmatch(r"api\.(github\.com|[\w-]+\.ghe\.com)", url.netloc)
        return f"{url.scheme}://{hosted[1] if hosted else url.netloc}"

    @model_validator(mode="after")
    def _app_has_one_key(self) -> Self:
        if bool(self.private_key_file) + bool(self.private_key_env) != bool(self.app_id):
            raise ValueError("an app needs app_id, and either private_key_file or private_key_env")
        return self


class Gitea(ForgeTable):
    source, title = "gitea", "Gitea"

    url: Annotated[str, _address("https://git.example.com")]
    token_env: str = "GITEA_TOKEN"

    @property
    def web_url(self) -> str:
        return self.url.removesuffix("/api/v1")


class GitLab(ForgeTable):
    source, title = "gitlab", "GitLab"

    url: Annotated[str, _address("https://gitlab.com")] = "https://gitlab.com"
    token_env: str = "GITLAB_TOKEN"

    @property
    def web_url(self) -> str:
        return self.url.removesuffix("/api/v4")
