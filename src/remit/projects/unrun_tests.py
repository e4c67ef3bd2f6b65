"""Finds added test files of which a check ran no test."""

import re
from collections.abc import Collection, Sequence
from posixpath import splitext

from remit.domain.results import Results
from remit.projects.naming import is_named_as_test, is_test_case, is_test_file
from remit.projects.tree import Tree, name_of, read_text

_TITLE = r"""(?:['"`]([^'"`\n]*)['"`])?"""
_JVM = r"@(?:Parameterized)?Test\b[^{]{0,300}?(?:void|fun) +`?([\w ]+)"
# A test's declaration. The group is its name, and is empty where that is computed.
_DECLARATIONS = {
    suffix: re.compile(pattern, re.MULTILINE)
    for suffixes, pattern in {
        ".py": r"^[ \t]*(?:async +)?def +(test\w*)\(",
        ".js .cjs .mjs .jsx .ts .cts .mts .tsx": rf"^[ \t]*(?:await +)?x?(?:test|it)(?:\.\w+)*\(\s*{_TITLE}",
        ".go": r"^func (Test\w*)\(\w+ \*testing\.T\)",
        ".rs": r"^[ \t]*#\[(?:\w+::)?test\][^{]{0,300}?fn +(\w+)",
        ".rb": rf"^[ \t]*(?:def +(test_\w+)|x?it[ (]{_TITLE})",
        ".java .kt": _JVM,
        ".php": r"^[ \t]*public function (test\w*)\(",
        ".bats": rf"^@test {_TITLE}",
    }.items()
    for suffix in suffixes.split()
}
_PYTHON_NON_TESTS = re.compile(r"@[\w.]*fixture\b[^:]{0,300}?def +\w+|\"\"\".*?\"\"\"|'''.*?'''", re.DOTALL)
_UNCOLLECTED_FUNCTION = re.compile(r"(?m)^def \w+\(\):\n(?:[ \t].*\n|\n){0,50}?[ \t]+assert ")
# Test files in these folders are the input of other tests.
_INPUTS = re.compile(r"(?i)(^|/)_*(fixtures?|(test[-_]?)?data|examples?|samples?|resources|templates?|vendor|ui)_*/")
_PLACEHOLDER = re.compile(r"[$#]\{[^}]*\}|%\w|\$\w+|\\.")


def unrun_tests(old: Tree, new: Tree, changed: Collection[str], before: Results | None, now: Results) -> list[str]:
    """Return the added files that declare tests, and that left no trace in `now`. In doubt, a file has run."""
    if now.passed_ids is None or not (added := [path for path in changed if path not in old.paths]):
        return []
    ran = [*now.passed_ids, *now.failed]
    known = {*(before.passed_ids or ()), *before.failed} if before else set()
    fresh = [test for test in ran if test not in known]
    earlier = {name for path in changed for name in _declared(path, old)}
    unrun = []
    for path in added:
        if not (names := _declared(path, new)) or _INPUTS.search(path):
            continue
        # A test that has only moved may keep its id.
        if not any(_is_among(name, path, ran if name in earlier else fresh) for name in names):
            unrun.append(path)
    return unrun


def _declared(path: str, tree: Tree) -> list[str]:
    suffix = splitext(path)[1]
    may_hold_tests = suffix == ".rs" or is_test_file(path) or is_named_as_test(name_of(path))
    if suffix not in _DECLARATIONS or not may_hold_tests or path.endswith(("conftest.py", ".test-d.ts")):
        return []
    text = read_text(tree, path)
    text = _PYTHON_NON_TESTS.sub("", text) if suffix == ".py" else text
    names = ["".join(match.groups("")) for match in _DECLARATIONS[suffix].finditer(text)]
    is_helper = re.search("util|helper|support|common|base", name_of(path))
    if not names and suffix == ".py" and is_test_case(path) and not is_helper and _UNCOLLECTED_FUNCTION.search(text):
        return [name_of(path).removesuffix(".py")]  # It may be collected under the project's own naming rule.
    return names


def _is_among(name: str, path: str, tests: Sequence[str]) -> bool:
    longest = max(_PLACEHOLDER.split(name), key=len).strip()
    # Under JUnit a display name may replace the method's, and the class is named after the file.
    words = [longest, splitext(name_of(path))[0]] if path.endswith((".java", ".kt")) else [longest]
    pattern = re.compile("|".join(map(re.escape, words)))
    return any(map(pattern.search, tests))
