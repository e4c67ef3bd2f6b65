"""From a claimed ticket to delivered work: lock the scope, then Executor and gate in turn."""

import asyncio
import time
from collections.abc import Collection, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from remit.agents.agent import Agent
from remit.agents.budget import GaveUp, LimitReached
from remit.agents.caller import Caller
from remit.agents.executor import executor
from remit.agents.knowledge import propose_memory
from remit.agents.manager import lock_scope
from remit.agents.outside.program import program_named
from remit.agents.prompting import prompt, sections
from remit.agents.tasks import alongside
from remit.agents.tools.executor_tools import SharedTools
from remit.app import App
from remit.domain import events
from remit.domain.criteria import Criterion
from remit.domain.errors import CannotStart, RemitError
from remit.domain.mandate import Mandate
from remit.domain.proof import Cell
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import bulleted, counted, printable
from remit.gate.gaps import Gap
from remit.gate.gate import Gate
from remit.gate.landing import Landing
from remit.gate.prover import Prover
from remit.gate.setup import Proven, SetupProver
from remit.git import GitError
from remit.models import ContextTooLong
from remit.run.work import Work
from remit.sandbox import caveats
from remit.store import Journal
from remit.workspace.mcp import Bridge

if TYPE_CHECKING:
    from remit.agents.outside.executor import OutsideExecutor

_PENDING_SECONDS = 2
_KNOWLEDGE_SECONDS = 30


class ChangeJob:
    def __init__(self, caller: Caller, app: App, work: Work, landing: Landing) -> None:
        journal = self._journal = caller.journal
        self._settings = app.settings
        workspace = work.workspace
        name = journal.ticket.order.agent
        self._outside = program_named(name, app.settings) if name else None
        if self._outside:
            from remit.agents.outside.forms import OutsideForms

            caller = replace(caller, outside_forms=OutsideForms(self._outside, journal, workspace, caller.limits).reply)
        self._caller = caller
        self._workspace = workspace
        self._work = work
        self._prover = Prover(
            workspace,
            network=journal.ticket.mandate.allows("network"),
            cells=_cells_to_trust(journal),
            on_cell=lambda purpose, cell: journal.record(events.CheckRan(purpose=purpose, cell=cell)),
            keep_log=journal.store.blobs.put_file,
            fresh_locks=True,
            landed=app.landed_cells.setdefault(journal.ticket.card.place, {}),
        )
        self._gate = Gate(journal, caller, workspace, work, self._prover, landing, dict(app.settings.lsp.items()))

    async def play(self) -> None:
        workspace = self._workspace
        self._journal.record(events.Entered(phase="preparing"))
        for caveat in caveats(workspace.kind, workspace.repo.root, workspace.carry):
            self._journal.record(events.Noted(text=caveat))
        if self._outside:
            self._outside.locate()  # before the Manager is paid
        is_first = not self._journal.all(events.SetUpProven)
        setup = SetupProver(self._prover, await self._work.find_base(), derive=is_first)
        await alongside(self._until_delivered(setup), setup.start(self._journal.ticket.mandate))

    def _load_models(self) -> None:
        models = self._caller.models
        if not self._outside:
            models.warm("manager", "executor")
        elif models.has("manager") and self._journal.ticket.order.mode == "manager":
            models.warm("manager")

    async def _until_delivered(self, setup: SetupProver) -> None:
        # The baseline goes first: the import holds the interpreter's lock, and would delay it by a second.
        await self._workspace.check_started.wait()
        models_loaded = asyncio.ensure_future(asyncio.to_thread(self._load_models))
        await self._work.open()
        for sentence in self._work.worktree.missing:
            self._journal.record(events.Noted(text=sentence))
        target = await self._workspace.repo.trees.list(self._work.base)
        servers = {name: it for name, it in self._settings.mcp.items() if name in self._journal.ticket.mandate.servers}
        bridge = Bridge(servers, self._workspace.folder / "mcp")
        lsp = {str(language): server for language, server in self._settings.lsp.items()}
        team = SharedTools(
            self._caller, self._workspace, self._work.worktree, target, bridge, lsp, share=self._work.share
        )
        async with team:
            if not self._outside:
                team.sandbox.start_early()
            await models_loaded
            await self._get_ready(setup, target.paths)
            if self._outside:
                from remit.agents.outside.executor import OutsideExecutor

                async with aclosing(OutsideExecutor(team, self._outside)) as outside:
                    await self._take_turns(outside, team)
            else:
                await self._take_turns(executor(team), team)
        await self._learn()

    async def _get_ready(self, setup: SetupProver, paths: Collection[str]) -> None:
        """The baseline runs while the Manager sets the scope. No Executor is paid before the set-up is proven."""
        journal, work = self._journal, self._work
        asked = journal.ticket.mandate
        locked = await self._lock_scope(paths)
        try:
            proven = await setup.prove(locked)
        except CannotStart as error:
            raise CannotStart("\n".join([str(error), *work.worktree.missing])) from None
        if not journal.all(events.SetUpProven):
            environment = await self._workspace.environment(work.base)
            builds = tuple(build.command for build in environment.builds(environment.source))
            notes = [*proven.warnings, *_already_failing(proven, work.worktree.missing)]
            mandate = (journal.ticket.mandate if asked.version else locked).with_checks(proven.added)
            journal.record(
                *(events.Noted(text=printable(note)) for note in notes),
                events.SetUpProven(added=tuple(map(str, proven.added)), left_out=proven.left_out, builds=builds),
                *([events.Mandated(mandate=mandate)] if mandate != journal.ticket.mandate else []),
            )

    async def _lock_scope(self, paths: Collection[str]) -> Mandate:
        journal = self._journal
        if (mandate := journal.ticket.mandate).version:
            return mandate
        journal.record(events.Entered(phase="scoping"))
        managed = journal.ticket.order.mode == "manager"
        return await lock_scope(self._caller, paths) if managed else mandate.locked(mandate.paths)

    async def _take_turns(self, agent: "Agent | OutsideExecutor", team: SharedTools) -> None:
        while not self._journal.ticket.delivered:
            claim = await self._execute(agent, team)
            try:
                await self._gate.deliver(claim)
            except Gap as gap:
                await self._send_back(gap)

    async def _learn(self) -> None:
        """The ticket's outcome is settled, and nothing here may change it."""
        with suppress(RemitError, ContextTooLong, TimeoutError):
            await asyncio.wait_for(propose_memory(self._caller), _KNOWLEDGE_SECONDS)

    async def _execute(self, agent: "Agent | OutsideExecutor", team: SharedTools) -> events.Finished:
        minutes = self._caller.limits.minutes
        left = minutes * 60 - sum(event.seconds for event in self._journal.all(events.Worked))
        self._journal.record(events.Entered(phase="working"))
        started = time.monotonic()
        try:
            async with team, asyncio.timeout(left) as clock:
                return await alongside(agent.run(), self._watch_changes())
        except TimeoutError:
            if not clock.expired():
                raise
            raise LimitReached(f"the time limit of {minutes:g} minutes was reached", "minutes") from None
        finally:
            self._journal.record(events.Worked(seconds=time.monotonic() - started))

    async def _send_back(self, gap: Gap) -> None:
        journal = self._journal
        used = len(journal.since(events.FollowedUp, events.SentBack))
        left = self._caller.limits.rounds - used - 1
        journal.record(events.Measured(name=gap.criterion, criterion=Criterion(ok=False, evidence=str(gap))))
        if left < 0:
            await self._learn()
            raise GaveUp(f"not done after {counted(used + 1, 'try', 'tries')}: {gap}")
        text = prompt(
            "outside_sent_back" if self._outside else "sent_back",
            gaps=sections(gap.text, _taken_out(journal)),
            rounds=f"The work can come back {counted(left, 'more time')}." if left else "This is the last round.",
        )
        journal.record(events.SentBack(reason=str(gap), doubts=gap.doubts), events.Prompted(agent=EXECUTOR, text=text))

    async def _watch_changes(self) -> None:
        shown: tuple[str, ...] = ()
        while not self._journal.ticket.mandate.read_only:
            await asyncio.sleep(_PENDING_SECONDS)
            with suppress(GitError):  # The agent is changing the files that git is looking at.
                touched = map(printable, await self._work.worktree.touched())
                if (files := tuple(sorted({*self._journal.ticket.files, *touched})[:200])) != shown:
                    self._journal.record(events.Pending(files=(shown := files)))


def _already_failing(proven: Proven, missing: Sequence[str]) -> list[str]:
    failing = {check: cell for check, cell in proven.baselines.items() if cell and not cell.passed}
    return [" ".join([f"on the target, `{check}`: {cell.outcome}.", *missing]) for check, cell in failing.items()]


def _taken_out(journal: Journal) -> str:
    """What the gate has set aside since the Executor's last claim."""
    reasons: dict[str, str] = {}
    for event in journal.events:
        if isinstance(event, events.Finished) and event.agent == EXECUTOR:
            reasons = {}
        elif isinstance(event, events.SetAside):
            reasons |= event.reasons
    lines = bulleted(f"{path}: {why}" for path, why in list(reasons.items())[:50])
    return lines and f"These changes were taken out of your worktree. If one is needed, call propose_scope:\n{lines}"


def _cells_to_trust(journal: Journal) -> dict[tuple[str, str], Cell]:
    """Passes always. Failures only just after a person has ruled on them: else they may have mended the cause."""
    cells: dict[tuple[str, str], Cell] = {}
    about_tests = ruled = False
    for event in journal.events:
        match event:
            case events.CheckRan() if event.purpose != "evidence":
                cells[event.cell.tree, event.cell.command] = event.cell
            case events.Asked():
                about_tests = event.question.kind == "tests"
            case events.Answered():
                ruled = about_tests and event.choice == "yes"
            case events.Claimed():
                cells = {key: cell for key, cell in cells.items() if cell.passed or ruled}
                ruled = False
    return cells
