"""A checkout's remote for a project on a forge. Git gets the forge's token for that host only."""

import base64
import os
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Self

from remit.domain.errors import RemitError, ServiceBusy, ServiceRefused
from remit.domain.wording import clipped, printable
from remit.git import lfs
from remit.git.process import Git, GitError, config_env
from remit.git.repository import NOTES, Repository
from remit.git.trees import REMIT_IDENTITY

_PERMANENT_ERROR = re.compile(
    r"returned error: (?!429)[34]\d\d|could not read Username|Authentication failed|Permission (to .* )?denied"
    r"|not found|does not appear to be a git repository|Host key verification|\[remote rejected\]"
)
_USERINFO = re.compile(r"(?<=://)[^/\s]*@")
_NOTE_TRIES = 3


@dataclass(frozen=True)
class Login:
    web_url: str
    variable: str
    token: Callable[[], Awaitable[str]]
    """Called for each transfer, as a token may expire."""

    async def environment(self, urls: Sequence[str], *settings: tuple[str, str]) -> dict[str, str]:
        """Passes git settings in the environment, where neither `ps` nor a credential store sees the token."""
        if any(_USERINFO.sub("", url).lower().startswith(f"{self.web_url.lower()}/") for url in urls):
            basic = base64.b64encode(f"x-access-token:{await self.token()}".encode()).decode()
            settings += (
                (f"http.{self.web_url}/.extraHeader", ""),  # Drops one that a CI job's checkout left.
                (f"http.{self.web_url}/.extraHeader", f"Authorization: Basic {basic}"),
                # After a redirect, git would send the header to the new host.
                *((f"http.{url}.followRedirects", "false") for url in urls if "://" in url),
            )
        return config_env(settings, inherited=int(os.environ.get("GIT_CONFIG_COUNT") or 0)) | {self.variable: ""}


@dataclass(frozen=True)
class Remote:
    repo: Repository
    name: str
    urls: Sequence[str]
    login: Login

    @classmethod
    async def of(cls, repo: Repository, project: str, login: Login) -> Self:
        """Returns the remote whose URL names the project, or else `origin`."""
        names = sorted((await repo.git.line("remote")).splitlines(), key=lambda name: name != "origin")
        named = re.compile(rf"[/:]{re.escape(project)}(\.git)?/?$", re.IGNORECASE)
        name = next((remote for remote in names if named.search(repo.config.get(f"remote.{remote}.url", ""))), "origin")
        if name not in names:
            raise ServiceRefused(
                f"{repo.root} has no remote for {project}.\n"
                f"Add one: git remote add origin {login.web_url}/{project}.git"
            )
        urls = [await repo.git.line("remote", "get-url", *push, "--", name) for push in ((), ("--push",))]
        return cls(repo, name, urls, login)

    async def tips(self, *refs: str) -> dict[str, str]:
        lines = (await self._call("ls-remote", "--", self.name, *refs)).splitlines()
        return {ref: id for id, _, ref in (line.partition("\t") for line in lines)}

    async def fetch(self, ref: str) -> str | None:
        """Returns where the ref is on the remote, after fetching its objects."""
        tip = (await self.tips(ref)).get(ref)
        if tip is None or await self.repo.has(tip):
            return tip
        async with self.temporary_ref(ref) as copy:
            return await self.repo.git.line("rev-parse", copy)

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
            await self.repo.git.attempt("update-ref", "-d", copy)

    async def push_work(self, commit: str, branch: str, expected: str | None) -> None:
        """Pushes a commit with its LFS content and its receipt, if the branch is still where it is expected."""
        # The receipt goes first, so that the CI run which the branch starts can verify it.
        await self.push_receipt(commit)
        if message := await lfs.upload(self.repo, commit, await self._git(), self.name):
            raise ServiceBusy(f"Git LFS content could not be pushed: {_USERINFO.sub('', message)}")
        await self._push(commit, f"refs/heads/{branch}", expected)

    async def push_receipt(self, commit: str) -> None:
        """Adds only this receipt to the remote's notes. A remote may refuse notes, so a failure is no error."""
        if not (note := await self.repo.git.maybe("notes", f"--ref={NOTES}", "list", commit)):
            return
        git = self.repo.git.with_env(**REMIT_IDENTITY)
        for _ in range(_NOTE_TRIES):  # Another machine may be quicker.
            with suppress(RemitError):
                async with self.temporary_ref(NOTES if NOTES in await self.tips(NOTES) else None) as draft:
                    if await git.maybe("notes", f"--ref={draft}", "list", commit) != note:
                        theirs = await git.maybe("rev-parse", "-q", "--verify", draft)
                        await git("notes", f"--ref={draft}", "add", "-f", "-C", note, commit)
                        await self._push(draft, NOTES, theirs)
                return

    async def _push(self, commit: str, ref: str, expected: str | None) -> None:
        options = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        lease = f"--force-with-lease={ref}:{expected or ''}"
        await self._call("push", *options, lease, "--", self.name, f"{commit}:{ref}")

    async def _git(self) -> Git:
        settings = ((f"remote.{self.name}.mirror", "false"), ("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "60"))
        return self.repo.git.with_env(**await self.login.environment(self.urls, *settings))

    async def _call(self, *args: str) -> str:
        try:
            return await (await self._git()).line(*args)
        except GitError as error:
            message = printable(clipped(_USERINFO.sub("", str(error)), 1_500))
        if _PERMANENT_ERROR.search(message):
            raise ServiceRefused(f"{message}\nCheck the remote {self.name}, and that Remit may push to it.")
        raise ServiceBusy(message)
