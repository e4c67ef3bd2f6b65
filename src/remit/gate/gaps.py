"""The reasons for sending work back, worded for the Executor and for the user."""

from collections.abc import Iterable, Sequence
from typing import Self

from remit.agents.prompting import prompt, quoted, sections
from remit.domain.criteria import CriterionName
from remit.domain.events import Reviewed
from remit.domain.flags import Flag
from remit.domain.proof import Failure, Findings, Row
from remit.domain.secrets import redacted
from remit.domain.wording import bulleted, headline, indented_tail, listed, printable
from remit.projects import hint


class Gap(Exception):
    """The work goes back to the Executor. The message is what the user reads if no round is left."""

    def __init__(self, criterion: CriterionName, reason: str, text: str = "", doubts: Iterable[str] = ()) -> None:
        super().__init__(redacted(printable(reason)))
        self.criterion = criterion
        self.text = printable(text or reason)
        self.doubts = tuple(sorted(doubts))
        self.output = ""
        """The end of what a failing tool printed."""

    @classmethod
    def of_checks(cls, failures: Sequence[Failure], rows: Sequence[Row]) -> Self:
        reason = "; ".join(failure.text for failure in failures)
        text = sections(*(f"{failure.text}\n{quoted('output', failure.cell.output.strip())}" for failure in failures))
        advice = hint(text)
        baselines = (row.baseline for row in rows if row.baseline and not row.new_tests.passed)
        was_red = any(not (baseline.passed or baseline.failed) for baseline in baselines)
        text = sections(f"On a clean checkout, {text}", prompt("failed_before") if was_red else "")
        gap = cls("verified", f"{reason}\n{advice}" if advice else reason, text)
        gap.output = printable(redacted(indented_tail(failures[0].cell.output))) if failures else ""
        return gap

    @classmethod
    def of_conflict(cls, paths: Sequence[str]) -> Self:
        return cls(
            "merged",
            f"in conflict with the target: {listed(paths)}",
            prompt("conflict", paths=bulleted(paths)),
        )

    @classmethod
    def of_verdict(cls, gaps: Sequence[str]) -> Self:
        gaps = gaps or ["The request is not met yet. Read it again, and compare it with the work."]
        return cls(
            "implemented",
            f"the Manager found gaps: {'; '.join(gaps)}",
            f"The reviewer found:\n{bulleted(gaps)}",
        )

    @classmethod
    def of_review(cls, review: Reviewed) -> Self:
        return cls(
            "implemented",
            f"the review by {review.persona} found: {'; '.join(headline(finding, 200) for finding in review.findings)}",
            f"A review on a clean checkout found:\n{quoted('findings', bulleted(review.findings))}",
        )


class NewMessage(Gap):
    """Part of the work was set aside, so its message may no longer fit. Asking for another uses no round."""

    def __init__(self) -> None:
        super().__init__("in_scope", "part of the work was set aside")


def describe_doubts(found: Findings, flags: Sequence[Flag] = ()) -> str:
    """What only a person can accept."""
    kinds = {
        "tests that no longer pass as the target has them": sorted(found.obsolete),
        "tests that fail on the target too": sorted(found.already_failing),
        "flagged files": [flag.text for flag in flags],
    }
    return "; ".join(f"{label}: {listed(items)}" for label, items in kinds.items() if items)
