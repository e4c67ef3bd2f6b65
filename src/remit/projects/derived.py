"""Derives checks from what a project's CI and pre-commit settings enforce besides its tests."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from remit.domain.check import Check, LeftOut
from remit.domain.wording import headline, printable
from remit.projects.ci.job import JobStep
from remit.projects.commands import as_checker, is_install, is_shell_utility, reachable_steps
from remit.projects.detection import detect_checks, overridden_make_check
from remit.projects.ecosystems import ECOSYSTEMS
from remit.projects.project import Project
from remit.projects.runners.report import runners_of
from remit.projects.shell import Step, steps

_MAX_CHECKS = 10
_MAY_FAIL = re.compile(r"(?m)^.*\|\|\s*(true|:|echo\b.*)\s*$")
_HOOKS = {name: command for ecosystem in ECOSYSTEMS for name, command in ecosystem.hooks.items()}
_CHECKER_ACTION = re.compile(r"(?i)lint|format|check(?!out)|workflows/")
_READ_SEPARATELY = ("pre-commit", "prek")


@dataclass(frozen=True)
class Derived:
    candidates: tuple[Check, ...] = ()
    """Each becomes a check if the target passes it."""
    left_out: tuple[LeftOut, ...] = ()


def derive_checks(project: Project, checks: tuple[Check, ...], skipped: Sequence[str] = ()) -> Derived:
    covered = {_identity(step) for check in checks for step in reachable_steps(check, project.tree)}
    candidates: list[Check] = []
    left_out: dict[str, LeftOut] = {}
    for check, reason in _candidates(project, checks):
        reached = reachable_steps(check, project.tree)
        significant = {_identity(step) for step in reached if not is_shell_utility(step)}
        if not reason and significant and significant <= covered:
            continue
        if not reason and _is_skipped(check, skipped):
            reason = "remit.toml has it under skip_checks"
        elif not reason and len(candidates) == _MAX_CHECKS:
            reason = f"only {_MAX_CHECKS} are taken"
        if reason:
            left_out.setdefault(str(check), leave_out(check, reason))
        else:
            covered |= significant
            candidates.append(check)
    reported = (entry for name, entry in left_out.items() if name not in map(str, (*checks, *candidates)))
    return Derived(tuple(candidates), tuple(reported))


def usual_checks(project: Project, skipped: Sequence[str]) -> tuple[Check, ...]:
    return tuple(check for check in detect_checks(project) if not _is_skipped(check, skipped))


def _is_skipped(check: Check, skipped: Sequence[str]) -> bool:
    """Whether an entry of `skip_checks` matches, as the command, some of its words, or a glob."""
    return any(f" {entry} " in f" {check} " or fnmatchcase(str(check), entry) for entry in skipped)


def leave_out(check: Check, reason: str) -> LeftOut:
    return LeftOut(command=printable(headline(str(check), 100)), source=printable(check.source), reason=reason)


def _identity(step: Step) -> tuple[str, ...]:
    """Return a key that is the same for two ways of writing one tool's run on the whole project."""
    step = step.as_module()
    return step.cwd, step.program, *(word for word in step.arguments if word not in ("run", ".", "--no-fix"))


def _candidates(project: Project, checks: tuple[Check, ...]) -> Iterator[tuple[Check, str]]:
    """Yield each command that might be a check, with the reason if it cannot be one."""
    for job in project.jobs:
        for step in job.steps:
            for check, reason in _candidates_in(step, project):
                yield check.model_copy(update={"source": job.source}), reason
    if make := overridden_make_check(project, checks):
        yield Check(command=make, source="Makefile"), ""


def _candidates_in(step: JobStep, project: Project) -> Iterator[tuple[Check, str]]:
    if "{" in (template := _HOOKS.get(step.action, "")):
        step = replace(step, script=template.format_map(defaultdict(str, step.inputs)), action="")
    if step.action in _HOOKS:
        yield Check(command=_HOOKS[step.action], cwd=step.cwd), step.left_out
    elif step.action and ("/" not in step.action or _CHECKER_ACTION.search(step.action)):
        yield Check(command=step.action), step.left_out or "it runs a hook or an action that Remit does not know"
    unenforced = {command.words for line in _MAY_FAIL.finditer(step.script) for command in steps(line[0], step.cwd)}
    for command in (command for outer in steps(step.script, step.cwd) for command in _expand_task(outer, project)):
        if is_shell_utility(command) or is_install(command) or command.as_module().program in _READ_SEPARATELY:
            continue
        if any(command.program in ecosystem.programs for ecosystem in ECOSYSTEMS if ecosystem.overrides_make):
            continue  # Its own check builds the project.
        checker = as_checker(command, project)
        check = Check(command=checker or command.command_line, cwd=command.cwd)
        if runners_of(check, project.tree) and not step.left_out:
            continue
        if step.left_out or command.words in unenforced:
            yield check, step.left_out or "CI does not enforce it"
        elif "$" in " ".join((*command.words, *step.env.values())) or command.cwd.startswith(("/", "..")):
            yield check, "it has an expression that only CI can resolve"
        elif not checker:
            yield check, "it is not a lint, type or build step that Remit knows"
        else:
            variables = {} if checker.startswith("!") else step.env  # No assignment may come before the shell's `!`.
            env = "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items())
            yield Check(command=env + checker, cwd=command.cwd), ""


def _expand_task(step: Step, project: Project) -> Iterator[Step]:
    """Yield what a task runner such as tox would run for this step, or else the step itself."""
    answers = (ecosystem.task_commands(step, project.at(step.cwd)) for ecosystem in ECOSYSTEMS)
    commands = next((result for result in answers if result is not None), None)
    yield from [step] if commands is None else (inner for command in commands for inner in steps(command, step.cwd))
