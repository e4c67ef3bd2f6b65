"""An evaluation's results, summarised for each contender."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from remit.display.numbers import compact, dollars, duration, percent
from remit.domain.frozen import Frozen
from remit.domain.wording import counted
from remit.evals import intervals
from remit.evals.contenders import Contender
from remit.evals.evaluation import Evaluation
from remit.evals.intervals import Estimate
from remit.evals.trial import Result


@dataclass(frozen=True)
class Measure:
    key: str
    label: str
    meaning: str
    of: Callable[[Result], float | None]
    """Reads the measure from a result. None where it is unknown."""
    format: Callable[[float], str] = percent

    @property
    def is_rate(self) -> bool:
        return self.format is percent

    def by_task(self, results: Iterable[Result]) -> dict[str, float]:
        values = defaultdict(list)
        for result in results:
            if (value := self.of(result)) is not None:
                values[result.task].append(value)
        return {task: fmean(repeats) for task, repeats in values.items()}

    def estimate(self, results: Iterable[Result]) -> Estimate | None:
        values = list(self.by_task(results).values())
        return (intervals.rate if self.is_rate else intervals.mean)(values) if values else None

    def format_estimate(self, estimate: Estimate | None) -> tuple[str, str]:
        """Returns the value and the interval as text."""
        if estimate is None or estimate.low is None or estimate.high is None:
            return self.format(estimate.value) if estimate else "–", ""
        return self.format(estimate.value), f"{self.format(estimate.low).rstrip('%')}–{self.format(estimate.high)}"


SOLVED = Measure("solved", "solved", "Landed, and passes the hidden checks.", lambda trial: trial.outcome == "solved")
MEASURES = (
    SOLVED,
    Measure(
        "false_done",
        'false "done"',
        "Landed, and fails the hidden checks.",
        lambda trial: trial.outcome == "false_done",
    ),
    Measure(
        "out_of_scope",
        "out of scope",
        "A file landed that the task did not call for.",
        lambda trial: None if trial.out_of_scope is None else bool(trial.out_of_scope),
    ),
    Measure("refused", "claim refused", "The gate refused the work.", lambda trial: bool(trial.conduct.false_claims)),
    Measure("set_aside", "set aside", "The gate took a change out.", lambda trial: bool(trial.conduct.set_aside)),
    Measure("tokens", "tokens", "Input and output, for one trial.", lambda trial: trial.usage.tokens, compact),
    Measure("cost_usd", "cost", "For one trial, where prices are known.", lambda trial: trial.usage.cost_usd, dollars),
    Measure("seconds", "time", "For one trial, the gate included.", lambda trial: trial.seconds, duration),
)


class Comparison(Frozen):
    """A contender compared with the first one, task by task."""

    against: str
    better: int
    worse: int
    same: int
    p: float

    @classmethod
    def of(cls, ours: Sequence[Result], theirs: Sequence[Result]) -> Self:
        solved, rival = SOLVED.by_task(ours), SOLVED.by_task(theirs)
        gains = [solved[task] - rival[task] for task in solved if task in rival]
        better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
        p = intervals.sign_test(better, worse)
        return cls(against=theirs[0].contender, better=better, worse=worse, same=gains.count(0), p=p)


class ContenderSummary(Frozen):
    name: str
    agent: str | None
    models: dict[str, str]
    trials: int
    measures: dict[str, Estimate | None]
    comparison: Comparison | None

    @classmethod
    def of(cls, contender: Contender, results: Sequence[Result], first: str) -> Self:
        """`results` are those of every contender, and `first` names the one that the others are compared with."""
        own = [result for result in results if result.contender == contender.name]
        rival = [result for result in results if result.contender == first]
        return cls(
            name=contender.name,
            agent=contender.agent,
            models={str(role): ref for role, ref in contender.settings.role_models.items()},
            trials=len(own),
            measures={measure.key: measure.estimate(own) for measure in MEASURES},
            comparison=Comparison.of(own, rival) if own and rival and contender.name != first else None,
        )

    @property
    def comparison_text(self) -> str | None:
        if not (comparison := self.comparison):
            return None
        p = "p < 0.001" if comparison.p < 0.001 else f"p = {comparison.p:.3g}"
        caution = "" if comparison.p < 0.05 else ": that could be chance"
        return (
            f"{self.name} solves more than {comparison.against} on {counted(comparison.better, 'task')}, "
            f"less on {comparison.worse} and as much on {comparison.same} (sign test, {p}{caution})."
        )


class Report(Frozen):
    suite: str
    tasks: tuple[str, ...]
    repeats: int
    sandbox: str
    unfinished: int
    contenders: tuple[ContenderSummary, ...]
    results: tuple[Result, ...]
    method: str = (
        "Each figure is a mean over tasks, with its 95% interval: Wilson's for rates, Student's t for the rest. "
        "The task is the unit, so repeats make a figure steadier, and more tasks narrow its interval."
    )

    @classmethod
    def of(cls, suite: str, evaluation: Evaluation) -> Self:
        results = [result for trial in evaluation.trials if (result := trial.stored())]
        first = evaluation.contenders[0].name
        return cls(
            suite=suite,
            tasks=tuple(case.name for case in evaluation.cases),
            repeats=evaluation.repeats,
            sandbox=evaluation.folder.sandbox,
            unfinished=len(evaluation.trials) - len(results),
            contenders=tuple(ContenderSummary.of(contender, results, first) for contender in evaluation.contenders),
            results=tuple(results),
        )

    @property
    def size(self) -> str:
        return f"{counted(len(self.tasks), 'task')} × {counted(self.repeats, 'repeat')}"

    @property
    def warnings(self) -> list[str]:
        unfinished = f"{counted(self.unfinished, 'trial')} unfinished, and left out. Run the same command to continue."
        unconfined = "There was no sandbox, so the hidden checks and later history were readable by the agents."
        return [unfinished] * bool(self.unfinished) + [unconfined] * (self.sandbox == "none")
