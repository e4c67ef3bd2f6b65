"""The work, and the gate."""

from typing import Literal

from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.criteria import Criterion, CriterionName
from remit.domain.frozen import Frozen
from remit.domain.proof import Cell


class Installing(Frozen):
    kind: Literal["installing"] = "installing"
    command: str


class SetUpProven(Frozen):
    """The checks start on the target."""

    kind: Literal["set_up_proven"] = "set_up_proven"
    added: tuple[str, ...] = ()
    """The checks that the project's CI gave."""
    left_out: tuple[LeftOut, ...] = ()
    builds: tuple[str, ...] = ()


class Pending(Frozen):
    kind: Literal["pending"] = "pending"
    files: tuple[str, ...]


class Kept(Frozen):
    """The work so far is on a branch."""

    kind: Literal["kept"] = "kept"
    branch: str
    commit: str
    base: str
    """The commit of the target that the work stands on."""
    files: tuple[str, ...]
    diff: str
    """A blob."""


class SetAside(Frozen):
    kind: Literal["set_aside"] = "set_aside"
    reasons: dict[str, str]
    """Why, for each path."""
    patch: str
    """A blob."""


class Conflicted(Frozen):
    kind: Literal["conflicted"] = "conflicted"
    paths: tuple[str, ...]


class CheckRan(Frozen):
    kind: Literal["check_ran"] = "check_ran"
    purpose: str
    cell: Cell


class Judged(Frozen):
    kind: Literal["judged"] = "judged"
    done: bool
    gaps: tuple[str, ...] = ()
    unrequested: tuple[str, ...] = ()


class Attachment(Frozen):
    name: str
    media_type: str
    blob: str


class Reviewed(Frozen):
    """A persona tried the finished work. The same `key` is not reviewed twice."""

    kind: Literal["reviewed"] = "reviewed"
    persona: str
    key: str
    summary: str
    findings: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()


class Measured(Frozen):
    kind: Literal["measured"] = "measured"
    name: CriterionName
    criterion: Criterion
    caveats: tuple[Caveat, ...] = ()


class SentBack(Frozen):
    kind: Literal["sent_back"] = "sent_back"
    reason: str
    doubts: tuple[str, ...] = ()
    """Tests that become a question if they still stand next time."""


class Landing(Frozen):
    """Written before the ref moves, so that a resumed run can find out whether it did."""

    kind: Literal["landing"] = "landing"
    commit: str
    parent: str


class Delivered(Frozen):
    kind: Literal["delivered"] = "delivered"
    commit: str | None = None
    branch: str | None = None
    report: str | None = None
