"""Merges the target into a branch that people share, without rewriting a commit of theirs."""

import re
from dataclasses import dataclass

from remit.git.repository import Repository
from remit.git.trees import Entry

_CONFLICT = re.compile(rb"^<{7} .*?\n(.*?)^={7}\r?\n.*?^>{7} .*?(?:\n|\Z)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class TrialMerge:
    target: str
    branch: str
    tree: str
    """With conflict markers, whose first side is the target's."""
    conflicts: tuple[str, ...]


async def trial_merge(repo: Repository, target: str, branch: str) -> TrialMerge:
    tree, conflicts = await repo.trees.merge_commits(target, branch, "merge.conflictStyle=merge")
    return TrialMerge(target, branch, tree, conflicts)


async def commit_with_targets_side(repo: Repository, merge: TrialMerge, message: str) -> str:
    """A merge commit that no model had a hand in: each conflict has the target's side, and all else is merged.

    Resolving the conflicts is then an ordinary change on top of it, which the gate can judge.
    """
    trees = repo.trees
    marked, targets = (await trees.list(merge.tree)).entries, (await trees.list(merge.target)).entries
    entries: dict[str, Entry | None] = {}
    for path in merge.conflicts:
        entry = marked.get(path)
        text, found = _CONFLICT.subn(rb"\1", trees.blob(entry)) if entry and entry.is_file else (b"", 0)
        entries[path] = await trees.store(text, entry) if found else targets.get(path)
    return await repo.commit(await trees.replaced(merge.tree, entries), merge.branch, message, merged=merge.target)
