"""What a change and a report share: lock the scope, then run the Executor and judge its work, round by round."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Callable, Collection, Coroutine
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from typing import Any

from remit.agents.concurrency import gather_both, run_with_background
from remit.agents.executor import executor, preload
from remit.agents.knowledge import propose_memory
from remit.agents.manager import lock_scope
from remit.agents.outside.program import Program, program_named
from remit.agents.prompting import prompt, sections
from remit.agents.tools.shared_tools import SharedTools
from remit.domain import events
from remit.domain.criteria import Criterion
from remit.domain.errors import CannotStart, GaveUp, LimitReached, RemitError
from remit.domain.mandate import Mandate
from remit.domain.proof import Cell
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import clipped, counted, printable
from remit.gate.caveats import notes_of
from remit.gate.gaps import Gap, NewMessage
from remit.gate.prover import Prover
from remit.gate.screening import describe_set_aside
from remit.gate.setup import SetupProver
from remit.gate.verdict import Judges
from remit.git import GitError
from remit.models import ContextTooLong
from remit.run.jobs.base import WorktreeJob
from remit.run.live_diff import LiveDiffWriter
from remit.sandbox import caveats
from remit.store import Journal, NewRequest
from remit.store.contender_journal import ContenderJournal
from remit.workspace.baselines import Known, SharedBaselines
from remit.workspace.workspace import PrepareFailed

_PENDING_SECONDS = 2
_MEMORY_SECONDS = 30

RunExecutor = Callable[[], Coroutine[Any, Any, events.Finished]]


class ExecutorJob(WorktreeJob):
    _prover: Prover

    @abstractmethod
    async def deliver(self, judges: Judges) -> None:
        """Deliver the work, or raise: a Gap for the Executor, or a Pause for a person."""

    async def perform(self) -> None:
        journal, workspace = self.journal, self.work.workspace
        journal.record(events.Entered(phase="preparing"))
        for caveat in caveats(workspace.kind, workspace.repo.root, workspace.carry):
            journal.record(events.Noted(text=caveat))
        outside = program_named(name, self.app.settings) if (name := journal.ticket.order.agent) else None
        if outside:
            from remit.agents.outside.forms import OutsideForms

            outside.locate()  # before the Manager is paid
            forms = OutsideForms(outside, journal, workspace, self.caller.limits)
            self.caller = replace(self.caller, outside_forms=forms.reply)
        self._prover = self.new_prover()
        setup = SetupProver(self._prover, await self.work.find_base(), derive=not journal.all(events.SetUpProven))
        work = self._until_delivered(setup, outside)
        await run_with_background(work, self._load_models(outside), setup.start(journal.ticket.mandate))
        await self._propose_memory()

    async def _until_delivered(self, setup: SetupProver, outside: Program | None) -> None:
        """The Manager sets the scope while the worktree is made and the baseline runs."""
        workspace, base = self.work.workspace, await self.work.find_base()
        await workspace.environment(base)  # No model is paid for a project that cannot be installed.
        paths = (await workspace.repo.trees.list(base)).paths
        async with AsyncExitStack() as stack:
            locked, tools = await gather_both(self._lock_scope(paths), self._ready_tools(stack, outside))
            await self._prove(setup, locked)
            await self.work_in_rounds(tools)

    async def _ready_tools(self, stack: AsyncExitStack, outside: Program | None) -> SharedTools:
        tools = await stack.enter_async_context(await self.open_tools())
        if not outside:
            tools.sandbox.start_early()
            preload(tools)
        return tools

    async def work_in_rounds(self, tools: SharedTools) -> None:
        """Returns once `deliver` has taken the Executor's work."""
        if name := self.journal.ticket.order.agent:
            from remit.agents.outside.executor import OutsideExecutor

            async with aclosing(OutsideExecutor(tools, program_named(name, self.app.settings))) as agent:
                await self._run_rounds(agent.run, tools)
        else:
            await self._run_rounds(executor(tools).run, tools)

    def new_prover(self) -> Prover:
        journal, workspace = self.journal, self.work.workspace
        network = journal.ticket.mandate.allows("network")

        def on_reuse(known: Known) -> None:
            reused = events.BaselineReused(ticket=known.ticket, cell=known.cell.model_copy(update={"log": None}))
            if reused not in journal.all(events.BaselineReused):
                journal.record(reused)

        return Prover(
            workspace,
            network=network,
            cells=_reusable_cells(journal),
            on_cell=lambda purpose, cell: journal.record(events.CheckRan(purpose=purpose, cell=cell)),
            keep_log=journal.store.blobs.put_file,
            fresh_locks=True,
            # With network, a result depends on more than the tree.
            shared=SharedBaselines()
            if network
            else self.app.baselines.setdefault(workspace.conditions, SharedBaselines()),
            shares_as=None if journal.all(events.Worked) else journal.ticket.id,
            on_reuse=on_reuse,
        )

    async def _load_models(self, outside: Program | None) -> None:
        models = self.caller.models
        if not outside:
            await models.warm("manager", "executor")
        elif models.has("manager") and self.journal.ticket.order.mode == "manager":
            await models.warm("manager")

    async def _prove(self, setup: SetupProver, locked: Mandate) -> None:
        """No Executor is paid before the set-up is proven."""
        journal, missing = self.journal, self.work.worktree.missing
        was_locked = journal.ticket.mandate.version > 0
        try:
            proven = await setup.prove(locked)
        except CannotStart as error:
            raise CannotStart("\n".join([str(error), *missing])) from None
        if journal.all(events.SetUpProven):
            return
        environment = await self.work.workspace.environment(self.work.base)
        builds = tuple(build.command for build in environment.builds(environment.source))
        baselines = proven.summaries(environment.source, journal.ticket.order.request)
        failing = (" ".join([str(baseline), *missing]) for baseline in baselines if not baseline.passed)
        mandate = (journal.ticket.mandate if was_locked else locked).with_checks(proven.added)
        journal.record(
            *(events.Noted(text=printable(note)) for note in (*proven.warnings, *failing)),
            events.SetUpProven(
                added=tuple(map(str, proven.added)), left_out=proven.left_out, builds=builds, baselines=baselines
            ),
            *([events.Mandated(mandate=mandate)] if mandate != journal.ticket.mandate else []),
        )

    async def _lock_scope(self, paths: Collection[str]) -> Mandate:
        ticket = self.journal.ticket
        if ticket.mandate.version:
            return ticket.mandate
        self.journal.record(events.Entered(phase="scoping"))
        if ticket.order.mode == "manager":
            return await lock_scope(self.caller, paths)
        return ticket.mandate.locked(ticket.mandate.paths)

    async def _run_rounds(self, run_executor: RunExecutor, tools: SharedTools) -> None:
        while True:
            claim = await self._execute(run_executor, tools)
            try:
                return await self.deliver(Judges(self.caller, self._prover, claim, tools.lsp))
            except PrepareFailed as error:
                await self._send_back(Gap("verified", str(error)), claim)
            except NewRequest:
                self.journal.record(events.Noted(text="the request has grown, so the work goes back before it lands"))
            except NewMessage:
                text = prompt("new_message", gaps=describe_set_aside(self.journal))
                self.journal.record(events.Prompted(agent=EXECUTOR, text=text))
            except Gap as gap:
                await self._send_back(gap, claim)

    async def _execute(self, run_executor: RunExecutor, tools: SharedTools) -> events.Finished:
        minutes = self.caller.limits.minutes
        seconds_left = minutes * 60 - sum(event.seconds for event in self.journal.all(events.Worked))
        self.journal.record(events.Entered(phase="working"))
        started = time.monotonic()
        try:
            async with tools, asyncio.timeout(seconds_left) as timeout:
                return await run_with_background(run_executor(), self._report_changed_files())
        except TimeoutError:
            if not timeout.expired():
                raise
            raise LimitReached(f"the time limit of {minutes:g} minutes was reached", "minutes") from None
        finally:
            self.journal.record(events.Worked(seconds=time.monotonic() - started))

    async def _send_back(self, gap: Gap, claim: events.Finished) -> None:
        journal, used = self.journal, self.journal.rounds_used
        left = self.caller.limits.rounds - used - 1
        measured = events.Measured(name=gap.criterion, criterion=Criterion(ok=False, evidence=str(gap)))
        if left < 0:
            # The Executor's last words may well say why, and no commit will carry them.
            summary = clipped(claim.summary.strip(), 1_000)
            last_words = claim.model_copy(update={"notes": (*filter(None, [summary]), *claim.notes)})
            journal.record(measured.model_copy(update={"caveats": notes_of(last_words)}))
            await self._propose_memory()
            raise GaveUp(f"not done after {counted(used + 1, 'try', 'tries')}: {gap}\n{gap.output}".rstrip())
        journal.record(measured)
        text = prompt(
            "outside_sent_back" if journal.ticket.order.agent else "sent_back",
            gaps=sections(gap.text, describe_set_aside(journal)),
            rounds=f"The work can come back {counted(left, 'more time')}." if left else "This is the last round.",
        )
        journal.record(events.SentBack(reason=str(gap), doubts=gap.doubts), events.Prompted(agent=EXECUTOR, text=text))

    async def _propose_memory(self) -> None:
        """The ticket's outcome is settled, and nothing here may change it."""
        with suppress(RemitError, ContextTooLong, TimeoutError):
            await asyncio.wait_for(propose_memory(self.caller), _MEMORY_SECONDS)

    async def _report_changed_files(self) -> None:
        reported: tuple[str, ...] = ()
        live_diff = LiveDiffWriter(self.journal, self.work.workspace.repo, self.work.worktree)
        while not self.journal.ticket.mandate.read_only:
            await asyncio.sleep(_PENDING_SECONDS)
            with suppress(GitError):  # The agent is changing the files that git is looking at.
                changed = {*self.journal.ticket.files, *await self.work.worktree.touched()}
                if (files := tuple(sorted(set(map(printable, changed)))[:200])) != reported:
                    self.journal.record(events.Pending(files=(reported := files)))
                if not isinstance(self.journal, ContenderJournal):
                    await live_diff.write(self.work.base, changed)


def _reusable_cells(journal: Journal) -> dict[tuple[str, str], Cell]:
    """Earlier attempts' passes. Their failures only just after a Yes to them: else the cause may have been mended."""
    cells: dict[tuple[str, str], Cell] = {}
    is_about_tests = is_accepted = False
    for event in journal.events:
        match event:
            case events.CheckRan() if event.purpose != "evidence":
                cells[event.cell.tree, event.cell.command] = event.cell
            case events.Asked():
                is_about_tests = event.question.kind in ("tests", "land")
            case events.Answered():
                is_accepted = is_about_tests and event.choice == "yes"
            case events.Claimed():
                cells = {key: cell for key, cell in cells.items() if cell.passed or is_accepted}
                is_accepted = False
    return cells
