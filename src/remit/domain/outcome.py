"""How each request of a ticket ended: the first one, and each follow-up."""

from typing import Literal

from remit.domain.caveats import Caveat
from remit.domain.conversation import Usage
from remit.domain.criteria import Criteria
from remit.domain.diff import Size
from remit.domain.frozen import Frozen
from remit.domain.probes import Probes

Status = Literal["draft", "todo", "running", "waiting", "done", "failed", "stopped"]


class Outcome(Frozen):
    """Every figure is of this request alone."""

    by: str
    request: str
    status: Status = "todo"
    reason: str = ""
    commit: str | None = None
    branch: str | None = None
    files: tuple[str, ...] = ()
    size: Size | None = None
    criteria: Criteria = Criteria()
    caveats: tuple[Caveat, ...] = ()
    usage: Usage = Usage()


class Snapshot(Frozen):
    """The fields of a ticket that a follow-up overwrites as it works."""

    reason: str
    delivered: bool
    branch: str | None
    files: tuple[str, ...]
    size: Size | None
    criteria: Criteria
    caveats_by_criterion: dict[str, tuple[Caveat, ...]]
    probes: Probes
