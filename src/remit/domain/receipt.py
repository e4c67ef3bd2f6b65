"""The mandate and the evidence, as attached to a commit."""

import hashlib
import json
from typing import Any, Literal

from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.criteria import Criteria
from remit.domain.frozen import Frozen
from remit.domain.mandate import Mandate
from remit.domain.probes import Probes

SEAL_TRAILER = "Remit-Receipt"


class Proof(Frozen):
    """One check's results in words. Output stays out of receipts, because they get pushed."""

    check: str
    baseline: str | None
    old_tests: str | None
    new_tests: str
    new_tests_on_old_code: str | None
    flaky: bool = False
    assertions_protected: bool = True


class AttachmentDigest(Frozen):
    name: str
    media_type: str
    sha256: str


class Review(Frozen):
    """The review that passed the work. Its text and files stay in the store."""

    persona: str
    attachments: tuple[AttachmentDigest, ...]


class Receipt(Frozen):
    format: Literal[1] = 1
    ticket: str
    request: str
    mandate: Mandate
    target: str
    parent: str
    tree: str
    files: tuple[str, ...]
    set_aside: dict[str, str]
    proof: tuple[Proof, ...]
    criteria: Criteria
    sandbox: str
    models: dict[str, str]
    """The model that each agent used last."""
    remit_version: str
    all_models: tuple[str, ...] = ()
    """Every model that replied, fallbacks included."""
    review: Review | None = None
    agent: str | None = None
    """The outside program that was the Executor."""
    caveats: tuple[Caveat, ...] = ()
    probes: Probes = Probes()
    left_out: tuple[LeftOut, ...] = ()
    approved_by: str | None = None
    """Who approved this diff, if it was held."""


def seal(receipt: dict[str, Any]) -> str:
    """Returns the receipt's digest for the commit message: a note can be rewritten in place, and a commit cannot.

    It covers the JSON as stored, so adding fields later does not invalidate old digests.
    """
    return "sha256:" + hashlib.sha256(json.dumps(receipt, sort_keys=True).encode()).hexdigest()
