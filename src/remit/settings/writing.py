"""Changes a few keys of the user's `config.toml`, and keeps all else as they wrote it."""

import os
import re
import tempfile
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from remit.domain.errors import RemitError
from remit.settings.home import Home
from remit.settings.load import load_settings
from remit.settings.text import decode
from remit.settings.toml import parse_toml
from remit.settings.user import Settings
from remit.settings.validation import validate

Changes = Mapping[tuple[str, ...], str | None]
"""The new value of each dotted key. None removes it."""


def change_settings(home: Home, changes: Changes) -> None:
    """Writes all of the changes or none. Nothing that runs a command or grants anything can be written."""
    for key in changes:
        if not _is_writable(key):
            raise RemitError(f"{'.'.join(key)} can be changed only in {home.config}.")
    load_settings(home)  # A broken file is reported in the usual words, and left alone.
    file, source = home.config.resolve(), str(home.config)  # A link, as into a folder of dotfiles, stays one.
    try:
        old = file.read_bytes() if file.exists() else b""
        text = decode(old, source)
        document, expected = tomlkit.parse(re.sub(r"\r\n?", "\n", text)), parse_toml(old, source)
        for key, value in changes.items():
            _put(document, key, value)
            _put(expected, key, value)
        validate(Settings, expected, source)
        new = document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n").encode()
        if not _means(new, expected):
            raise RemitError(f"{source} is laid out in a way that Remit cannot edit.\nMake the change in an editor.")
        _replace(file, new)
    except OSError as error:
        raise RemitError(f"cannot write {source}: {error.strerror}.\nNothing was changed.") from None


def _is_writable(key: tuple[str, ...]) -> bool:
    match key:
        case ("models", _) | ("providers", _, "base_url") | ("repos", _, "path" | "url"):
            return True
    return False


def _put(table: MutableMapping[str, Any], key: tuple[str, ...], value: str | None) -> None:
    name, *rest = key
    if value is None and name not in table:
        return
    if rest and name in table:
        _put(table[name], tuple(rest), value)
    elif value is None:
        del table[name]
    else:
        nested: object = value
        for part in reversed(rest):
            nested = {part: nested}
        table[name] = nested


def _means(data: bytes, expected: dict[str, Any]) -> bool:
    """A new table among dotted keys can swallow the keys that follow it."""
    try:
        return parse_toml(data, "") == expected
    except RemitError:
        return False


def _replace(file: Path, data: bytes) -> None:
    """A daemon that reads the file meanwhile sees the old one or the new one."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=f".{file.name}.") as folder:
        draft = Path(folder, file.name)
        with draft.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.chmod(file.stat().st_mode & 0o777 if file.exists() else 0o600)
        draft.replace(file)
