"""A change: bring the Executor's work through the gate, and land it.

The target only ever points at the very tree that was checked. Whenever the work or the target changes,
the gate starts again from the top.
"""

import re
import time
from collections.abc import Sequence
from dataclasses import replace

from remit.agents.prompting import quoted
from remit.domain import events
from remit.domain.receipt import SEAL_TRAILER
from remit.domain.wording import printable
from remit.gate import evidence, questions
from remit.gate.gaps import Gap
from remit.gate.gate import Commit, Examination, Gate
from remit.gate.scope import out_of_scope
from remit.gate.verdict import Judges
from remit.git import Change
from remit.git.clone import CHECKPOINTS
from remit.run.approval import approved
from remit.run.batch import Member
from remit.run.jobs.executor import ExecutorJob
from remit.run.jobs.report import deliver_report
from remit.run.landing import Candidate, amended_message, commit_message
from remit.run.queue import MergeQueue, busy_target, wait_for_lull
from remit.workspace.hooks import HookRefused
from remit.workspace.ignored import ignored_files

_LOST_RACES = 2  # after the first pass
_ROUNDS_OF_TRIES = 2
_CONFLICT_MARKER = re.compile(rb"^(?:<{7} |>{7} |\|{7} |={7}\r?$)", re.MULTILINE)


class ChangeJob(ExecutorJob):
    async def deliver(self, judges: Judges) -> None:
        if self.journal.ticket.mandate.read_only:  # The Manager found that the request changes nothing.
            await deliver_report(judges, self.work.base)
            return
        journal, limits = self.journal, self.app.settings.limits
        for _ in range(_ROUNDS_OF_TRIES):
            if busy := journal.since(events.Delivered, events.TargetBusy):
                journal.record(events.Entered(phase="queueing"))
                patience = max(limits.retry_seconds * 15, busy[-1].seconds * 3)
                if not await wait_for_lull(self.work.target_tip, busy[-1].seconds, patience):
                    break
            # The first pass is made outside the merge queue, so that no other ticket waits for a verdict or a review.
            if await self._land(await self._candidate(judges), judges):
                return
        seconds = journal.all(events.TargetBusy)[-1].seconds
        raise busy_target(journal.ticket.order.target, seconds)

    async def _land(self, candidate: Candidate, judges: Judges) -> bool:
        """False if a person moves the target faster than the checks run."""
        if self.journal.ticket.mandate.deliver != "merge":
            return await self._land_alone(candidate, judges)
        member = Member(self.landing, judges.prover, candidate)
        async with MergeQueue.of(member).turn(member, self.app.settings.limits.lease_seconds) as is_in_batch:
            return (is_in_batch and await member.finish()) or await self._land_alone(candidate, judges)

    async def _land_alone(self, candidate: Candidate, judges: Judges) -> bool:
        journal, repo, lost = self.journal, self.work.workspace.repo, list[float]()
        started: float | None = None
        while not await self.landing.land(candidate):
            # The target has moved. A worker that was taken for dead may have moved it to this very work.
            if await self.landing.recover():
                return True
            # Another worker's landing is progress, and its turn will end.
            if started and SEAL_TRAILER not in await repo.describe(await self.work.target_tip(), "%(trailers)"):
                lost.append(time.monotonic() - started)
            if len(lost) == _LOST_RACES:
                journal.record(events.TargetBusy(seconds=min(lost)))
                return False
            started = time.monotonic()
            candidate = await self._candidate(judges)
        if journal.ticket.mandate.deliver == "merge":
            judges.prover.shared.add(journal.ticket.id, (row.new_tests for row in candidate.rows))
        return True

    async def pass_gate(self, judges: Judges) -> tuple[str, Examination]:
        """Returns the work's tree, merged and less what was set aside, and what the gate found. Or raises a Gap."""
        while True:
            tree = await self._merged_tree()
            examined = await self._examine(tree, judges)
            if examined.refused:
                await self.work.set_aside(tree, examined.refused)
            if examined.objection:
                raise examined.objection
            if examined.approval:
                self.journal.record(examined.approval)
                return tree, examined
            if not examined.refused:
                raise Gap.of_checks(examined.findings.failures, examined.rows)

    async def _candidate(self, judges: Judges) -> Candidate:
        """The work, once a person has decided all that is theirs to decide."""
        journal, workspace = self.journal, self.work.workspace
        tree, examined = await self.pass_gate(judges)
        journal.require_no_new_request()
        base, rows, findings = self.work.base, examined.rows, examined.findings
        if findings.needs_approval or examined.flags:
            raise await questions.ask_about_doubts(journal, workspace.repo.trees, base, rows, findings, examined.flags)
        verified = evidence.verified(journal.ticket.mandate, rows)
        journal.record(events.Measured(name="verified", criterion=verified, caveats=examined.caveats))
        return await approved(journal, workspace, Candidate(base, tree, examined.message, rows))

    async def _merged_tree(self) -> str:
        """Take out what is out of scope, so that it causes no conflict, and merge the rest with the target's tip."""
        journal, work, repo = self.journal, self.work, self.work.workspace.repo
        is_merged = False  # Once is enough: a busy target may move again during each merge.
        while True:
            tree, mandate = await work.keep(), journal.ticket.mandate
            changes = await repo.trees.changes(work.base, tree)
            if outside := await out_of_scope(repo, mandate, work.base, changes):
                await work.set_aside(tree, outside)
                continue
            set_aside = evidence.set_aside(journal, changes)
            if not changes:
                raise Gap("implemented", "nothing that was changed may land" if set_aside else "nothing was changed")
            in_scope = evidence.in_scope(mandate, set_aside, journal.ticket.id)
            journal.record(events.Measured(name="in_scope", criterion=in_scope))
            self._require_no_conflict_markers(changes)
            if is_merged or (tip := await work.target_tip()) == work.base:
                return tree
            is_merged = True
            if conflicts := await work.move_onto(tip, tree):
                raise Gap.of_conflict(conflicts)

    async def _examine(self, tree: str, judges: Judges) -> Examination:
        self.journal.record(events.Entered(phase="checking"))
        ticket = self.journal.ticket
        branch = ticket.order.target if ticket.mandate.deliver == "merge" else ticket.branch or ticket.order.target
        commit = Commit(branch.replace(CHECKPOINTS, "remit/"), await self._message(judges.claim.commit_text))
        judges = replace(judges, ignored=[*map(printable, await ignored_files(self.work.worktree))])
        gate = Gate(judges.prover, judges, self.caller.limits.proof_seconds)
        try:
            return await gate.examine(self.work.base, tree, ticket.mandate, commit)
        except HookRefused as refusal:
            output = refusal.output.strip()
            last_line = f": {output.splitlines()[-1][:200]}" if output and "rewrites" not in str(refusal) else ""
            raise Gap("committed", f"{refusal}{last_line}", f"{refusal}:\n{quoted('output', output)}") from None

    async def _message(self, summary: str) -> str:
        ticket = self.journal.ticket
        if ticket.published_branch and ticket.commit and not await self.work.branch.shared_tip():
            return amended_message(ticket, await self.work.workspace.repo.describe(ticket.commit, "%B"), summary)
        return commit_message(ticket, summary)

    def _require_no_conflict_markers(self, changes: Sequence[Change]) -> None:
        """Only after a conflict: elsewhere such lines may be a fixture, or a heading's underline."""
        conflicted = {path for event in self.journal.all(events.Conflicted) for path in event.paths}
        if not conflicted:
            return
        content = self.work.workspace.repo.trees.content
        marked = []
        for change in changes:
            old, new = (_CONFLICT_MARKER.findall(content(entry) or b"") for entry in (change.old, change.new))
            if printable(change.path) not in conflicted:
                old, new = ([line for line in side if not line.startswith(b"=")] for side in (old, new))
            if len(new) > len(old):
                marked.append(change.path)
        if marked:
            raise Gap.of_conflict(marked)
