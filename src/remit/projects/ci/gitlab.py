"""GitLab CI."""

import re
from collections.abc import Iterator
from typing import Any

from remit.projects.ci.job import Job, JobStep, items, read_yaml, table, text, unreadable, variables
from remit.projects.tree import Tree

_FILE = ".gitlab-ci.yml"
_MAX_DEPTH = 5


def jobs(tree: Tree) -> Iterator[Job]:
    if _FILE not in tree.paths:
        return
    pipeline = read_yaml(tree, _FILE)
    if not pipeline:
        yield unreadable(_FILE)
    for included in items(pipeline.get("include")):
        pipeline = read_yaml(tree, (text(included) or text(table(included).get("local"))).lstrip("/")) | pipeline
    for name in list(pipeline)[:200]:
        job = table(pipeline.get("default")) | _extended(pipeline, name, 0)
        if "script" in job and not name.startswith(".") and _runs_on_changes(job):
            lines = [*_lines(job.get("before_script", pipeline.get("before_script"))), *_lines(job["script"])]
            env = variables(pipeline.get("variables"), job.get("variables"))
            script = re.sub(r"\$\{?(\w+)\}?", lambda found: env.get(found[1], found[0]), "\n".join(lines))  # noqa: B023
            own = {name: value for name, value in env.items() if name.endswith("FLAGS")}
            yield Job(_FILE, (JobStep(script, env=own, left_out=_why_not(job)),))


def _extended(pipeline: dict[str, Any], name: str, depth: int) -> dict[str, Any]:
    job = table(pipeline.get(name))
    for base in reversed(items(job.get("extends"))[:_MAX_DEPTH]) if depth < _MAX_DEPTH else ():
        job = _extended(pipeline, text(base), depth + 1) | job
    return job


def _lines(script: object) -> list[str]:
    """Flatten a script, in which an anchor may have put a nested list."""
    return [text(line) for part in items(script) for line in items(part)]


def _runs_on_changes(job: dict[str, Any]) -> bool:
    return job.get("when") != "manual" and "environment" not in job and items(job.get("only")) != ["tags"]


def _why_not(job: dict[str, Any]) -> str:
    if "secrets" in job or "id_tokens" in job:
        return "it uses secrets"
    return "CI does not enforce it" if job.get("allow_failure") == "true" else ""
