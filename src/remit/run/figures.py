"""Takes a ticket's diffs and figures from git and stores them, so that pages and replies need no repository."""

from remit.domain.deliveries import deliveries_beside
from remit.domain.diff import Changes, StoredDiff
from remit.gate.set_aside import restored
from remit.git import Repository
from remit.git.series import joined, steps_of
from remit.store import Journal

_MAX_BINARY_PATCH = 5 * 2**20  # One is stored each time that the work is kept.


async def measure(journal: Journal, repo: Repository, base: str, commit: str) -> Changes:
    """What the commit changes, alone and with all that the ticket has delivered."""
    on_top = await _is_on_top(journal, repo, base)
    earlier = deliveries_beside(journal.events, on_top=on_top)
    steps, _ = await steps_of(repo, earlier)
    whole = await joined(repo.trees, [*steps, (base, commit)]) if steps else None
    return Changes(
        own=await _stored(journal, repo, base, commit),
        with_earlier=await _stored(journal, repo, *whole) if whole else None,
        on_top=on_top,
        restored=await restored(journal, repo.trees, base, commit, earlier),
    )


async def _is_on_top(journal: Journal, repo: Repository, base: str) -> bool:
    ticket = journal.ticket
    if not (ticket.delivered_on and ticket.commit):
        return False
    # A person who amends the commit leaves a base that is neither after it nor on the target.
    return await repo.is_ancestor(ticket.commit, base) or (
        base != await repo.git.maybe("rev-parse", "-q", "--verify", f"{ticket.commit}^")
        and not await repo.contains(ticket.order.target, base)
    )


async def _stored(journal: Journal, repo: Repository, old: str, new: str) -> StoredDiff:
    blobs, trees = journal.store.blobs, repo.trees
    text, patch = (await trees.diff(old, new)).encode(), await trees.patch(old, new, renames=True)
    fits = len(patch) - len(text) <= _MAX_BINARY_PATCH
    return StoredDiff(
        text=blobs.put(text), patch=blobs.put(patch) if fits else None, counts=await trees.counts(old, new)
    )
