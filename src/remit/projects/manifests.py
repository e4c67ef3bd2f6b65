"""Ways to reduce a manifest to the part that concerns dependencies."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from remit.projects.tree import parse_ini

DependencyReader = Callable[[str], object]
"""Takes a manifest's text, and returns the dependencies that it declares: an empty value if there are none."""

UNREADABLE = (ValueError, SyntaxError, RecursionError, MemoryError)


def whole_file(text: str) -> object:
    return text.strip()


def matching_text(pattern: str) -> DependencyReader:
    return lambda text: [passage.split() for passage in re.findall(pattern, text, re.MULTILINE)]


def toml_keys(keys: str) -> DependencyReader:
    """Read dotted `keys`, separated by spaces, in which `*` stands for every key of a table."""
    return partial(_keys, tomllib.loads, keys)


def json_keys(keys: str) -> DependencyReader:
    return partial(_keys, json.loads, keys)


def ini_keys(keys: str) -> DependencyReader:
    return partial(_keys, _ini, keys)


def _keys(parse: Callable[[str], object], keys: str, text: str) -> object:
    document = parse(text)
    if not isinstance(document, dict):
        raise ValueError("a manifest is a table")
    return dict(found for key in keys.split() for found in _find(document, key, ()))


def _find(table: dict[str, Any], key: str, parents: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    head, _, rest = key.partition(".")
    for name, value in table.items():
        if name == key and value:
            yield (*parents, name), _unordered(value)
        elif rest and head in (name, "*") and isinstance(value, dict):
            yield from _find(value, rest, (*parents, name))
        elif rest and name == head and value:
            raise ValueError(f"{name} is not a table")


def _unordered(value: object) -> object:
    return sorted(value) if isinstance(value, list) and all(isinstance(item, str) for item in value) else value


def _ini(text: str) -> object:
    return {
        section: {key.replace("-", "_"): value.split() for key, value in values.items()}
        for section, values in parse_ini(text).items()
    }
