"""Compares what a fake service was sent, and what it answered, with the service's OpenAPI description."""

import jsonschema


def departures(description, calls):
    """Each call is a method, a path, its query or body, a status and an answer. Returns the names that are invented."""
    found = set()
    for method, path, given, status, answer in calls:
        operation = operation_for(description, method, path)
        if method == "GET":
            declared = {resolved(description, each)["name"] for each in operation.get("parameters", ())}
            names = {f"?{name}" for name in given.keys() - declared}
        else:
            content = operation["requestBody"]["content"]
            schema = resolved(description, content.get("application/json", next(iter(content.values())))["schema"])
            jsonschema.Draft4Validator(schema | {"components": description["components"]}).validate(given)
            names = invented(description, schema, given)
        if not (response := resolved(description, operation["responses"].get(str(status), {}))):
            names.add(status)
        elif status < 300 and not isinstance(answer, bytes):
            names |= invented(description, response["content"]["application/json"]["schema"], answer)
        found |= {(operation["operationId"], name) for name in names}
    return found


def resolved(description, part):
    while "$ref" in part:
        kind, name = part["$ref"].split("/")[2:]
        part = description["components"][kind][name]
    return part


def operation_for(description, method, path):
    templates = (each for each in description["paths"] if _fits(each.split("/"), path.split("/")))
    best = min(templates, key=lambda template: template.count("{"))
    return description["paths"][best][method.lower()]


def _fits(template, path):
    return len(template) == len(path) and all(a == b or a.startswith("{") for a, b in zip(template, path, strict=True))


def invented(description, schema, value):
    """The fields of a response that its schema lacks. A leading _ marks the fake's own bookkeeping."""
    schema = resolved(description, schema)
    if choices := [each for word in ("oneOf", "anyOf", "allOf") for each in schema.get(word, ())]:
        return set.intersection(*(invented(description, choice, value) for choice in choices))
    if isinstance(value, list):
        # GitLab describes a list by its item.
        return {name for item in value for name in invented(description, schema.get("items", schema), item)}
    if not (isinstance(value, dict) and (known := schema.get("properties"))):
        return set()
    inner = {
        f"{name}.{it}" for name in known if name in value for it in invented(description, known[name], value[name])
    }
    return inner | {name for name in value if name not in known and not name.startswith("_")}
