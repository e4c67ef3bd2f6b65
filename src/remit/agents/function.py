"""What a model can call. A subclass's docstring and fields are what the model is shown."""

import inspect
import json
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from remit.domain.conversation import ToolSpec
from remit.domain.errors import ToolError


class BadArguments(ToolError):
    pass


class Function(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: ClassVar[str]

    @classmethod
    @cache
    def spec(cls) -> ToolSpec:
        schema = cls.model_json_schema()
        parameters = _plain(schema, schema.pop("$defs", {}))
        description = " ".join(inspect.cleandoc(parameters.pop("description")).split())
        return ToolSpec(name=cls.name, description=description, parameters=parameters)

    @classmethod
    def parse(cls, arguments: str) -> Self:
        try:
            return cls.model_validate_json(arguments.strip() or "{}")
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in error.errors()[:5]
            )
            raise BadArguments(f"`{cls.name}` did not run. {'; '.join(faults)}. Call it again.") from None

    @model_validator(mode="before")
    @classmethod
    def _forgive(cls, given: Any) -> Any:
        """Models send null for what they leave out, one string for a list, and JSON with or without quotes."""
        if not isinstance(given, dict):
            return given
        types = {field.alias or name: field.annotation for name, field in cls.model_fields.items()}
        return {name: _as_meant(value, types.get(name)) for name, value in given.items() if value is not None}


def _as_meant(value: Any, wanted: Any) -> Any:
    kinds = {
        get_origin(member) or member for member in (get_args(wanted) if isinstance(wanted, UnionType) else (wanted,))
    }
    if isinstance(value, dict | list) and kinds == {str, NoneType}:
        return json.dumps(value)
    if not isinstance(value, str) or not kinds & {list, dict}:
        return value
    with suppress(ValueError, RecursionError):
        if type(parsed := json.loads(value)) in kinds:
            return parsed
    return ([value] if value.strip() else []) if list in kinds else value


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The schema with no references, titles, defaults or nulls: small, and within what every provider takes."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        schema = {**schema["anyOf"][0], **schema}
    plain = {
        key: value for key, value in schema.items() if key not in ("title", "default", "anyOf", "additionalProperties")
    }
    if "properties" in plain:
        plain["properties"] = {name: _plain(field, definitions) for name, field in plain["properties"].items()}
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    return plain
