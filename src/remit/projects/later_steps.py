"""Finds the steps of a check that come after its tests, and that a failing test keeps from running."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from remit.domain.check import Check
from remit.projects.definition import define
from remit.projects.ecosystems import ECOSYSTEMS
from remit.projects.ecosystems.node import WITH_PROJECT_PROGRAMS
from remit.projects.makefile import Makefile
from remit.projects.runners.table import RUNNERS
from remit.projects.shell import ROOT, Step, is_simple, statements, steps
from remit.projects.tree import Tree, join, npm_scripts, read_text

_MAX_DEPTH = 8
_MAX_STEPS = 200
_SETS_STATE = re.compile(r"(cd|pushd|popd|export|unset|source|\.|umask|ulimit)(\s|$)|set\b.*pipefail|\w+\s*\(\)")
_PROVES_NOTHING = re.compile(r"(set|trap|echo|printf|true|:|exit)(\s[^>|]*)?$")
_MAY_FAIL = re.compile(r"\|\|\s*(true|:)$")
_OWN_PATH = re.compile(r"\$(0|\{0\}|\{BASH_SOURCE(\[0\])?\}|BASH_SOURCE\b)")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
_NODE_PATH = f"export {WITH_PROJECT_PROGRAMS}"
_CHECKERS = frozenset(program for ecosystem in ECOSYSTEMS for program in ecosystem.checkers)


@dataclass(frozen=True)
class LaterSteps:
    checks: tuple[Check, ...] = ()
    """Each runs one step alone, in the folder and with the variables that the step would have."""
    complete: bool = True
    """False if there are more, which cannot be taken out of the script that has them."""


def later_steps(check: Check, tree: Tree) -> LaterSteps:
    """Follows the command through npm scripts, make targets and shell scripts."""
    parts = list(_Reader(tree).script(check.command, _Place(join(check.cwd))))
    # With no runner that Remit knows, any step may be the one with the tests.
    first = next((index for index, part in enumerate(parts) if part.has_tests), 0)
    later = dict.fromkeys(part.command for part in parts[first + 1 :] if part.command)
    return LaterSteps(
        tuple(Check(command=command, cwd=check.cwd, results=check.results) for command in later),
        all(part.is_single for part in parts[first:]),
    )


@dataclass(frozen=True)
class _Part:
    command: str = ""
    """Empty if it cannot run alone."""
    has_tests: bool = False
    is_single: bool = False
    """Its exit status and its results hide no other step."""


@dataclass(frozen=True)
class _Place:
    cwd: str
    state: tuple[str, ...] = ()
    """The commands that have set the folder, the variables and the functions."""
    depth: int = 0

    def after(self, statement: str) -> "_Place":
        *_, next_step = steps(f"{statement}\ntrue", self.cwd)
        return _Place(next_step.cwd, (*self.state, statement), self.depth)

    def inner(self) -> "_Place":
        return _Place(self.cwd, self.state, self.depth + 1)

    def command(self, statement: str) -> str:
        return " && ".join((*self.state, statement))


class _Reader:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._room = tree, _MAX_STEPS

    def script(self, text: str, place: _Place) -> Iterator[_Part]:
        found = statements(text)
        self._room -= len(found or ())
        if found is None or place.depth > _MAX_DEPTH or self._room < 0:
            whole = self._whole(text, place)
            yield _Part("", whole.has_tests, whole.has_tests and whole.is_single)
            return
        for statement in found:
            if _SETS_STATE.match(statement) or not any(steps(statement, place.cwd)):
                place = place.after(statement)
            elif not _PROVES_NOTHING.match(statement):
                whole = self._whole(statement, place)
                inside = list(self._inside(statement, place.inner())) if whole.has_tests else []
                yield from inside or [whole]

    def _whole(self, statement: str, place: _Place) -> _Part:
        programs = define([Check(command=statement, cwd=place.cwd)], self._tree).programs
        tests = [step for step in programs if any(runner.starts(step, self._tree) for runner in RUNNERS)]
        others = [step for step in programs if step not in tests and step.program in _CHECKERS]
        # In `mypy || status=1`, only a later line tells of the failure.
        is_deferred = not tests and "||" in statement and not _MAY_FAIL.search(statement)
        is_single = not is_deferred and (not tests or len(tests) + len(others) == 1)
        return _Part("" if is_deferred else place.command(statement), bool(tests), is_single)

    def _inside(self, statement: str, place: _Place) -> Iterator[_Part]:
        """Yield the parts of the script or target that the statement starts, or nothing if they are not known."""
        if subshell := re.fullmatch(r"\((.*)\)", statement, re.DOTALL):
            yield from self.script(subshell[1], place)
            return
        if not is_simple(statement) or len(found := list(steps(statement, place.cwd))) != 1:
            return
        [step] = found
        if variables := re.match(r"(\w+=[^\s'\"]*\s+)+", statement):
            place = place.after(f"export {variables[0].strip()}")
        if step.program in _PACKAGE_MANAGERS:
            yield from self._npm(step, place)
        elif step.program in ("make", "gmake"):
            yield from self._make(step, place)
        else:
            yield from self._shell(step, place)

    def _npm(self, step: Step, place: _Place) -> Iterator[_Part]:
        words = [word for word in step.arguments if word not in ("run", "run-script", "-s", "--silent")]
        scripts = npm_scripts(self._tree, step.cwd)
        if len(words) != 1 or words[0] not in scripts:
            return
        with_programs = place if _NODE_PATH in place.state[-1:] else place.after(_NODE_PATH)
        for name in (f"pre{words[0]}", words[0], f"post{words[0]}"):
            yield from self.script(scripts.get(name, ""), with_programs)

    def _make(self, step: Step, place: _Place) -> Iterator[_Part]:
        goals = [word for word in step.arguments if not re.fullmatch(r"-s|--silent|-j\d*|--no-print-directory", word)]
        if any(word.startswith("-") or "=" in word for word in goals):
            return
        makefile = Makefile(self._tree, step.cwd)
        goals = goals or makefile.default_goals()
        if len(goals) != 1:
            yield from self.script("\n".join(f"{step.program} {goal}" for goal in goals), place)
        elif recipe := makefile.plain_recipe(goals[0]):
            needs, lines = recipe
            yield from self.script("\n".join(f"{step.program} {need}" for need in needs), place)
            for line in lines:  # Each has a shell of its own.
                yield from [_Part()] if ROOT in line else self.script(line, place)

    def _shell(self, step: Step, place: _Place) -> Iterator[_Part]:
        words = step.operands("-o", "-eo", "-euo") if step.program in ("sh", "bash", "dash") else list(step.words)
        if len(words) != 1:
            return
        text = read_text(self._tree, step.path(words[0]))
        if words[0] == step.words[0] and not ("/" in words[0] and re.match(r"#!.*\b(ba|da)?sh\b", text)):
            return
        if step.arguments[-2:-1] and re.fullmatch(r"-[a-z]*c", step.arguments[-2]):
            yield from self.script(words[0], place)
        elif shlex.quote(words[0]) == words[0]:
            yield from self.script(_OWN_PATH.sub(words[0], text), place)
