"""The table of the kinds of sandbox, and the choice among them."""

import sys

from remit.domain.errors import RemitError
from remit.sandbox.kinds.bubblewrap import Bubblewrap
from remit.sandbox.kinds.container import OWN_CONTAINER, Container
from remit.sandbox.kinds.none import Unconfined
from remit.sandbox.kinds.proof import NotConfined
from remit.sandbox.kinds.seatbelt import Seatbelt
from remit.sandbox.layout import Kind

KINDS = {kind.name: kind for kind in (Bubblewrap(), Seatbelt(), Container(), Unconfined())}

_CONTAINER = "To run commands in a container, with Podman or Docker, pass --sandbox container."
_NONE = "To run commands unconfined, with all of your own access, pass --sandbox none."


def choose(wanted: str) -> Kind:
    """Return the kind to use for `auto` or for a kind's name. Raise, with the fix, if it cannot start here."""
    default, other_way = (Seatbelt.name, OWN_CONTAINER) if sys.platform == "darwin" else (Bubblewrap.name, _CONTAINER)
    kind = KINDS[default if wanted == "auto" else wanted]
    try:
        problem = kind.problem()
    except NotConfined as failure:
        problem = str(failure)
    if problem:
        ways_out = [other_way, _NONE] if wanted == "auto" else [_NONE]
        raise RemitError("\n".join([f"no sandbox can start: {problem}", *ways_out]))
    return kind.name
