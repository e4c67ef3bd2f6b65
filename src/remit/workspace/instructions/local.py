"""The user's own instruction files: those in their checkout that git does not track."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from remit.git import Clone, Repository, Tree
from remit.git.process import nul_split

LOCAL_NAMES = ("AGENTS.override.md", "AGENTS.local.md", "CLAUDE.local.md")


def local_files(repo: Repository, target: Tree) -> dict[str, Path]:
    """Returns them by their path in the repository. Only the target's folders are searched."""
    if isinstance(repo, Clone):
        return {}
    root = str(repo.root)
    named = (posixpath.join(folder, name) for folder in _folders(target.paths) for name in LOCAL_NAMES)
    found = [path for path in named if path not in target.paths and os.path.isfile(f"{root}/{path}")]  # noqa: PTH113
    if not found:
        return {}
    # The checkout may be on a stranger's branch, and what that tracks is not the user's own.
    tracked = {path.casefold() for path in nul_split(repo.git.blocking("ls-files", "-z"))}
    return {path: repo.root / path for path in found if tracked.isdisjoint(_with_folders(path.casefold()))}


def _folders(paths: Iterable[str]) -> list[str]:
    parents = {path.rpartition("/")[0] for path in paths}
    return sorted({"", *(folder for parent in parents for folder in _with_folders(parent))})


def _with_folders(path: str) -> list[str]:
    names = path.split("/")
    return ["/".join(names[:end]) for end in range(1, len(names) + 1)]
