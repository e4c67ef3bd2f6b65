"""Validates a settings file, adding to pydantic's errors the file, the key and a likely fix.

An error never repeats a value from the file, because any value may be a secret.
"""

import difflib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from remit.domain.errors import RemitError
from remit.settings.schema import Key, Schema

Model = TypeVar("Model", bound=BaseModel)

_MAX_ERRORS = 10


def validate(model: type[Model], data: dict[str, Any], source: str) -> Model:
    """Returns the data as a model, or raises an error that lists everything wrong with it."""
    schema = Schema(model)
    errors = dict(_suspect_values(schema, data, ()))
    try:
        settings = model.model_validate(data, extra="forbid")
    except ValidationError as error:
        errors = dict(_describe(schema, data, error.errors())) | errors
    except RuntimeError:
        # `Path.expanduser` raises this for an unknown user, which is already in `errors`.
        if not errors:
            raise
    else:
        if not errors:
            return settings
    lines = [f"{source}: {dotted(key)} {message}" for key, message in errors.items()]
    if len(lines) > _MAX_ERRORS:
        lines[_MAX_ERRORS:] = [f"Fix these first; there are {len(lines) - _MAX_ERRORS} more."]
    raise RemitError("\n".join(lines))


def dotted(key: Key) -> str:
    """The key as TOML spells it, with list items counted from 1."""
    return "".join(f"[{step + 1}]" if isinstance(step, int) else f".{_quote(step)}" for step in key)[1:]


def _quote(name: str) -> str:
    if re.fullmatch(r"[\w-]{1,80}", name, re.ASCII):
        return name
    return json.dumps(name[:80], ensure_ascii=not name.isprintable())


def _suspect_values(schema: Schema, value: object, key: Key) -> Iterator[tuple[Key, str]]:
    """Yields the values that pydantic accepts, but that cannot be what the user meant."""
    if not (types := schema.types(key)):
        return
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _suspect_values(schema, inner, (*key, step))
    elif isinstance(value, bool) and bool not in types and (int in types or float in types):
        yield key, "must be a number, not true or false."
    elif isinstance(value, str) and Path in types:
        if not value.strip():
            yield key, "is empty. Give a path, or remove the setting."
        elif re.search(r"[\x00-\x1f]", value):
            yield key, "contains an escape such as \\t or \\n. Write the path with forward slashes."
        elif value.startswith("~") and os.path.expanduser(value) == value:  # noqa: PTH111 - never raises
            yield key, "starts with the home folder of an unknown user. Write ~/ for your own."
    elif isinstance(value, str) and str(key[-1]).endswith("_env") and not _is_variable_name(value.strip()):
        yield key, "must be the name of an environment variable, such as MY_KEY. Put the secret itself in that."


def _is_variable_name(text: str) -> bool:
    # Many API keys are also legal names, but no real name has such a long run of mixed letters and digits.
    looks_random = any(len(word) >= 16 and not (word.isalpha() and word.isupper()) for word in text.split("_"))
    return bool(re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII)) and not looks_random


def _describe(schema: Schema, data: object, errors: list[ErrorDetails]) -> Iterator[tuple[Key, str]]:
    located = [(_locate(schema, data, error), error) for error in errors]
    unknown = [key for key, _ in located if key and (names := schema.names(key[:-1])) and key[-1] not in names]
    # A misspelt required key is one error, not two.
    misspelt = {(*key[:-1], _closest(str(key[-1]), schema.names(key[:-1]))) for key in unknown}
    for key, error in located:
        if key in unknown and isinstance(key[-1], str):
            yield key, f"is not a setting. {_suggest_key(schema, key)}"
        elif error["type"] != "missing":
            yield key, _describe_value(schema, key, error)
        elif key not in misspelt:
            yield key, "is missing. Add it."


def _locate(schema: Schema, data: object, error: ErrorDetails) -> Key:
    """The error's key in the file, without the labels that pydantic adds for unions and dictionary keys."""
    key: Key = ()
    for step in error["loc"]:
        if isinstance(step, int):
            # A validator may have wrapped a single value in a list.
            data = data[step] if isinstance(data, list) and step < len(data) else data
        elif isinstance(data, dict) and step in data:
            data = data[step]
        elif step not in schema.names(key):
            continue
        key = (*key, step)
    return key


def _suggest_key(schema: Schema, key: Key) -> str:
    table, name = key[:-1], _snake_case(str(key[-1]))
    names = schema.names(table)
    if f"{name}_env" in names:
        return f"Keep the secret in an environment variable, and name that variable in {name}_env."
    right_table = None if _closest(name, names, cutoff=0.85) else schema.table_for(name, near=table)
    if right_table == ():
        return f"{name} belongs at the top level: move it above the first [table]."
    if right_table:
        header = f"[{dotted(tuple(step for step in right_table if isinstance(step, str)))}]"
        return f"It belongs under [{header}]." if isinstance(right_table[-1], int) else f"It belongs under {header}."
    if closest := _closest(name, names):
        return f"Did you mean {dotted((*table, closest))}?"
    return f"The settings here are: {', '.join(names)}."


def _describe_value(schema: Schema, key: Key, error: ErrorDetails) -> str:
    choices = [str(choice) for kind in schema.types(key) if get_origin(kind) is Literal for choice in get_args(kind)]
    if error["type"] == "literal_error" and choices:
        closest = _closest(str(error["input"]), choices)
        return f"must be one of: {', '.join(choices)}." + (f' Did you mean "{closest}"?' if closest else "")
    message = re.sub(r"^\w+ should", "must", error["msg"]).removeprefix("Input ")
    return message.replace("Value error,", "is not valid:", 1).rstrip(".") + "."


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-\s]", "_", name[:80].strip()).lower()


def _closest(word: str, names: list[str], cutoff: float = 0.6) -> str | None:
    spellings = {_snake_case(name): name for name in names}
    matches = difflib.get_close_matches(_snake_case(word), spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None
