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
    """Return a carry entry's real path, or None if it is missing or links to a place that must stay hidden."""
    relative = PurePath(entry)
    if relative.is_absolute() or not relative.parts or {"..", ".git"} & {p.lower() for p in relative.parts}:
        raise RemitError(f"carry cannot name {entry!r}.\nName a file or folder inside the repository, such as .venv.")
    source = Path(os.path.realpath(checkout / relative))
    if not (source.is_dir() or source.is_file()) or checkout.is_relative_to(source):
        return None
    if source.is_relative_to(checkout):
        return None if ".git" in source.relative_to(checkout).parts else source
    # Links and `carry` can both be committed, so together they must not reach ~/.ssh.
    return source if venvs.holds_packages(source) else None


def without_venvs(checkout: Path, carry: tuple[str, ...]) -> tuple[str, ...]:
    """What a container carries. A venv belongs to the Python that made it, which the image may lack."""
    return tuple(entry for entry in carry if not venvs.is_venv(checkout / entry))


def sources(layout: Layout) -> dict[PurePath, Path]:
    """Map the path of each view in the tree to the host's file or folder that it shows."""
    return _carried(layout) | _installed(layout)


def _installed(layout: Layout) -> dict[PurePath, Path]:
    installed = layout.environment
    return {PurePath(entry): installed.files / entry for entry in installed.entries} if installed else {}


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


def _storage(layout: Layout, path: PurePath) -> Path:
    storage = layout.private / "carry" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    storage.mkdir(parents=True, exist_ok=True)
    return storage


def make_views(layout: Layout, *, overlay: bool) -> list[View]:
    """Make the views to mount. An entry that is a link stays one, since scripts in it name its target."""
    installed = _installed(layout)
    for entry in map(PurePath, layout.carry):
        link = layout.checkout / entry
        if entry not in installed and link.is_symlink() and link.parent.resolve() == link.parent and link.exists():
            files.make_link(layout.tree, entry, link.readlink())
    places = {source: source for source in _carried(layout).values()}
    places |= {source: layout.checkout / entry for entry, source in installed.items()}
    if layout.environment:
        places[layout.cache] = layout.cache
    return [_view(source, at, _storage(layout, source), overlay) for source, at in places.items()]


def _view(source: Path, at: Path, storage: Path, overlay: bool) -> View:
    copy, changes, work = storage / "copy", storage / "changes", storage / "work"
    if not copy.exists():
        # An overlay cannot change files whose owner has no id in the sandbox.
        status = source.stat()
        if overlay and source.is_dir() and (status.st_uid, status.st_gid) == (os.getuid(), os.getgid()):
            changes.mkdir(exist_ok=True)
            work.mkdir(exist_ok=True)
            return View(source, at, changes, work)
        stage(source, storage).rename(copy)
    return View(source, at, copy)


def copy_into_tree(layout: Layout) -> None:
    """Copy each view into the tree, once, for a sandbox that cannot mount."""
    for entry, source in sources(layout).items():
        storage = _storage(layout, source)
        if not (storage / "copied").exists():
            old_root = (
                layout.environment.root if layout.environment and entry in _installed(layout) else layout.checkout
            )
            copy_entry(source, layout.tree, entry, storage, {source: layout.tree / entry, old_root: layout.tree})
            (storage / "copied").touch()


def copy_entry(source: Path, tree: Path, entry: PurePath, scratch: Path, moves: dict[Path, Path]) -> None:
    """Copy a file or folder into a tree. In a venv, the paths in `moves` are rewritten."""
    staged = stage(source, scratch)
    if not staged.is_symlink() and venvs.is_venv(staged):
        venvs.repoint(staged, moves)
    files.move_into(tree, entry, staged)


def copy_once(layout: Layout, source: Path, place: Path) -> None:
    """Copy `source` to one of the sandbox's own folders, unless that exists."""
    if not place.exists() and source.is_dir():
        stage(source, _storage(layout, source)).rename(place)


def stage(source: Path, folder: Path) -> Path:
    """Copy to a staging path in `folder` and return it, so that an interrupted copy is never used."""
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
