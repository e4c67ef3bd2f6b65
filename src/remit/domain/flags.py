"""What a guard found in a change. It lands only if a person accepts it."""

from remit.domain.frozen import Frozen


class Flag(Frozen):
    kind: str
    path: str
    text: str
    """A whole clause, such as `data.bin is 110 MB`. It never holds a secret."""
    fingerprint: str = ""
    """Tells apart two findings of one kind in one file, so that accepting one does not accept the other."""

    @property
    def id(self) -> str:
        return f"{self.kind} {self.fingerprint} in {self.path}" if self.fingerprint else f"{self.kind} {self.path}"
