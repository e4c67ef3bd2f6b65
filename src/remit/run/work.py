"""A ticket's work in progress: a worktree while it runs, and a branch that outlives it."""

import asyncio
import posixpath
from collections.abc import Iterable, Mapping
from contextlib import suppress

from remit.domain import events
from remit.domain.diff import StoredDiff
from remit.domain.errors import GaveUp, Pause
from remit.domain.ticket import Ticket
from remit.domain.wording import listed, printable
from remit.gate.unrequested import labels_of
from remit.git import Change, Clone, GitError
from remit.git.merging import commit_with_targets_side, trial_merge
from remit.run.branch import Branch
from remit.sandbox import remove_tree
from remit.store import Journal
from remit.workspace.workspace import PrepareFailed, Workspace


class Work:
    def __init__(self, journal: Journal, workspace: Workspace) -> None:
        self.workspace = workspace
        self.worktree = workspace.worktree("worktree")
        self.branch = Branch(journal, workspace.repo)
        self._journal = journal
        self._repo = workspace.repo
        self._trees = workspace.repo.trees
        self._sharing = asyncio.Lock()
        self._share_failure: Pause | None = None
        self._start_commits: tuple[str, str] | None = None
        if journal.ticket.delivered_on:
            workspace.forked_from = journal.ticket.order.target
        # At once: however early this attempt ends, old files must not be kept over newer work.
        if self.worktree.base and _was_continued_elsewhere(journal):
            self.worktree.set_base("")

    @property
    def base(self) -> str:
        """The target's commit that the work is based on."""
        assert self.worktree.base
        return self.worktree.base

    async def target_tip(self) -> str:
        """What the work must land on: the target's tip, or that of a delivered branch which a person has built on."""
        order = self._journal.ticket.order
        if tip := await self.branch.shared_tip() or await self._repo.tip(order.target):
            return tip
        raise Pause(f"the target, {order.target}, is gone from {order.repo}.\nRestore the branch, then resume.")

    async def take_over(self, previous: Ticket) -> None:
        """Save and abandon the worktree if its last worker lost the lease but may still be running."""
        liveness = self._journal.store.liveness
        is_here = previous.status == "running" and previous.worker == liveness.worker
        if self.worktree.base and is_here and not liveness.is_gone(previous):
            await self.checkpoint()
            self.worktree.set_base("")
            remove_tree(self.worktree.folder)

    async def find_base(self) -> str:
        """What `base` will be once the work is open."""
        return self.worktree.base or (await self._starting_point())[0]

    async def open(self) -> None:
        """Take up the worktree that an earlier attempt left, or make one from its branch or the target."""
        if self.worktree.base:
            await self.worktree.reopen()
            await self._merge_persons_commits()
            self.workspace.use(self.worktree, await self.workspace.environment(self.base))
            return
        base, commit = await self._starting_point()
        try:
            await self.workspace.set_up(self.worktree, "agent", base, commit)
        except PrepareFailed:
            # The Executor's own manifests are at fault, and only the Executor can mend them.
            await self.workspace.set_up(self.worktree, "agent", base, base)
        await self.worktree.switch(base, commit)
        self.worktree.set_base(base)
        if (last := self._journal.last(events.Kept)) and await self._repo.has(last.commit):
            await self._record_update(last.commit, commit)

    async def merge_target_if_asked(self) -> None:
        """After a conflict in its pull request, the Executor finds the markers in its worktree."""
        journal, ticket = self._journal, self._journal.ticket
        is_asked = any(heard.standing == "conflict" for heard in journal.since(events.Delivered, events.Heard))
        if not is_asked or journal.since(events.Delivered, events.Conflicted):
            return
        target, shared = await self._repo.tip(ticket.order.target), await self.branch.shared_tip()
        if target and not shared:
            await self.move_onto(target, await self.keep())
        elif target and shared:
            tip = self.branch.tip_under(shared)
            merge = await trial_merge(self._repo, target, tip)
            message = (
                f"Merge {ticket.order.target} into {ticket.delivered_on}\n\nThe next commit resolves the conflicts.\n"
            )
            commit = await commit_with_targets_side(self._repo, merge, message)
            # Whatever an earlier follow-up left in the worktree comes along.
            tree, more = await self._trees.merge(self.base, merge.tree, before := await self.keep())
            journal.record(events.TargetMerged(tip=tip, commit=commit))
            await self._replace_files(commit, tree)
            journal.record(events.Conflicted(paths=tuple(map(printable, (*merge.conflicts, *more)))))
            await self._record_update(before, tree)

    async def keep(self) -> str:
        """Put the worktree's files on the branch, and return their tree. Nothing may be running there."""
        tree = await self._snapshot()
        await self.branch.keep(self.base, tree)
        return tree

    async def checkpoint(self) -> None:
        """Like `keep`, for when commands may be running."""
        if not self._journal.ticket.mandate.read_only:
            await self.branch.keep(self.base, await self._live_snapshot())

    async def share(self) -> None:
        """Put the files where a worker with another state folder will find them, if there can be one."""
        if not (isinstance(self._repo, Clone) or self._journal.store.shared):
            return
        async with self._sharing:
            # A sub-agent's errors become its report, and this one must end the attempt instead.
            if self._share_failure:
                raise self._share_failure
            try:
                await self.checkpoint()
            except Pause as pause:
                self._share_failure = pause
                raise

    async def set_aside(self, tree: str, reasons: Mapping[Change, str]) -> None:
        """Take changes out of the work, and save them as a patch."""
        self._require_no_lost_side(change.path for change in reasons)
        rest = await self._trees.replaced(tree, {change.path: change.old for change in reasons})
        blobs, trees = self._journal.store.blobs, self._trees
        patch, text = blobs.put(await trees.patch(rest, tree, renames=True)), (await trees.diff(rest, tree)).encode()
        diff = StoredDiff(text=blobs.put(text), patch=patch, counts=await trees.counts(rest, tree))
        why = {label: reason for change, reason in reasons.items() for label in labels_of(change)}
        self._journal.record(events.SetAside(reasons=why, patch=patch, diff=diff))
        await self._replace_files(self.base, rest)
        if any(posixpath.basename(change.path) == ".gitignore" for change in reasons):
            # Its author meant these to stay out of the commit, and they may well be private.
            with_exposed = await self.worktree.snapshot()
            if exposed := await self._trees.changes(rest, with_exposed):
                await self.set_aside(with_exposed, dict.fromkeys(exposed, "the rule that ignored it was set aside"))

    async def replace_with(self, base: str, tree: str) -> None:
        await self._snapshot()
        await self._replace_files(base, tree)

    async def move_onto(self, tip: str, tree: str) -> tuple[str, ...]:
        """Merge the work with a newer target. Returns the paths in conflict, which then hold markers."""
        return await self._merge(await self._shared_with(tip), tip, tree, onto=tip)

    def _require_no_lost_side(self, paths: Iterable[str]) -> None:
        """Under a merge with the target, to set a conflicted file aside would drop a person's lines from it."""
        journal = self._journal
        conflicted = {path for event in journal.since(events.Delivered, events.Conflicted) for path in event.paths}
        if self.branch.tip_under(self.base) != self.base and (lost := conflicted.intersection(map(printable, paths))):
            raise GaveUp(f"the conflict in {listed(sorted(lost))} is beyond the mandate.\nA person should resolve it.")

    async def _shared_with(self, tip: str) -> str:
        """The work's base, with the ticket's unmerged commit if both the work and `tip` have that."""
        ticket, kept = self._journal.ticket, self.branch.kept
        if not (ticket.delivered_on and ticket.commit) or (kept and kept.changes and kept.changes.on_top):
            return self.base
        if tip != await self.branch.shared_tip() and not await self._repo.is_ancestor(ticket.commit, tip):
            return self.base
        shared, conflicts = await self._trees.merge(f"{ticket.commit}^", self.base, ticket.commit)
        return self.base if conflicts else await self._trees.commit(shared, self.base, "delivered")

    async def _snapshot(self) -> str:
        tree = await self.worktree.snapshot()
        if refused := self.worktree.refused:
            await self.set_aside(
                await self._trees.replaced(tree, {change.path: change.new for change in refused}), refused
            )
        return tree

    async def _live_snapshot(self) -> str:
        for _ in range(3):
            with suppress(GitError):  # A command is changing the files that git is looking at.
                return await self.worktree.live_snapshot()
        return await self.worktree.live_snapshot()

    async def _merge(self, ancestor: str, theirs: str, tree: str, onto: str) -> tuple[str, ...]:
        merged, conflicts = await self._trees.merge(ancestor, theirs, tree)
        if conflicts:
            self._journal.record(events.Conflicted(paths=tuple(map(printable, conflicts))))
        await self._replace_files(onto, merged)
        await self._record_update(tree, merged)
        return conflicts

    async def _record_update(self, old: str, new: str) -> None:
        if paths := [printable(change.path) for change in await self._trees.changes(old, new)]:
            self._journal.record(events.FilesUpdated(paths=tuple(paths[:200])))

    async def _replace_files(self, base: str, tree: str) -> None:
        # The branch comes first: if the process dies while the files change, the next one starts from there.
        await self.branch.keep(base, tree)
        await self.worktree.switch(base, tree, target=base)
        self.worktree.set_base(base)

    async def _merge_persons_commits(self) -> None:
        kept = self.branch.kept
        if kept and (tip := await self.branch.persons_tip(kept)):
            await self._merge(kept.commit, tip, await self._snapshot(), onto=self.base)

    async def _starting_point(self) -> tuple[str, str]:
        """The base and the commit to check out. It is found once, since the target may move."""
        self._start_commits = self._start_commits or await self.branch.latest() or await self._start()
        return self._start_commits

    async def _start(self) -> tuple[str, str]:
        ticket, base = self._journal.ticket, await self.target_tip()
        order = ticket.order
        for blocker in self._journal.store.tickets(ticket.after):
            # The board says that it landed, but a person may have reset the target since.
            landed = blocker.commit if blocker.card.place == ticket.card.place and not blocker.marked_done_by else None
            if landed and not await self._repo.contains(order.target, landed):
                raise Pause(
                    f"{order.target} lacks the commit of {blocker.id}, which this comes after.\n"
                    f"Pull or restore it, or run `remit edit {ticket.id} --not-after {blocker.id}`. Then resume."
                )
        merged = self._journal.since(events.Delivered, events.Merged)
        if merged and ticket.commit and not await self._repo.contains(order.target, ticket.commit):
            raise Pause(f"its earlier work was merged elsewhere, and {order.target} lacks it.\nPull, then resume.")
        # A chat is about the code that the user has in front of them, with their edits to tracked files.
        about_checkout = order.mode == "chat" and await self._repo.current_branch() == order.target
        return base, (about_checkout and await self._repo.uncommitted()) or base


def _was_continued_elsewhere(journal: Journal) -> bool:
    """Whether another worker touched the work last. A claim alone does not count: an attempt may end before that."""
    workers = [worker for worker, event in journal.by_worker() if isinstance(event, events.Entered | events.Kept)]
    return bool(workers) and workers[-1] != journal.store.liveness.worker
