"""Checking a judgement against the transcript, and ranking the options by what holds."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, get_args

from remit.domain.wording import headline
from remit.panels.forms import Found, Judgement
from remit.panels.places import Places
from remit.panels.result import Evidence, Fault, Finding, Quoted, Result, Standing, Weight
from remit.panels.state import PanelState

OVERALL = "overall"

_COST_TO_FIX = {"easy": 1, "moderate": 2, "hard": 4}
_LEAST_QUOTE_BYTES = 8  # A word or so is found in any statement, and shows nothing.
_TYPOGRAPHY = str.maketrans("“”‘’", "\"\"''", "*`")


class Audit:
    def __init__(self, state: PanelState, judgement: Judgement, places: Places | None, *, scored: bool) -> None:
        self.problems: list[str] = []
        """Worded for the judge."""
        self._brief = brief = state.brief
        self._judgement = judgement
        self._places = places
        self._criteria = (brief.criteria or (OVERALL,)) if scored else ()
        self._statements = [(stated.member, _plain(stated.text)) for stated in state.heard]
        numbers = range(1, len(brief.options) + 1)
        named = {score.option for score in judgement.scores} | {fault.option for fault in judgement.faults}
        named |= {concession.option for concession in judgement.concessions} | {
            piece.option for piece in judgement.evidence
        }
        self._strays = sorted(named - set(numbers))
        self.problems += (f"There is no option {number}." for number in self._strays)
        self._standings = [self._standing(number) for number in numbers]
        self._findings = [self._finding(finding) for finding in judgement.findings]

    def added_to(self, result: Result) -> Result:
        judgement, judging = self._judgement, self._brief.kind.judge
        findings = sorted(
            self._findings, key=lambda finding: (not finding.verified, get_args(Weight).index(finding.weight))
        )
        warnings = [
            f"What the judge said of an option {number}, which does not exist, is left out." for number in self._strays
        ]
        if len(findings) > judging.most:
            warnings.append(f"Of the judge's {len(findings)} findings, only the first {judging.most} are kept.")
        is_ranked = self._criteria or {"faults", "concessions", "evidence"} & set(judging.sections)
        return result.model_copy(
            update={
                "judged": True,
                "summary": judgement.summary,
                "ranking": _ranked(self._standings) if is_ranked else (),
                "findings": tuple(findings[: judging.most]),
                "unraised": _filled(judgement.unraised),
                "confirm_first": _filled(judgement.confirm_first),
                "risks": _filled(judgement.risks)[:2],
                "warnings": (*result.warnings, *warnings),
            }
        )

    def _standing(self, number: int) -> Standing:
        judgement = self._judgement
        advocates = [seat.name for seat in self._brief.seats if seat.option == number]
        standing = Standing(
            number=number,
            option=self._brief.options[number - 1],
            scores=self._scores(number),
            faults=tuple(
                Fault(**self._looked_up(fault.quote), claim=fault.claim, ruling=fault.ruling, fix=fault.fix)
                for fault in judgement.faults
                if fault.option == number
            ),
            concessions=tuple(
                Quoted(**self._looked_up(concession.quote, advocates))
                for concession in judgement.concessions
                if concession.option == number
            ),
            evidence=tuple(
                Evidence(**self._looked_up(piece.quote), supports=piece.supports, observed=piece.observed)
                for piece in judgement.evidence
                if piece.option == number
            ),
        )
        return standing.model_copy(update={"points": self._points(standing)})

    def _scores(self, number: int) -> dict[str, int]:
        given = {_plain(entry.criterion): entry.score for entry in self._judgement.scores if entry.option == number}
        scores = {
            criterion: score for criterion in self._criteria if 1 <= (score := given.get(_plain(criterion), 0)) <= 5
        }
        missing = (criterion for criterion in self._criteria if criterion not in scores)
        self.problems += (f"Option {number} needs a score from 1 to 5 on {criterion!r}." for criterion in missing)
        return scores

    def _points(self, standing: Standing) -> float | None:
        """More is better. What is unverified adds nothing, and neither does the same point twice."""
        match self._brief.kind.judge.rank:
            case "faults":
                real = {
                    (fault.claim, fault.quote): fault.fix
                    for fault in standing.faults
                    if fault.verified and fault.ruling == "real"
                }
                return -sum(_COST_TO_FIX[fix] for fix in real.values())
            case "evidence":
                pieces = {_plain(piece.quote): piece for piece in standing.evidence if piece.verified}.values()
                return sum((3 if piece.observed else 1) * (1 if piece.supports else -1) for piece in pieces)
        is_whole = standing.scores and len(standing.scores) == len(self._criteria)
        return round(fmean(standing.scores.values()), 2) if is_whole else None

    def _finding(self, found: Found) -> Finding:
        path, located = found.path and found.path.removeprefix("./"), None
        if self._places and not (located := bool(path and found.line and self._places(path, found.line))):
            self.problems.append(f"{headline(found.title, 80)!r} needs a file and a line that exist in the new code.")
        fields = found.model_dump() | self._looked_up(found.quote)
        return Finding.model_validate(fields | {"path": path, "located": located})

    def _looked_up(self, quote: str, among: Sequence[str] | None = None) -> dict[str, Any]:
        wanted = _plain(quote).strip("\"' ")
        is_long = len(wanted.encode()) >= _LEAST_QUOTE_BYTES
        found = (member for member, text in self._statements if wanted in text and (is_long or wanted == text))
        members = tuple(sorted({member for member in found if among is None or member in among}))
        if not members:
            where = "any statement" if among is None else "a statement of that option's own advocate"
            self.problems.append(f"This quote is not in {where}, or is too short: {headline(quote, 300)!r}")
        return {"quote": quote, "members": members, "verified": bool(members)}


def _ranked(standings: Sequence[Standing]) -> tuple[Standing, ...]:
    points = [standing.points for standing in standings if standing.points is not None]
    if len(points) < len(standings):
        return tuple(standings)  # No option comes first just because another was not scored.
    ranks = (1 + sum(other > own for other in points) for own in points)
    ranked = (standing.model_copy(update={"rank": rank}) for standing, rank in zip(standings, ranks, strict=True))
    return tuple(sorted(ranked, key=lambda standing: standing.rank or 0))


def _plain(text: str) -> str:
    return " ".join(text.translate(_TYPOGRAPHY).casefold().split())


def _filled(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(str.strip, texts))
