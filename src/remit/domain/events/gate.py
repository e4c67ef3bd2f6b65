"""Events of the set-up and the gate."""

from typing import Literal

from remit.domain.attachment import Attachment as Attachment
from remit.domain.baseline import Baseline
from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.criteria import Criterion, CriterionName
from remit.domain.diff import Changes, StoredDiff
from remit.domain.frozen import Frozen
from remit.domain.probes import Probes
from remit.domain.proof import Cell


class Installing(Frozen):
    kind: Literal["installing"] = "installing"
    command: str


class SetUpProven(Frozen):
    """The project installed, and its checks started, on the target."""

    kind: Literal["set_up_proven"] = "set_up_proven"
    added: tuple[str, ...] = ()
    """The checks taken from the project's CI."""
    left_out: tuple[LeftOut, ...] = ()
    builds: tuple[str, ...] = ()
    baselines: tuple[Baseline, ...] = ()


class Pending(Frozen):
    """The files that the work has changed so far."""

    kind: Literal["pending"] = "pending"
    files: tuple[str, ...]


class Kept(Frozen):
    """The work so far was saved on a branch."""

    kind: Literal["kept"] = "kept"
    branch: str
    commit: str
    base: str
    """The target's commit that the work is based on."""
    files: tuple[str, ...]
    diff: str
    """A blob id."""
    changes: Changes | None = None

    @property
    def own(self) -> StoredDiff:
        return self.changes.own if self.changes else StoredDiff(text=self.diff, patch=self.diff)


class SetAside(Frozen):
    """Changes were taken out of the work, and saved as a patch."""

    kind: Literal["set_aside"] = "set_aside"
    reasons: dict[str, str]
    """The reason for each path, or for each hunk as `path#N`."""
    patch: str
    """A blob id."""
    diff: StoredDiff | None = None

    @property
    def own(self) -> StoredDiff:
        return self.diff or StoredDiff(text=self.patch, patch=self.patch)


class FilesUpdated(Frozen):
    """Others' commits came into the worktree."""

    kind: Literal["files_updated"] = "files_updated"
    paths: tuple[str, ...]


class Conflicted(Frozen):
    kind: Literal["conflicted"] = "conflicted"
    paths: tuple[str, ...]


class CheckRan(Frozen):
    kind: Literal["check_ran"] = "check_ran"
    purpose: str
    cell: Cell


class BaselineReused(Frozen):
    """Another ticket had run this check on the same tree of the target."""

    kind: Literal["baseline_reused"] = "baseline_reused"
    ticket: str
    cell: Cell


class Batched(Frozen):
    """The work was checked on the target's tip together with other tickets' work."""

    kind: Literal["batched"] = "batched"
    tickets: tuple[str, ...]
    tree: str
    problem: str = ""


class TargetBusy(Frozen):
    """A person moved the target during each of several runs of the checks."""

    kind: Literal["target_busy"] = "target_busy"
    seconds: float
    """How long one try takes."""


class Probed(Frozen):
    """The result is reused for the same `key`."""

    kind: Literal["probed"] = "probed"
    key: str
    probes: Probes


class Judged(Frozen):
    """The Manager gave its verdict."""

    kind: Literal["judged"] = "judged"
    done: bool
    gaps: tuple[str, ...] = ()
    unrequested: tuple[str, ...] = ()


class Reviewed(Frozen):
    """A persona tried the finished work. The review is reused for the same `key`."""

    kind: Literal["reviewed"] = "reviewed"
    persona: str
    key: str
    summary: str
    findings: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()


class Measured(Frozen):
    """The gate evaluated one criterion."""

    kind: Literal["measured"] = "measured"
    name: CriterionName
    criterion: Criterion
    caveats: tuple[Caveat, ...] = ()


class SentBack(Frozen):
    """The work went back to the Executor."""

    kind: Literal["sent_back"] = "sent_back"
    reason: str
    doubts: tuple[str, ...] = ()
    """What goes back only once, such as obsolete tests and flagged files. If it remains, a person decides."""


class Landing(Frozen):
    """Written before the ref moves, so that a resumed run can find out whether it did."""

    kind: Literal["landing"] = "landing"
    commit: str
    parent: str
    changes: Changes | None = None
    batch: tuple[str, str] | None = None
    """In a batch, the ref moves from the first of these commits to the second."""


class Delivered(Frozen):
    kind: Literal["delivered"] = "delivered"
    commit: str | None = None
    branch: str | None = None
    report: str | None = None
    changes: Changes | None = None

    @property
    def on_top(self) -> bool:
        return self.changes is not None and self.changes.on_top
