"""The steps of the gate that need a ticket: a review panel's advice, the Manager's verdict, and a reviewer's."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from remit.agents.caller import Caller
from remit.agents.manager import Submission, Verdict, judge
from remit.agents.prompting import sections
from remit.agents.reviewer import Claim
from remit.domain import events
from remit.domain.flags import Flag
from remit.domain.mandate import Mandate
from remit.domain.probes import Probes
from remit.domain.proof import Findings, Row, read_matrix
from remit.domain.secrets import redacted
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import bulleted
from remit.gate import evidence, questions
from remit.gate.caveats import PARTIAL_DIFF, notes_of
from remit.gate.gaps import Gap
from remit.gate.prover import Prover
from remit.gate.review import Review
from remit.gate.screening import screen
from remit.gate.unrequested import find_unrequested
from remit.git import Change
from remit.git.hunks import labelled
from remit.settings.user import LanguageServer


@dataclass(frozen=True)
class Judgement:
    unrequested: dict[Change, str] = field(default_factory=dict)
    objection: Gap | None = None
    read_whole_diff: bool = True
    panel_summary: str = ""


@dataclass(frozen=True)
class Judges:
    """Judges one claim that the work is finished. The calls are paid for, and recorded on, the caller's ticket."""

    caller: Caller
    prover: Prover
    claim: events.Finished
    lsp: Mapping[str, LanguageServer]
    ignored: Sequence[str] = ()
    """The author's new files that an ignore rule keeps out of the change."""

    def screen(self, rows: Sequence[Row], flags: Sequence[Flag]) -> Mandate:
        """Raises a Gap, or returns the mandate, with the known failures that a person accepted before."""
        journal = self.caller.journal
        questions.recall_known_failures(journal, read_matrix(rows, journal.ticket.mandate))
        screen(journal, self.caller.limits.rounds, read_matrix(rows, journal.ticket.mandate), flags, self.ignored)
        return journal.ticket.mandate

    async def probe_once(
        self, changes: Sequence[Change], seconds: float, probe: Callable[[], Awaitable[Probes]]
    ) -> Probes:
        """The same files are not probed again after a merge, an answer or a new message."""
        journal = self.caller.journal
        key = hashlib.sha256(ascii((changes, seconds)).encode()).hexdigest()
        if not (probed := next((earlier for earlier in journal.all(events.Probed) if earlier.key == key), None)):
            journal.record(*([events.Entered(phase="probing")] if seconds else []))
            probed = events.Probed(key=key, probes=await probe())
        if probed.probes != journal.ticket.probes:
            journal.record(probed)
        return probed.probes

    async def ask_manager(
        self,
        base: str,
        tree: str,
        changes: Sequence[Change],
        rows: Sequence[Row],
        findings: Findings,
        remarks: Sequence[str] = (),
    ) -> Judgement:
        journal, repo = self.caller.journal, self.prover.workspace.repo
        diff = await repo.trees.diff(base, tree)
        advice, panel_summary = await self._ask_panel(base, tree, diff) if changes else ("", "")
        if journal.ticket.order.mode != "manager":
            return Judgement(panel_summary=panel_summary)
        ran = await self.prover.evidence(base, tree, self.claim.evidence)
        journal.record(events.Entered(phase="judging"))
        set_aside = evidence.set_aside(journal, changes)
        remarks = [
            *remarks,
            *(f"{path} is new, and an ignore rule keeps it out of the commit" for path in self.ignored),
        ]
        submission = Submission(
            key=self._key(diff),
            summary=redacted(_claim_for_manager(self.claim)),
            files=[change.path for change in changes],
            diffs=[*map(redacted, labelled(diff))],
            diffs_in_functions=[*map(redacted, labelled(diff, await repo.trees.diff(base, tree, "function")))],
            results=redacted(evidence.for_manager(rows, findings, ran, set_aside, remarks)),
            advice=advice,
        )
        verdict, read_whole_diff = await judge(self.caller, submission)
        journal.record(events.Judged(done=verdict.done, gaps=_gaps(verdict), unrequested=tuple(verdict.unrequested)))
        unrequested, unknown = await find_unrequested(
            repo, base, tree, verdict.unrequested if changes else (), set_aside
        )
        objection = _objection(verdict, unknown, sets_aside=bool(unrequested))
        return Judgement(unrequested, objection, read_whole_diff, panel_summary)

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
        caveats = (*(() if is_whole else (PARTIAL_DIFF,)), *notes_of(self.claim), *self.caller.cost_caveats)
        return events.Measured(name="implemented", criterion=criterion, caveats=caveats)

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


def _claim_for_manager(claim: events.Finished) -> str:
    message = claim.message and f"The commit message:\n{claim.message}"
    return sections(claim.summary, message, f"Notes for the user:\n{bulleted(claim.notes)}" if claim.notes else "")


def _objection(verdict: Verdict, unknown: Sequence[str], *, sets_aside: bool) -> Gap | None:
    gaps = [*_gaps(verdict), *(f"{name} is unrequested, and the host could not take it out" for name in unknown)]
    # A bare "not done" may be about what is set aside, and the rest is judged again.
    return Gap.of_verdict(gaps) if gaps or not (verdict.done or sets_aside) else None


def _gaps(verdict: Verdict) -> tuple[str, ...]:
    return tuple(filter(str.strip, verdict.gaps))


def _digest(diff: str) -> str:
    """Stays the same when the same change is moved onto a newer target."""
    lines = (line for line in diff.split("\n") if not line.startswith(("index ", "@@ ", " ")))
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
