"""Checking a commit against its receipt, with no model and no database.

Anyone who can push can write a note, so a receipt is never allowed to loosen the sandbox:
network, carry folders and install commands come from the person who verifies.
"""

import itertools
import json
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from remit.app import App
from remit.domain.criteria import Criterion
from remit.domain.errors import RemitError
from remit.domain.order import SandboxChoice
from remit.domain.receipt import SEAL_TRAILER, Batch, Receipt, seal
from remit.domain.wording import listed, printable
from remit.gate import evidence
from remit.gate.batch import check_batch
from remit.gate.caveats import caveats_of
from remit.gate.gaps import describe_doubts
from remit.gate.gate import Examination, Gate
from remit.gate.prover import Prover
from remit.gate.scope import out_of_scope
from remit.git import Change, Repository
from remit.git.repository import NOTES
from remit.git.trees import OBJECT_ID
from remit.sandbox import choose, remove_tree
from remit.workspace.target import checkout_order


class _Invalid(Exception):
    pass


@dataclass(frozen=True)
class Verifier:
    app: App
    repo: Repository
    sandbox: SandboxChoice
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
            refused, verified = await self._examine(receipt)
        except RemitError as error:
            refused, verified = {}, Criterion(ok=False, evidence=str(error))
        if refused:
            why = listed(f"{printable(change.path)} ({reason})" for change, reason in refused.items())
            yield "in_scope", Criterion(ok=False, evidence=why)
            return
        yield "in_scope", evidence.in_scope(receipt.mandate, (), receipt.ticket)
        yield "verified", verified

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
        if receipt.batch:
            await self._require_batch(commit, receipt, receipt.batch)
        return receipt

    async def _require_batch(self, commit: str, receipt: Receipt, batch: Batch) -> None:
        repo, named = self.repo, (batch.alone_parent, batch.base, batch.last_commit)
        if not all(OBJECT_ID.fullmatch(name) for name in named):
            raise _Invalid("the note is not a receipt that this version of Remit can read")
        if not await repo.has(batch.last_commit):
            raise _Invalid(f"it landed in a batch, whose last commit {batch.last_commit[:7]} is not here. Fetch it")
        line = (batch.alone_parent, batch.base, receipt.parent, commit, batch.last_commit)
        is_in_order = all([await repo.is_ancestor(*pair) for pair in itertools.pairwise(line)])
        if not is_in_order or await repo.trees.id(batch.last_commit) != batch.tree:
            raise _Invalid("it is not part of the batch that it names")
        if await repo.trees.merge(receipt.parent, batch.alone_parent, receipt.tree) != (batch.alone_tree, ()):
            raise _Invalid("its change is not the one that was checked alone")

    async def _examine(self, receipt: Receipt) -> tuple[dict[Change, str], Criterion]:
        """Returns what is out of scope, and the result of the checks on each tree that the receipt names."""
        order, _ = await checkout_order(self.repo, self.sandbox)
        mandate, batch = receipt.mandate, receipt.batch
        folder = Path(tempfile.mkdtemp(prefix="remit-verify-")).resolve()
        try:
            prover = Prover(self.app.workspace(self.repo, order, folder, mandate.checks), self.network)
            base, tree = (batch.alone_parent, batch.alone_tree) if batch else (receipt.parent, receipt.tree)
            examined = await Gate(prover).examine(base, tree, mandate)
            verified = self._verified(receipt, examined)
            if examined.refused or verified.ok is False or not batch:
                return examined.refused, verified
            result = await check_batch(prover, batch.base, batch.tree, mandate, [examined.rows])
        finally:
            remove_tree(folder)
        changes = await self.repo.trees.changes(receipt.parent, receipt.tree)
        refused = await out_of_scope(self.repo, mandate, receipt.parent, changes)
        if result.problem:
            return refused, Criterion(ok=False, evidence=f"at the batch's last commit, {result.problem}")
        return refused, evidence.verified_in_batch(mandate, examined.rows, result.rows, len(batch.tickets))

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
