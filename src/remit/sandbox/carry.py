"""Private, writable views of the checkout's ignored files and of a remembered install. The originals never change."""

import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path, PurePath

from remit.domain.errors import RemitError
from remit.sandbox import files, venvs
from remit.sandbox.layout import Layout


@dataclass(frozen=True)
class View:
    source: Path
    at: Path
    store: Path
    """A whole copy, or an overlay's changes."""
    work: Path | None = None
    """An overlay's work folder. None for a copy."""


def source_of(checkout: Path, entry: str) -> Path | None:
    """The real path of a carry entry, unless it is missing or leads where a repository may not send us."""
    relative = PurePath(entry)
    if relative.is_absolute() or not relative.parts or {"..", ".git"} & {p.lower() for p in relative.parts}:
        raise RemitError(f"carry cannot name {entry!r}.\nName a file or folder inside the repository, such as .venv.")
    source = Path(os.path.realpath(checkout / relative))
    if not (source.is_dir() or source.is_file()) or checkout.is_relative_to(source):
        return None
    if source.is_relative_to(checkout):
        return None if ".git" in source.relative_to(checkout).parts else source
    # Links and `carry` can both be committed, so together they must not reach ~/.ssh.
    return source if venvs.is_venv(source) or source.name == "node_modules" else None


def sources(layout: Layout) -> dict[PurePath, Path]:
    """The host's folder or file behind each view in the tree."""
    return _carried(layout) | _installed(layout)


def _installed(layout: Layout) -> dict[PurePath, Path]:
    made = layout.environment
    return {PurePath(entry): made.files / entry for entry in made.entries} if made else {}


def _carried(layout: Layout) -> dict[PurePath, Path]:
    installed = _installed(layout)
    entries = {PurePath(entry): source_of(layout.checkout, entry) for entry in layout.carry} | installed
    return {
        entry: source
        for entry, source in entries.items()
        if source
        and entry not in installed
        and not any(entries.get(parent) for parent in entry.parents)
        and not any(source.is_relative_to(h) and not layout.checkout.is_relative_to(h) for h in layout.hide)
    }


def _slot(layout: Layout, path: PurePath) -> Path:
    slot = layout.private / "carry" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    slot.mkdir(parents=True, exist_ok=True)
    return slot


def make_views(layout: Layout, *, overlay: bool) -> list[View]:
    """Views for bubblewrap to mount. A linked entry stays a link, since scripts in it name its target."""
    installed = _installed(layout)
    for entry in map(PurePath, layout.carry):
        link = layout.checkout / entry
        if entry not in installed and link.is_symlink() and link.parent.resolve() == link.parent and link.exists():
            files.make_link(layout.tree, entry, link.readlink())
    places = {source: source for source in _carried(layout).values()}
    places |= {source: layout.checkout / entry for entry, source in installed.items()}
    if layout.environment:
        places[layout.cache] = layout.cache
    return [_view(source, at, _slot(layout, source), overlay) for source, at in places.items()]


def _view(source: Path, at: Path, slot: Path, overlay: bool) -> View:
    copy, changes, work = slot / "copy", slot / "changes", slot / "work"
    if not copy.exists():
        # An overlay cannot change files whose owner has no id in the sandbox.
        status = source.stat()
        if overlay and source.is_dir() and (status.st_uid, status.st_gid) == (os.getuid(), os.getgid()):
            changes.mkdir(exist_ok=True)
            work.mkdir(exist_ok=True)
            return View(source, at, changes, work)
        stage(source, slot).rename(copy)
    return View(source, at, copy)


def copy_into_tree(layout: Layout) -> None:
    """With no mounts, a view is a copy in the tree itself, made once."""
    for entry, source in sources(layout).items():
        slot = _slot(layout, source)
        if not (slot / "copied").exists():
            was_at = layout.environment.root if layout.environment and entry in _installed(layout) else layout.checkout
            copy_entry(source, layout.tree, entry, slot, {source: layout.tree / entry, was_at: layout.tree})
            (slot / "copied").touch()


def copy_entry(source: Path, tree: Path, entry: PurePath, scratch: Path, moves: dict[Path, Path]) -> None:
    """Copy a file or folder into a tree. In a venv, the paths in `moves` are rewritten."""
    staged = stage(source, scratch)
    if not staged.is_symlink() and venvs.is_venv(staged):
        venvs.repoint(staged, moves)
    files.move_into(tree, entry, staged)


def copy_once(layout: Layout, source: Path, place: Path) -> None:
    """Start one of the sandbox's own folders as a copy."""
    if not place.exists() and source.is_dir():
        stage(source, _slot(layout, source)).rename(place)


def stage(source: Path, folder: Path) -> Path:
    """Copy beside the final place, so that a copy cut short is never taken for a whole one."""
    staged = folder / "staged"
    files.remove_tree(staged)
    # Where the file system can share blocks, `cp` copies a large venv in a moment.
    flags = ["-Rpc"] if sys.platform == "darwin" else ["-a", "--reflink=auto"]
    if subprocess.run(["cp", *flags, source, staged], capture_output=True, check=False).returncode != 0:
        files.remove_tree(staged)
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, staged, symlinks=True)
        else:
            shutil.copy2(source, staged, follow_symlinks=False)
    return staged
