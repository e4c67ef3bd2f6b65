"""The branch on which a ticket's work is kept."""

import itertools

from remit.domain import events
from remit.domain.deliveries import deliveries
from remit.domain.errors import CannotStart, Pause
from remit.domain.wording import headline, printable
from remit.git import Clone, Repository
from remit.git.checkouts import checked_out
from remit.git.clone import CHECKPOINTS
from remit.git.process import Unwritable
from remit.run.figures import measure
from remit.store import Journal

_TRAILER = "Remit-Work"


class Branch:
    """Only a branch whose tip is this ticket's own commit is ever moved or deleted. Others are a person's."""

    def __init__(self, journal: Journal, repo: Repository) -> None:
        self._journal = journal
        self._repo = repo
        # Other state folders count tickets from 1 too.
        self._trailer_value = f"{journal.ticket.id} {journal.ticket.opened_at.isoformat()}"
        self._kept_tree: tuple[str, str] | None = None

    @property
    def kept(self) -> events.Kept | None:
        """The latest work that has not been delivered."""
        return next(reversed(self._journal.since(events.Delivered, events.Kept)), None)

    async def latest(self) -> tuple[str, str] | None:
        """The base and the commit to carry on from."""
        kept, ticket = self.kept, self._journal.ticket
        if not ticket.mandate.read_only and (folder := self._repo.unwritable_folder()):
            raise CannotStart(str(Unwritable(folder, then="try again")))  # before a model is paid
        if kept is None:
            # A follow-up builds on delivered work that is not merged yet.
            if shared := await self.shared_tip():
                return shared, shared
            unmerged = ticket.commit if ticket.delivered_on else None
            if unmerged and not await self._repo.find_commit(unmerged):
                raise _gone(ticket.delivered_on, unmerged)
            return (await self._repo.describe(unmerged, "%P"), unmerged) if unmerged else None
        # The branch moves before that is recorded, so it may be the newer of the two.
        if (tip := await self._repo.tip(kept.branch)) and await self._is_ours(tip):
            return await self._repo.describe(tip, "%P"), tip
        if not await self._repo.find_commit(kept.commit):
            raise _gone(kept.branch, kept.commit)
        return kept.base, await self.persons_tip(kept) or kept.commit

    async def shared_tip(self) -> str | None:
        """The tip of the delivered branch, if it has a person's commits that the target lacks.

        A follow-up then goes on top of it, or of its merge with the target. Those commits are not the ticket's to
        judge, set aside or rewrite.
        """
        repo, ticket = self._repo, self._journal.ticket
        if not (ticket.delivered_on and ticket.commit):
            return None
        tip = await repo.tip(ticket.delivered_on) or ticket.commit
        is_alone = tip == ticket.commit and not deliveries(self._journal.events)[-1].event.on_top
        if is_alone or not await repo.has(tip) or await repo.contains(ticket.order.target, tip):
            return None
        merges = self._journal.since(events.Delivered, events.TargetMerged)
        return next((merge.commit for merge in reversed(merges) if merge.tip == tip), tip)

    def tip_under(self, base: str) -> str:
        """Where the delivered branch must still be, for work on this base to land on it."""
        merges = self._journal.since(events.Delivered, events.TargetMerged)
        return next((merge.tip for merge in merges if merge.commit == base), base)

    async def persons_tip(self, kept: events.Kept) -> str | None:
        """The branch's tip, if a person has added commits to the work."""
        tip = await self._repo.tip(kept.branch)
        return tip if tip != kept.commit and await self._repo.contains(kept.branch, kept.commit) else None

    async def keep(self, base: str, tree: str) -> None:
        ticket, trees = self._journal.ticket, self._repo.trees
        self._kept_tree = self._kept_tree or await self._already_kept(base)
        if (base, tree) == self._kept_tree:
            return
        subject = f"{ticket.id}, not verified: {printable(headline(ticket.order.request, 50))}"
        # A forge must not run a pipeline, with its secrets, on work that has passed no gate.
        body = "[skip ci]\n\n" if isinstance(self._repo, Clone) else ""
        commit = await trees.commit(tree, base, f"{subject}\n\n{body}{_TRAILER}: {self._trailer_value}\n")
        files = tuple(printable(change.path) for change in await trees.changes(base, tree))
        changes = await measure(self._journal, self._repo, base, commit)
        branch, diff = await self.point_at(commit, is_checkpoint=True), changes.own.text
        self._journal.record(
            events.Kept(branch=branch, commit=commit, base=base, files=files, diff=diff, changes=changes)
        )
        self._kept_tree = (base, tree)

    async def point_at(self, commit: str, *, is_checkpoint: bool = False) -> str:
        """Returns the branch's name: `remit/ID`, or the nearest that is free."""
        repo, ticket = self._repo, self._journal.ticket
        self._journal.confirm()
        may_stay = ticket.branch and (is_checkpoint or not ticket.branch.startswith(CHECKPOINTS))
        if ticket.branch and may_stay and await self._move(ticket.branch, commit):
            return ticket.branch
        if is_checkpoint and isinstance(repo, Clone):
            stem = CHECKPOINTS + ticket.id
        else:  # A branch called `remit` takes the place of the folder.
            stem = f"remit-{ticket.id}" if await repo.tip("remit") else f"remit/{ticket.id}"
        for number in itertools.count(1):
            if await self._move(name := stem if number == 1 else f"{stem}-{number}", commit):
                break
        return name

    async def deliver(self, commit: str) -> str:
        """After a follow-up, the new commit takes the place of the one delivered before, if nobody built on that."""
        repo, ticket = self._repo, self._journal.ticket
        earlier = ticket.delivered_on
        is_free = earlier and not await checked_out(repo, earlier)
        if earlier and is_free and await repo.move(earlier, commit, ticket.commit, f"deliver {ticket.id}"):
            await self.drop()
            return earlier
        name = await self.point_at(commit)
        if name != ticket.branch and (ticket.branch or "").startswith(CHECKPOINTS):
            await self.drop()
        return name

    async def drop(self) -> None:
        name = self._journal.ticket.branch
        if name and (tip := await self._repo.tip(name)) and await self._is_ours(tip):
            await self._repo.delete_branch(name)

    async def _already_kept(self, base: str) -> tuple[str, str] | None:
        """The base and the tree that the branch already has. None if it is gone, or newer than its last event."""
        kept = self.kept
        if kept is None:
            return base, await self._repo.trees.id(base)
        tip = await self._repo.tip(kept.branch)
        if tip != kept.commit and (tip is None or await self._is_ours(tip)):
            return None
        tree = await self._repo.git.maybe("rev-parse", "-q", "--verify", f"{kept.commit}^{{tree}}")
        return (kept.base, tree) if tree else None

    async def _move(self, name: str, commit: str) -> bool:
        if any(name == delivered.branch for delivered in self._journal.all(events.Delivered)):
            return False  # It may have a pull request, even if it is gone from here.
        tip = await self._repo.tip(name)
        if tip and (not await self._is_ours(tip) or await checked_out(self._repo, name)):
            return tip == commit
        return await self._repo.move(name, commit, tip, f"keep {self._journal.ticket.id}")

    async def _is_ours(self, commit: str) -> bool:
        if any(kept.commit == commit for kept in self._journal.all(events.Kept)):
            return True
        # A person's amend keeps the message, and changes the committer.
        found = await self._repo.describe(commit, f"%cn %(trailers:key={_TRAILER},valueonly)")
        return found.strip() == f"Remit {self._trailer_value}"


def _gone(branch: str | None, commit: str) -> Pause:
    return Pause(
        f"the work so far was on {branch}, which no longer has it.\nRestore that branch to {commit[:7]}, then resume."
    )
