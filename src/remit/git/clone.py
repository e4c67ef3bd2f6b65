"""A repository given by URL. The remote's refs are authoritative, and the local clone caches them.

The clone has no checkout and does not store the remote's address, so a sandbox can expose neither.
"""

import asyncio
import hashlib
import random
import re
import secrets
import tempfile
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import Self

from remit.domain.errors import Pause, ServiceBusy, ServiceRefused
from remit.domain.wording import clipped, printable
from remit.git import lfs
from remit.git.git_dirs import add_settings
from remit.git.locking import heartbeat_lock
from remit.git.process import TRANSFER_SECONDS, Git, GitError, RepositoryUnreachable, raise_if_disk_full
from remit.git.remote import Login
from remit.git.repository import NOTES, Repository
from remit.settings.remotes import redacted, without_credentials

CHECKPOINTS = "refs/remit/work/"
"""Where unchecked work is kept on the remote. These refs are not branches, so no CI runs on them."""

_LIST_SECONDS = 30
_LOCK_SECONDS = 30
_TRIES = 3
_CREDENTIAL_SETTING = re.compile(r"credential\.(.*\.)?helper|http\.(.*\.)?extraheader")
_FETCH_OPTIONS = ("--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules")
_MIRRORED = (
    "+refs/heads/*:refs/heads/*",
    "+refs/tags/*:refs/tags/*",
    f"+{NOTES}*:{NOTES}*",
    f"+{CHECKPOINTS}*:{CHECKPOINTS}*",
)
# A killed worker's git runs on for a moment, and others wait for its locks.
_LOCK_TIMEOUTS = {"core.filesRefLockTimeout": "10000", "core.packedRefsTimeout": "10000"}


class Clone(Repository):
    _url: str
    _login: Login | None

    @classmethod
    async def of(cls, url: str, clones: Path, login: Login | None = None) -> Self:
        """Opens or creates the clone. Nothing is fetched until it is needed. `login` serves if git has none."""
        root = clones / hashlib.sha256(without_credentials(url).encode()).hexdigest()[:12]
        if not root.exists():
            await _create(root)
        clone = await cls.open(root)
        has_own = url != without_credentials(url) or any(map(_CREDENTIAL_SETTING.fullmatch, clone.config))
        clone._url, clone._login = url, None if has_own else login
        return clone

    @property
    def name(self) -> str:
        return without_credentials(self._url)

    @property
    def remote(self) -> tuple[str, str]:
        return "", self._url

    async def current_branch(self) -> str | None:
        """The remote's default branch."""
        for line in await self._ls_remote("--symref", "--", self._url, "HEAD"):
            if line.startswith("ref: refs/heads/") and line.endswith("\tHEAD"):
                return line.removeprefix("ref: refs/heads/").removesuffix("\tHEAD")
        return None

    async def tip(self, branch: str) -> str | None:
        return await self._fetch_ref(_ref(branch))

    async def fetch(self, ref: str) -> str | None:
        """For a ref that is not mirrored, such as a pull request's. Returns where it is on the remote."""
        tip = await self._remote_id(ref)
        if tip and not await self.has(tip):
            await self._run_remote("fetch", *_FETCH_OPTIONS, "--", self._url, ref)
        return tip if tip and await self.has(tip) else None

    async def find_commit(self, name: str) -> str | None:
        async with self._refs_lock():
            await self._fetch()
        if name.startswith("HEAD") and (branch := await self.current_branch()):
            name = f"refs/heads/{branch}{name.removeprefix('HEAD')}"
        return await super().find_commit(name)

    async def checkout_file(self, path: str) -> bytes | None:
        tip = await self.find_commit("HEAD")
        return (await self.trees.list(tip)).read(path) if tip else None

    async def uncommitted(self) -> None:
        return None

    async def fetch_as_submodule(self, commit: str | None) -> None:
        """Fetches branches, tags and this commit, using only protocols that git allows for submodule addresses."""
        self.git = self.git.with_env(GIT_PROTOCOL_FROM_USER="0")
        await self._ls_remote("--", self._url, "HEAD")  # It gives up sooner than a fetch.
        await self._fetch()
        if commit and not await self.has(commit):
            await self._run_remote("fetch", *_FETCH_OPTIONS, "--", self._url, f"{commit}:refs/remit/{commit}")

    async def move(self, branch: str, new: str, old: str | None, reason: str) -> bool:
        if not self.is_scratch and (failure := await lfs.upload(self, new, await self._logged_in())):
            raise self._unreachable(f"  Git LFS content could not be pushed: {failure}")
        return await self._compare_and_swap(_ref(branch), new, old)

    async def delete_branch(self, branch: str) -> None:
        """The branch stays if the remote refuses."""
        with suppress(Pause):
            if tip := await self.tip(branch):
                await self._push(_ref(branch), "", tip)

    async def add_note(self, commit: str, text: str) -> None:
        """Writes on top of the remote's notes, and retries if another machine was quicker."""
        draft = f"refs/notes/draft-{secrets.token_hex(8)}"
        while True:
            old = await self._fetch_ref(NOTES)
            try:
                if old:
                    await self.git("update-ref", draft, old)
                await self._as_user("notes", f"--ref={draft}", "add", "-f", "-F", "-", commit, input=text.encode())
                new = await self.git.line("rev-parse", draft)
            finally:
                await self.git.attempt("update-ref", "-d", draft)
            if await self._compare_and_swap(NOTES, new, old):
                return

    async def note(self, commit: str) -> str | None:
        return await super().note(commit) if await self._fetch_ref(NOTES) else None

    async def require_access(self) -> None:
        """Raises unless this machine may read and push. Branch protection shows only at a real push."""
        await self._ls_remote("--", self._url, "HEAD")
        if failure := (await self._run_remote("push", "--dry-run", "--", self._url, ":refs/heads/remit/doctor"))[1]:
            raise self._unreachable(failure)

    async def _remote_id(self, ref: str) -> str | None:
        lines = (line.partition("\t") for line in await self._ls_remote("--", self._url, ref))
        return next((id for id, _, name in lines if name == ref), None)

    async def _fetch_ref(self, ref: str) -> str | None:
        """Returns where the ref is on the remote, after fetching its objects."""
        remote_id = await self._remote_id(ref)
        if remote_id is None or remote_id == await self._cached(ref):
            return remote_id
        async with self._refs_lock():
            if remote_id != await self._cached(ref):
                await self._fetch()
            return await self._cached(ref)

    async def _compare_and_swap(self, ref: str, new: str, old: str | None) -> bool:
        for tries in range(_TRIES):
            # A refusal may only mean that another push holds the ref's lock.
            await asyncio.sleep(tries * random.uniform(0.1, 0.3))
            if not (failure := await self._push(ref, new, old)):
                async with self._refs_lock():
                    await self.git.attempt("update-ref", ref, new)
                return True
            if (now := await self._fetch_ref(ref)) != old:
                return now == new
        raise RepositoryUnreachable(
            f"{self.name} refused a push to {ref.removeprefix('refs/heads/')}:\n{failure}\n"
            "Let this machine's account push there, then resume. For a protected target, use --deliver branch."
        )

    async def _push(self, ref: str, new: str, old: str | None) -> str:
        if self.is_scratch:
            raise GitError(f"a scratch copy of {self.name} pushes nothing.")
        lease = f"--force-with-lease={ref}:{old or ''}"
        return (await self._run_remote("push", "--quiet", lease, "--", self._url, f"{new}:{ref}"))[1]

    async def _fetch(self) -> None:
        for _ in range(_TRIES):  # A ref may move, or go, while it is being fetched.
            if not (failure := (await self._run_remote("fetch", *_FETCH_OPTIONS, "--", self._url, *_MIRRORED))[1]):
                return
        raise self._unreachable(failure)

    async def _ls_remote(self, *args: str) -> list[str]:
        out, failure = await self._run_remote("ls-remote", *args, timeout=_LIST_SECONDS)
        if failure:
            raise self._unreachable(failure)
        return out.splitlines()

    async def _run_remote(self, *args: str, timeout: float = TRANSFER_SECONDS) -> tuple[str, str]:
        """Returns the output, and git's error text if it failed, with credentials removed."""
        git = (await self._logged_in()).with_env(GIT_HTTP_LOW_SPEED_LIMIT="1", GIT_HTTP_LOW_SPEED_TIME="60")
        try:
            done = await git.attempt(*args, timeout=timeout)
        except GitError as error:
            raise self._unreachable(str(error)) from None
        if not done.returncode:
            return done.stdout.decode(errors="surrogateescape"), ""
        failure = redacted(done.stderr.decode(errors="replace"), self._url)
        if args[0] == "fetch":
            raise_if_disk_full("fetch", failure)
        lines = (line.strip() for line in printable(clipped(failure, 2_000)).splitlines())
        return "", "\n".join(f"  {line}" for line in lines if line) or f"  git {args[0]} failed"

    async def _logged_in(self) -> Git:
        with suppress(ServiceRefused, ServiceBusy):  # With no token, git may still need none.
            return self.git.with_env(**await self._login.environment([self._url])) if self._login else self.git
        return self.git

    async def _cached(self, ref: str) -> str | None:
        return await self.git.maybe("show-ref", "--verify", "--hash", ref)

    def _refs_lock(self) -> AbstractAsyncContextManager[None]:
        """Held while changing the clone's refs, which all tickets on this machine share."""
        return heartbeat_lock(self.common_dir / "remit-fetch.lock", _LOCK_SECONDS)

    def _unreachable(self, failure: str) -> RepositoryUnreachable:
        return RepositoryUnreachable(
            f"{self.name} cannot be reached:\n{failure}\nCheck the network, the url and git's credentials, then go on."
        )


def _ref(branch: str) -> str:
    return branch if branch.startswith(CHECKPOINTS) else f"refs/heads/{branch}"


async def _create(root: Path) -> None:
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent) as folder:
        draft = Path(folder, "clone")
        await Git(Path(folder))("init", "--quiet", "--template=", str(draft))
        await Git(draft)("symbolic-ref", "HEAD", "refs/remit/no-checkout")
        add_settings(draft / ".git", {**_LOCK_TIMEOUTS, "core.logAllRefUpdates": "false", "push.followTags": "false"})
        try:
            draft.rename(root)
        except OSError:
            if not root.exists():  # Else another ticket was quicker.
                raise
