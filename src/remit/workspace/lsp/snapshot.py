"""Snapshots of file metadata, which show what changed in the worktree between two calls."""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from remit.projects.ecosystems.base import Language

_Stamp = tuple[int, int, int, int]
_SKIPPED_FOLDERS = (".git", "node_modules", "__pycache__")
_SKIPPED_FOLDER_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")
_MAX_EDITS = 300


@dataclass(frozen=True)
class Snapshot:
    sources: dict[str, _Stamp]
    """The project's own files in one language."""
    manifests: dict[str, _Stamp]

    def edits_since(self, earlier: "Snapshot") -> list[str] | None:
        """The edited files, or None if the server must be restarted to see the changes.

        Servers apply edits before the next request, but notice new and deleted files only after an unknown delay.
        """
        if self.manifests != earlier.manifests or self.sources.keys() != earlier.sources.keys():
            return None
        edited = [path for path, stamp in self.sources.items() if stamp != earlier.sources[path]]
        return edited if len(edited) <= _MAX_EDITS else None


def take_snapshot(root: Path, language: Language) -> Snapshot:
    found = Snapshot({}, {})
    is_manifest = re.compile(rf"\.gitignore|{language.manifests}").fullmatch
    suffixes = tuple(language.suffixes)
    # Unlike `walk`, this cannot be led out of the tree by a folder that turns into a link.
    for folder, children, names, descriptor in os.fwalk(root):
        here = PurePosixPath(folder).relative_to(root)
        if here.parts and any(marker in names for marker in _SKIPPED_FOLDER_MARKERS):
            children.clear()
            continue
        children[:] = [child for child in children if child not in _SKIPPED_FOLDERS]
        for name in names:
            if name.endswith(suffixes) or is_manifest(name):
                with suppress(OSError):
                    status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                    is_source = name.endswith(suffixes) and stat.S_ISREG(status.st_mode)
                    stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                    (found.sources if is_source else found.manifests)[str(here / name)] = stamp
    return found
