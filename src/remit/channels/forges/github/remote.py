"""The git remote that stands for a project, and the one host for which git gets the token."""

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
from remit.git.process import Git, GitError

_LASTING = re.compile(
    r"returned error: (?!429)[34]\d\d|could not read Username|Authentication failed|Permission (to .* )?denied"
    r"|not found|does not appear to be a git repository|Host key verification|\[remote rejected\]"
)
_ACCOUNT = re.compile(r"(?<=://)[^/\s]*@")


@dataclass(frozen=True)
class Remote:
    name: str
    git: Git
    api: Api

    @classmethod
    async def of(cls, repo: Repository, project: str, api: Api) -> Self:
        """The one whose URL names the project, or else `origin`."""
        names = sorted((await repo.git.line("remote")).splitlines(), key=lambda name: name != "origin")
        named = re.compile(rf"[/:]{re.escape(project)}(\.git)?/?$", re.IGNORECASE)
        name = next((it for it in names if named.search(repo.config.get(f"remote.{it}.url", ""))), "origin")
        if name not in names:
            raise ServiceRefused(
                f"{repo.root} has no remote for {project}.\n"
                f"Add one: git remote add origin {_site(api.table.api_url)}/{project}.git"
            )
        urls = [await repo.git.line("remote", "get-url", *push, "--", name) for push in ((), ("--push",))]
        return cls(name, repo.git.with_env(**_environment(api, name, urls)), api)

    async def tips(self, *refs: str) -> dict[str, str]:
        lines = (await self._call("ls-remote", "--", self.name, *refs)).splitlines()
        return {ref: id for id, _, ref in (line.partition("\t") for line in lines)}

    @asynccontextmanager
    async def copy_of(self, ref: str | None) -> AsyncIterator[str]:
        """A ref for the moment, so that none of the user's moves. For None, one that does not exist yet."""
        copy = f"refs/notes/remit-draft-{secrets.token_hex(8)}"
        try:
            if ref:
                options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap=")
                await self._call("fetch", *options, "--", self.name, f"+{ref}:{copy}")
            yield copy
        finally:
            await self.git.attempt("update-ref", "-d", copy)

    async def upload_lfs(self, repo: Repository, commit: str) -> None:
        if words := await lfs.upload(repo, commit, self.git, self.name):
            raise ServiceBusy(f"Git LFS content could not be pushed: {self.api.scrubbed(words)}")

    async def push(self, commit: str, ref: str, expected: str | None) -> None:
        options = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        lease = f"--force-with-lease={ref}:{expected or ''}"
        await self._call("push", *options, lease, "--", self.name, f"{commit}:{ref}")

    async def _call(self, *args: str) -> str:
        try:
            return await self.git.line(*args)
        except GitError as error:
            words = printable(clipped(_ACCOUNT.sub("", self.api.scrubbed(str(error))), 1_500))
        if _LASTING.search(words):
            raise ServiceRefused(f"{words}\nCheck the remote {self.name}, and that Remit may push to it.")
        raise ServiceBusy(words)


def _site(api_url: str) -> str:
    """Where the repositories are: api.github.com serves github.com, and an Enterprise Server both."""
    url = urlsplit(api_url.lower())
    hosted = re.fullmatch(r"api\.(github\.com|[\w-]+\.ghe\.com)", url.netloc)
    return f"{url.scheme}://{hosted[1] if hosted else url.netloc}"


def _environment(api: Api, name: str, urls: list[str]) -> dict[str, str]:
    """Settings by environment, which neither `ps` nor a credential store sees."""
    site = _site(api.table.api_url)
    settings = [(f"remote.{name}.mirror", "false"), ("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "60")]
    if any(_ACCOUNT.sub("", url).lower().startswith(f"{site}/") for url in urls):
        basic = base64.b64encode(f"x-access-token:{api.token}".encode()).decode()
        settings += [
            (f"http.{site}/.extraHeader", ""),  # Drops one that a CI job's checkout left.
            (f"http.{site}/.extraHeader", f"Authorization: Basic {basic}"),
            # After a redirect, git would send the header to the new host.
            *((f"http.{url}.followRedirects", "false") for url in urls if "://" in url),
        ]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(settings)), api.table.token_env: ""}
    for number, (key, value) in enumerate(settings, first):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env
