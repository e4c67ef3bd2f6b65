"""Probing: would the tests notice if the change were wrong?"""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from remit.domain.caveats import Caveat
from remit.domain.probes import Probes, Unnoticed
from remit.domain.proof import Row
from remit.domain.wording import counted, headline, listed, printable
from remit.gate.probes.checkout import probe_checkout
from remit.gate.probes.plan import Probe, parses, plan
from remit.gate.probes.trials import Outcome, Trials
from remit.gate.prover import Prover
from remit.projects.syntax.files import is_product_path

_MAX_CAVEATS = 10
_MAX_PLACES = 200
_PLANNING_SECONDS = 5  # With probes off, the plan only tells whether there was anything to probe.


async def probe(prover: Prover, base: str, tree: str, rows: Sequence[Row], seconds: float) -> Probes:
    """Never fails: whatever keeps a probe from running leaves its place unreached."""
    rows = _useful(rows)
    if not rows:
        return Probes()  # Another caveat says that no tests ran.
    trees, deadline = prover.workspace.repo.trees, time.monotonic() + seconds
    changed = [change.path for change in await trees.changes(base, tree) if change.new]
    score = _Score(unplanned=list(filter(is_product_path, changed)))
    reason, out_of_time = "`proof_seconds` is 0", f"{seconds:g} s of `proof_seconds` were too few"
    try:
        async with asyncio.timeout(seconds or _PLANNING_SECONDS):
            planned = await plan(trees, base, tree)
            score = _Score(planned.too_large, planned.probes)
            if seconds and planned.probes:
                async with probe_checkout(prover, base, tree) as checkout:
                    trials = Trials(checkout, rows, changed, deadline)
                    await _try_all(trials, score)
                reason = out_of_time if trials.ran_out_of_time else "the checks gave no result to rely on"
            if seconds and not any(score.waiting()):
                reason = "too large to parse"
    except TimeoutError:
        reason = out_of_time if seconds else reason
    except Exception as error:
        reason = f"probing failed: {headline(str(error) or repr(error), 200)}"
    return score.result(printable(reason))


def caveats_of_probes(probes: Probes) -> tuple[Caveat, ...]:
    shown = probes.unnoticed if len(probes.unnoticed) <= _MAX_CAVEATS else probes.unnoticed[: _MAX_CAVEATS - 1]
    texts = [f"no test notices a change to {found.path}:{found.line} ({found.change})" for found in shown]
    if rest := [f"{found.path}:{found.line}" for found in probes.unnoticed[len(shown) :]]:
        texts.append(f"no test notices a change to {counted(len(rest), 'more line')}: {listed(rest)}")
    caveats = [Caveat(kind="untested_change", text=text) for text in texts]
    if probes.unreached:
        why = f" ({probes.reason})" if probes.reason else ""
        caveats.append(Caveat(kind="unprobed", text=f"not probed: {listed(probes.unreached, 4)}{why}"))
    return tuple(caveats)


def _useful(rows: Sequence[Row]) -> list[Row]:
    """The checks that run tests, and the user's own checks before them, which may build what the tests need."""
    tests = [row for row in rows if row.runs_tests and (not row.check.source or row.new_tests.results)]
    earlier = rows[: rows.index(tests[-1]) + 1] if tests else []
    return [row for row in earlier if row in tests or not row.check.source]


async def _try_all(trials: Trials, score: "_Score") -> None:
    for probe in score.planned:
        if score.needs(probe) and trials.has_time_for(probe.path):
            score.add(probe, await _try(trials, probe))


async def _try(trials: Trials, probe: Probe) -> Outcome:
    original = trials.checkout.listing.read(probe.path) or b""
    for make in filter(None, (probe.content, probe.confirmation)):
        if not await asyncio.to_thread(parses, probe.path, content := make(), original):
            return "invalid"
        if (outcome := await trials.run(probe.path, content)) != "missed":
            return outcome
    return "missed"


@dataclass
class _Score:
    unplanned: Sequence[str]
    """Whole files that have no probes."""
    planned: Sequence[Probe] = ()
    _outcomes: dict[Probe, Outcome] = field(default_factory=dict)
    _reported: set[tuple[str, int]] = field(default_factory=set)

    def add(self, probe: Probe, outcome: Outcome) -> None:
        self._outcomes[probe] = outcome
        if outcome == "missed":
            self._reported.update((probe.path, line) for line in (probe.line, *probe.covers))

    def needs(self, probe: Probe) -> bool:
        return (probe.path, probe.line) not in self._reported

    def waiting(self) -> Iterator[Probe]:
        return (probe for probe in filter(self.needs, self.planned) if self._outcomes.get(probe) in (None, "unknown"))

    def result(self, reason: str) -> Probes:
        caught = list(self._outcomes.values()).count("caught")
        missed = sorted(
            (probe.path, probe.line, probe.change) for probe, outcome in self._outcomes.items() if outcome == "missed"
        )
        places = list(self._unreached())
        if len(places) > _MAX_PLACES:
            places = sorted({probe.path for probe in self.waiting()})
        return Probes(
            tried=caught + len(missed),
            caught=caught,
            unnoticed=tuple(
                Unnoticed(path=printable(path), line=line, change=printable(change)) for path, line, change in missed
            ),
            unreached=tuple(map(printable, (*self.unplanned, *places))),
            reason=reason if self.unplanned or places else "",
        )

    def _unreached(self) -> Iterator[str]:
        """Runs of lines that have a probe with no result."""
        waiting = {(probe.path, probe.line) for probe in self.waiting()}
        places = sorted({(probe.path, probe.line) for probe in self.planned})
        for (path, is_waiting), run in groupby(places, lambda place: (place[0], place in waiting)):
            first, *others = (line for _, line in run)
            if is_waiting:
                yield f"{path}:{first}-{others[-1]}" if others else f"{path}:{first}"
