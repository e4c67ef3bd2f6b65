"""A private copy of a shared worktree, for commands that may change only some of its paths.

Mounts cannot express a glob, and a read-only tree would stop test runners and `sed -i`. So commands
run in the copy. Before and after each one, the host copies the allowed changes to the shared
worktree, reverts the rest, and brings in other agents' changes.
"""

from collections.abc import Callable

from remit.git import Worktree
from remit.sandbox import nofollow

Admit = Callable[[str, bytes | None, bytes | None], bool]
"""Whether a change to a path, from and to these contents, may be copied to the shared worktree."""


class Mirror:
    def __init__(self, shared: Worktree, copy: Worktree) -> None:
        """Both must have the same tree in their index, so that git can name what differs."""
        self._shared = shared
        self._copy = copy
        self._synced: dict[str, int] = {}
        """A hash of each file that has differed, as of the last exchange."""

    async def exchange(self, admit: Admit) -> list[str]:
        """Makes the two worktrees equal. Returns the paths whose changes in the copy were reverted."""
        touched_in_copy, touched_in_shared = set(await self._copy.touched()), set(await self._shared.touched())
        differences = []
        for path in sorted(touched_in_copy | touched_in_shared | self._synced.keys()):
            if not path.endswith("/"):
                copy, shared = nofollow.read(self._copy.tree, path), nofollow.read(self._shared.tree, path)
                changed_in_copy = hash(copy) != self._synced[path] if path in self._synced else path in touched_in_copy
                self._synced[path] = hash(shared)
                if copy != shared:
                    still_exists = (copy if changed_in_copy else shared) is not None
                    differences.append((still_exists, path, copy, shared, changed_in_copy))
        reverted = []
        # Deletions sort first, because a folder may be replacing a deleted file.
        for _, path, copy, shared, changed_in_copy in sorted(differences):
            allowed = changed_in_copy and admit(
                path, shared.content if shared else None, copy.content if copy else None
            )
            if allowed and nofollow.write(self._shared.tree, path, copy):
                self._synced[path] = hash(copy)
                continue
            if not nofollow.write(self._copy.tree, path, shared):
                self._synced[path] = hash(copy)
            if changed_in_copy:
                reverted.append(path)
        return reverted
