"""Landing several tickets at once: a commit for each, one run of the checks, and one move of the target."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.receipt import Batch
from remit.domain.wording import listed
from remit.gate import evidence
from remit.gate.batch import BatchResult, check_batch, may_share
from remit.gate.guards import inspect
from remit.gate.prover import Prover
from remit.gate.scope import out_of_scope
from remit.git.checkouts import require_no_overlap, update_checkouts
from remit.run.landing import Candidate, Landing, Sealed, note_for
from remit.sandbox import remove_tree
from remit.store import Journal, NewRequest
from remit.workspace.hooks import HookRefused, run_hooks


@dataclass(eq=False)
class Member:
    """A ticket in the merge queue, whose work has passed the gate alone."""

    landing: Landing
    prover: Prover
    candidate: Candidate
    is_waiting: bool = True
    goes_alone: bool = False
    """A batch could not take it. At the front of the queue it meets the cause itself."""
    landed: Sealed | None = None
    """Its commit, once that is on the target and in the user's checkout."""
    woken: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def journal(self) -> Journal:
        return self.landing.journal

    async def finish(self) -> bool:
        """After its batch has moved the target. Returns whether the work is delivered."""
        if not self.landed:
            return await self.landing.recover()
        await self.landing.record_merge(self.landed)
        return True

    def can_join(self, other: "Member") -> bool:
        mandate = self.journal.ticket.mandate
        return not self.goes_alone and may_share(mandate, self.candidate.rows) and self._terms == other._terms

    @property
    def _terms(self) -> object:
        ticket, workspace = self.journal.ticket, self.landing.workspace
        mandate, detection = ticket.mandate, (workspace.checks_detected, workspace.skip_checks)
        grants = mandate.allows("network"), mandate.allows("edit_dependencies")
        return mandate.checks, mandate.tests, grants, workspace.conditions, detection, ticket.order.in_pull_request


class Stack:
    """The members' changes, each on top of the one before. The first member's task does all the work."""

    def __init__(self, leader: Member, base: str) -> None:
        self.members: list[Member] = []
        self._leader = leader
        self._base = base
        self._tip = base
        self._trees: list[str] = []
        # Caches of its own, since the others' code must not write to those on which the leader's checks rely.
        self._caches = leader.landing.workspace.folder / "batch"
        self._workspace = replace(leader.landing.workspace, caches=self._caches)
        self._repo = self._workspace.repo

    async def add(self, member: Member) -> None:
        """Takes it only if all that the gate found of it alone, but for the checks, still holds on top."""
        with suppress(RemitError, NewRequest, HookRefused):
            if tree := await self._on_top(member):
                self._tip = await self._repo.trees.commit(tree, self._tip, "candidate")
                self._trees.append(tree)
                self.members.append(member)
                return
        member.goes_alone = True

    async def check(self) -> BatchResult:
        journal, tree = self._leader.journal, self._trees[-1]
        prover = replace(
            self._leader.prover,
            workspace=self._workspace,
            cells={key: cell for key, cell in self._leader.prover.cells.items() if cell.passed},
            on_cell=lambda purpose, cell: journal.record(events.CheckRan(purpose="batch", cell=cell)),
            on_reuse=lambda known: None,
        )
        try:
            alone = [member.candidate.rows for member in self.members]
            result = await check_batch(prover, self._base, tree, journal.ticket.mandate, alone)
        except RemitError as error:  # Such as manifests that install alone and not together.
            result = BatchResult((), str(error).partition("\n")[0])
        finally:
            await asyncio.to_thread(remove_tree, self._caches)
        for member in self.members:
            with suppress(RemitError):
                if member.is_waiting:
                    member.journal.record(events.Batched(tickets=self._tickets, tree=tree, problem=result.problem))
        return result

    async def land(self, result: BatchResult) -> bool:
        """False if the target has moved, or if a member may no longer land."""
        repo, target, commits = self._repo, self._leader.journal.ticket.order.target, list[Sealed]()
        member = self._leader
        try:
            for member, tree in zip(self.members, self._trees, strict=True):
                commits.append(await self._seal(member, commits[-1].commit if commits else self._base, tree, result))
            member, last = self._leader, commits[-1].commit
            async with repo.lock():
                await require_no_overlap(repo, target, await repo.trees.changes(self._base, last))
                for sealed in commits:
                    assert sealed.receipt.batch
                    batch = sealed.receipt.batch.model_copy(update={"last_commit": last})
                    await repo.add_note(sealed.commit, note_for(sealed.receipt.model_copy(update={"batch": batch})))
                for member, sealed in zip(self.members, commits, strict=True):
                    _require_waiting(member)
                    # The store refuses this event from an old attempt, and after a request to stop.
                    member.journal.record(
                        events.Landing(
                            commit=sealed.commit,
                            parent=sealed.receipt.parent,
                            changes=sealed.changes,
                            batch=(self._base, last),
                        )
                    )
                member = self._leader
                if not await repo.move(target, last, self._base, f"land {listed(self._tickets, 20)}"):
                    return False
                with suppress(RemitError):  # Each member then tries it, and meets the cause itself.
                    await update_checkouts(repo, target, self._base, last)
                    for member, sealed in zip(self.members, commits, strict=True):
                        member.landed = sealed
        except (RemitError, NewRequest):
            member.goes_alone = True
            return False
        self._leader.prover.shared.add(self._tickets[-1], (row.new_tests for row in result.rows))
        return True

    @property
    def _tickets(self) -> tuple[str, ...]:
        return tuple(member.journal.ticket.id for member in self.members)

    async def _on_top(self, member: Member) -> str | None:
        repo, trees, own, ticket = self._repo, self._repo.trees, member.candidate, member.journal.ticket
        member.journal.require_no_new_request()
        tree, conflicts = await trees.merge(own.base, self._tip, own.tree)
        # The verdict and any approval are of this very diff.
        if conflicts or await trees.patch_digest(self._tip, tree) != await trees.patch_digest(own.base, own.tree):
            return None
        # `verify` must be able to make the tree that was checked alone, from what the target has.
        is_undoable = await trees.merge(self._tip, own.base, tree) == (own.tree, ())
        if not (is_undoable and await repo.is_ancestor(own.base, self._base)):
            return None
        changes = await trees.changes(self._tip, tree)
        flags = (await inspect(repo, self._tip, tree)).flags
        if await out_of_scope(repo, ticket.mandate, self._tip, changes) or not all(map(ticket.mandate.accepts, flags)):
            return None
        await require_no_overlap(repo, ticket.order.target, changes)
        network = member.prover.network
        await run_hooks(self._workspace, self._tip, tree, ticket.order.target, own.message, network=network)
        return tree

    async def _seal(self, member: Member, parent: str, tree: str, result: BatchResult) -> Sealed:
        _require_waiting(member)
        journal, own = member.journal, member.candidate
        measured = next(each for each in reversed(journal.all(events.Measured)) if each.name == "verified")
        verified = evidence.verified_in_batch(journal.ticket.mandate, own.rows, result.rows, len(self.members))
        journal.record(measured.model_copy(update={"criterion": verified}))
        batch = Batch(
            tickets=self._tickets,
            alone_parent=own.base,
            alone_tree=own.tree,
            base=self._base,
            tree=self._trees[-1],
            proof=tuple(map(evidence.proof, result.rows)),
        )
        return await member.landing.seal(replace(own, base=parent, tree=tree), batch)


def _require_waiting(member: Member) -> None:
    if not member.is_waiting:
        raise RemitError(f"{member.journal.ticket.id} has left the queue")


async def stacked(members: Sequence[Member], base: str) -> Stack:
    """Empty if the first member cannot be in a batch."""
    stack = Stack(members[0], base)
    for member in members:
        await stack.add(member)
        if not stack.members:
            break
    return stack
