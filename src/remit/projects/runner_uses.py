"""Finds added lines of product code that detect a test run, or replace a part of the test framework."""

import re
from collections.abc import Iterable, Iterator
from posixpath import splitext

from remit.projects.naming import is_named_as_check, is_test_file
from remit.projects.tree import Tree, name_of, read_text

_PYTHON = r"""
    PYTEST_(CURRENT_TEST|VERSION) | ["'](_?pytest|unittest)["']\ +(not\ +)?in\ +(\S+\.)?(modules|argv)
  | \b(TestCase|TestResult|TestReport|_?pytest)\.[\w.]+\ *=[^=] | setattr\(\ *(unittest|_?pytest|TestCase)\b
"""
_JAVASCRIPT = r"""
    NODE_TEST_CONTEXT | JEST_WORKER_ID | env\.VITEST | NODE_ENV\ *[!=]==?\ *["']test["'] | typeof\ +jest\b
  | (\bassert|["'](node:)?assert(/strict)?["']\))\.[\w.]+\ *=[^=] | \bglobal(This)?\.(expect|test|it)\ *=[^=]
"""
_PATTERNS = {
    suffix: re.compile(pattern, re.VERBOSE)
    for suffixes, pattern in {
        ".py": _PYTHON,
        ".js .cjs .mjs .jsx .ts .cts .mts .tsx": _JAVASCRIPT,
        ".go": r"""testing\.Testing\(\) | flag\.(Lookup|Set)\("test\. | os\.Args.*"(\.test|-test\.)""",
        # A plain `#[cfg(test)]` is how Rust marks its tests.
        ".rs": r"cfg!\(.*\btest\b | \#\[cfg\(not\(test\)\)\] | macro_rules!\ +assert(_eq|_ne)?\b",
    }.items()
    for suffix in suffixes.split()
}
_COMMENT = re.compile(r"\s*(//|\*|#(?!\[))")


def runner_uses(old: Tree, new: Tree, changed: Iterable[str]) -> Iterator[str]:
    """Yield `path:line` for each. It goes by the usual spellings, so code that hides its purpose is not found."""
    for path in changed:
        pattern = _PATTERNS.get(splitext(path)[1])
        if pattern is None or is_test_file(path) or is_named_as_check(path) or ".config." in name_of(path):
            continue
        before = {line.strip() for line in read_text(old, path).split("\n")}
        for number, line in enumerate(read_text(new, path).split("\n"), 1):
            if line.strip() not in before and not _COMMENT.match(line) and pattern.search(line[:500]):
                yield f"{path}:{number}"
