"""`--best-of`: contenders work side by side, the Manager chooses one, and the ticket carries on as that one."""

import itertools
from collections.abc import Sequence

from remit.agents.choice import Finalist, choose
from remit.agents.concurrency import gather_all
from remit.agents.tools.shared_tools import SharedTools
from remit.domain import events
from remit.domain.contender import AGENT_PREFIX, Contender, contender_name
from remit.domain.errors import GaveUp, Pause, RemitError
from remit.domain.question import NeedsAnswer
from remit.domain.secrets import redacted
from remit.domain.wording import bulleted, headline, listed, printable
from remit.git.hunks import labelled
from remit.run.jobs.change import ChangeJob
from remit.run.jobs.contender import ContenderJob
from remit.sandbox import remove_tree
from remit.store import PolicyChanged, Stopped, StoreUnavailable, Superseded


class ContestJob(ChangeJob):
    async def work_in_rounds(self, tools: SharedTools) -> None:
        ticket = self.journal.ticket
        if not (ticket.mandate.read_only or any(each.outcome == "chosen" for each in ticket.contenders)):
            self.journal.record(events.Entered(phase="working"))
            finalists = self._drop_doubtful(await self._run_contenders())
            await self._try_on_rivals_tests(finalists)
            await self._adopt(*await self._choose(finalists))
        await super().work_in_rounds(tools)

    async def _run_contenders(self) -> list[ContenderJob]:
        """Returns those that passed the gate. A resumed run retries the dropped ones only if none had passed."""
        earlier = self.journal.ticket.contenders
        has_passed = any(contender.outcome == "passed" for contender in earlier)
        entrants = [
            await self._enter(number, executor, earlier[number - 1] if earlier else None)
            for number, executor in enumerate(self.journal.ticket.order.contenders, 1)
            if not (has_passed and earlier[number - 1].outcome == "dropped")
        ]
        self.journal.record(*(events.ContenderChanged(contender=contender) for contender in entrants))
        jobs = [ContenderJob(self, contender, self._prover.cells) for contender in entrants]
        errors = await gather_all(map(self._run_one, jobs))
        if finalists := [job for job, error in zip(jobs, errors, strict=True) if error is None]:
            return finalists
        # Someone who waits for an answer, or for a provider, may still pass.
        for kind in (NeedsAnswer, Pause):
            if pause := next((error for error in errors if isinstance(error, kind)), None):
                raise pause
        reasons = (f"{job.contender.number}: {error}" for job, error in zip(jobs, errors, strict=True))
        raise GaveUp(f"no contender passed the gate.\n{bulleted(reasons)}")

    async def _enter(self, number: int, executor: str, earlier: Contender | None) -> Contender:
        order, repo = self.journal.ticket.order, self.work.workspace.repo
        executor = executor or (AGENT_PREFIX + order.agent if order.agent else self.caller.models.ref("executor"))
        stem = f"{'remit-' if await repo.tip('remit') else 'remit/'}{self.journal.ticket.id}-{contender_name(number)}"
        for suffix in itertools.count(1):
            branch = stem if suffix == 1 else f"{stem}-{suffix}"
            if (earlier and earlier.branch == branch) or not await repo.tip(branch):
                break
        return Contender(number=number, executor=executor, branch=branch)

    async def _run_one(self, job: ContenderJob) -> RemitError | None:
        """Returns what dropped the contender. What ends the whole ticket is raised."""
        error = None
        try:
            await job.compete()
        except (Stopped, Superseded, PolicyChanged, StoreUnavailable):
            raise
        except RemitError as failure:
            error = failure
        self._update(job, await job.standing(error))
        return error

    def _drop_doubtful(self, jobs: Sequence[ContenderJob]) -> list[ContenderJob]:
        """Nobody is asked to accept a failing test, say, that a rival shows to be needless."""
        for job in jobs:
            if better := next((rival for rival in jobs if rival.doubts < job.doubts), None):
                needless = printable(listed(sorted(job.doubts - better.doubts)))
                reason = f"a person would have to accept {needless}, which contender {better.contender.number} avoids"
                self._update(job, job.contender.model_copy(update={"outcome": "dropped", "reason": reason}))
        return [job for job in jobs if job.contender.outcome == "passed"]

    async def _try_on_rivals_tests(self, finalists: Sequence[ContenderJob]) -> None:
        async def try_one(job: ContenderJob) -> None:
            rivals = [rival for rival in finalists if rival is not job]
            outcomes = {str(rival.contender.number): await job.on_tests_of(rival) for rival in rivals}
            if found := {number: outcome for number, outcome in outcomes.items() if outcome}:
                self._update(job, job.contender.model_copy(update={"on_rivals_tests": found}))

        await gather_all(map(try_one, finalists))

    async def _choose(self, finalists: Sequence[ContenderJob]) -> tuple[ContenderJob, str]:
        if len(finalists) == 1:
            return finalists[0], "it alone passed the gate"
        self.journal.record(events.Entered(phase="judging"))
        trees = self.work.workspace.repo.trees
        shown = [
            Finalist(job.contender, [*map(redacted, labelled(await trees.diff(job.work.base, job.tree)))])
            for job in finalists
        ]
        try:
            number, reason = await choose(self.caller, shown)
        except GaveUp as error:  # Each of them has passed the whole gate, so that is no reason to land none.
            job = min(finalists, key=lambda job: (len(job.contender.caveats), job.contender.added))
            return (
                job,
                f"it has the fewest caveats and added lines; the Manager did not choose: {headline(str(error), 200)}",
            )
        return next(job for job in finalists if job.contender.number == number), reason

    async def _adopt(self, winner: ContenderJob, reason: str) -> None:
        """Take over its files, then its history. A run that is cut short between the two does both again."""
        await self.work.replace_with(winner.work.base, winner.tree)
        self.journal.followers.clear()
        chosen = winner.contender.model_copy(update={"outcome": "chosen", "reason": reason, "branch": None})
        with self.journal.store.transaction():
            self.journal.record(events.ContenderChanged(contender=chosen))
            self.journal.record(*winner.journal.history_for_ticket(), quietly=True)
        self._prover.cells |= winner.cells
        await winner.work.branch.drop()
        for contender in self.journal.ticket.contenders:
            remove_tree(self.work.workspace.folder / contender_name(contender.number))

    def _update(self, job: ContenderJob, contender: Contender) -> None:
        job.contender = contender
        self.journal.record(events.ContenderChanged(contender=contender))
