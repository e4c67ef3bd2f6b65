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


class Batch(Frozen):
    """For a commit that landed with others. Its own tree was not checked, and the target never pointed at it,
    unless it is the last. Two trees were checked: the change alone, and the whole batch.
    """

    tickets: tuple[str, ...]
    alone_parent: str
    alone_tree: str
    """The same change on `alone_parent`. The receipt's own `proof` is of this tree."""
    base: str
    """Where the target was before the batch."""
    tree: str
    proof: tuple[Proof, ...]
    last_commit: str = ""
    """It has `tree`. The seal cannot cover it, since that commit's id depends on this one's."""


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
    batch: Batch | None = None
    image: str | None = None
    hosts: tuple[str, ...] = ()
    """What commands could reach. `verify` takes neither of these two from here."""


def seal(receipt: dict[str, Any]) -> str:
    """Returns the receipt's digest for the commit message: a note can be rewritten in place, and a commit cannot.

    It covers the JSON as stored, so adding fields later does not invalidate old digests.
    """
    if receipt.get("batch"):
        receipt = receipt | {"batch": receipt["batch"] | {"last_commit": ""}}
    return "sha256:" + hashlib.sha256(json.dumps(receipt, sort_keys=True).encode()).hexdigest()
