"""The base of tools and forms. A subclass's docstring and fields are what the model is shown."""

import inspect
import json
from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, get_args, get_origin

from pydantic import ValidationError, model_validator

from remit.domain.conversation import ToolSpec
from remit.domain.errors import ToolError
from remit.domain.events import Filled
from remit.domain.frozen import Frozen


class BadArguments(ToolError):
    pass


class Function(Frozen):
    name: ClassVar[str]

    @classmethod
    @cache
    def spec(cls) -> ToolSpec:
        schema = cls.model_json_schema()
        parameters = _simplify(schema, schema.pop("$defs", {}))
        description = " ".join(inspect.cleandoc(parameters.pop("description")).split())
        return ToolSpec(name=cls.name, description=description, parameters=parameters)

    @classmethod
    def parse(cls, arguments: str) -> Self:
        try:
            return cls.model_validate_json(arguments.strip() or "{}")
        except ValidationError as error:
            errors = ((".".join(map(str, item["loc"])), item["msg"]) for item in error.errors()[:5])
            problems = (f"{field or 'arguments'}: {message}" for field, message in errors)
            raise BadArguments(f"`{cls.name}` did not run. {'; '.join(problems)}. Call it again.") from None

    def as_event(self, agent: str, key: str) -> Filled:
        return Filled(agent=agent, form=self.name, key=key, answer=self.model_dump(mode="json"))

    @model_validator(mode="before")
    @classmethod
    def _accept_common_mistakes(cls, given: Any) -> Any:
        """Models send null for what they leave out, one string for a list, and JSON with or without quotes."""
        if not isinstance(given, dict):
            return given
        types = {field.alias or name: field.annotation for name, field in cls.model_fields.items()}
        return {name: _coerce(value, types.get(name)) for name, value in given.items() if value is not None}


def _coerce(value: Any, wanted: Any) -> Any:
    members = get_args(wanted) if isinstance(wanted, UnionType) else (wanted,)
    kinds = {get_origin(member) or member for member in members}
    if isinstance(value, dict | list) and kinds == {str, NoneType}:
        return json.dumps(value)
    if not isinstance(value, str) or not kinds & {list, dict}:
        return value
    with suppress(ValueError, RecursionError):
        if type(parsed := json.loads(value)) in kinds:
            return parsed
    return ([value] if value.strip() else []) if list in kinds else value


def _simplify(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Returns the schema with no references, titles, defaults or nulls, which every provider accepts."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        schema = {**schema["anyOf"][0], **schema}
    dropped = ("title", "default", "anyOf", "additionalProperties")
    simple = {key: value for key, value in schema.items() if key not in dropped}
    if "properties" in simple:
        simple["properties"] = {name: _simplify(field, definitions) for name, field in simple["properties"].items()}
    if "items" in simple:
        simple["items"] = _simplify(simple["items"], definitions)
    return simple
