"""What a guard found in a change. It lands only if a person accepts it."""

from typing import Self

from remit.domain.frozen import Frozen
from remit.domain.secrets import redacted
from remit.domain.wording import visible


class Flag(Frozen):
    kind: str
    path: str
    text: str
    """A whole clause, such as `data.bin is 110 MB`. It never holds a secret."""
    fingerprint: str = ""
    """Tells apart two findings of one kind in one file, so that accepting one does not accept the other."""

    @classmethod
    def about(cls, kind: str, path: str, text: str, fingerprint: str = "") -> Self:
        """For a path and a text with a repository's names in them, which may hold any character."""
        path, text = (redacted(visible(each)) for each in (path, text))
        return cls(kind=kind, path=path, text=text, fingerprint=fingerprint)

    @property
    def id(self) -> str:
        return f"{self.kind} {self.fingerprint} in {self.path}" if self.fingerprint else f"{self.kind} {self.path}"
