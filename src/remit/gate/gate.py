"""The gate: the host code between "the agent finished" and "done".

The target only ever points at the very tree that was checked. Whenever the work or the target
changes, the gate starts again from the top.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from remit.agents.caller import Caller
from remit.agents.manager import Submission, Verdict, judge
from remit.agents.prompting import quoted
from remit.agents.reviewer import Claim
from remit.domain import events
from remit.domain.caveats import Caveat
from remit.domain.criteria import Criterion, CriterionName
from remit.domain.mandate import Mandate
from remit.domain.proof import Findings, Row, read_matrix
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import printable
from remit.gate import doubts, evidence
from remit.gate.caveats import PARTIAL_DIFF, caveats_of
from remit.gate.examination import Commit, Examination, examine
from remit.gate.gaps import Gap
from remit.gate.landing import Candidate, Landing, commit_message
from remit.gate.prover import Prover
from remit.gate.review import Review
from remit.gate.scope import out_of_scope
from remit.git import Change
from remit.run.work import Work
from remit.settings.user import LanguageServer
from remit.store import Journal
from remit.workspace.hooks import HookRefused
from remit.workspace.workspace import PrepareFailed, Workspace

if TYPE_CHECKING:
    from remit.panels.advice import Advice

_MARKER = re.compile(rb"^(?:<{7} |>{7} |\|{7} |={7}\r?$)", re.MULTILINE)


@dataclass(frozen=True)
class Gate:
    journal: Journal
    caller: Caller
    workspace: Workspace
    work: Work
    prover: Prover
    landing: Landing
    lsp: Mapping[str, LanguageServer] = field(default_factory=dict)

    @property
    def mandate(self) -> Mandate:
        return self.journal.ticket.mandate

    async def deliver(self, claim: events.Finished) -> None:
        """Land the work, or raise: a Gap for the Executor, or a Pause for a person."""
        try:
            if self.mandate.read_only:
                await self._deliver_report(claim)
            else:
                await self._deliver_change(claim)
        except PrepareFailed as error:
            raise Gap("verified", str(error)) from None

    async def _deliver_change(self, claim: events.Finished) -> None:
        # The first pass is made outside the merge queue, so that nobody waits for a verdict or a review.
        candidate: Candidate | None = await self._candidate(claim)
        async with self.landing.queue(self.caller.limits.lease_seconds):
            # 5 and 6. Write the receipt, move the ref, and bring the user's checkout along.
            while candidate and not await self.landing.land(candidate):
                # The target has moved. A worker that was taken for dead may have moved it to this very work.
                candidate = None if await self.landing.recover() else await self._candidate(claim)
            if candidate and self.mandate.deliver == "merge":
                self.prover.pass_on(candidate.rows)

    async def _candidate(self, claim: events.Finished) -> Candidate:
        while not (candidate := await self._examine(claim)):
            pass
        return candidate

    async def _examine(self, claim: events.Finished) -> Candidate | None:
        """None if the work had to change, and so must be looked at again."""
        repo, work = self.workspace.repo, self.work
        tree = await work.keep()
        changes = await repo.trees.changes(work.base, tree)

        # 1. Take out what is out of scope.
        if outside := await out_of_scope(repo, self.mandate, work.base, changes):
            await work.set_aside(tree, outside)
            return None
        if not changes:
            what = "nothing that was changed may land" if self._set_aside(changes) else "nothing was changed"
            raise Gap("implemented", what)
        self._measure("in_scope", evidence.in_scope(self.mandate, self._set_aside(changes), self.journal.ticket.id))

        # 2. Merge with the target's present tip.
        self._require_no_markers(changes)
        if (tip := await work.target_tip()) != work.base:
            if conflicts := await work.move_onto(tip, tree):
                raise Gap.of_conflict(conflicts)
            return None

        # 3. Pass the commit hooks, and run the checks on a clean checkout.
        examined = await self._run_hooks_and_checks(tree, claim)
        if examined.outside:  # The mandate was narrowed meanwhile.
            return None
        rows, found = await self._read_results(tree, examined.rows)

        # 4. Have the Manager judge, then any reviewer. Both can refuse work that passes, and see none that fails.
        panel = await self._consult_panel(tree)
        verdict, whole_diff = await self._judge(claim, tree, changes, rows, found, panel)
        if unrequested := _named(verdict.unrequested, changes):
            await work.set_aside(tree, dict.fromkeys(unrequested, "the request does not call for it"))
            return None
        _require_done(verdict)
        review = await self._review(claim, tree, changes)
        gist = panel.gist if panel else ""
        implemented = evidence.implemented(self.journal.ticket, rows, review, gist, whole_diff=whole_diff)
        self._measure("implemented", implemented, () if whole_diff else (PARTIAL_DIFF,))
        if found.doubts:
            raise await doubts.ask_about(self.journal, repo.trees, work.base, rows, found)
        self._measure(
            "verified", evidence.verified(self.mandate, rows), caveats_of(self.mandate, rows, self.workspace.kind)
        )
        return Candidate(work.base, tree, examined.message, rows)

    async def _deliver_report(self, claim: events.Finished) -> None:
        if not claim.summary.strip():
            raise Gap("implemented", "the report is empty: it belongs in the summary of `finish`")
        if self.journal.ticket.order.panel:
            self.journal.record(events.Noted(text="a report changes no code, so no review panel sits"))
        verdict, _ = await self._judge(claim, self.work.base, (), (), Findings())
        _require_done(verdict)
        review = await self._review(claim, self.work.base, ())
        self._measure("implemented", evidence.implemented(self.journal.ticket, (), review, whole_diff=True))
        self._measure("in_scope", evidence.in_scope(self.mandate, (), self.journal.ticket.id))
        self.journal.record(events.Delivered(report=claim.summary))

    def _require_no_markers(self, changes: Sequence[Change]) -> None:
        """Only after a conflict: elsewhere such lines may be a fixture, or a heading's underline."""
        conflicted = {path for event in self.journal.all(events.Conflicted) for path in event.paths}
        if not conflicted:
            return
        content = self.workspace.repo.trees.content
        marked = []
        for change in changes:
            old, new = (_MARKER.findall(content(entry) or b"") for entry in (change.old, change.new))
            if printable(change.path) not in conflicted:
                old, new = ([line for line in side if not line.startswith(b"=")] for side in (old, new))
            if len(new) > len(old):
                marked.append(change.path)
        if marked:
            raise Gap.of_conflict(marked)

    async def _run_hooks_and_checks(self, tree: str, claim: events.Finished) -> Examination:
        self.journal.record(events.Entered(phase="checking"))
        ticket = self.journal.ticket
        branch = ticket.order.target if self.mandate.deliver == "merge" else ticket.branch or ticket.order.target
        message = commit_message(ticket, claim.summary)
        try:
            return await examine(self.prover, self.work.base, tree, self.mandate, Commit(branch, message))
        except HookRefused as refusal:
            output = refusal.output.strip()
            last_words = f": {output.splitlines()[-1][:200]}" if output and "rewrites" not in str(refusal) else ""
            raise Gap("committed", f"{refusal}{last_words}", f"{refusal}:\n{quoted('output', output)}") from None

    async def _read_results(self, tree: str, rows: Sequence[Row]) -> tuple[list[Row], Findings]:
        doubts.recall_known_failures(self.journal, read_matrix(rows, self.mandate))
        found = read_matrix(rows, self.mandate)
        if found.failures:
            raise Gap.of_checks(found.failures)
        rounds_left = len(self.journal.since(events.FollowedUp, events.SentBack)) < self.caller.limits.rounds
        if found.doubts and rounds_left and not doubts.sent_back_already(self.journal, found):
            raise Gap.of_doubts(found)
        return await self.prover.run_new_tests_on_old_code(self.work.base, tree, rows), found

    async def _consult_panel(self, tree: str) -> "Advice | None":
        if not self.journal.ticket.order.panel:
            return None
        from remit.panels.advice import review_change  # Most runs have no panel, and start faster without it.

        key = _essence(await self.workspace.repo.trees.diff(self.work.base, tree))
        return await review_change(self.caller, self.workspace, key, self.work.base, tree)

    async def _judge(
        self,
        claim: events.Finished,
        tree: str,
        changes: Sequence[Change],
        rows: Sequence[Row],
        found: Findings,
        panel: "Advice | None" = None,
    ) -> tuple[Verdict, bool]:
        if self.journal.ticket.order.mode != "manager":
            return Verdict(done=True), True
        ran = await self.prover.evidence(self.work.base, tree, claim.evidence)
        self.journal.record(events.Entered(phase="judging"))
        diff = await self.workspace.repo.trees.diff(self.work.base, tree)
        submission = Submission(
            key=self._key(diff),
            summary=claim.summary,
            files=[change.path for change in changes],
            diff=diff,
            results=evidence.for_manager(rows, found, ran, self._set_aside(changes)),
            advice=panel.whole if panel else "",
        )
        verdict, whole_diff = await judge(self.caller, submission)
        gaps = tuple(filter(str.strip, verdict.gaps))
        self.journal.record(events.Judged(done=verdict.done, gaps=gaps, unrequested=tuple(verdict.unrequested)))
        return verdict, whole_diff

    async def _review(self, claim: events.Finished, tree: str, changes: Sequence[Change]) -> events.Reviewed | None:
        if not (persona := self.journal.ticket.order.review):
            return None
        base = self.work.base
        key = self._key(await self.workspace.repo.trees.diff(base, tree))
        subject = Claim(key, claim.summary, [change.path for change in changes])
        review = await Review(self.caller, self.workspace, self.lsp).of(persona, subject, base, tree)
        if review.findings:
            raise Gap.of_review(review)
        if "demo" in self.mandate.evidence and not review.attachments:
            raise Gap("implemented", "a demo is required, and the review could capture none. Say how to run the app")
        return review

    def _key(self, diff: str) -> str:
        """Names the Executor's latest claim about this change, so that neither is judged or reviewed twice."""
        return f"{sum(it.agent == EXECUTOR for it in self.journal.all(events.Finished))}:{_essence(diff)}"

    def _set_aside(self, changes: Sequence[Change]) -> list[str]:
        """Paths that were taken out, and have not come back since."""
        present = {printable(change.path) for change in changes}
        return sorted({path for event in self.journal.all(events.SetAside) for path in event.reasons} - present)

    def _measure(self, name: CriterionName, criterion: Criterion, caveats: tuple[Caveat, ...] = ()) -> None:
        self.journal.record(events.Measured(name=name, criterion=criterion, caveats=caveats))


def _require_done(verdict: Verdict) -> None:
    gaps = list(filter(str.strip, verdict.gaps))
    if gaps or not verdict.done:
        raise Gap.of_verdict(gaps)


def _named(paths: Sequence[str], changes: Sequence[Change]) -> list[Change]:
    """The changes that the Manager means, by a file's name or its folder's."""
    names = [path.strip().removeprefix("./").rstrip("/") for path in paths]
    return [it for it in changes if any(f"{printable(it.path)}/".startswith(f"{name}/") for name in names)]


def _essence(diff: str) -> str:
    """A digest that stays the same when the same change is moved onto a newer target."""
    lines = (line for line in diff.split("\n") if not line.startswith(("index ", "@@ ", " ")))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
