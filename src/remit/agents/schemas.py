"""Checks a sub-agent's result against its caller's JSON Schema.

A model wrote the schema, and a pattern in it can run for ever, so the check runs in a process of its own.
"""

import asyncio
import json
import sys

from pydantic import JsonValue

_TIMEOUT_SECONDS = 20


async def schema_error(schema: JsonValue, *result: JsonValue) -> str | None:
    """Returns what is wrong with the schema or, if one is given, with the result."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(sys.executable, "-P", __file__, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            error_json, _ = await process.communicate(json.dumps([schema, *result]).encode())
    except TimeoutError:
        return "the schema takes too long to check"
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return "the schema cannot be checked" if process.returncode else json.loads(error_json)


def _check(schema: dict[str, JsonValue], *results: JsonValue) -> str | None:
    from jsonschema import Draft202012Validator, SchemaError, ValidationError
    from jsonschema.validators import validator_for
    from referencing import Registry

    validator = validator_for(schema, default=Draft202012Validator)
    try:
        validator.check_schema(schema)
        for result in results:
            # With an empty registry, a `$ref` to an address is an error, not a download.
            validator(schema, registry=Registry()).validate(result)
    except (SchemaError, ValidationError) as error:
        return f"at {error.json_path}: {error.message[:500]}"
    return None


if __name__ == "__main__":
    json.dump(_check(*json.load(sys.stdin)), sys.stdout)
