"""The change that the guards look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from remit.gate.contents import Contents
from remit.git import Change, Entry, Repository


@dataclass(frozen=True)
class Candidate:
    repo: Repository
    base: str
    changes: Sequence[Change]
    old: Mapping[str, Entry]
    """The target's files."""
    new: Mapping[str, Entry]
    contents: Contents

    @classmethod
    async def of(cls, repo: Repository, base: str, tree: str) -> Self:
        old, new = await repo.trees.list(base), await repo.trees.list(tree)
        changes = await repo.trees.changes(base, tree)
        return cls(repo, base, changes, old.entries, new.entries, await Contents.of(repo, changes))

    @property
    def added(self) -> list[str]:
        return [change.path for change in self.changes if not change.old]

    @property
    def written(self) -> list[Change]:
        """The changes whose content is new, and was not only moved or given another mode."""
        before = {change.old.id for change in self.changes if change.old}
        return [change for change in self.changes if change.new and change.new.id not in before]
