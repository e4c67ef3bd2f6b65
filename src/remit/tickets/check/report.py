"""Putting all that a check found into words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from remit.domain.actions import Action
from remit.domain.caveats import Caveat
from remit.domain.check import LeftOut
from remit.domain.conversation import Usage
from remit.domain.criteria import Criteria, Criterion, CriterionName
from remit.domain.mandate import Mandate
from remit.domain.scope import EVERYTHING
from remit.domain.secrets import redacted
from remit.domain.wording import counted, indented_tail, listed
from remit.gate import evidence
from remit.gate.gate import Examination
from remit.gate.unrequested import labels_of
from remit.git import Change
from remit.tickets.check.commits import Merge, Sides
from remit.tickets.check.result import Checked, Problem, shown

_ACTIONS: dict[str, Action] = {action: action for action in get_args(Action)}
_MOST_REASONS = 20


@dataclass
class Report:
    """Each step of a check adds what it finds, so that one problem hides no other."""

    sides: Sides
    merge: Merge
    mandate: Mandate
    files: Sequence[str]
    size: str
    is_judged: bool
    examined: Examination = field(default_factory=Examination)
    refused: dict[Change, str] = field(default_factory=dict)
    held_back: list[str] = field(default_factory=list)
    """The changed files that the checks could not safely be run with."""
    not_checked: str = ""
    """Why no check ran."""
    problems: list[Problem] = field(default_factory=list)
    left_out: tuple[LeftOut, ...] = ()
    notes: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def result(self, *, strict: bool) -> Checked:
        sides, examined = self.sides, self.examined
        problems = [*self._of_merge(), *self.problems, *self._of_checks(), *self._of_scope(), *self._of_verdict()]
        caveats = [*examined.caveats, *(examined.approval.caveats if examined.approval else ())]
        if partly := self._partly():
            caveats.insert(0, Caveat(kind="unchecked", text=partly))
        reasons = [problem.text for problem in problems]
        if strict:
            reasons += (f"--strict allows no caveat: {caveat.text}" for caveat in caveats if not caveat.only_informs)
        words = {
            "reason": _joined(reasons),
            "criteria": self._criteria(problems),
            "caveats": caveats,
            "probes": examined.probes,
            "problems": problems,
            "matrix": list(map(evidence.proof, examined.rows)),
            "left_out": self.left_out,
            "notes": self.notes,
            "ref": str(sides.change),
            "target": str(sides.target),
            "files": self.files,
        }
        return Checked(
            ok=not reasons,
            needs=tuple(dict.fromkeys(problem.needs for problem in problems if problem.needs)),
            commit=sides.change.commit,
            target_commit=sides.target.commit,
            merge_base=sides.merge_base,
            usage=self.usage,
            **_all_shown(words),
        )

    def _criteria(self, problems: Sequence[Problem]) -> Criteria:
        target, examined = self.sides.target, self.examined
        is_behind = self.sides.merge_base != target.commit
        merged = f"merges cleanly with {target}, and that merge was checked" if is_behind else f"on top of {target}"
        verified = evidence.verified(self.mandate, examined.rows)
        if self.not_checked:
            verified = Criterion(evidence=f"not checked: {self.not_checked}")
        elif examined.rows and self._partly():
            verified = Criterion(evidence=f"only in part: {verified.evidence}")
        held: dict[CriterionName, Criterion] = {
            "implemented": examined.approval.criterion if examined.approval else Criterion(evidence=self._unjudged()),
            "committed": Criterion(ok=True, evidence=f"{self.sides.change.commit[:7]}  {self.size}"),
            "merged": Criterion(ok=True, evidence=merged),
            "verified": verified,
            "in_scope": self._in_scope(),
        }
        for name in {problem.criterion for problem in problems}:
            texts = [problem.text for problem in problems if problem.criterion == name]
            held[name] = Criterion(ok=False, evidence=_joined(texts))
        return Criteria(**held)

    def _in_scope(self) -> Criterion:
        if self.mandate.paths == (EVERYTHING,):
            return Criterion(ok=True, evidence="touches no denied path, and lacks no grant")
        return evidence.in_scope(self.mandate, (), "")

    def _unjudged(self) -> str:
        if not self.is_judged:
            return "not judged: there was no --request"
        if self.examined.refused:
            return "the Manager named no gap, but not all of the change was requested"
        return "not judged: the Manager sees only a whole change that passes its checks"

    def _partly(self) -> str:
        if self.not_checked:
            return ""
        parts = [
            *[f"without the change to {listed(self.held_back, 4)}"] * bool(self.held_back),
            *[f"on the change as it stands, not merged with {self.sides.target}"] * bool(self.merge.conflicts),
        ]
        return f"the checks ran {', and '.join(parts)}" if parts and self.examined.rows else ""

    def _of_merge(self) -> Iterator[Problem]:
        if paths := self.merge.conflicts:
            text = f"in conflict with {self.sides.target}: {listed(paths)}. Merge or rebase, and check again"
            yield Problem(criterion="merged", text=text)

    def _of_checks(self) -> Iterator[Problem]:
        found = self.examined.findings
        without = f", without the change to {listed(self.held_back, 2)}" * bool(self.held_back)
        for failure in found.failures:
            yield Problem(criterion="verified", text=failure.text + without, output=tail(failure.cell.output))
        if tests := sorted(found.obsolete):
            yield _needs("verified", "edit_tests", f"the target's tests are changed or gone: {listed(tests)}")
        if tests := sorted(found.already_failing):
            yield _needs("verified", "known_failures", f"tests fail, as they do on the target: {listed(tests)}")

    def _of_scope(self) -> Iterator[Problem]:
        by_reason: dict[str, list[str]] = {}
        for change, why in (*self.refused.items(), *self.examined.refused.items()):
            by_reason.setdefault(why, []).extend(labels_of(change))
        for why, paths in by_reason.items():
            if why.startswith("it was moved "):
                continue  # The other half of the move has the cause.
            if (named := re.search(r"needs (\w+)", why)) and named[1] in _ACTIONS:
                yield _needs("in_scope", _ACTIONS[named[1]], listed(paths))
            else:
                yield Problem(criterion="in_scope", text=f"{listed(paths)}: {self._in_own_words(why)}")
        for flag in self.examined.flags:
            yield _needs("in_scope", "flagged_files", flag.text)

    def _in_own_words(self, why: str) -> str:
        """Whoever runs a check has given options, and has seen no mandate."""
        return {
            "it is outside the mandate's paths": f"outside the scope, which is {listed(self.mandate.paths, 4)}",
            "the mandate denies it": "denied, by `--deny` or by the target's remit.toml",
        }.get(why, why)

    def _of_verdict(self) -> Iterator[Problem]:
        if objection := self.examined.objection:
            yield Problem(criterion=objection.criterion, text=str(objection))


def tail(output: str) -> str:
    """Secrets go first: cut in two, one would no longer be recognised."""
    return indented_tail(redacted(output))


def _needs(criterion: CriterionName, action: Action, what: str) -> Problem:
    return Problem(criterion=criterion, text=f"needs `--allow {action}`: {what}", needs=action)


def _joined(reasons: Sequence[str]) -> str:
    more = len(reasons) - _MOST_REASONS
    return "; ".join([*reasons[:_MOST_REASONS], *[f"and {counted(more, 'more problem')}"] * (more > 0)])


def _all_shown(value: Any) -> Any:
    """Plain data, with `shown` applied to every string."""
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if isinstance(value, str):
        return shown(value)
    if isinstance(value, Mapping):
        return {key: _all_shown(item) for key, item in value.items()}
    return list(map(_all_shown, value)) if isinstance(value, list | tuple) else value
