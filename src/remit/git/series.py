"""Joins commits that are apart in history into one change, without what lies between them."""

from collections.abc import Sequence

from remit.domain.deliveries import Delivery
from remit.git.repository import Repository
from remit.git.trees import Trees


async def steps_of(repo: Repository, delivered: Sequence[Delivery]) -> tuple[list[tuple[str, str]], list[str]]:
    """Returns each commit with its parent, and the commits that the repository no longer has."""
    found, missing = [], []
    for delivery in delivered:
        for commit in filter(None, (delivery.commit, delivery.merged_as)):
            if await repo.has(commit) or await repo.find_commit(commit):
                found.append(commit)
                break
        else:
            missing.append(delivery.commit)
    return [(f"{commit}^", commit) for commit in dict.fromkeys(found)], missing


async def joined(trees: Trees, steps: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """Takes each step's base and commit, the oldest first. Returns two trees, whose diff is all of the steps.

    Others' lines show only where they overlap those of an earlier step, in a file that a later step changes too.
    """
    (old, new), *later = steps
    for base, commit in later:
        old, new = await _with_others_edits(trees, old, new, base, commit)
        merged, conflicts = await trees.merge(base, new, commit)
        entries = (await trees.list(commit)).entries if conflicts else {}
        new = await trees.replaced(merged, {path: entries.get(path) for path in conflicts})
    return old, new


async def _with_others_edits(trees: Trees, old: str, new: str, base: str, commit: str) -> tuple[str, str]:
    """What others did to the step's files goes into both sides, where it cancels out and keeps line numbers true."""
    touched = {change.path for change in await trees.changes(base, commit)}
    edits = {change.path: change.new for change in await trees.changes(new, base) if change.path in touched}
    while edits:
        edited = await trees.replaced(new, edits)
        merged, conflicts = await trees.merge(await trees.commit(await trees.id(new), base, "so far"), old, edited)
        if not conflicts:
            return merged, edited
        if edits.keys().isdisjoint(conflicts):
            break
        edits = {path: entry for path, entry in edits.items() if path not in conflicts}
    return old, new
