"""What a panel concludes. Only the host sets `verified`, never a model."""

from typing import Literal

from remit.domain.frozen import Frozen

Ruling = Literal["real", "avoidable", "exaggerated"]
Fix = Literal["easy", "moderate", "hard"]
Weight = Literal["high", "medium", "low"]


class Quoted(Frozen):
    quote: str
    members: tuple[str, ...]
    """The members in whose statements the host found the quote."""
    verified: bool


class Fault(Quoted):
    claim: str
    ruling: Ruling
    fix: Fix


class Evidence(Quoted):
    supports: bool
    observed: bool


class Finding(Quoted):
    title: str
    detail: str
    weight: Weight
    path: str | None = None
    line: int | None = None
    located: bool | None = None
    """Whether that file has such a line. None where the host did not look."""


class Standing(Frozen):
    """How one option came out."""

    number: int
    option: str
    rank: int | None = None
    """Tied options share a rank. None for every option, if any was not fully scored."""
    points: float | None = None
    scores: dict[str, int] = {}  # noqa: RUF012 (pydantic copies defaults)
    faults: tuple[Fault, ...] = ()
    concessions: tuple[Quoted, ...] = ()
    evidence: tuple[Evidence, ...] = ()

    @property
    def real_faults(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.verified and fault.ruling == "real"]


class Tally(Frozen):
    votes: dict[str, tuple[str, ...]]
    """Each answer's voters, with the most popular answer first."""
    winner: str | None
    tied: tuple[str, ...]
    minority: dict[str, str]
    """The whole statement of each member who was outvoted."""
    uncounted: tuple[str, ...]


class Break(Frozen):
    member: str
    title: str
    script: str
    symptom: str
    output: str
    reproduced: bool
    reason: str


class Result(Frozen):
    summary: str = ""
    judged: bool = False
    simulated: bool = False
    ranking: tuple[Standing, ...] = ()
    findings: tuple[Finding, ...] = ()
    tally: Tally | None = None
    breaks: tuple[Break, ...] = ()
    unraised: tuple[str, ...] = ()
    confirm_first: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
