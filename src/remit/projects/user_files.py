"""Finds the user's toolchains, settings and downloads, for an ecosystem to show in a sandbox."""

import os
import shutil
import tomllib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from remit.sandbox.access import Access, host_text, without_credentials


def user_folder(variable: str, default: str) -> Path:
    """Return the folder that the variable names, or else `default` in the user's home."""
    return Path(os.environ.get(variable) or Path.home() / default)


def config_home() -> Path:
    return user_folder("XDG_CONFIG_HOME", ".config")


def version_manager(variable: str, default: str, *parts: str) -> Access:
    """Show a version manager, and name it in its variable, since HOME differs inside. `parts` limit what is shown."""
    root = user_folder(variable, default)
    if not os.access(root, os.R_OK | os.X_OK):
        return Access()
    found = [path for part in parts for path in root.glob(part)] if parts else [root]
    return Access(found, {variable: str(root)} if found else {}, toolchains=found)


def sdk(variable: str) -> Access:
    folder = os.environ.get(variable)
    return Access([Path(folder)], {variable: folder}, toolchains=[Path(folder)]) if folder else Access()


def keep_keys(keys: Collection[str], value: Any) -> Any:
    """Reduce nested settings to these keys, without credentials."""
    if isinstance(value, dict):
        return {key: keep_keys(keys, item) for key, item in value.items() if key in keys or isinstance(item, dict)}
    if isinstance(value, list):
        return [keep_keys(keys, item) for item in value]
    return without_credentials(value) if isinstance(value, str) else value


def host_assignments(*files: Path) -> dict[str, str]:
    lines = [line.partition("=") for file in files for line in host_text(file).splitlines()]
    return {key.strip(): value.strip() for key, equals, value in lines if equals}


def host_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(host_text(file))
    except tomllib.TOMLDecodeError:
        return {}


def link_each(source: Path, copy: Path, entries: Iterable[Path]) -> None:
    """Link to each of these entries of `source` from the same place in `copy`."""
    for entry in entries:
        link = copy / entry.relative_to(source)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(entry)


def link_downloads(source: Path, copy: Path, *suffixes: str) -> None:
    """Make a writable copy of a folder of downloads, in which archives with these suffixes are links."""

    def link_or_copy(file: str, place: str) -> None:
        (os.symlink if file.endswith(suffixes) else shutil.copyfile)(file, place)

    if os.access(source, os.R_OK):
        skipped = shutil.ignore_patterns(".git", "*.lock")
        shutil.copytree(source, copy, symlinks=True, copy_function=link_or_copy, ignore=skipped)
