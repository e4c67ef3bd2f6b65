"""What probing found: whether the tests notice when the change is made wrong."""

from remit.domain.frozen import Frozen


class Unnoticed(Frozen):
    path: str
    line: int
    change: str
    """Such as `>= to >`."""


class Probes(Frozen):
    tried: int = 0
    caught: int = 0
    unnoticed: tuple[Unnoticed, ...] = ()
    unreached: tuple[str, ...] = ()
    """The places that were not probed."""
