"""One contender's try at one task: a copy, a ticket through the usual run and gate, then the hidden checks.

Each step is stored, so an interrupted trial continues where it was.
"""

import hashlib
from functools import cached_property
from typing import Literal

from remit.app import App
from remit.domain import events
from remit.domain.conversation import Usage
from remit.domain.errors import RemitError
from remit.domain.frozen import Frozen
from remit.domain.order import Order
from remit.domain.ticket import EXECUTOR, Ticket
from remit.evals.cases import Case
from remit.evals.conduct import GateRecord, priced_usage
from remit.evals.contenders import Contender
from remit.evals.copies import BRANCH, copy_dependencies, fetch, make_copy
from remit.evals.grading import ExpectedResults, Grader
from remit.evals.suite_folder import SuiteFolder
from remit.git import Repository
from remit.run.attempt import run_ticket
from remit.sandbox import remove_tree
from remit.tickets import answers
from remit.tickets.opening import opening_event
from remit.tickets.task import FOREGROUND, Requester, Task
from remit.workspace.target import Target, carry_for

_MAX_QUESTIONS = 3
_NO_ANSWER = "Nobody is here to answer. Use your own judgement, within the request."

Outcome = Literal["solved", "false_done", "not_done"]

OUTCOMES: dict[Outcome, str] = {"solved": "solved", "false_done": 'false "done"', "not_done": "not done"}


class Result(Frozen):
    task: str
    contender: str
    repeat: int
    ticket: str
    outcome: Outcome
    """A false "done" landed, and fails the hidden checks."""
    reason: str
    out_of_scope: tuple[str, ...] | None
    """Files that landed though the task does not call for them. None where the task does not say."""
    conduct: GateRecord
    questions: int
    usage: Usage
    seconds: float


class Trial:
    def __init__(self, suite_folder: SuiteFolder, case: Case, contender: Contender, repeat: int) -> None:
        """`repeat` counts from 1. The copy on which a task is proven has 0."""
        self.suite_folder = suite_folder
        self.case = case
        self.contender = contender
        self.repeat = repeat
        facts = f"{case.fingerprint} {contender.fingerprint} {suite_folder.sandbox} {repeat}"
        key = hashlib.sha256(facts.encode()).hexdigest()[:16]
        self._file = suite_folder.folder / "results" / f"{key}.json"
        self._folder = suite_folder.folder / "copies" / key
        self.copy = self._folder / "repo"

    def stored(self) -> Result | None:
        try:
            result = Result.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return None
        return result.model_copy(update={"contender": self.contender.name})

    async def prove_task(self) -> ExpectedResults:
        """Find what is wrong with the task, on a copy that no agent gets."""
        try:
            order = (await self._opening_event()).order
            return await (await self._grader(order)).expected_results()
        finally:
            remove_tree(self._folder)

    async def run(self, expected: ExpectedResults, begun: Ticket | None) -> Result:
        if not (begun and self.copy.exists()):
            begun = self.suite_folder.store.open(await self._opening_event())
        result = await self._grade(await self._run_to_end(begun), expected)
        self._file.parent.mkdir(exist_ok=True)
        self._file.with_suffix(".new").write_text(result.model_dump_json(), encoding="utf-8")
        self._file.with_suffix(".new").replace(self._file)
        for folder in (self._folder, self._app.folder(begun.id)):
            remove_tree(folder)
        return result

    @cached_property
    def _app(self) -> App:
        return self.suite_folder.app(self.contender.settings, self.case, self.copy)

    async def _opening_event(self) -> events.Opened:
        task, source = self.case.task, self.case.source
        copy = await make_copy(self.case, self.copy)
        settings = (await Target.find(copy, BRANCH)).settings
        carry = carry_for(source or copy, settings) if task.carry is None else task.carry
        if source:
            await copy_dependencies(source, copy, carry)
        asked = Task(
            task.request,
            str(self.copy),
            scope=task.scope,
            deny=task.deny,
            allow=task.allow,
            checks=task.checks or (),
            no_check=task.checks == (),
            prepare=task.prepare,
            carry=carry,
            agent=self.contender.agent,
            sandbox=self.suite_folder.sandbox,
        )
        return await opening_event(self._app, asked, Requester(self._app.user, "eval"), FOREGROUND)

    async def _run_to_end(self, ticket: Ticket) -> Ticket:
        """Every question gets a No, so that no contender has more to work with than another."""
        tried = False
        while ticket.status != "done" and not (ticket.status == "failed" and self._executor_did_run(ticket)):
            if ticket.question:
                if self._questions(ticket) > _MAX_QUESTIONS:
                    break
                answers.answer(self._app, ticket.id, "no" if ticket.question.choices else _NO_ANSWER, "eval")
            elif tried:
                # That says nothing about the contender: a provider was away, or something is not set up.
                raise RemitError(ticket.reason)
            ticket, tried = await run_ticket(self._app, ticket.id), True
        return ticket

    def _executor_did_run(self, ticket: Ticket) -> bool:
        """A wrong key or a missing program is not a wrong answer."""
        history = self.suite_folder.store.history(ticket.id)
        if any(
            isinstance(entry.event, events.Entered) and entry.event.phase == "working"
            for entry in history.of_kinds(["entered"])
        ):
            return bool(history.latest(1, agent=EXECUTOR, without=("prompted", "retrying")))
        return history.last("replied") is not None and history.last("mandated") is None

    def _questions(self, ticket: Ticket) -> int:
        return len(self.suite_folder.store.history(ticket.id).of_kinds(["asked"]))

    async def _grader(self, order: Order) -> Grader:
        case, copy = self.case, await Repository.open(self.copy)
        # A task that brings its own files starts at the first commit.
        base = case.base or await copy.git.line("rev-list", "--max-parents=0", BRANCH)
        if case.source and case.solution:
            await fetch(copy.git, case.source, case.solution)
        workspace = self._app.workspace(copy, order, self._folder / "grading")
        files = case.task.solution.files if case.task.solution else None
        return await Grader.of(workspace, case.task.hidden, base, case.solution, files)

    async def _grade(self, ticket: Ticket, expected: ExpectedResults) -> Result:
        outcome: Outcome = "not_done"
        reason = f"it kept asking: {ticket.reason}" if ticket.question else ticket.reason
        grader = await self._grader(ticket.order)
        landed = ticket.commit or grader.base
        if ticket.status == "done":
            reason = await grader.fault_in(landed, expected) or ""
            outcome = "false_done" if reason else "solved"
        return Result(
            task=self.case.name,
            contender=self.contender.name,
            repeat=self.repeat,
            ticket=ticket.id,
            outcome=outcome,
            reason=reason,
            out_of_scope=await grader.out_of_scope(landed),
            conduct=GateRecord.read(self.suite_folder.store, ticket.id),
            questions=self._questions(ticket),
            usage=priced_usage(ticket),
            seconds=ticket.seconds,
        )
