"""What probing found: whether the tests notice when the change is made wrong."""

from remit.domain.frozen import Frozen


class Unnoticed(Frozen):
    path: str
    line: int
    change: str
    """Such as `>= to >`."""


class Probes(Frozen):
    tried: int = 0
    """Those that were caught or went unnoticed. One that did not build or never ended is not counted."""
    caught: int = 0
    unnoticed: tuple[Unnoticed, ...] = ()
    unreached: tuple[str, ...] = ()
    """The places that were not probed, such as `shop/cart.py:12-15`."""
    reason: str = ""
    """Why they were not."""
