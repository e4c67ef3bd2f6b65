"""New files that an ignore rule keeps out of the commit."""

import asyncio
import os
import posixpath
from collections import defaultdict
from pathlib import Path

from remit.git import Worktree
from remit.projects import leftovers

_MOST_IN_A_FOLDER = 20


async def ignored_files(worktree: Worktree) -> list[str]:
    """Those that are no build output, cache, log or dependency. A folder with many is named in their place.

    Call it just after a snapshot, when all that is still untracked is ignored.
    """
    tracked = await worktree.tracked()
    paths = await worktree.untracked_except(leftovers.output_patterns(tracked))
    return await asyncio.to_thread(_written_by_hand, worktree.tree, paths, set(tracked)) if paths else []


def _written_by_hand(root: Path, paths: list[str], tracked: set[str]) -> list[str]:
    markers = (path.rpartition("/") for path in paths)
    outputs = tuple(f"{folder}/" for folder, _, name in markers if folder and name in leftovers.OUTPUT_MARKERS)
    known = {folder for path in tracked for folder in _folders(path)}
    groups = defaultdict(list)
    for path in paths:
        if not path.startswith(outputs) and not leftovers.is_generated(path, tracked):
            groups[next((folder for folder in _folders(path) if folder not in known), path)].append(path)
    found = []
    for folder, files in groups.items():
        is_many = len(files) > _MOST_IN_A_FOLDER
        found += [folder] if is_many else [path for path in files if not _is_program(root / path)]
    return sorted(found)


def _folders(path: str) -> list[str]:
    """From the outermost in, each with its slash."""
    names = posixpath.dirname(path).split("/")
    return ["/".join(names[:depth]) + "/" for depth in range(1, len(names) + 1) if names[0]]


def _is_program(file: Path) -> bool:
    try:
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
            return stream.read(8).startswith(leftovers.PROGRAM_STARTS)
    except OSError:
        return False
