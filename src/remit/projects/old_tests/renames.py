"""When a module is renamed, the target's tests may follow it in their imports, and in nothing else."""

import re
from collections.abc import Collection, Iterable

_IMPORT = re.compile(
    r"""^\s*(import|from|(pub )?use|#\s*include|require\w*|load)\b|\bfrom ['"]|\b(require|import|mock)\(['"]"""
    r"""|^\s*(\w+ )?"[\w./-]+"\s*$"""
)


class Renames:
    def __init__(self, removed: Iterable[str], added: Iterable[str]) -> None:
        """Both are paths of source files."""
        self._gone, self._fresh = _words(removed), _words(added)

    def __bool__(self) -> bool:
        return bool(self._gone and self._fresh)

    def followed(self, old: str, new_lines: Collection[str]) -> str:
        """An old test, with each line that names a removed module as the new tests have it."""
        if not self:
            return old
        lines = old.split("\n")
        updated = {self._outline(line): line for line in new_lines if line not in lines}
        return "\n".join(
            updated.get(self._outline(line), line) if line not in new_lines and self._names_gone(line) else line
            for line in lines
        )

    def _names_gone(self, line: str) -> bool:
        return not self._gone.isdisjoint(re.findall(r"\w+", line))

    def _outline(self, line: str) -> str:
        names = "|".join(map(re.escape, self._gone | self._fresh))
        if _IMPORT.search(line):
            return re.sub(rf"\b({names})\b|[./:-]", "", line)
        # Elsewhere only a qualifier may change, so that no expected value does.
        return re.sub(rf"""(["'`]).*?\1|\b(?:{names})(?:::|\.(?=\w))""", lambda it: it[0] if it[1] else "", line)


def _words(paths: Iterable[str]) -> frozenset[str]:
    return frozenset(word for path in paths for word in re.findall(r"\w+", path))
