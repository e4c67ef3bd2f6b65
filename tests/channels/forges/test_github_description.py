"""Holds the fake GitHub, and what Remit sends it, to GitHub's published OpenAPI description."""

import json
import re
import tarfile

import jsonschema
import pytest

from harness.colleagues import Colleagues
from harness.github.rest import ROUTES
from harness.parts import need
from harness.public import from_npm
from harness.shop import FINISH, MEND, write


@pytest.fixture
def description(tmp_path):
    need("npm")
    from_npm(tmp_path, "@octokit/openapi", "24.0.0")
    with tarfile.open(next(tmp_path.glob("*.tgz")), "r|gz") as archive:
        member = next(each for each in archive if each.name.endswith("/api.github.com.json"))
        return json.load(archive.extractfile(member))


def resolved(description, part):
    while "$ref" in part:
        kind, name = part["$ref"].split("/")[2:]
        part = description["components"][kind][name]
    return part


def operation_for(description, method, path):
    templates = (each for each in description["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", each), path))
    best = min(templates, key=lambda template: template.count("{"))
    return description["paths"][best][method.lower()]


def invented(description, schema, value):
    """The fields of a response that its schema lacks. A leading _ marks the fake's own bookkeeping."""
    schema = resolved(description, schema)
    if choices := [each for word in ("oneOf", "anyOf", "allOf") for each in schema.get(word, ())]:
        return set.intersection(*(invented(description, choice, value) for choice in choices))
    if isinstance(value, list):
        return {name for item in value for name in invented(description, schema["items"], item)}
    if not (isinstance(value, dict) and (known := schema.get("properties"))):
        return set()
    inner = {
        f"{name}.{it}" for name in known if name in value for it in invented(description, known[name], value[name])
    }
    return inner | {name for name in value if name not in known and not name.startswith("_")}


def test_every_call_of_a_life_cycle_is_as_github_describes_it(description, scene, github, monkeypatch):
    team = Colleagues(scene, github, monkeypatch)
    scene.executor(MEND, FINISH, write("src/a.py", "A = 1\n"), FINISH, write("src/b.py", "B = 1\n"), FINISH)
    github.add_label(team.issue, "maya", "remit")
    team.work()
    github.submit_review(2, "lin", "Nearly there.", [("src/cart.py", 2, "Explain this.")])
    team.work()
    github.run_workflow(team.tip(), "failure", log="No b.py")
    github.comment(2, "maya", "@remit-bot stop")
    team.work()

    problems, served = set(), [each for each in github.served if each[1] != "/graphql"]
    for method, path, given, answer in served:
        operation = operation_for(description, method, path)
        if method == "GET":
            declared = {resolved(description, each)["name"] for each in operation.get("parameters", ())}
            problems |= {(operation["operationId"], f"?{name}") for name in given.keys() - declared}
        else:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.Draft4Validator(schema | {"components": description["components"]}).validate(given)
            problems |= {(operation["operationId"], name) for name in invented(description, schema, given)}
        response = resolved(description, operation["responses"][str(answer.status)])
        if answer.status < 300:
            schema = response["content"]["application/json"]["schema"]
            problems |= {(operation["operationId"], name) for name in invented(description, schema, answer.body)}

    assert problems == set()
    unused = [it.pattern for verb, it, _ in ROUTES if not any(verb == m and it.fullmatch(p) for m, p, *_ in served)]
    assert len(unused) <= 3, f"most of the fake must be played, and these were not: {unused}"
