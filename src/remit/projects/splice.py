"""Puts a manifest's runner keys back, and keeps its other changes.

Each function takes the old and the new text, and returns the new text itself if no such key changed.
"""

import configparser
import io
import json
import re
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import tomlkit

Key = tuple[str, ...]
Splicer = Callable[[str, str], str]


@dataclass(frozen=True)
class Settings:
    """Where a runner or a linter keeps its settings: files, and keys in manifests. Names are apart by spaces."""

    files: str = ""
    pyproject: str = ""
    setup_cfg: str = ""
    package_json: str = ""


def dotted_keys(names: str) -> list[Key]:
    return [tuple(name.split(".")) for name in names.split()]


def splice_toml(old: str, new: str, keys: Iterable[Key]) -> str:
    return _splice(old, new, keys, tomllib.loads, tomlkit.dumps)


def splice_json(old: str, new: str, keys: Iterable[Key]) -> str:
    return _splice(old, new, keys, lambda text: json.loads(text or "{}"), _dump_json)


def splice_ini(old: str, new: str, sections: Iterable[str]) -> str:
    names = {*_parse_ini(old), *_parse_ini(new)}
    keys: list[Key] = [(name,) for section in sections for name in sorted(names) if fnmatchcase(name, section)]
    return _splice(old, new, [*keys, ("options.entry_points", "pytest11")], _parse_ini, _dump_ini)


def splice_lines(old: str, new: str, pattern: str) -> str:
    """For files of `key = value` lines."""
    is_runners = re.compile(pattern, re.IGNORECASE).match
    before, after = (re.split(r"[\r\n]+", text) for text in (old, new))
    if list(filter(is_runners, before)) == list(filter(is_runners, after)):
        return new
    kept = [line for line in after if line and not is_runners(line)]
    return "".join(f"{line}\n" for line in (*filter(is_runners, before), *kept))


def _splice(
    old: str,
    new: str,
    keys: Iterable[Key],
    parse: Callable[[str], Any],
    dump: Callable[[Any], str],
) -> str:
    before, after = parse(old), parse(new)
    differing = [key for key in keys if _get(before, key) != _get(after, key)]
    if not differing:
        return new
    for key in differing:
        _put(after, key, _get(before, key))
    return dump(after)


def _get(table: Any, key: Key) -> Any:
    for name in key:
        table = table.get(name) if isinstance(table, dict) else None
    return table


def _put(table: Any, key: Key, value: Any) -> None:
    for name in key[:-1]:
        table = table.setdefault(name, {}) if isinstance(table, dict) else None
    if not isinstance(table, dict):
        raise ValueError(f"{key[0]} is not a table")
    if value is None:
        del table[key[-1]]
    else:
        table[key[-1]] = value


def _dump_json(table: Any) -> str:
    return json.dumps(table, indent=2) + "\n"


class _Ini(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr


def _parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = _Ini()
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from error
    return {section: dict(parser.items(section)) for section in parser.sections()}


def _dump_ini(sections: dict[str, dict[str, str]]) -> str:
    parser, text = _Ini(), io.StringIO()
    parser.read_dict(sections)
    parser.write(text)
    return text.getvalue()


def splice_passages(old: str, new: str, patterns: Iterable[str]) -> str:
    """Each match in `new` becomes its counterpart in `old`, or goes. Where one is missing, all of `old` is back."""
    for pattern in patterns if old else ():
        before = [found[0] for found in re.finditer(pattern, old)]
        after = list(re.finditer(pattern, new))
        if len(after) < len(before):
            return old
        for at, found in reversed(list(enumerate(after))):
            new = new[: found.start()] + "".join(before[at : at + 1]) + new[found.end() :]
    return new
