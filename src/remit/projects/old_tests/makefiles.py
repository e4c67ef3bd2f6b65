"""Puts a make file's check back, and keeps what the new code needs in order to build."""

import re
from collections.abc import Iterable

from remit.projects.makefile import Makefile, Statement, parse
from remit.projects.naming import is_test_file

_BUILD_INPUT = re.compile(r"[\w./$(){}-]+\.(c|cc|cpp|cxx|h|hh|hpp|s|S|f90|o|a)|-[lIL][\w./+-]+|-pthread")
_BUILD_LIST = re.compile(r"(?i)src|source|obj|head|hdr|dep|inc|lib|^(c|cxx|cpp|ld)flags$")
_COMPILER = re.compile(r"@?(\$[({](CC|CXX|LD|AR|FC)[)}]|cc|gcc|g\+\+|c\+\+|clang|clang\+\+|ar) ")
# Variables that act without being mentioned: make's own, those of its built-in rules, and the environment's.
_IMPLICIT = re.compile(
    r"\..*|SHELL|(GNU)?MAKE.*|VPATH|CC|CXX|CPP|LD.*|AR|RM|\w*FLAGS|(COMPILE|LINK)\..*|OUTPUT_OPTION|TARGET_ARCH"
    r"|LOADLIBES|\w*PATH|HOME|CI|TMPDIR|(PYTHON|PYTEST|NODE|GO|CARGO|RUST|UV_|npm_)\w*"
)


def splice_makefile(old: str, new: str, calls: Iterable[tuple[Makefile, list[str]]]) -> str:
    """Restore what these calls of make use. Return `new` itself if they would differ only in what they compile."""
    usage = _Usage(calls)
    before, after = parse(old), parse(new)
    if usage.behaviour(before) == usage.behaviour(after):
        return new
    # An old statement gives way to a new one that differs only in the sources that it lists.
    updated = {usage.outline(statement): statement for statement in after}
    outlines = [usage.outline(statement) for statement in before]
    kept = [
        updated.get(outline, statement) if outlines.count(outline) == 1 else statement
        for outline, statement in zip(outlines, before, strict=True)
    ]
    fresh = set(after) - set(kept)
    added = [statement for statement in after if statement in fresh and not usage.affects_check(statement)]
    if kept == before and not added:
        return old
    # Variables go first and rules last, so that both are in force and the default goal stays.
    ordered = [*(s for s in added if s.variable), *kept, *(s for s in added if not s.variable)]
    return "".join(f"{statement}\n" for statement in ordered)


class _Usage:
    """The targets and variables that the target's make files use to reach the check's goals."""

    def __init__(self, calls: Iterable[tuple[Makefile, list[str]]]) -> None:
        self._targets: set[str] = set()
        self._words: set[str] = set()
        statements: list[Statement] = []
        for makefile, goals in calls:
            self._targets |= makefile.reach(goals)[0] | set(makefile.files) | {"Makefile"}
            statements += makefile.statements
        # With a bare `export` or a computed name, any variable may be in use.
        self._every_variable = any(re.search(r"^export$|EXPORT_ALL|\$[({]\w*\$", str(s)) for s in statements)
        while used := set(re.findall(r"\w+", " ".join(map(str, filter(self.affects_check, statements))))) - self._words:
            self._words |= used

    def affects_check(self, statement: Statement) -> bool:
        if re.search(r"\$[({](shell|eval|file)\b|!=|^export|^override", statement.head):
            return True
        if statement.variable:
            is_used = self._words.issuperset(re.findall(r"\w+", statement.variable))
            return is_used or self._every_variable or _IMPLICIT.fullmatch(statement.variable) is not None
        if statement.targets == (".PHONY",):
            return "$" in statement.needs or not self._targets.isdisjoint(statement.needs.split())
        names = [name.removeprefix("./") for name in statement.targets]
        is_open_ended = any(re.search(r"^\.|[$%*?\[]", name) for name in names)
        return not names or is_open_ended or any(name in self._targets or is_test_file(name) for name in names)

    def behaviour(self, statements: list[Statement]) -> list[object]:
        first_rule = next((s.targets for s in statements if s.targets and s.targets[0][0] != "."), ())
        is_default = not self._targets.isdisjoint(first_rule)
        outlines = (self.outline(statement) for statement in statements if self.affects_check(statement))
        return [is_default, *(o for o in outlines if not re.fullmatch(r"(LDLIBS|\w+FLAGS) ?\+=", o))]

    def outline(self, statement: Statement) -> str:
        """Return the statement without the source files and libraries that it lists."""
        head = statement.head
        if statement.targets == (".PHONY",):
            return " ".join([".PHONY:", *(n for n in statement.needs.split() if n in self._targets or "$" in n)])
        if statement.targets:
            head = f"{' '.join(statement.targets)}: {_without_inputs(statement.needs)}"
        elif statement.variable and _BUILD_LIST.search(statement.variable):
            name, equals, value = head.partition("=")
            head = f"{name}{equals} {_without_inputs(value)}".strip()
        recipe = (_without_inputs(line) if _COMPILER.match(line) else line for line in statement.recipe)
        return "\n".join([head, *recipe])


def _without_inputs(text: str) -> str:
    def is_input(word: str) -> bool:
        return _BUILD_INPUT.fullmatch(word) is not None and not is_test_file(re.sub(r"\.o$", ".c", word))

    return " ".join(word for word in text.split() if not is_input(word))
