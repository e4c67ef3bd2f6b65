"""A folder that may hold a project, and what each ecosystem can say about it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from remit.projects.tree import Tree, join, read_table, read_text, within


@dataclass(frozen=True)
class Project:
    tree: Tree
    checkout: Path
    folder: str = "."

    @cached_property
    def files(self) -> list[str]:
        return sorted(name for path in self.tree.paths if (name := within(self.folder, path)))

    def has(self, *names: str) -> bool:
        """Whether any of these files is committed."""
        return any(join(self.folder, name) in self.tree.paths for name in names)

    def has_installed(self, name: str) -> bool:
        """Whether the user's checkout has this, committed or not."""
        return (self.checkout / self.folder / name).exists()

    def text(self, name: str) -> str:
        return read_text(self.tree, join(self.folder, name))

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        return read_table(self.tree, join(self.folder, name), *keys)


@dataclass(frozen=True)
class Ecosystem:
    manifests: tuple[str, ...]
    """Any of these marks a project's folder."""
    check: Callable[[Project], str | None]
    prepare: Callable[[Project], str | None] = lambda _: None
    needs_prepare: Callable[[Project], bool] = lambda _: False
