"""Narrows a check to some of its test files."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from remit.domain.check import Check
from remit.domain.scope import covers
from remit.projects.naming import is_test_case
from remit.projects.shell import Step, is_simple, spelled_words, steps, unquote
from remit.projects.tree import Tree, holds, join, name_of, npm_scripts, parent, within

_SCRIPT = r"\.[cm]?[jt]sx?"
# Options whose value may be a path, and is no test.
_VALUED = re.compile(
    r"-[cprkmo]|--(config|rootdir|root|dir|ignore|ignore-glob|deselect|cov|cov-config|confcutdir|require"
    r"|import|loader|file|exclude|reporter|test-reporter|manifest-path)|-coverpkg"
)


def _files(step: Step, tests: list[str]) -> list[str]:
    return [f"./{test}" if test.startswith("-") else test for test in tests]


def _go_packages(step: Step, tests: list[str]) -> list[str]:
    return sorted({f"./{parent(test)}".removesuffix("/.") for test in tests})


def _cargo_targets(step: Step, tests: list[str]) -> list[str]:
    if {"--", "--lib", "--doc", "--tests", "--test", "--all-targets"} & set(step.words):
        return []
    return [word for test in tests for word in ("--test", name_of(test).removesuffix(".rs"))]


def _unittest_modules(step: Step, tests: list[str]) -> list[str]:
    operands = step.operands("-s", "--start-directory", "-t", "--top-level-directory")
    if operands == ["discover"]:  # its start folder decides how tests import, and it takes one pattern
        return ["-p", name_of(tests[0])] if len(tests) == 1 else []
    return [] if operands else _files(step, tests)


@dataclass(frozen=True)
class _Runner:
    command: tuple[str, ...]
    runs: str
    """A pattern for the paths that it can be pointed at."""
    select: Callable[[Step, list[str]], list[str]] = _files


_RUNNERS = (
    _Runner(("pytest",), r".*\.py"),
    _Runner(("unittest",), r".*\.py", _unittest_modules),
    _Runner(("node", "--test"), f".*{_SCRIPT}"),
    _Runner(("jest",), f".*{_SCRIPT}"),
    _Runner(("vitest",), f".*{_SCRIPT}"),
    _Runner(("mocha",), f".*{_SCRIPT}"),
    _Runner(("go", "test"), r".*_test\.go", _go_packages),
    _Runner(("cargo", "test"), r"(.*/)?tests/[^/]*\.rs", _cargo_targets),
)


def only_tests(check: Check, changed_tests: Sequence[str], tree: Tree) -> str | None:
    """The check's command for these test files alone, or None where it cannot be narrowed."""
    cwd = join(check.cwd)
    tests = [test for path in changed_tests if path in tree.paths and (test := within(cwd, path))]
    return _narrow(_script_behind(check.command, cwd, tree) or check.command, cwd, tests, tree)


def _script_behind(command: str, cwd: str, tree: Tree) -> str | None:
    """What `npm test` stands for, if nothing runs before it."""
    asked = re.fullmatch(r"(?:npm|pnpm|yarn|bun(?= run)) (?:run )?([\w:-]+)", command.strip())
    scripts = npm_scripts(tree, cwd)
    if asked is None or asked[1] not in scripts or f"pre{asked[1]}" in scripts:
        return None
    script = scripts[asked[1]]
    return script if script.startswith("node ") else f'PATH="$PWD/node_modules/.bin:$PATH" {script}'


def _narrow(command: str, cwd: str, tests: list[str], tree: Tree) -> str | None:
    found = [step.as_module() for step in steps(command, cwd)]
    if len(found) != 1 or not is_simple(command):
        return None
    step = found[0]
    for runner in _RUNNERS:
        if step.program == runner.command[0] and set(runner.command[1:]) <= set(step.arguments):
            kept, named = _split(command, step, tree) if step.program != "unittest" else ([command], [])
            runnable = [t for t in tests if re.fullmatch(runner.runs, t) and _is_run(t, named)]
            selection = runner.select(step, runnable) if runnable else []
            return " ".join([*kept, shlex.join(selection)]) if selection else None
    return None


def _split(command: str, step: Step, tree: Tree) -> tuple[list[str], list[str]]:
    """The command's words apart from the tests that it names, and those as globs."""
    words = spelled_words(command)
    start = len(words) - len(step.arguments) + (step.program in ("go", "cargo"))
    kept, named = words[:start], []
    for before, word in zip(words[start - 1 :], words[start:], strict=False):
        glob = join(unquote(word).partition("::")[0].replace("...", "**"))
        is_path = not word.startswith("-") and ("*" in glob or holds(tree, step.path(glob)))
        if is_path and not _VALUED.fullmatch(before):
            named.append("**" if glob == "." else glob)
        else:
            kept.append(word)
    return kept, named


def _is_run(test: str, named: list[str]) -> bool:
    by_folder = re.fullmatch(rf"(.*/)?((test|__tests__)/[^/]*{_SCRIPT}|tests/[^/]*\.rs)", test)
    is_helper = re.match(r"helper|setup|util|common", name_of(test))
    is_case = is_test_case(test) or test in named or bool(by_folder and not is_helper)
    return is_case and (not named or covers(named, test))
