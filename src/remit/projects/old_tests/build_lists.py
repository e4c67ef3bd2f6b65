"""Puts back the tests in a CMakeLists.txt or a meson.build, and keeps what the new code needs in order to build."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher

from remit.projects.tree import name_of

_DECLARES_TESTS = re.compile(
    r"(?i)\b(add_test|set_tests_properties|enable_testing|\w+_discover_tests|gtest_add_tests|test|add_test_setup)\s*\("
    r"|set_property\s*\(\s*TEST\b|\b(add_subdirectory|subdir)\s*\(\W*tests?\b|\bCTEST_\w+|\bBUILD_TESTING\b"
)
_PIECE = re.compile(r"""#[^\n]*|"(?:\\.|[^"\\])*"|'[^'\n]*'|[()\[\]{}\n]|[^#"'()\[\]{}\n]+|.""", re.DOTALL)


def splice_build_list(old: str, new: str, tests: Collection[str], changed: Collection[str]) -> str:
    """`tests` are the test files of either side, and `changed` are the files that the change adds or removes."""
    # A list often names a test by its stem alone.
    stems = (name_of(path).partition(".")[0] for path in changed if path in tests)
    of_tests = _mention([*map(name_of, tests), *stems])
    of_sources = _mention(name_of(path) for path in changed if path not in tests)
    before, after = list(_statements(old)), list(_statements(new))
    kept: list[str] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        removed, added = before[start:end], after[new_start:new_end]
        text = "".join(removed + added)
        if tag == "equal" or not (_DECLARES_TESTS.search(text) or of_tests.search(text)):
            kept += added
        elif not of_sources.search(text):
            kept += removed
        else:
            # One edit serves both, so its statements are sorted one by one.
            built = [call for call in added if of_sources.search(call) and not _DECLARES_TESTS.search(call)]
            kept += [call for call in built if _start(call) in map(_start, removed) or not of_tests.search(call)]
            kept += [call for call in removed if _start(call) not in map(_start, built)]
    return "".join(kept)


def _statements(text: str) -> Iterator[str]:
    statement, depth = "", 0
    for piece in _PIECE.findall(text):
        statement += piece
        depth += (piece in ("(", "[", "{")) - (piece in (")", "]", "}"))
        if piece == "\n" and depth <= 0:
            yield statement
            statement, depth = "", 0
    yield from [statement] if statement else ()


def _start(statement: str) -> list[str]:
    """Return the statement's command and its first argument."""
    return re.findall(r"\w+", statement)[:2]


def _mention(names: Iterable[str]) -> re.Pattern[str]:
    either = "|".join(re.escape(name) for name in set(names) if name)
    return re.compile(rf"(?<![\w-])({either})(?![\w-])" if either else "(?!)")
