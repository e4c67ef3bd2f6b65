"""The files that steer agents without having a name that says so: what instructions and skills import or link to."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from remit.domain.actions import action_needed
from remit.domain.scope import covers
from remit.git import Change, Tree
from remit.projects import is_manifest
from remit.workspace.instructions.files import Instructions
from remit.workspace.instructions.skills import places_in
from remit.workspace.instructions.tracked import TrackedFiles


@dataclass(frozen=True)
class Steering:
    paths: tuple[str, ...]
    """Files and folders whose change needs `edit_policy`."""
    missing: frozenset[str]
    """Imports that lead to no file yet. `@name` may be just a mention, so a folder of that name is no concern."""
    pointed_out: frozenset[str]
    """Imported READMEs and manifests. Ordinary work changes them, so the Manager is told instead."""

    @classmethod
    def of(cls, target: Tree, local: Mapping[str, Path] | None = None) -> Self:
        instructions = Instructions(target, local)
        tracked, imported = instructions.tracked, instructions.imported
        ordinary = frozenset(filter(_is_ordinary, imported))
        missing = frozenset(path for path in imported - ordinary if path not in target.paths)
        linked = _linked_folders(tracked, *places_in(target), ".claude/rules")
        paths = {*instructions.sources, *(imported - ordinary - missing), *linked, *tracked.followed}
        return cls(
            tuple(sorted(path for path in paths if action_needed(path, False) != "edit_policy")), missing, ordinary
        )

    def is_changed_by(self, change: Change) -> bool:
        if covers(self.paths, change.path, any_case=True):
            return True
        path, is_link = change.path.casefold(), change.new is not None and change.new.is_link
        wanted = map(str.casefold, (*self.missing, *self.paths))
        return any(other == path or (is_link and other.startswith(f"{path}/")) for other in wanted)


def _is_ordinary(path: str) -> bool:
    return posixpath.basename(path).casefold().partition(".")[0] == "readme" or is_manifest(path)


def _linked_folders(tracked: TrackedFiles, *places: str) -> set[str]:
    """Where the links at and below these folders lead, since a new file there would be read too."""
    followed = TrackedFiles(tracked.tree)
    for place in places:
        list(followed.walk(place))
    tracked.followed |= followed.followed
    ends = {followed.resolve(path) for path in (*places, *followed.followed) if not path.endswith(".claude")}
    # A link to a folder that holds it is not followed.
    return {end for end in ends if end and not any(place.startswith(f"{end}/") for place in places)}
