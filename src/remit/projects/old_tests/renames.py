"""Lets the target's tests follow a renamed module in their imports, and in nothing else."""

import re
from collections.abc import Collection, Iterable

_IMPORT = re.compile(
    r"""^\s*(import|from|(pub )?use|#\s*include|require\w*|load)\b|\bfrom ['"]|\b(require|import|mock)\(['"]"""
    r"""|^\s*(\w+ )?"[\w./-]+"\s*$"""
)


class Renames:
    def __init__(self, removed: Iterable[str], added: Iterable[str]) -> None:
        """Both are paths of source files."""
        self._removed, self._added = _words(removed), _words(added)

    def __bool__(self) -> bool:
        return bool(self._removed and self._added)

    def with_new_imports(self, old: str, new_lines: Collection[str]) -> str:
        """Return an old test in which each line that names a removed module is as the new tests have it."""
        if not self:
            return old
        lines = old.split("\n")
        updated = {self._outline(line): line for line in new_lines if line not in lines}
        return "\n".join(
            updated.get(self._outline(line), line) if line not in new_lines and self._names_removed(line) else line
            for line in lines
        )

    def _names_removed(self, line: str) -> bool:
        return not self._removed.isdisjoint(re.findall(r"\w+", line))

    def _outline(self, line: str) -> str:
        names = "|".join(map(re.escape, self._removed | self._added))
        if _IMPORT.search(line):
            return re.sub(rf"\b({names})\b|[./:-]", "", line)
        # Elsewhere only a qualifier may change, so that no expected value does.
        string_or_qualifier = rf"""(["'`]).*?\1|\b(?:{names})(?:::|\.(?=\w))"""
        return re.sub(string_or_qualifier, lambda match: match[0] if match[1] else "", line)


def _words(paths: Iterable[str]) -> frozenset[str]:
    return frozenset(word for path in paths for word in re.findall(r"\w+", path))
