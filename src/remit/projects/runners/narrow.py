"""Narrows a check to some of its test files."""

import re
import shlex
from collections.abc import Sequence

from remit.domain.check import Check
from remit.domain.scope import covers
from remit.projects.naming import is_test_case
from remit.projects.runners.base import Runner
from remit.projects.runners.node import script_behind
from remit.projects.runners.table import RUNNERS
from remit.projects.shell import Step, is_simple, quoted_words, steps, unquote
from remit.projects.tree import Tree, has_path, join, name_of, within

_SCRIPT = r"\.[cm]?[jt]sx?"
# Options whose value may be a path, and is no test.
_VALUED = re.compile(
    r"-[cprkmoI]|--(config|rootdir|root|dir|ignore|ignore-glob|deselect|cov|cov-config|confcutdir|require"
    r"|import|loader|file|exclude|reporter|test-reporter|manifest-path|preload)|-coverpkg"
)


def only_tests(check: Check, changed_tests: Sequence[str], tree: Tree) -> str | None:
    """Return the check's command narrowed to these test files, or None if it cannot be narrowed."""
    command, cwd = check.command, join(check.cwd)
    tests = [test for path in changed_tests if path in tree.paths and (test := within(cwd, path))]
    if script := script_behind(command, cwd, tree):
        command = script if script.startswith("node ") else f'PATH="$PWD/node_modules/.bin:$PATH" {script}'
    found = [step.as_module() for step in steps(command, cwd)]
    if len(found) != 1 or not is_simple(command):
        return None
    step = found[0]
    for runner in RUNNERS:
        # A wrapper script may take other arguments than the runner that it starts.
        if runner.narrows_to and runner.starts(step, tree) and not re.fullmatch(r"python|.*\.py", step.program):
            kept, named = ([command], []) if runner.keeps_operands else _split(command, step, tree, runner)
            runnable = [test for test in tests if re.fullmatch(runner.narrows_to, test) and _is_run(test, named)]
            selection = runner.select(step, runnable) if runnable else []
            return " ".join([*kept, shlex.join(selection)]) if selection else None
    return None


def _split(command: str, step: Step, tree: Tree, runner: Runner) -> tuple[list[str], list[str]]:
    """Split the command into its other words and globs for the tests that it names."""
    words = quoted_words(command)
    start = len(words) - len(step.arguments) + (f"{step.program} test" in runner.commands)
    kept, named = words[:start], []
    for before, word in zip(words[start - 1 :], words[start:], strict=False):
        glob = join(unquote(word).partition("::")[0].replace("...", "**"))
        is_path = not word.startswith("-") and ("*" in glob or has_path(tree, step.path(glob)))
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
