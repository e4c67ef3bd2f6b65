"""Puts a manifest's runner keys back, and keeps its other changes.

Each function takes the old and the new text, and returns the new text itself if no such key changed.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import tomlkit

from remit.projects.tree import parse_ini, value_at

Key = tuple[str, ...]
Splicer = Callable[[str, str], str]


@dataclass(frozen=True)
class Settings:
    """Where a runner or a linter keeps its settings. Names are separated by spaces."""

    files: str = ""
    keys: Mapping[str, str] = field(default_factory=dict)
    """Its keys or sections in a manifest, by the manifest's name."""


def dotted_keys(names: Iterable[str]) -> list[Key]:
    return [tuple(name.split(".")) for name in names]


def splice_toml(old: str, new: str, keys: Iterable[Key]) -> str:
    return _splice(old, new, keys, tomllib.loads, tomlkit.dumps)


def splice_json(old: str, new: str, keys: Iterable[Key]) -> str:
    dump = partial(json.dumps, indent=2)
    return _splice(old, new, keys, lambda text: json.loads(text or "{}"), lambda table: dump(table) + "\n")


def splice_ini(old: str, new: str, sections: Iterable[str]) -> str:
    parse = partial(parse_ini, keep_case=True)
    names = {*parse(old), *parse(new)}
    keys: list[Key] = [(name,) for section in sections for name in sorted(names) if fnmatchcase(name, section)]
    return _splice(old, new, [*keys, ("options.entry_points", "pytest11")], parse, _dump_ini)


def splice_lines(old: str, new: str, pattern: str) -> str:
    """Restore the matching lines in a file of `key = value` lines."""
    is_runners = re.compile(pattern, re.IGNORECASE).match
    before, after = (re.split(r"[\r\n]+", text) for text in (old, new))
    if list(filter(is_runners, before)) == list(filter(is_runners, after)):
        return new
    kept = [line for line in after if line and not is_runners(line)]
    return "".join(f"{line}\n" for line in (*filter(is_runners, before), *kept))


def _splice(old: str, new: str, keys: Iterable[Key], parse: Callable[[str], Any], dump: Callable[[Any], str]) -> str:
    before, after = parse(old), parse(new)
    differing = [key for key in keys if value_at(before, key) != value_at(after, key)]
    if not differing:
        return new
    for key in differing:
        _put(after, key, value_at(before, key))
    return dump(after)


def _put(table: Any, key: Key, value: Any) -> None:
    for name in key[:-1]:
        table = table.setdefault(name, {}) if isinstance(table, dict) else None
    if not isinstance(table, dict):
        raise ValueError(f"{key[0]} is not a table")
    if value is None:
        del table[key[-1]]
    else:
        table[key[-1]] = value


def _dump_ini(sections: dict[str, dict[str, str]]) -> str:
    lines = []
    for section, values in sections.items():
        lines += [f"[{section}]", *(f"{key} = {value}".replace("\n", "\n\t") for key, value in values.items()), ""]
    return "".join(f"{line}\n" for line in lines)


def splice_passages(old: str, new: str, patterns: Iterable[str]) -> str:
    """Replace each match in `new` with its counterpart in `old`, or remove it. If one is missing, return `old`."""
    for pattern in patterns if old else ():
        before = [found[0] for found in re.finditer(pattern, old)]
        after = list(re.finditer(pattern, new))
        if len(after) < len(before):
            return old
        for index, found in reversed(list(enumerate(after))):
            new = new[: found.start()] + "".join(before[index : index + 1]) + new[found.end() :]
    return new
