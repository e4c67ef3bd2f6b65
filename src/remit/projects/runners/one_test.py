"""The command that runs a small part of a check's tests, as an example for an agent."""

import re
from itertools import islice

from remit.domain.check import Check
from remit.projects.naming import is_among_tests, is_test_case
from remit.projects.runners.narrow import only_tests, without_linters
from remit.projects.shell import is_simple, steps
from remit.projects.tree import Tree, join, name_of, within

# For the runners that select tests by name, and not by file.
_BY_NAME = {
    r"mvnw? .*\b(test|verify)\b.*": "-Dtest=NAME -Dsurefire.failIfNoSpecifiedTests=false",
    r"gradlew? (.* )?test( -\S+)*": "--tests NAME",
    r"go test( -\S+)* \./\.\.\.": "-run NAME",
    r"cargo test( --[\w-]+)*": "NAME",
    r"ctest\b.*": "-R NAME",
    r"meson test\b.*": "NAME",
    r"phpunit\b.*": "--filter NAME",
}
_NO_EXAMPLE = re.compile(r"bench|\.test-d\.tsx?$")  # Slow, or not for the runner.
_MAX_TRIES = 8


def command_for_one(check: Check, tree: Tree, hint: str = "") -> str:
    """Returns "" if none is known. A test file whose name occurs in `hint` is preferred."""
    check = check.model_copy(update={"command": without_linters(check, tree)})
    if not check.command:
        return ""
    command = _by_name(check) or _by_file(check, tree, set(re.findall(r"[\w-]+", hint)))
    return str(check.model_copy(update={"command": command})) if command else ""


def _by_name(check: Check) -> str | None:
    last = check.command.rpartition("&&")[2]
    found = list(steps(last, join(check.cwd))) if is_simple(last) else []
    words = " ".join((found[0].program, *found[0].arguments)) if len(found) == 1 else ""
    return next((f"{check.command} {more}" for pattern, more in _BY_NAME.items() if re.fullmatch(pattern, words)), None)


def _by_file(check: Check, tree: Tree, named: set[str]) -> str | None:
    own = [path for path in tree.paths if re.search("test|spec|bats", path) and within(join(check.cwd), path)]
    own = [path for path in own if not _NO_EXAMPLE.search(path)]
    tests = list(filter(is_test_case, own)) or list(filter(is_among_tests, own))
    tests.sort(key=lambda path: (name_of(path).partition(".")[0] not in named, path.count("/"), path))
    # One of each kind in each top folder, since another check may run most of them.
    kinds = {(path.partition("/")[0], path.rpartition(".")[2]): path for path in reversed(tests)}
    tried = dict.fromkeys((*sorted(kinds.values(), key=tests.index), *tests[:_MAX_TRIES]))
    return next(filter(None, (only_tests(check, [path], tree) for path in islice(tried, 2 * _MAX_TRIES))), None)
