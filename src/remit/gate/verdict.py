"""The steps of the gate that call a model: a review panel's advice, the Manager's verdict, and a reviewer's."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from remit.agents.caller import Caller
from remit.agents.manager import Submission, Verdict, judge
from remit.agents.reviewer import Claim
from remit.domain import events
from remit.domain.proof import Findings, Row, read_matrix
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import printable
from remit.gate import evidence, questions
from remit.gate.caveats import PARTIAL_DIFF
from remit.gate.gaps import Gap
from remit.gate.prover import Prover
from remit.gate.review import Review
from remit.git import Change
from remit.settings.user import LanguageServer


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    read_whole_diff: bool = True
    panel_summary: str = ""


@dataclass(frozen=True)
class Judges:
    """Judges one claim that the work is finished. The calls are paid for, and recorded on, the caller's ticket."""

    caller: Caller
    prover: Prover
    claim: events.Finished
    lsp: Mapping[str, LanguageServer]

    def screen(self, rows: Sequence[Row]) -> Findings:
        """Tests that only a person can excuse go back to the author once, before a model is paid to judge."""
        journal = self.caller.journal
        questions.recall_known_failures(journal, read_matrix(rows, journal.ticket.mandate))
        findings = read_matrix(rows, journal.ticket.mandate)
        has_rounds_left = len(journal.since(events.FollowedUp, events.SentBack)) < self.caller.limits.rounds
        if findings.needs_approval and has_rounds_left and not questions.were_sent_back(journal, findings):
            raise Gap.of_tests_to_approve(findings)
        return findings

    async def ask_manager(
        self, base: str, tree: str, changes: Sequence[Change], rows: Sequence[Row], findings: Findings
    ) -> Judgement:
        journal = self.caller.journal
        diff = await self.prover.workspace.repo.trees.diff(base, tree)
        advice, panel_summary = await self._ask_panel(base, tree, diff) if changes else ("", "")
        if journal.ticket.order.mode != "manager":
            return Judgement(Verdict(done=True), panel_summary=panel_summary)
        ran = await self.prover.evidence(base, tree, self.claim.evidence)
        journal.record(events.Entered(phase="judging"))
        submission = Submission(
            key=self._key(diff),
            summary=self.claim.summary,
            files=[change.path for change in changes],
            diff=diff,
            results=evidence.for_manager(rows, findings, ran, evidence.set_aside(journal, changes)),
            advice=advice,
        )
        verdict, read_whole_diff = await judge(self.caller, submission)
        journal.record(events.Judged(done=verdict.done, gaps=_gaps(verdict), unrequested=tuple(verdict.unrequested)))
        return Judgement(verdict, read_whole_diff, panel_summary)

    async def ask_reviewer(self, base: str, tree: str, changes: Sequence[Change]) -> events.Reviewed | None:
        """Raises a Gap for the reviewer's findings. Returns None if the ticket names no reviewer."""
        ticket, workspace = self.caller.journal.ticket, self.prover.workspace
        if not (persona := ticket.order.review):
            return None
        key = self._key(await workspace.repo.trees.diff(base, tree))
        subject = Claim(key, self.claim.summary, [change.path for change in changes])
        review = await Review(self.caller, workspace, self.lsp).of(persona, subject, base, tree)
        if review.findings:
            raise Gap.of_review(review)
        if "demo" in ticket.mandate.evidence and not review.attachments:
            raise Gap("implemented", "a demo is required, and the review could capture none. Say how to run the app")
        return review

    def approve(self, judgement: Judgement, rows: Sequence[Row], review: events.Reviewed | None) -> events.Measured:
        ticket, is_whole = self.caller.journal.ticket, judgement.read_whole_diff
        criterion = evidence.implemented(ticket, rows, review, judgement.panel_summary, whole_diff=is_whole)
        return events.Measured(name="implemented", criterion=criterion, caveats=() if is_whole else (PARTIAL_DIFF,))

    async def _ask_panel(self, base: str, tree: str, diff: str) -> tuple[str, str]:
        """The advice in full, for the Manager, and in short, for the receipt."""
        if not self.caller.journal.ticket.order.panel:
            return "", ""
        from remit.panels.advice import review_change  # Most runs have no panel, and start faster without it.

        advice = await review_change(self.caller, self.prover.workspace, _digest(diff), base, tree)
        return advice.whole, advice.gist

    def _key(self, diff: str) -> str:
        """Identifies this claim about this change, so that a resumed run does not judge or review it twice."""
        claims = sum(claim.agent == EXECUTOR for claim in self.caller.journal.all(events.Finished))
        return f"{claims}:{_digest(diff)}"


def require_done(verdict: Verdict) -> None:
    gaps = _gaps(verdict)
    if gaps or not verdict.done:
        raise Gap.of_verdict(gaps)


def unrequested(verdict: Verdict, changes: Sequence[Change]) -> dict[Change, str]:
    """The changes that the verdict names, by a file's path or its folder's."""
    prefixes = tuple(f"{path.strip().removeprefix('./').rstrip('/')}/" for path in verdict.unrequested)
    named = (change for change in changes if f"{printable(change.path)}/".startswith(prefixes))
    return dict.fromkeys(named, "the request does not call for it")


def _gaps(verdict: Verdict) -> tuple[str, ...]:
    return tuple(filter(str.strip, verdict.gaps))


def _digest(diff: str) -> str:
    """Stays the same when the same change is moved onto a newer target."""
    lines = (line for line in diff.split("\n") if not line.startswith(("index ", "@@ ", " ")))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
