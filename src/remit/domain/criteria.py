"""The five criteria that finished work must meet, each with the host's evidence."""

from typing import Literal

from remit.domain.frozen import Frozen

CriterionName = Literal["implemented", "committed", "merged", "verified", "in_scope"]


class Criterion(Frozen):
    ok: bool | None = None
    """None where it was not reached or does not apply."""
    evidence: str = ""


class Criteria(Frozen):
    implemented: Criterion = Criterion()
    committed: Criterion = Criterion()
    merged: Criterion = Criterion()
    verified: Criterion = Criterion()
    in_scope: Criterion = Criterion()
