"""Private, writable views of the checkout's ignored files. The user's own never change."""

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

_PACKAGE_DEPTH = 3  # packages/group/name


@dataclass(frozen=True)
class View:
    source: Path
    """The real path of what is carried, and so where its view is mounted."""
    store: Path
    """A whole copy, or an overlay's changes."""
    work: Path | None = None
    """An overlay's work folder. None for a copy."""


def default_carry(checkout: Path) -> tuple[str, ...]:
    """`.venv`, `node_modules`, an active venv inside the checkout, and the packages' own `node_modules`."""
    checkout = checkout.resolve()
    found = [checkout / ".venv", checkout / "node_modules"]
    if (active := venvs.active()) and checkout in active.parents:
        found.append(active)
    level = [checkout]
    for _ in range(_PACKAGE_DEPTH):
        level = [child for folder in level for child in _subfolders(folder)]
        found += [
            folder / "node_modules"
            for folder in level
            if os.path.lexists(folder / "package.json") and os.path.lexists(folder / "node_modules")
        ]
    return tuple(dict.fromkeys(path.relative_to(checkout).as_posix() for path in found))


def _subfolders(folder: Path) -> list[Path]:
    try:
        names = [entry.name for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    return [folder / name for name in sorted(names) if name != "node_modules" and not name.startswith(".")]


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


def _sources(layout: Layout) -> dict[PurePath, Path]:
    entries = {PurePath(entry): source_of(layout.checkout, entry) for entry in layout.carry}
    return {
        entry: source
        for entry, source in entries.items()
        if source
        and not any(entries.get(parent) for parent in entry.parents)
        and not any(source.is_relative_to(h) and not layout.checkout.is_relative_to(h) for h in layout.hide)
    }


def _slot(layout: Layout, path: PurePath) -> Path:
    slot = layout.private / "carry" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    slot.mkdir(parents=True, exist_ok=True)
    return slot


def make_views(layout: Layout, *, overlay: bool) -> list[View]:
    """Views for bubblewrap to mount. A linked entry stays a link, since scripts in it name its target."""
    sources = _sources(layout)
    for entry in map(PurePath, layout.carry):
        link = layout.checkout / entry
        if link.is_symlink() and link.parent.resolve() == link.parent and link.exists():
            files.make_link(layout.tree, entry, link.readlink())
    return [_view(source, _slot(layout, source), overlay) for source in dict.fromkeys(sources.values())]


def _view(source: Path, slot: Path, overlay: bool) -> View:
    copy, changes, work = slot / "copy", slot / "changes", slot / "work"
    if not copy.exists():
        # An overlay cannot change files whose owner has no id in the sandbox.
        status = source.stat()
        if overlay and source.is_dir() and (status.st_uid, status.st_gid) == (os.getuid(), os.getgid()):
            changes.mkdir(exist_ok=True)
            work.mkdir(exist_ok=True)
            return View(source, changes, work)
        _stage(source, slot).rename(copy)
    return View(source, copy)


def copy_into_tree(layout: Layout) -> None:
    """With no mounts, a view is a copy in the tree itself, made once."""
    for entry, source in _sources(layout).items():
        slot = _slot(layout, entry)
        if (slot / "copied").exists():
            continue
        staged = _stage(source, slot)
        if venvs.is_venv(staged):
            venvs.repoint(staged, {source: layout.tree / entry, layout.checkout: layout.tree})
        files.move_into(layout.tree, entry, staged)
        (slot / "copied").touch()


def _stage(source: Path, slot: Path) -> Path:
    """Copy beside the final place, so that a copy cut short is never taken for a whole one."""
    staged = slot / "staged"
    files.remove_tree(staged)
    # Where the file system can share blocks, `cp` copies a large venv in a moment.
    flags = ["-Rpc"] if sys.platform == "darwin" else ["-a", "--reflink=auto"]
    if subprocess.run(["cp", *flags, source, staged], capture_output=True, check=False).returncode != 0:
        files.remove_tree(staged)
        if source.is_dir():
            shutil.copytree(source, staged, symlinks=True)
        else:
            shutil.copy2(source, staged)
    return staged
