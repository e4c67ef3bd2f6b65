"""Narrows a check: to some of its test files, or to the steps that are not linters."""

import re
import shlex
from collections.abc import Sequence

from remit.domain.check import Check
from remit.domain.scope import covers
from remit.projects.definition import define
from remit.projects.ecosystems import holds_tests
from remit.projects.ecosystems.node import WITH_PROJECT_PROGRAMS
from remit.projects.naming import is_test_case, is_test_file
from remit.projects.runners.base import Runner
from remit.projects.runners.node import script_behind
from remit.projects.runners.table import RUNNERS
from remit.projects.shell import Step, is_simple, quoted_words, steps, unquote
from remit.projects.tree import Tree, has_path, join, name_of, npm_scripts, parent, within

_SCRIPT = r"\.[cm]?[jt]sx?"
# Options whose value may be a path, and is no test.
_VALUED = re.compile(
    r"-[cprkmoI]|--(config|rootdir|root|dir|ignore|ignore-glob|deselect|cov|cov-config|confcutdir|require"
    r"|import|loader|file|exclude|reporter|test-reporter|manifest-path|preload)|-coverpkg"
)
_NPM_SCRIPT = re.compile(r"(?:npm|pnpm|yarn) (?:run(?:-script)? )?([\w:-]+)")
# Programs that judge the source's text, its types or its difference from a commit, and build nothing.
_LINTER = re.compile(
    r"(\S*lint\S*|xo|standard|prettier|biome|tsd|attw|size-limit|ruff|flake8|black|isort|mypy|pyright|ty|pre-commit"
    r"|pyflakes|pycodestyle|gofmt|gofumpt|goimports|staticcheck|go (vet|fmt)|cargo (fmt|clippy|check)|rubocop|phpstan"
    r"|phpcs|psalm|shellcheck|shfmt|clang-format|clang-tidy|cppcheck|(vue-)?tsc .*--noEmit|git (diff|status))( .*)?"
)
_MAX_NEAREST = 12


def has_linter(check: Check, tree: Tree) -> bool:
    """Whether the check may fail for how the code is written, and not for what it does."""
    return any(map(_is_linter, define([check], tree).reached))


def without_linters(check: Check, tree: Tree) -> str:
    """Return the command without the linters that `&&` joins to it, there or in its npm scripts. It may be empty."""
    return " && ".join(_other_steps(check.command, join(check.cwd), tree, ()))


def _other_steps(command: str, cwd: str, tree: Tree, running: tuple[str, ...]) -> list[str]:
    parts, scripts = [part.strip() for part in command.split("&&")], npm_scripts(tree, cwd)
    if not all(map(is_simple, parts)) or not has_linter(Check(command=command, cwd=cwd), tree):
        return [command]
    kept = []
    for part in parts:
        if (asked := _NPM_SCRIPT.fullmatch(part)) and (name := asked[1]) in scripts and name not in running:
            chain = " && ".join(filter(None, map(scripts.get, (f"pre{name}", name, f"post{name}"))))
            inner = _other_steps(chain, cwd, tree, (*running, name))
            kept += [part] if " && ".join(inner) == chain else [_with_npm_path(step) for step in inner]
        elif not any(map(_is_linter, steps(part, cwd))):
            kept.append(part)
    return kept


def _with_npm_path(step: str) -> str:
    has_path_set = step.startswith(WITH_PROJECT_PROGRAMS) or _NPM_SCRIPT.fullmatch(step)
    return step if has_path_set else f"{WITH_PROJECT_PROGRAMS} {step}"


def _is_linter(step: Step) -> bool:
    step = step.as_module()
    return _LINTER.fullmatch(" ".join((step.program, *step.arguments))) is not None


def only_nearest_tests(check: Check, source: str, changed: Sequence[str], tree: Tree) -> str | None:
    """Return the command narrowed to the tests that are likeliest to run this source file, or None."""
    if re.fullmatch(r"cargo test( --[\w-]+)*", check.command) and holds_tests(source, tree):
        return f"{check.command} --lib"
    tests = [path for path in tree.paths if is_test_file(path)]
    stems = {_stem(source), name_of(parent(source))} if _stem(source) in ("init", "index", "mod") else {_stem(source)}
    named = [path for path in tests if _stem(path) in stems]
    beside = [path for path in tests if parent(path) == parent(source)]
    nearest = dict.fromkeys([*filter(is_test_file, changed), *(named or beside)])
    return only_tests(check, list(nearest)[:_MAX_NEAREST], tree)


def _stem(path: str) -> str:
    return re.sub(r"^tests?[_-]|[_-](tests?|spec)$", "", name_of(path).partition(".")[0]).strip("_")


def only_tests(check: Check, changed_tests: Sequence[str], tree: Tree) -> str | None:
    """Return the check's command narrowed to these test files, or None if it cannot be narrowed."""
    command, cwd = check.command, join(check.cwd)
    tests = [test for path in changed_tests if path in tree.paths and (test := within(cwd, path))]
    if script := script_behind(command, cwd, tree):
        command = script if script.startswith("node ") else f"{WITH_PROJECT_PROGRAMS} {script}"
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
    has_subcommand = f"{step.program} test" in runner.commands  # That word is not the folder `test`.
    start = len(words) - len(step.arguments) + has_subcommand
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
