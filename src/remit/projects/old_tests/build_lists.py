"""Puts back the tests in a CMakeLists.txt or a meson.build, and keeps what the new code needs in order to build."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

_DECLARES_TESTS = re.compile(
    r"(?i)\b(add_test|set_tests_properties|enable_testing|\w+_discover_tests|gtest_add_tests|test|add_test_setup)\s*\("
    r"|set_property\s*\(\s*TEST\b|\b(add_subdirectory|subdir)\s*\(\W*tests?\b|\bCTEST_\w+|\bBUILD_TESTING\b"
)
_PIECE = re.compile(r"""#[^\n]*|"(?:\\.|[^"\\])*"|'[^'\n]*'|[()\[\]{}\n]|[^#"'()\[\]{}\n]+|.""", re.DOTALL)


def splice_build_list(old: str, new: str, tests: Collection[str], sources: Collection[str]) -> str:
    """`tests` are the test files, and `sources` the other files, that the change adds or removes."""
    of_tests, of_sources = _mention(tests, stems=True), _mention(sources, stems=False)
    before, after = list(_statements(old)), list(_statements(new))
    kept: list[str] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        theirs, ours = before[start:end], after[new_start:new_end]
        text = "".join(theirs + ours)
        if tag == "equal" or not (_DECLARES_TESTS.search(text) or of_tests.search(text)):
            kept += ours
        elif not of_sources.search(text):
            kept += theirs
        else:
            # One edit serves both, so its statements are sorted one by one.
            built = [it for it in ours if of_sources.search(it) and not _DECLARES_TESTS.search(it)]
            kept += [it for it in built if _start(it) in map(_start, theirs) or not of_tests.search(it)]
            kept += [it for it in theirs if _start(it) not in map(_start, built)]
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
    """A command and the target that it is about."""
    return re.findall(r"\w+", statement)[:2]


def _mention(paths: Collection[str], *, stems: bool) -> re.Pattern[str]:
    names = {path.rpartition("/")[2] for path in paths}
    names |= {name.partition(".")[0] for name in names if stems} - {""}
    return re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w-])" if names else "(?!)")
