"""Finds what the programs on PATH need, without showing the home folder around them."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from remit.domain.errors import RemitError
from remit.sandbox import carry, venvs
from remit.sandbox.access import Access
from remit.sandbox.layout import Layout

# Beside a `bin`, any of these marks a folder that holds one toolchain and nothing else.
_MARKERS = ("pyvenv.cfg", "conda-meta", "shims", "Cellar", "pkg/tool", "lib/modules", "lib/node_modules")
# Of any other folder with a `bin`, only these parts are shown.
_PARTS = ("lib", "lib64", "libexec", "include", "share")


def script_python(checkout: Path) -> Path:
    """Return a Python for Remit's own scripts. It is outside the checkout, whose files commands can change."""
    candidates = [Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info)), Path(sys.executable)]
    for python in (candidate.resolve() for candidate in [*candidates, Path("/usr/bin/python3")]):
        if python.is_file() and not python.is_relative_to(checkout):
            return python
    raise RemitError(
        "the Python that runs Remit is inside the repository, where commands could change it.\n"
        "Install Remit with a Python from elsewhere."
    )


def search_path() -> list[Path]:
    return [Path(entry) for entry in os.environ.get("PATH", os.defpath).split(":") if entry.startswith("/")]


def find(layout: Layout, python: Path, access: Access) -> list[Path]:
    """Return the paths to show read-only, besides the system's folders."""
    paths = [*_toolchain_of(python.parent), *access.read]
    for folder in search_path():
        # Anyone who can commit can put a link in the checkout, so those are not followed.
        if os.access(folder, os.R_OK | os.X_OK) and not folder.resolve().is_relative_to(layout.checkout):
            paths += _toolchain_of(folder)
            paths += _linked_from(folder, folder.stat().st_mtime_ns)
    return [path for path in dict.fromkeys((*paths, *of_layout(layout))) if may_show(path, layout)]


def of_python(layout: Layout, python: Path) -> list[Path]:
    return [path for path in _toolchain_of(python.parent) if may_show(path, layout)]


def of_layout(layout: Layout) -> Iterator[Path]:
    """Yield what its named programs and its carried venvs need."""
    for program in layout.installed:
        yield from _installation(program)
    for source in carry.sources(layout).values():
        if venvs.is_venv(source):
            yield from _base_python(source)


def _toolchain_of(programs: Path) -> Iterator[Path]:
    """Yield a folder of programs, and the folders beside it that they load from."""
    prefix = programs.parent
    if programs.name not in ("bin", "sbin", "shims", "condabin") or _is_shared(prefix.resolve()):
        yield programs
    elif any(os.path.lexists(prefix / marker) for marker in _MARKERS):
        yield prefix
        if venvs.is_venv(prefix):
            yield from _base_python(prefix)
    else:
        yield programs
        yield from (prefix / part for part in _PARTS)


def _installation(program: Path) -> Iterator[Path]:
    """Yield a program and the packages or toolchain that it belongs to, but not the folder around a lone script."""
    yield program
    for path in (program, program.resolve()):
        if packages := [folder for folder in path.parents if folder.name == "node_modules"]:
            yield packages[-1]
        elif path.parent.name == "bin":
            yield from _toolchain_of(path.parent)


def _base_python(venv: Path) -> Iterator[Path]:
    for programs in venvs.base_programs(venv):
        yield from [programs] if venvs.is_venv(programs.parent) else _toolchain_of(programs)


@lru_cache(maxsize=256)
def _linked_from(folder: Path, _modified: int) -> tuple[Path, ...]:
    """Return the installations that a PATH folder links to, as pipx, uv and `/usr/local/bin` do."""
    paths: list[Path] = []
    with suppress(OSError):
        for link in [entry.path for entry in os.scandir(folder) if entry.is_symlink()]:
            target = os.path.realpath(link)
            if target.startswith("/usr/") or not os.access(target, os.X_OK) or Path(target).is_dir():
                continue
            paths += _installation(Path(link))
    return tuple(paths)


def _is_shared(real: Path) -> bool:
    """Whether a folder holds much besides programs."""
    return real in _shared_folders(os.path.expanduser("~"))  # noqa: PTH111


@lru_cache(maxsize=4)
def _shared_folders(home_name: str) -> frozenset[Path]:
    home = Path(home_name).resolve()
    general = (home / ".local", home / ".local/share", home / ".config", home / ".cache")
    system = map(Path, ("/", "/usr", "/usr/local", "/tmp", "/var", "/var/tmp", "/run", "/etc", "/opt", "/home", "/mnt"))
    return frozenset((home, *home.parents, *general, *system))


def may_show(path: Path, layout: Layout) -> bool:
    if not (path.is_absolute() and os.access(path, os.R_OK)) or _is_shared(real := path.resolve()):
        return False
    return not any(real.parts[: len(folder.parts)] == folder.parts for folder in (layout.checkout, *layout.hide))
