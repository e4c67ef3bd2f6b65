"""Every contender's trials of every task, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from remit.domain.errors import RemitError
from remit.domain.wording import counted, headline
from remit.evals.cases import Case
from remit.evals.contenders import Contender
from remit.evals.grading import Standard
from remit.evals.results import OUTCOMES, Result
from remit.evals.suite_folder import SuiteFolder
from remit.evals.trial import Trial
from remit.models import Models
from remit.settings.user import Role

Item = TypeVar("Item")

_PATIENCE = 3


@dataclass(frozen=True)
class Evaluation:
    lab: SuiteFolder
    cases: Sequence[Case]
    contenders: Sequence[Contender]
    repeats: int
    slots: int
    say: Callable[[str], None]
    _stuck: dict[str, int] = field(default_factory=dict, init=False)
    """For each contender, how many trials in a row could not be finished."""

    @cached_property
    def trials(self) -> list[Trial]:
        """Contenders take turns, so that a run that is cut short has treated them alike."""
        return [
            Trial(self.lab, case, contender, repeat)
            for repeat in range(1, self.repeats + 1)
            for case in self.cases
            for contender in self.contenders
        ]

    def results(self) -> list[Result]:
        return [result for trial in self.trials if (result := trial.stored())]

    async def prove(self, cases: Iterable[Case]) -> dict[str, Standard | RemitError]:
        found: dict[str, Standard | RemitError] = {}

        async def prove(case: Case) -> None:
            try:
                found[case.name] = await Trial(self.lab, case, self.contenders[0], 0).prove_task()
            except RemitError as error:
                found[case.name] = error

        await self._in_slots(cases, prove)
        return {case.name: found[case.name] for case in self.cases if case.name in found}

    async def run(self) -> None:
        """Run the trials that have no result yet. No model is paid until all of their tasks are proven sound."""
        left = [trial for trial in self.trials if not trial.stored()]
        if kept := len(self.trials) - len(left):
            self.say(f"{kept} of {counted(len(self.trials), 'trial')} ran before. To run those again, pass --fresh.")
        standards = await self._standards({trial.case.name: trial.case for trial in left}.values())
        if left:
            await self._load_models()
        begun = {ticket.order.repo: ticket for ticket in self.lab.store.tickets()}

        async def run(trial: Trial) -> None:
            nonlocal kept
            who = trial.contender.name
            if self._stuck.get(who, 0) >= _PATIENCE:
                return
            name = f"{trial.case.name} · {who}" + f" · {trial.repeat}" * (self.repeats > 1)
            try:
                result = await trial.run(standards[trial.case.name], begun.get(str(trial.copy)))
            except RemitError as error:
                self._stuck[who] = self._stuck.get(who, 0) + 1
                self.say(f"{name}: unfinished: {error}")
                if self._stuck[who] == _PATIENCE:
                    self.say(f"{who} could not finish {_PATIENCE} trials in a row, so its others are put off.")
                return
            kept, self._stuck[who] = kept + 1, 0
            why = result.reason and f": {headline(result.reason, 160)}"
            self.say(f"[{kept}/{len(self.trials)}] {name}: {OUTCOMES[result.outcome]} ({result.ticket}){why}")

        await self._in_slots(left, run)

    async def _load_models(self) -> None:
        """Or the first trial's time would include the loading of its provider's library."""
        for contender in self.contenders:
            async with Models(contender.settings) as models:
                roles: tuple[Role, ...] = ("manager",) if contender.agent else ("manager", "executor")
                await asyncio.to_thread(models.warm, *filter(models.has, roles))

    async def _standards(self, cases: Iterable[Case]) -> dict[str, Standard]:
        found = await self.prove(cases)
        if faults := [f"the task {name}: {it}" for name, it in found.items() if isinstance(it, RemitError)]:
            raise RemitError(
                "\n".join([*faults[:5], "No model was called. Mend the suite, or pick tasks with --task."])
            )
        return {name: it for name, it in found.items() if isinstance(it, Standard)}

    async def _in_slots(self, items: Iterable[Item], job: Callable[[Item], Awaitable[None]]) -> None:
        waiting = iter(items)

        async def work() -> None:
            for item in waiting:
                await job(item)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(self.slots):
                    group.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
