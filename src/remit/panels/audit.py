"""Checks a judgement against the transcript, and ranks the options by what holds."""

from collections.abc import Sequence
from statistics import fmean
from typing import TypeVar, get_args

from pydantic import BaseModel

from remit.domain.wording import headline
from remit.panels.forms import FindingEntry, Judgement
from remit.panels.locations import HasLine
from remit.panels.result import Evidence, Fault, Finding, Quoted, Result, Standing, Weight
from remit.panels.state import PanelState

Q = TypeVar("Q", bound=Quoted)

OVERALL = "overall"

_COST_TO_FIX = {"easy": 1, "moderate": 2, "hard": 4}
_MIN_QUOTE_BYTES = 8  # A word or so is found in any statement, and shows nothing.
_TYPOGRAPHY = str.maketrans("“”‘’", "\"\"''", "*`")


class Audit:
    def __init__(self, state: PanelState, judgement: Judgement, has_line: HasLine | None, *, scored: bool) -> None:
        self.problems: list[str] = []
        """What did not hold, worded for the judge."""
        self._config = config = state.config
        self._judgement = judgement
        self._has_line = has_line
        self._criteria = (config.criteria or (OVERALL,)) if scored else ()
        self._statements = [(stated.member, _normalised(stated.text)) for stated in state.spoken]
        numbers = range(1, len(config.options) + 1)
        named = {entry.option for entry in judgement.scores + judgement.faults}
        named |= {entry.option for entry in judgement.concessions + judgement.evidence}
        self._unknown = sorted(named - set(numbers))
        self.problems += (f"There is no option {number}." for number in self._unknown)
        self._standings = [self._standing(number) for number in numbers]
        self._findings = [self._finding(entry) for entry in judgement.findings]

    def added_to(self, result: Result) -> Result:
        judgement, judging = self._judgement, self._config.kind.judge
        findings = sorted(self._findings, key=lambda found: (not found.verified, get_args(Weight).index(found.weight)))
        warnings = [f"The judge's option {number} does not exist, and is left out." for number in self._unknown]
        if len(findings) > judging.most:
            warnings.append(f"Of the judge's {len(findings)} findings, only the first {judging.most} are kept.")
        is_ranked = self._criteria or {"faults", "concessions", "evidence"} & set(judging.sections)
        return result.model_copy(
            update={
                "judged": True,
                "summary": judgement.summary,
                "ranking": _ranked(self._standings) if is_ranked else (),
                "findings": tuple(findings[: judging.most]),
                "unraised": tuple(filter(str.strip, judgement.unraised)),
                "confirm_first": tuple(filter(str.strip, judgement.confirm_first)),
                "risks": tuple(filter(str.strip, judgement.risks))[:2],
                "warnings": (*result.warnings, *warnings),
            }
        )

    def _standing(self, number: int) -> Standing:
        judgement = self._judgement
        advocates = [member.name for member in self._config.seats if member.option == number]
        concessions = (entry for entry in judgement.concessions if entry.option == number)
        standing = Standing(
            number=number,
            option=self._config.options[number - 1],
            scores=self._scores(number),
            faults=tuple(self._verify(Fault, entry) for entry in judgement.faults if entry.option == number),
            concessions=tuple(self._verify(Quoted, entry, advocates) for entry in concessions),
            evidence=tuple(self._verify(Evidence, entry) for entry in judgement.evidence if entry.option == number),
        )
        return standing.model_copy(update={"points": self._points(standing)})

    def _scores(self, number: int) -> dict[str, int]:
        given = {_normalised(row.criterion): row.score for row in self._judgement.scores if row.option == number}
        scores = {name: score for name in self._criteria if 1 <= (score := given.get(_normalised(name), 0)) <= 5}
        missing = (name for name in self._criteria if name not in scores)
        self.problems += (f"Option {number} needs a score from 1 to 5 on {name!r}." for name in missing)
        return scores

    def _points(self, standing: Standing) -> float | None:
        """Returns the option's points; more is better. Unverified and repeated entries add nothing."""
        match self._config.kind.judge.rank:
            case "faults":
                fixes = {(fault.claim, fault.quote): fault.fix for fault in standing.real_faults}
                return -sum(_COST_TO_FIX[fix] for fix in fixes.values())
            case "evidence":
                pieces = {_normalised(piece.quote): piece for piece in standing.evidence if piece.verified}.values()
                return sum((3 if piece.observed else 1) * (1 if piece.supports else -1) for piece in pieces)
        is_complete = standing.scores and len(standing.scores) == len(self._criteria)
        return round(fmean(standing.scores.values()), 2) if is_complete else None

    def _finding(self, entry: FindingEntry) -> Finding:
        path, located = entry.path and entry.path.removeprefix("./"), None
        if self._has_line and not (located := bool(path and entry.line and self._has_line(path, entry.line))):
            self.problems.append(f"{headline(entry.title, 80)!r} needs a file and a line that exist in the new code.")
        return self._verify(Finding, entry).model_copy(update={"path": path, "located": located})

    def _verify(self, kind: type[Q], entry: BaseModel, among: Sequence[str] | None = None) -> Q:
        """Returns the entry as `kind`, with the members in whose statements its quote was found."""
        fields = entry.model_dump(exclude={"option"})
        quote = _normalised(fields["quote"]).strip("\"' ")
        is_long = len(quote.encode()) >= _MIN_QUOTE_BYTES
        found = (member for member, text in self._statements if quote in text and (is_long or quote == text))
        members = tuple(sorted({member for member in found if among is None or member in among}))
        if not members:
            where = "any statement" if among is None else "a statement of that option's own advocate"
            self.problems.append(f"This quote is not in {where}, or is too short: {headline(fields['quote'], 300)!r}")
        return kind(**fields, members=members, verified=bool(members))


def _ranked(standings: Sequence[Standing]) -> tuple[Standing, ...]:
    points = [standing.points for standing in standings if standing.points is not None]
    if len(points) < len(standings):
        return tuple(standings)  # No option comes first just because another was not scored.
    ranks = (1 + sum(other > own for other in points) for own in points)
    ranked = (standing.model_copy(update={"rank": rank}) for standing, rank in zip(standings, ranks, strict=True))
    return tuple(sorted(ranked, key=lambda standing: standing.rank or 0))


def _normalised(text: str) -> str:
    return " ".join(text.translate(_TYPOGRAPHY).casefold().split())
