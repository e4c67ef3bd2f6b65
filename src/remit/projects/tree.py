"""A git tree, and forgiving ways to read one: a broken file reads as an empty one."""

import configparser
import json
import posixpath
import tomllib
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, Protocol


class Tree(Protocol):
    @property
    def paths(self) -> Collection[str]: ...

    def read(self, path: str) -> bytes | None: ...


def join(folder: str, *names: str) -> str:
    """Join paths, relative to the root, which is "."."""
    return posixpath.normpath(posixpath.join(folder, *names))


def parent(path: str) -> str:
    return posixpath.dirname(path) or "."


def name_of(path: str) -> str:
    return posixpath.basename(path)


def within(folder: str, path: str) -> str | None:
    """Return the path relative to the folder, or None if it is outside."""
    if folder == ".":
        return path
    return path.removeprefix(f"{folder}/") if path.startswith(f"{folder}/") else None


def has_path(tree: Tree, path: str) -> bool:
    """Whether the tree has this file or folder."""
    return path in tree.paths or any(within(path, other) for other in tree.paths)


def decode(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_text(tree: Tree, path: str) -> str:
    return decode(tree.read(path)) if path in tree.paths else ""


def read_table(tree: Tree, path: str, *keys: str) -> dict[str, Any]:
    """Return the table under these keys of a JSON or TOML file."""
    value = value_at(_parsed(read_text(tree, path), is_json=path.endswith(".json")), keys)
    return value if isinstance(value, dict) else {}


def value_at(table: Any, keys: Iterable[str]) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


@lru_cache(maxsize=16)
def _parsed(text: str, *, is_json: bool) -> Any:
    """Callers share the result, and must not change it."""
    try:
        return json.loads(text) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def parse_ini(text: str, *, strict: bool = True, keep_case: bool = False) -> dict[str, dict[str, str]]:
    """Return the sections, or raise ValueError."""
    parser = configparser.RawConfigParser(strict=strict)
    parser.optionxform = str if keep_case else str.lower  # type: ignore[assignment]
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from error
    return {section: dict(parser.items(section)) for section in parser.sections()}


def npm_scripts(tree: Tree, folder: str) -> dict[str, str]:
    scripts = read_table(tree, join(folder, "package.json"), "scripts")
    return {name: command for name, command in scripts.items() if isinstance(command, str)}
