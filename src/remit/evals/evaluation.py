"""Runs every contender's trials of every task, a few at a time."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from remit.domain.errors import RemitError
from remit.domain.wording import counted, headline
from remit.evals.cases import Case
from remit.evals.contenders import Contender
from remit.evals.grading import ExpectedResults
from remit.evals.suite_folder import SuiteFolder
from remit.evals.trial import OUTCOMES, Trial
from remit.models import Models
from remit.settings.user import Role

_MAX_UNFINISHED = 3


@dataclass(frozen=True)
class Evaluation:
    folder: SuiteFolder
    cases: Sequence[Case]
    contenders: Sequence[Contender]
    repeats: int
    slots: int
    progress: Callable[[str], None]

    @cached_property
    def trials(self) -> list[Trial]:
        """Contenders take turns, so that an interrupted run has treated them equally."""
        return [
            Trial(self.folder, case, contender, repeat)
            for repeat in range(1, self.repeats + 1)
            for case in self.cases
            for contender in self.contenders
        ]

    async def prove(self, cases: Iterable[Case]) -> dict[str, ExpectedResults | RemitError]:
        found: dict[str, ExpectedResults | RemitError] = {}

        async def prove(case: Case) -> None:
            try:
                found[case.name] = await Trial(self.folder, case, self.contenders[0], 0).prove_task()
            except RemitError as error:
                found[case.name] = error

        await self._run_concurrently(map(prove, cases))
        return {case.name: found[case.name] for case in self.cases if case.name in found}

    async def run(self) -> None:
        """Runs the trials that have no result yet. No model is called until all of their tasks are proven valid."""
        remaining = [trial for trial in self.trials if not trial.stored()]
        if finished := len(self.trials) - len(remaining):
            self.progress(f"{finished} of {counted(len(self.trials), 'trial')} ran before. Pass --fresh to run again.")
        expected = await self._expected_results({trial.case.name: trial.case for trial in remaining}.values())
        if remaining:
            await self._load_models()
        started = {ticket.order.repo: ticket for ticket in self.folder.store.tickets()}
        unfinished_in_a_row: Counter[str] = Counter()

        async def run(trial: Trial) -> None:
            nonlocal finished
            contender = trial.contender.name
            if unfinished_in_a_row[contender] >= _MAX_UNFINISHED:
                return
            name = f"{trial.case.name} · {contender}" + f" · {trial.repeat}" * (self.repeats > 1)
            try:
                result = await trial.run(expected[trial.case.name], started.get(str(trial.copy)))
            except RemitError as error:
                unfinished_in_a_row[contender] += 1
                self.progress(f"{name}: unfinished: {error}")
                if unfinished_in_a_row[contender] == _MAX_UNFINISHED:
                    self.progress(f"{contender}: {_MAX_UNFINISHED} unfinished trials in a row, so skipping the rest.")
                return
            finished, unfinished_in_a_row[contender] = finished + 1, 0
            why = result.reason and f": {headline(result.reason, 160)}"
            self.progress(f"[{finished}/{len(self.trials)}] {name}: {OUTCOMES[result.outcome]} ({result.ticket}){why}")

        await self._run_concurrently(map(run, remaining))

    async def _load_models(self) -> None:
        """Imports the providers' libraries now, so that the first trial's time does not include that."""
        for contender in self.contenders:
            async with Models(contender.settings) as models:
                roles: tuple[Role, ...] = ("manager",) if contender.agent else ("manager", "executor")
                await models.warm(*filter(models.has, roles))

    async def _expected_results(self, cases: Iterable[Case]) -> dict[str, ExpectedResults]:
        found = await self.prove(cases)
        if problems := [f"the task {name}: {error}" for name, error in found.items() if isinstance(error, RemitError)]:
            raise RemitError(
                "\n".join([*problems[:5], "No model was called. Fix the suite, or pick tasks with --task."])
            )
        return {name: expected for name, expected in found.items() if isinstance(expected, ExpectedResults)}

    async def _run_concurrently(self, jobs: Iterator[Awaitable[None]]) -> None:
        async def work() -> None:
            for job in jobs:
                await job

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(self.slots):
                    group.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
