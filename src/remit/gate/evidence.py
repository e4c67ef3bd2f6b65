"""The host's findings in words: for the Manager, for the five criteria and for the receipt."""

import re
from collections import Counter
from collections.abc import Sequence

from remit.domain.criteria import Criterion
from remit.domain.events import Delivered, Kept, Reviewed
from remit.domain.mandate import Mandate
from remit.domain.proof import Cell, Findings, Row
from remit.domain.receipt import AttachmentDigest, Proof, Review
from remit.domain.ticket import Ticket
from remit.domain.wording import bulleted, clipped, counted, listed, printable
from remit.gate.set_aside import still_aside
from remit.git import Change
from remit.store import Journal


def for_manager(
    rows: Sequence[Row], found: Findings, evidence: Sequence[Cell], set_aside: Sequence[str], remarks: Sequence[str]
) -> str:
    parts = []
    if found.obsolete:
        lead = "These tests pass on the target; the change rewrites or removes them. Does the request call for that?"
        parts.append(f"{lead}\n{listed(sorted(found.obsolete), 40)}")
    if found.already_failing:
        lead = "These tests fail, as they do on the target. That is a gap only if the request is about them."
        parts.append(f"{lead}\n{listed(sorted(found.already_failing), 40)}")
    if set_aside:
        lead = "Taken out by the host, and not part of the diff. See that the rest makes sense without them:"
        # Hunks are numbered afresh in each diff, so an old label would point at another one.
        names = dict.fromkeys(re.sub(r"(.*)#\d+$", r"part of \1", label) for label in set_aside)
        parts.append(f"{lead} {listed(names, 40)}")
    if remarks:
        lead = "The host also found this, and will tell the user. It is a gap only if it shows the request unmet:"
        parts.append(f"{lead}\n{bulleted(remarks[:40])}")
    parts += map(_row_for_manager, rows)
    parts += [
        f"The engineer's evidence, run again by the host:\n$ {cell.command}\n{clipped(cell.output.strip(), 4_000)}\n"
        + ("[timed out]" if cell.exit_code is None else f"[exit code {cell.exit_code}]")
        for cell in evidence
    ]
    return "\n\n".join(parts)


def _row_for_manager(row: Row) -> str:
    cells = {
        "before the change": row.baseline,
        "after it": row.new_tests,
        "after it, with the target's own tests and test settings": row.old_tests,
        "the changed tests on the old code (a failure shows that they test the change)": row.new_tests_on_old_code,
    }
    lines = bulleted(f"{label}: {cell.outcome}" for label, cell in cells.items() if cell)
    if row.unprotected:
        lines += f"\n- the host could not put the target's tests back in: {listed(row.unprotected, 20)}"
    if not row.runs_tests:
        return f"Check `{row.check}`: {row.new_tests.outcome}"
    return f"Check `{row.check}`\n{lines}\nThe end of its output:\n{row.new_tests.output.strip()[-500:]}"


def implemented(
    ticket: Ticket, rows: Sequence[Row], review: Reviewed | None, panel: str = "", *, whole_diff: bool
) -> Criterion:
    reviewed = [f"passed review by {review.persona}, {_attached(review)}"] if review else []
    if panel:
        reviewed.append(f"review panel (remit panel --read {ticket.id}): {panel}")
    if ticket.order.mode != "manager":
        return Criterion(evidence="; ".join(["not judged: there was no Manager", *reviewed]))
    count = len(ticket.mandate.acceptance)
    notes = [f"{count} of {counted(count, 'acceptance criterion', 'acceptance criteria')}" if count else "judged done"]
    on_old_code = [
        (row.new_tests_on_old_code, row.baseline) for row in rows if row.new_tests_on_old_code and row.baseline
    ]
    if failing := sum(len(cell.failed - baseline.failed) for cell, baseline in on_old_code):
        notes.append(counted(failing, "new test fails", "new tests fail") + " without the change")
    elif on_old_code and all(cell.passed for cell, _ in on_old_code):
        notes.append("the changed tests pass without the change too")
    if not whole_diff:
        notes.append("the diff was too long for the Manager to read whole")
    return Criterion(ok=True, evidence="; ".join([*notes, *reviewed]))


def _attached(review: Reviewed) -> str:
    kinds = Counter(
        "video" if attachment.media_type.startswith("video/") else "screenshot" for attachment in review.attachments
    )
    counts = " and ".join(counted(count, kind) for kind, count in sorted(kinds.items()))
    return f"with {counts}" if counts else "which attached no screenshot or video"


def review(journal: Journal) -> Review | None:
    """For the receipt. Work lands only after its latest review has passed."""
    if not (last := journal.last(Reviewed)):
        return None
    attached = (
        AttachmentDigest(name=attachment.name, media_type=attachment.media_type, sha256=attachment.blob)
        for attachment in last.attachments
    )
    return Review(persona=last.persona, attachments=tuple(attached))


def verified(mandate: Mandate, rows: Sequence[Row]) -> Criterion:
    if not rows:
        why = "no check covers the changed paths" if mandate.checks else "the mandate has no check"
        return Criterion(evidence=f"not checked: {why}")
    notes = ["; ".join(f"{row.check}: {row.new_tests.outcome}" for row in rows) + ", on a clean checkout"]
    if known := sorted({test for row in rows for test in row.new_tests.faults}):
        notes.append(f"known failures: {listed(known, 3)}")
    if rewritten := mandate.tests_granted("edit_tests"):
        notes.append(f"changed with consent: {listed(sorted(rewritten), 3)}")
    if any(row.is_flaky for row in rows):
        notes.append("flaky: it passed on a second run")
    if not all(result.assertions_protected for result in map(proof, rows)):
        notes.append("some tests' assertions were not protected")
    return Criterion(ok=True, evidence="; ".join(notes))


def verified_in_batch(mandate: Mandate, alone: Sequence[Row], together: Sequence[Row], size: int) -> Criterion:
    own = verified(mandate, alone)
    outcomes = ", ".join(row.new_tests.outcome for row in together)
    return own.model_copy(update={"evidence": f"{own.evidence}; in a batch of {size}: {outcomes}"}) if together else own


def set_aside(journal: Journal, changes: Sequence[Change]) -> list[str]:
    """The paths and hunks that were taken out of the kept work, and have not come back since."""
    present = {printable(change.path) for change in changes}
    kept = journal.since(Delivered, Kept)
    return sorted(still_aside(journal, kept[-1].changes if kept else None).keys() - present)


def in_scope(mandate: Mandate, set_aside: Sequence[str], ticket: str) -> Criterion:
    text = "nothing written" if mandate.read_only else f"within {listed(mandate.paths, 4)}"
    if set_aside:
        text += f"; {counted(len(set_aside), 'change')} set aside (remit show {ticket})"
    return Criterion(ok=True, evidence=text)


def proof(row: Row) -> Proof:
    return Proof(
        check=str(row.check),
        baseline=row.baseline.outcome if row.baseline else None,
        old_tests=row.old_tests.outcome if row.old_tests else None,
        new_tests=row.new_tests.outcome,
        new_tests_on_old_code=row.new_tests_on_old_code.outcome if row.new_tests_on_old_code else None,
        flaky=row.is_flaky,
        assertions_protected=not row.unprotected,
    )
