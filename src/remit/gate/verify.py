"""Checking a commit against its receipt, with no model and no database.

Anyone who can push can write a note, so a receipt is never allowed to loosen the sandbox:
network, carry folders and install commands come from the person who verifies.
"""

import json
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from remit.app import App
from remit.domain.criteria import Criterion
from remit.domain.errors import RemitError
from remit.domain.receipt import SEAL_TRAILER, Receipt, seal
from remit.domain.wording import listed, printable
from remit.gate import evidence
from remit.gate.caveats import caveats_of
from remit.gate.gaps import describe_doubts
from remit.gate.gate import Examination, Gate
from remit.gate.prover import Prover
from remit.git import Repository
from remit.git.repository import NOTES
from remit.sandbox import choose, remove_tree
from remit.workspace.target import checkout_order


class _Invalid(Exception):
    pass


@dataclass(frozen=True)
class Verifier:
    app: App
    repo: Repository
    sandbox: Literal["auto", "none"]
    network: bool

    async def find_commit(self, name: str) -> str:
        if commit := await self.repo.find_commit(name):
            return commit
        raise RemitError(f"{self.repo.name} has no commit {name!r}.\nName one as git does, such as HEAD.")

    async def steps(self, commit: str) -> AsyncIterator[tuple[str, Criterion]]:
        """The receipt, the scope and the checks, in that order, up to the first that does not hold."""
        try:
            receipt = await self._receipt(commit)
        except _Invalid as error:
            yield "receipt", Criterion(ok=False, evidence=str(error))
            return
        who = f"{receipt.ticket}, asked by {receipt.mandate.requester}, sandbox: {receipt.sandbox}"
        yield "receipt", Criterion(ok=True, evidence=who)

        choose(self.sandbox)
        try:
            examined = await self._examine(receipt)
        except RemitError as error:
            yield "in_scope", evidence.in_scope(receipt.mandate, (), receipt.ticket)
            yield "verified", Criterion(ok=False, evidence=str(error))
            return
        if examined.refused:
            why = listed(f"{printable(change.path)} ({reason})" for change, reason in examined.refused.items())
            yield "in_scope", Criterion(ok=False, evidence=why)
            return
        yield "in_scope", evidence.in_scope(receipt.mandate, (), receipt.ticket)
        yield "verified", self._verified(receipt, examined)

    async def _receipt(self, commit: str) -> Receipt:
        note = await self.repo.note(commit)
        if note is None:
            raise _Invalid(f"the commit has none. In a clone, get them with `git fetch origin {NOTES}:{NOTES}`")
        try:
            stored = json.loads(note)
            receipt = Receipt.model_validate(stored)
        except (ValueError, RecursionError):
            raise _Invalid("the note is not a receipt that this version of Remit can read") from None
        facts = await self.repo.describe(commit, f"%T%n%P%n%(trailers:key={SEAL_TRAILER},valueonly)")
        tree, parents, *seals = facts.split("\n")
        if (tree, parents) != (receipt.tree, receipt.parent):
            raise _Invalid("it was written for another commit, before an amend or a rebase")
        if seal(stored) not in seals:
            raise _Invalid("it was changed after the commit was made")
        return receipt

    async def _examine(self, receipt: Receipt) -> Examination:
        order, _ = await checkout_order(self.repo, self.sandbox)
        folder = Path(tempfile.mkdtemp(prefix="remit-verify-")).resolve()
        try:
            prover = Prover(self.app.workspace(self.repo, order, folder, receipt.mandate.checks), self.network)
            return await Gate(prover).examine(receipt.parent, receipt.tree, receipt.mandate)
        finally:
            remove_tree(folder)

    def _verified(self, receipt: Receipt, examined: Examination) -> Criterion:
        rows, found = examined.rows, examined.findings
        if not (found.failures or found.needs_approval):
            verified = evidence.verified(receipt.mandate, rows)
            unrun = [
                caveat.text for caveat in caveats_of(receipt.mandate, rows, "") if caveat.kind == "unchecked" and rows
            ]
            return verified.model_copy(update={"evidence": "; ".join([verified.evidence, *unrun])})
        why = "; ".join(failure.text for failure in found.failures) or describe_doubts(found)
        if receipt.mandate.allows("network") and not self.network:
            why += ". The run had network: to verify with it, pass --network"
        return Criterion(ok=False, evidence=why)
