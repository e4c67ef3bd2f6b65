"""Virtual environments. They hold absolute paths, so a sandbox must understand them in order to carry them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_MAX_SHEBANG = 120
_EDITABLE = ("*.pth", "*.egg-link", "__editable__*.py", "_*editable*.py")


def is_venv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")  # noqa: PTH113 (Path.is_file raises in a closed folder)


def holds_packages(folder: Path) -> bool:
    """Whether the folder is a venv or a `node_modules`."""
    return folder.name == "node_modules" or is_venv(folder)


def active() -> Path | None:
    folder = os.environ.get("VIRTUAL_ENV")
    return Path(folder).resolve() if folder and is_venv(Path(folder)) else None


def base_programs(venv: Path) -> list[Path]:
    """Return the `bin` folder of the venv's base Python, under each path that the venv has for it."""
    settings = (venv / "pyvenv.cfg").read_text(errors="replace")
    folders = [Path(home.strip()) for home in re.findall(r"^home\s*=(.*)$", settings, re.MULTILINE)]
    folders.append(Path(os.path.realpath(venv / "bin/python")).parent)
    # A repository can commit a pyvenv.cfg, so what it names must really be a Python.
    return [
        folder
        for folder in folders
        if folder.is_absolute() and folder.name == "bin" and os.access(folder, os.R_OK)
        if any(folder.parent.glob("lib*/*py*/os.py"))
    ]


def installs_editable(venv: Path, checkout: Path) -> bool:
    pattern = _any_of([checkout])
    return any(pattern.search(file.read_bytes()) for file in _editable_files(venv))


def editable_caveats(checkout: Path, carried: Mapping[str, Path]) -> Iterator[str]:
    """Warn of editable installs, for a sandbox that cannot mount the tree at the checkout's path."""
    warning = "An editable install in {} points at the checkout, and the worktree cannot be mounted there{}."
    for entry, source in carried.items():
        if is_venv(source) and installs_editable(source, checkout):
            yield warning.format(
                entry, ". The carried copy is repointed at the worktree; paths in compiled files are not"
            )
    if (venv := active()) and venv not in carried.values() and installs_editable(venv, checkout):
        yield warning.format(venv, ", so checks would not test the changed code. Use a .venv inside the checkout")


def editable_paths(venv: Path) -> list[Path]:
    """Return the folders and modules that the venv's editable installs import from."""
    pattern = re.compile(rb"""^(/.*?)\s*$|: ['"](/[^'"]+)['"]""", re.MULTILINE)
    found = (a or b for file in _editable_files(venv) for a, b in pattern.findall(file.read_bytes()))
    return [Path(os.fsdecode(path)) for path in found]


def repoint(venv: Path, moves: Mapping[Path, Path]) -> None:
    """Make a copied venv's scripts and editable installs name the new places, not the user's."""
    pattern = _any_of(list(moves))
    new = {os.fsencode(old): os.fsencode(place) for old, place in moves.items()}
    for file in [*_own_files(venv, "bin/*"), *_editable_files(venv)]:
        with file.open("rb") as stream:
            if b"\0" in stream.read(1024):
                continue
        old = file.read_bytes()
        text, count = pattern.subn(lambda match: new[match[0]], _started_by_sh(old, pattern, new))
        if count:
            file.chmod(file.stat().st_mode | 0o200)
            file.write_bytes(text)


def _started_by_sh(script: bytes, pattern: re.Pattern[bytes], new: Mapping[bytes, bytes]) -> bytes:
    """A #! line ends at a space and has a length limit. This start is valid both as shell and as Python."""
    found = re.match(rb"#!(/\S*/(?:python|pypy)[\d.]*)([^\n]*)\n", script)
    moved = pattern.sub(lambda match: new[match[0]], found[1]) if found else b""
    if not found or (b" " not in moved and len(moved) < _MAX_SHEBANG):
        return script
    return b"#!/bin/sh\n'''exec' \"%b\"%b \"$0\" \"$@\"\n' '''\n%b" % (found[1], found[2], script[found.end() :])


def _any_of(paths: list[Path]) -> re.Pattern[bytes]:
    longest_first = sorted(map(os.fsencode, paths), key=len, reverse=True)
    return re.compile(b"(?:" + b"|".join(map(re.escape, longest_first)) + rb")(?![\w.-])")


def _editable_files(venv: Path) -> set[Path]:
    return {file for name in _EDITABLE for file in _own_files(venv, f"lib/*/site-packages/{name}")}


def _own_files(venv: Path, pattern: str) -> list[Path]:
    """Return the matching regular files that are reached through no link, which might lead to the user's own."""
    return [file for file in venv.resolve().glob(pattern) if file.is_file() and file.resolve() == file]
