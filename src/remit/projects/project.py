"""A folder that may hold a project, and all that is known before anything runs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from shutil import which
from typing import Any, Self, TypeVar, cast

from remit.projects.ci import github, gitlab, pre_commit
from remit.projects.ci.job import Job
from remit.projects.tree import Tree, join, name_of, parent, read_table, read_text, within
from remit.sandbox.engine import Image

T = TypeVar("T")

_LICENCE = re.compile(r"(?i)(licen[cs]e|copying)(\.(md|txt|rst))?$")
_VENDORED = re.compile(r"(^|/)(_?vendor|third[_-]?party|3rdparty|node_modules)/")


@dataclass(frozen=True)
class Project:
    tree: Tree
    checkout: Path
    carried: Sequence[str] = ()
    """The paths of the user's checkout that sandboxes show."""
    folder: str = "."
    named: bool = False
    """The user named the checks."""
    prepared: bool = False
    """`prepare` in remit.toml installs the dependencies."""
    updating: bool = False
    """The manifests have changed, so an install must bring the lock files up to date."""
    image: Image | None = None
    """Where commands run, if not among this machine's own programs."""
    memo: dict[Callable[[], Any], Any] = field(default_factory=dict, compare=False, repr=False)

    def once(self, look: Callable[[], T]) -> T:
        """Cache a slow look-up about this machine while one set-up is being proposed."""
        if look not in self.memo:
            self.memo[look] = look()
        return cast(T, self.memo[look])

    def has_program(self, name: str) -> bool:
        return name in self.image.programs if self.image else bool(which(name))

    def at(self, folder: str) -> Self:
        return replace(self, folder=folder)

    @cached_property
    def files(self) -> list[str]:
        return sorted(name for path in self.tree.paths if (name := within(self.folder, path)))

    @cached_property
    def own_files(self) -> list[str]:
        """The files outside vendored libraries, whose tests are not the project's."""
        nested = [file for file in self.files if file.count("/") > 1]
        with_source = {file.partition("/src/")[0] for file in nested}
        others = tuple(
            f"{parent(file)}/"
            for file in nested
            if _LICENCE.match(name_of(file)) or (name_of(file).startswith("README") and parent(file) in with_source)
        )
        return [file for file in self.files if not file.startswith(others) and not _VENDORED.search(file)]

    @cached_property
    def jobs(self) -> list[Job]:
        """The repository's CI."""
        return [job for service in (github, gitlab, pre_commit) for job in service.jobs(self.tree)]

    def has(self, *names: str) -> bool:
        """Whether any of these files is committed."""
        return any(join(self.folder, name) in self.tree.paths for name in names)

    def has_folder(self, name: str) -> bool:
        return any(file.startswith(f"{name}/") for file in self.files)

    def installed(self, name: str) -> Path | None:
        """Return the user's own folder of dependencies, if it exists and sandboxes show it."""
        path = join(self.folder, name)
        return self.checkout / path if path in self.carried and (self.checkout / path).exists() else None

    def text(self, name: str) -> str:
        return read_text(self.tree, join(self.folder, name))

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        return read_table(self.tree, join(self.folder, name), *keys)
