"""Follows links inside a git tree. CLAUDE.md is often a link to AGENTS.md, and .claude/skills one to a folder."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from remit.git import Tree

_MAX_LINKS = 16


class TrackedFiles:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.followed: set[str] = set()
        """Every link that was followed so far. Changing one changes what is read."""

    def resolve(self, path: str) -> str | None:
        """Returns the path with no link in it, whether or not it exists. None if it leaves the repository."""
        done: list[str] = []
        todo, links = path.split("/"), 0
        if path.startswith("/"):
            return None
        while todo:
            name = todo.pop(0)
            if name == "..":
                if not done:
                    return None
                done.pop()
            elif name not in ("", "."):
                here = "/".join((*done, name))
                if not ((entry := self.tree.entries.get(here)) and entry.is_link):
                    done.append(name)
                    continue
                self.followed.add(here)
                destination = os.fsdecode(self.tree.read(here) or b"")
                if destination.startswith("/") or (links := links + 1) > _MAX_LINKS:
                    return None
                todo[:0] = destination.split("/")
        return "/".join(done)

    def is_file(self, path: str) -> bool:
        return path in self.tree.entries and self.tree.entries[path].is_file

    def below(self, folder: str) -> list[str]:
        """Returns the names of the files and links at any depth in a folder, relative to it."""
        if not folder:
            return self._sorted
        start, end = (bisect_left(self._sorted, folder + mark) for mark in "/0")  # "0" follows "/"
        return [path[len(folder) + 1 :] for path in self._sorted[start:end]]

    def walk(self, folder: str, inside: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
        """Yields each file's name in the folder, and its real path. That may be missing, behind a broken link."""
        real = self.resolve(folder)
        # A link to a folder that holds it would never end.
        if not real or len(inside) > 2 or any(f"{outer}/".startswith(f"{real}/") for outer in inside):
            return
        for name in self.below(real):
            if (path := self.resolve(f"{real}/{name}")) and not self.below(path):
                yield name, path
            elif path:
                yield from ((f"{name}/{inner}", file) for inner, file in self.walk(path, (*inside, real)))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.tree.paths)
