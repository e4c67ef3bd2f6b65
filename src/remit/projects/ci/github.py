"""GitHub Actions, whose format Gitea and Forgejo share."""

import re
from collections.abc import Iterator
from typing import Any

from remit.projects.ci.job import Job, JobStep, items, read_yaml, table, text, unreadable, variables
from remit.projects.tree import Tree, join

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_ON_CHANGES = {"pull_request", "merge_group", "workflow_call"}
_NOT_ON_CHANGES = re.compile(r"refs/tags|== *'(release|schedule|workflow_dispatch|Windows|macOS)|failure\(\)|^false$")


def jobs(tree: Tree) -> Iterator[Job]:
    for path in sorted(filter(_WORKFLOW.fullmatch, tree.paths))[:40]:
        workflow = read_yaml(tree, path)
        if not {"on", "jobs"} <= workflow.keys():
            yield unreadable(path)
        elif _runs_on_changes(workflow.get("on")):
            for job in map(table, table(workflow.get("jobs")).values()):
                if not re.match("windows|macos", text(job.get("runs-on"))) and _is_run(job):
                    steps = [step for step in map(table, items(job.get("steps"))) if _is_run(step)]
                    yield Job(path, tuple(_step(workflow, job, step) for step in steps or [{"uses": job.get("uses")}]))


def _runs_on_changes(triggers: object) -> bool:
    events = table(triggers) or dict.fromkeys(map(text, items(triggers)))
    push = table(events.get("push"))
    return not _ON_CHANGES.isdisjoint(events) or ("push" in events and ("tags" not in push or "branches" in push))


def _is_run(part: dict[str, Any]) -> bool:
    return not _NOT_ON_CHANGES.search(text(part.get("if")))


def _step(workflow: dict[str, Any], job: dict[str, Any], step: dict[str, Any]) -> JobStep:
    defaults = [table(table(part.get("defaults")).get("run")) for part in (workflow, job)]
    settings = defaults[0] | defaults[1] | step
    env = variables(workflow.get("env"), job.get("env"), step.get("env"))
    script, inputs = text(step.get("run")), variables(step.get("with"))
    action = text(step.get("uses")).partition("@")[0]
    cwd = text(settings.get("working-directory")) or "."
    left_out = ""
    if any(re.search(r"\bsecrets[.\[]|github\.token", value) for value in (script, *env.values(), *inputs.values())):
        left_out = "it uses secrets"
    elif "${{" in cwd:
        left_out = "it has an expression that only CI can resolve"
    elif "true" in (step.get("continue-on-error"), job.get("continue-on-error")):
        left_out = "CI does not enforce it"
    elif not re.match(r"(ba)?sh\b", text(settings.get("shell")) or "sh"):
        left_out = "it is not a shell script"
    # An expression becomes one word, so that the commands around it can still be read.
    script = re.sub(r"\$\{\{(.*?)\}\}", lambda found: "${{" + re.sub(r"[^\w.-]+", "", found[1]) + "}}", script)
    own = {name: value for name, value in env.items() if name in table(step.get("env")) or name.endswith("FLAGS")}
    return JobStep(script, action, join(cwd), own, left_out, inputs=inputs)
