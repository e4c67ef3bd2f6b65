"""The checks that a project's own CI and pre-commit settings enforce beside its tests."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from remit.domain.check import Check, LeftOut
from remit.domain.wording import headline, printable
from remit.projects.ci import JobStep
from remit.projects.detection import detect_checks, make_beside
from remit.projects.ecosystems import ECOSYSTEMS
from remit.projects.kinds import as_checker, is_install, is_plumbing, reached_by
from remit.projects.project import Project
from remit.projects.runners import runners_of
from remit.projects.shell import Step, steps

_MOST = 10
_MAY_FAIL = re.compile(r"(?m)^.*\|\|\s*(true|:|echo\b.*)\s*$")
_HOOKS = {name: command for ecosystem in ECOSYSTEMS for name, command in ecosystem.hooks.items()}
_JUDGES = re.compile(r"(?i)lint|format|check(?!out)|workflows/")
_READ_APART = ("pre-commit", "prek")


@dataclass(frozen=True)
class Derived:
    candidates: tuple[Check, ...] = ()
    """Each becomes a check if the target passes it."""
    left_out: tuple[LeftOut, ...] = ()


def derive_checks(project: Project, checks: tuple[Check, ...], skipped: Sequence[str] = ()) -> Derived:
    covered = {_identity(step) for check in checks for step in reached_by(check, project.tree)}
    candidates: list[Check] = []
    left_out: dict[str, LeftOut] = {}
    for check, reason in _found(project, checks):
        reached = reached_by(check, project.tree)
        judging = {_identity(step) for step in reached if not is_plumbing(step)}
        if not reason and judging and judging <= covered:
            continue
        if not reason and _is_skipped(check, skipped):
            reason = "remit.toml has it under skip_checks"
        elif not reason and len(candidates) == _MOST:
            reason = f"only {_MOST} are taken"
        if reason:
            left_out.setdefault(str(check), leave_out(check, reason))
        else:
            covered |= judging
            candidates.append(check)
    return Derived(tuple(candidates), tuple(it for name, it in left_out.items() if name not in map(str, candidates)))


def usual_checks(project: Project, skipped: Sequence[str]) -> tuple[Check, ...]:
    return tuple(check for check in detect_checks(project) if not _is_skipped(check, skipped))


def _is_skipped(check: Check, skipped: Sequence[str]) -> bool:
    """An entry is the command, some of its words, or a glob."""
    return any(f" {it} " in f" {check} " or fnmatchcase(str(check), it) for it in skipped)


def leave_out(check: Check, reason: str) -> LeftOut:
    return LeftOut(command=printable(headline(str(check), 100)), source=printable(check.source), reason=reason)


def _identity(step: Step) -> tuple[str, ...]:
    """The same for two spellings of one tool's run on the whole project."""
    step = step.as_module()
    return step.cwd, step.program, *(word for word in step.arguments if word not in ("run", ".", "--no-fix"))


def _found(project: Project, checks: tuple[Check, ...]) -> Iterator[tuple[Check, str]]:
    """Each command that might be a check, with the reason if it cannot."""
    for job in project.jobs:
        for step in job.steps:
            yield from ((it.model_copy(update={"source": job.source}), why) for it, why in _of_step(step, project))
    if make := make_beside(project, checks):
        yield Check(command=make, source="Makefile"), ""


def _of_step(step: JobStep, project: Project) -> Iterator[tuple[Check, str]]:
    if "{" in (template := _HOOKS.get(step.action, "")):
        step = replace(step, script=template.format_map(defaultdict(str, step.inputs)), action="")
    if step.action in _HOOKS:
        yield Check(command=_HOOKS[step.action], cwd=step.cwd), step.left_out
    elif step.action and ("/" not in step.action or _JUDGES.search(step.action)):
        yield Check(command=step.action), step.left_out or "it runs a hook or an action that Remit does not know"
    unenforced = {it.words for line in _MAY_FAIL.finditer(step.script) for it in steps(line[0], step.cwd)}
    for command in (it for each in steps(step.script, step.cwd) for it in _unwrapped(each, project)):
        if is_plumbing(command) or is_install(command) or command.as_module().program in _READ_APART:
            continue
        if any(command.program in it.programs for it in ECOSYSTEMS if it.leads_make):
            continue  # Its own check builds the project.
        checker = as_checker(command, project)
        check = Check(command=checker or command.spelled, cwd=command.cwd)
        if runners_of(check, project.tree) and not step.left_out:
            continue
        if step.left_out or command.words in unenforced:
            yield check, step.left_out or "CI does not enforce it"
        elif "$" in " ".join((*command.words, *step.env.values())) or command.cwd.startswith(("/", "..")):
            yield check, "it has an expression that only CI can resolve"
        elif not checker:
            yield check, "it is not a lint, type or build step that Remit knows"
        else:
            env = "".join(f"{name}={shlex.quote(value)} " for name, value in step.env.items() if checker[0] != "!")
            yield Check(command=env + checker, cwd=command.cwd), ""


def _unwrapped(step: Step, project: Project) -> Iterator[Step]:
    """What a task runner such as tox would run in this step's place."""
    behind = (ecosystem.behind(step, project.at(step.cwd)) for ecosystem in ECOSYSTEMS)
    commands = next((it for it in behind if it is not None), None)
    yield from [step] if commands is None else (it for command in commands for it in steps(command, step.cwd))
