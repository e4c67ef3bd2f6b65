"""The git remote for a GitHub project. Git gets the token for GitHub's host only."""

import base64
import os
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from remit.channels.channel import ServiceBusy, ServiceRefused
from remit.channels.forges.github.api import Api
from remit.domain.wording import clipped, printable
from remit.git import Repository, lfs
from remit.git.process import Git, GitError, config_env

_PERMANENT_ERROR = re.compile(
    r"returned error: (?!429)[34]\d\d|could not read Username|Authentication failed|Permission (to .* )?denied"
    r"|not found|does not appear to be a git repository|Host key verification|\[remote rejected\]"
)
_USERINFO = re.compile(r"(?<=://)[^/\s]*@")


@dataclass(frozen=True)
class Remote:
    name: str
    git: Git
    api: Api

    @classmethod
    async def of(cls, repo: Repository, project: str, api: Api) -> Self:
        """Returns the remote whose URL names the project, or else `origin`."""
        names = sorted((await repo.git.line("remote")).splitlines(), key=lambda name: name != "origin")
        named = re.compile(rf"[/:]{re.escape(project)}(\.git)?/?$", re.IGNORECASE)
        name = next((remote for remote in names if named.search(repo.config.get(f"remote.{remote}.url", ""))), "origin")
        if name not in names:
            raise ServiceRefused(
                f"{repo.root} has no remote for {project}.\n"
                f"Add one: git remote add origin {_web_url(api.table.api_url)}/{project}.git"
            )
        urls = [await repo.git.line("remote", "get-url", *push, "--", name) for push in ((), ("--push",))]
        return cls(name, repo.git.with_env(**_environment(api, name, urls)), api)

    async def tips(self, *refs: str) -> dict[str, str]:
        lines = (await self._call("ls-remote", "--", self.name, *refs)).splitlines()
        return {ref: id for id, _, ref in (line.partition("\t") for line in lines)}

    @asynccontextmanager
    async def temporary_ref(self, ref: str | None) -> AsyncIterator[str]:
        """Fetches `ref` under a temporary name, so that none of the user's refs moves. For None, yields a free name."""
        copy = f"refs/notes/remit-draft-{secrets.token_hex(8)}"
        try:
            if ref:
                options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap=")
                await self._call("fetch", *options, "--", self.name, f"+{ref}:{copy}")
            yield copy
        finally:
            await self.git.attempt("update-ref", "-d", copy)

    async def upload_lfs(self, repo: Repository, commit: str) -> None:
        if message := await lfs.upload(repo, commit, self.git, self.name):
            raise ServiceBusy(f"Git LFS content could not be pushed: {self.api.redact(message)}")

    async def push(self, commit: str, ref: str, expected: str | None) -> None:
        options = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        lease = f"--force-with-lease={ref}:{expected or ''}"
        await self._call("push", *options, lease, "--", self.name, f"{commit}:{ref}")

    async def _call(self, *args: str) -> str:
        try:
            return await self.git.line(*args)
        except GitError as error:
            message = printable(clipped(_USERINFO.sub("", self.api.redact(str(error))), 1_500))
        if _PERMANENT_ERROR.search(message):
            raise ServiceRefused(f"{message}\nCheck the remote {self.name}, and that Remit may push to it.")
        raise ServiceBusy(message)


def _web_url(api_url: str) -> str:
    """Returns where repositories are served: github.com for api.github.com, or an Enterprise Server's own host."""
    url = urlsplit(api_url.lower())
    hosted = re.fullmatch(r"api\.(github\.com|[\w-]+\.ghe\.com)", url.netloc)
    return f"{url.scheme}://{hosted[1] if hosted else url.netloc}"


def _environment(api: Api, name: str, urls: list[str]) -> dict[str, str]:
    """Passes git settings in the environment, where neither `ps` nor a credential store sees the token."""
    web_url = _web_url(api.table.api_url)
    settings = [(f"remote.{name}.mirror", "false"), ("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "60")]
    if any(_USERINFO.sub("", url).lower().startswith(f"{web_url}/") for url in urls):
        basic = base64.b64encode(f"x-access-token:{api.token}".encode()).decode()
        settings += [
            (f"http.{web_url}/.extraHeader", ""),  # Drops one that a CI job's checkout left.
            (f"http.{web_url}/.extraHeader", f"Authorization: Basic {basic}"),
            # After a redirect, git would send the header to the new host.
            *((f"http.{url}.followRedirects", "false") for url in urls if "://" in url),
        ]
    return config_env(settings, inherited=int(os.environ.get("GIT_CONFIG_COUNT") or 0)) | {api.table.token_env: ""}
