"""Events of `--best-of`."""

from typing import TYPE_CHECKING, Literal

from remit.domain.contender import Contender
from remit.domain.frozen import Frozen

if TYPE_CHECKING:
    from remit.domain.events import Event


class Contended(Frozen):
    """An event of one contender's own run. The chosen contender's become part of the ticket's history."""

    kind: Literal["contended"] = "contended"
    contender: int
    event: "Event"


class ContenderChanged(Frozen):
    """A contender started, ended, was tried on its rivals' tests, or was chosen."""

    kind: Literal["contender_changed"] = "contender_changed"
    contender: Contender
