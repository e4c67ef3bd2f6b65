"""A diff and its figures, as git gave them when the work was kept or delivered."""

from collections.abc import Sequence
from typing import Self

from remit.domain.frozen import Frozen
from remit.domain.wording import counted


class FileCount(Frozen):
    """One line of `git diff --numstat`. A renamed file is one file."""

    path: str
    added: int = 0
    removed: int = 0
    renamed_from: str | None = None


class Size(Frozen):
    files: int
    added: int
    removed: int

    @classmethod
    def of(cls, counts: Sequence[FileCount]) -> Self:
        added, removed = sum(count.added for count in counts), sum(count.removed for count in counts)
        return cls(files=len(counts), added=added, removed=removed)

    def __str__(self) -> str:
        return f"{counted(self.files, 'file')}, +{self.added} −{self.removed}"


class StoredDiff(Frozen):
    text: str
    """A blob id: the diff for reading."""
    patch: str | None
    """A blob id: the diff for `git apply`. None if its binary files are too large to store."""
    counts: tuple[FileCount, ...] | None = None
    """None in what 0.1.0 stored."""

    @property
    def size(self) -> Size | None:
        return None if self.counts is None else Size.of(self.counts)

    @property
    def paths(self) -> tuple[str, ...]:
        """Every path that it touches, with both names of a renamed file."""
        names = (name for count in self.counts or () for name in (count.path, count.renamed_from) if name)
        return tuple(sorted(names))


class Changes(Frozen):
    """What one commit changes, and what the ticket changes with it."""

    own: StoredDiff
    with_earlier: StoredDiff | None = None
    """Set if the ticket has delivered other commits."""
    on_top: bool = False
    """The commit builds on the ticket's unmerged one. Otherwise it takes that one's place."""
    restored: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (pydantic copies defaults)
    """For each patch that was set aside, the paths and hunks that are in the ticket's change after all."""

    @property
    def whole(self) -> StoredDiff:
        return self.with_earlier or self.own
