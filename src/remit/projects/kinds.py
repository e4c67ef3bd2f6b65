"""Tells what kind of thing a command does."""

import re

from remit.domain.check import Check
from remit.projects.definition import define
from remit.projects.ecosystems import ECOSYSTEMS
from remit.projects.project import Project
from remit.projects.runners import runners_of
from remit.projects.shell import Step
from remit.projects.tree import Tree, name_of

_PLUMBING = re.compile(
    r"[:.}]|\[+|case|done|esac|exit|false|fi|for|popd|read|set|source|test|true|type|unset"
    r"|cat|chmod|cp|date|diff|echo|env|find|git|grep|head|ln|ls|mkdir|mv|printf|pwd|rm|sed|sort|sudo|tail|tee|touch"
    r"|tr|wc|which|xargs"
)
_JUDGING = re.compile(
    r"(?i)(?<![a-z])(\w*lint\w*|types?|typecheck\w*|typing|checks?|format|fmt|style|vet|tsc|build|compile)\b"
)
_NOT_JUDGING = re.compile(r"(?i)deploy|release|publish|upload|install|docker|image|docs?\b|site|watch|bench|fix|clean")


def reached_by(check: Check, tree: Tree) -> list[Step]:
    """Every step that the check may run, through scripts and make files."""
    return define([check], tree).reached


def is_plumbing(step: Step) -> bool:
    return _PLUMBING.fullmatch(step.program) is not None


def is_install(step: Step) -> bool:
    return any(re.match(ecosystem.installers, " ".join((step.program, *step.arguments))) for ecosystem in ECOSYSTEMS)


def as_checker(step: Step, project: Project) -> str | None:
    """The command for a step that lints, checks types or builds: a known tool, or a goal or script named so."""
    here = project.at(step.cwd)
    if command := next(filter(None, (ecosystem.as_checker(step, here) for ecosystem in ECOSYSTEMS)), None):
        return command
    goals = [goal for ecosystem in ECOSYSTEMS for goal in ecosystem.goals(step, here)]
    goals += [
        name_of(word) for word in step.words[:2] if step.path(word) in project.tree.paths and not is_plumbing(step)
    ]
    named = re.sub(r"_", " ", " ".join(goals))
    return step.spelled if _JUDGING.search(named) and not _NOT_JUDGING.search(named) else None


def runs_no_tests(check: Check, project: Project) -> bool:
    """Whether it is known to be a linter or a build, of which no test results can be expected."""
    if check.results or runners_of(check, project.tree):
        return False
    reached = [step for step in reached_by(check, project.tree) if not is_plumbing(step)]
    is_known = [any(it.as_checker(step, project.at(step.cwd)) for it in ECOSYSTEMS) for step in reached]
    if reached and all(is_known):
        return True
    # `check` alone is as often the suite.
    return bool(reached and as_checker(reached[0], project)) and not re.search(
        r"(?<![\w:-])(check|test)", check.command
    )
