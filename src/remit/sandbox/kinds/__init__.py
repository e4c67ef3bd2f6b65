"""The table of the kinds of sandbox, and the choice among them."""

import sys

from remit.domain.errors import RemitError
from remit.sandbox.kinds.bubblewrap import Bubblewrap
from remit.sandbox.kinds.none import Unconfined
from remit.sandbox.kinds.seatbelt import Seatbelt
from remit.sandbox.layout import Kind

KINDS = {kind.name: kind for kind in (Bubblewrap(), Seatbelt(), Unconfined())}

_DEFAULT = Seatbelt.name if sys.platform == "darwin" else Bubblewrap.name
_WAY_OUT = "To run commands unconfined, with all of your own access, pass --sandbox none."


def choose(wanted: str) -> Kind:
    """Return the kind to use for `auto` or for a kind's name. Raise, with the fix, if it cannot start here."""
    kind = KINDS[_DEFAULT if wanted == "auto" else wanted]
    if problem := kind.problem():
        raise RemitError(f"no sandbox can start: {problem}\n{_WAY_OUT}")
    return kind.name
