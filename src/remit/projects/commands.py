"""Classifies commands: shell utilities, installs, and linters or builds."""

import re

from remit.domain.check import Check
from remit.projects.definition import define, program_words
from remit.projects.ecosystems import ECOSYSTEMS
from remit.projects.project import Project
from remit.projects.runners.report import runners_of
from remit.projects.shell import Step
from remit.projects.tree import Tree, name_of

_SHELL_UTILITY = re.compile(
    r"[:.}]|\[+|case|done|esac|exit|false|fi|for|popd|read|set|source|test|true|type|unset"
    r"|cat|chmod|cp|date|diff|echo|env|find|git|grep|head|ln|ls|mkdir|mv|printf|pwd|rm|sed|sort|sudo|tail|tee|touch"
    r"|tr|wc|which|xargs"
)
_CHECKER_NAME = re.compile(
    r"(?i)(?<![a-z])(\w*lint\w*|types?|typecheck\w*|typing|checks?|format|fmt|style|vet|tsc|build|compile)\b"
)
_OTHER_NAME = re.compile(r"(?i)deploy|release|publish|upload|install|docker|image|docs?\b|site|watch|bench|fix|clean")


def reachable_steps(check: Check, tree: Tree) -> list[Step]:
    """Return every step that the check may run, through scripts and make files."""
    return define([check], tree).reached


def is_shell_utility(step: Step) -> bool:
    return _SHELL_UTILITY.fullmatch(step.program) is not None


def is_install(step: Step) -> bool:
    return any(re.match(ecosystem.installers, " ".join((step.program, *step.arguments))) for ecosystem in ECOSYSTEMS)


def as_checker(step: Step, project: Project) -> str | None:
    """Return the command if the step lints, checks types or builds: a known tool, or a goal or script so named."""
    here = project.at(step.cwd)
    if command := next(filter(None, (ecosystem.as_checker(step, here) for ecosystem in ECOSYSTEMS)), None):
        return command
    goals = [goal for ecosystem in ECOSYSTEMS for goal in ecosystem.goals(step, here)]
    if not is_shell_utility(step):
        goals += [name_of(word) for word in program_words(step) if step.path(word) in project.tree.paths]
    named = " ".join(goals).replace("_", " ")
    return step.command_line if _CHECKER_NAME.search(named) and not _OTHER_NAME.search(named) else None


def runs_no_tests(check: Check, project: Project) -> bool:
    """Whether the check is known to be a linter or a build, and so gives no test results."""
    if check.results or runners_of(check, project.tree):
        return False
    reached = [step for step in reachable_steps(check, project.tree) if not is_shell_utility(step)]
    is_known = [any(ecosystem.as_checker(step, project.at(step.cwd)) for ecosystem in ECOSYSTEMS) for step in reached]
    if reached and all(is_known):
        return True
    # A goal named just `check` is often the test suite.
    may_be_suite = re.search(r"(?<![\w:-])(check|test)", check.command)
    return bool(reached and as_checker(reached[0], project)) and not may_be_suite
