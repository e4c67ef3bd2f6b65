"""A checkout that works for a forge. For the branches that a team shares, its remote is authoritative."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from remit.domain.errors import Pause, ServiceBusy, ServiceRefused
from remit.git.checkouts import require_no_overlap, update_checkouts
from remit.git.process import RepositoryUnreachable
from remit.git.remote import Remote
from remit.git.repository import Repository


class Tracking(Repository):
    def __init__(self, remote: Remote, *, shared: Collection[str] = (), followed: Collection[str] = ()) -> None:
        """`shared` branches are read from the remote and moved there. A `followed` one is the checkout's own, and is
        read from the remote only while that has commits which it lacks."""
        vars(self).update(vars(remote.repo))
        self._remote = remote
        self._shared = shared
        self._followed = followed

    def is_remote(self, branch: str) -> bool:
        return branch in self._shared

    async def shows(self, branch: str) -> bool:
        return await super().shows(branch) and await super().tip(branch) == await self.tip(branch)

    async def tip(self, branch: str) -> str | None:
        if branch in self._shared:
            with _as_pause():
                return await self._remote.fetch(f"refs/heads/{branch}")
        own = await super().tip(branch)
        with suppress(ServiceBusy, ServiceRefused):  # This work needs no remote, so it goes on without one.
            theirs = await self._remote.fetch(f"refs/heads/{branch}") if branch in self._followed else None
            if theirs and not (own and await self.is_ancestor(theirs, own)):
                return theirs
        return own

    async def move(self, branch: str, new: str, old: str | None, reason: str) -> bool:
        if branch not in self._shared:
            return await super().move(branch, new, old, reason)
        with _as_pause():
            try:
                await self._remote.push_work(new, branch, old)
            except (ServiceBusy, ServiceRefused):
                if (now := await self.tip(branch)) == old:
                    raise
                return now == new
        if (own := await super().tip(branch)) and old and await self.is_ancestor(own, old):
            await self.git.attempt("branch", "--force", "--", branch, new)  # git refuses if it is checked out.
        return True


async def fast_forward(remote: Remote, branch: str) -> None:
    """Brings the checkout's own branch up to the remote's, where that touches nothing of the user's."""
    repo = remote.repo
    with suppress(ServiceBusy, ServiceRefused, Pause):
        theirs = await remote.fetch(f"refs/heads/{branch}")
        async with repo.lock():
            if theirs and (own := await repo.tip(branch)) and own != theirs and await repo.is_ancestor(own, theirs):
                await require_no_overlap(repo, branch, await repo.trees.changes(own, theirs))
                if await repo.move(branch, theirs, own, f"fast-forward to {remote.name}"):
                    await update_checkouts(repo, branch, own, theirs)


@contextmanager
def _as_pause() -> Iterator[None]:
    try:
        yield
    except (ServiceBusy, ServiceRefused) as error:
        raise RepositoryUnreachable(str(error)) from None
