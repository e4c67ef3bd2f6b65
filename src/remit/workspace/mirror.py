"""A private copy of a shared worktree, for commands that may change only some of its paths.

Mounts cannot express a glob, and a read-only tree would stop test runners and `sed -i`. So commands
run in the copy. Around each one the host takes over what changed within the paths, undoes the rest,
and brings in what others have changed.
"""

from collections.abc import Callable

from remit.git import Worktree
from remit.sandbox import nofollow

Admit = Callable[[str, bytes | None, bytes | None], bool]
"""Whether a change to a path, from and to these contents, may be taken over."""


class Mirror:
    def __init__(self, shared: Worktree, copy: Worktree) -> None:
        """Both must have the same tree in their index, so that git can name what differs."""
        self._shared = shared
        self._copy = copy
        self._agreed: dict[str, int] = {}
        """A hash of each file that has differed, as it was when the two last agreed."""

    async def exchange(self, admit: Admit) -> list[str]:
        """Make the two agree. Returns the paths whose changes in the copy were undone."""
        ours, theirs = set(await self._copy.touched()), set(await self._shared.touched())
        differing = []
        for path in sorted(ours | theirs | self._agreed.keys()):
            if not path.endswith("/"):
                mine, shared = nofollow.read(self._copy.tree, path), nofollow.read(self._shared.tree, path)
                changed_here = hash(mine) != self._agreed[path] if path in self._agreed else path in ours
                self._agreed[path] = hash(shared)
                if mine != shared:
                    differing.append((path, mine, shared, changed_here))
        undone = []
        # Removals go first, as a file may be giving way to a folder.
        for path, mine, shared, changed_here in sorted(differing, key=lambda it: it[1 if it[3] else 2] is not None):
            allowed = changed_here and admit(path, shared.content if shared else None, mine.content if mine else None)
            if allowed and nofollow.write(self._shared.tree, path, mine):
                self._agreed[path] = hash(mine)
                continue
            if not nofollow.write(self._copy.tree, path, shared):
                self._agreed[path] = hash(mine)
            if changed_here:
                undone.append(path)
        return undone
