"""The keys that a settings model allows, read from its annotations."""

from collections.abc import Iterator, Mapping
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

Key = tuple[str | int, ...]
"""The path to a value: table keys and list indexes."""

_ANY_NAME = "NAME"


class Schema:
    def __init__(self, model: type[BaseModel]) -> None:
        self._patterns = list(_patterns(model, ()))

    def types(self, key: Key) -> list[Any]:
        """The types that a value at this key may have."""
        return [kind for pattern, kind in self._patterns if _matches(pattern, key)]

    def names(self, table: Key) -> list[str]:
        """The keys of a table. Empty where the user chooses them."""
        steps = (pattern[-1] for pattern, _ in self._patterns if pattern and _matches(pattern[:-1], table))
        return [step for step in dict.fromkeys(steps) if isinstance(step, str) and step != _ANY_NAME]

    def table_for(self, name: str, near: Key) -> Key | None:
        """The outermost table that takes the key `name`, preferring one inside the table `near`."""
        tables = [pattern[:-1] for pattern, _ in self._patterns if pattern[-1:] == (name,)]
        inside = [(*near, *table[len(near) :]) for table in tables if _matches(table[: len(near)], near)]
        return min(inside or tables, key=len, default=None)


def _patterns(annotation: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    """Yields each key with each of its types. In a key, 0 stands for any index and NAME for any name."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        for member in arguments[:1] if origin is Annotated else arguments:
            yield from _patterns(member, key)
        return
    yield key, annotation
    if origin in (list, tuple, set, frozenset):
        yield from _patterns(arguments[0], (*key, 0))
    elif origin in (dict, Mapping):
        for name in get_args(arguments[0]) if get_origin(arguments[0]) is Literal else [_ANY_NAME]:
            yield from _patterns(arguments[1], (*key, name))
    else:
        for name, field in getattr(annotation, "model_fields", {}).items():
            yield from _patterns(field.annotation, (*key, field.alias or name))


def _matches(pattern: Key, key: Key) -> bool:
    return len(pattern) == len(key) and all(
        wanted in (step, 0 if isinstance(step, int) else _ANY_NAME) for wanted, step in zip(pattern, key, strict=True)
    )
