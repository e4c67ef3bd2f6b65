"""Ways to reduce a manifest to the part that concerns dependencies."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

Declared = Callable[[str], object]
"""From a manifest's text to what it declares. Empty when that is nothing."""

UNREADABLE = (ValueError, SyntaxError, RecursionError, MemoryError, configparser.Error)


def whole(text: str) -> object:
    return text.strip()


def passages(pattern: str) -> Declared:
    return lambda text: [passage.split() for passage in re.findall(pattern, text, re.MULTILINE)]


def toml_keys(keys: str) -> Declared:
    """`keys` are dotted, apart by spaces, and `*` stands for every key of a table."""
    return partial(_keys, tomllib.loads, keys)


def json_keys(keys: str) -> Declared:
    return partial(_keys, json.loads, keys)


def ini_keys(keys: str) -> Declared:
    return partial(_keys, _ini, keys)


def _keys(parse: Callable[[str], object], keys: str, text: str) -> object:
    document = parse(text)
    if not isinstance(document, dict):
        raise ValueError("a manifest is a table")
    return dict(found for key in keys.split() for found in _find(document, key, ()))


def _find(table: dict[str, Any], key: str, at: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    head, _, rest = key.partition(".")
    for name, value in table.items():
        if name == key and value:
            yield (*at, name), _unordered(value)
        elif rest and head in (name, "*") and isinstance(value, dict):
            yield from _find(value, rest, (*at, name))
        elif rest and name == head and value:
            raise ValueError(f"{name} is not a table")


def _unordered(value: object) -> object:
    is_names = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return sorted(value) if is_names and isinstance(value, list) else value


def _ini(text: str) -> object:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    return {
        section: {key.replace("-", "_"): value.split() for key, value in parser.items(section)}
        for section in parser.sections()
    }
