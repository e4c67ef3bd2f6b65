"""Runs an outside program as the Executor. Its history is the same events, so any process can resume it."""

import asyncio
import re
from contextlib import suppress
from functools import partial

from remit.agents.concurrency import run_with_background
from remit.agents.executor import ticket_prompt
from remit.agents.history import History
from remit.agents.nested_instructions import due_for_changes
from remit.agents.opening import note_problems
from remit.agents.outside.login import Login
from remit.agents.outside.permissions import MandatePermissions
from remit.agents.outside.process import LaunchConfig
from remit.agents.outside.program import Program
from remit.agents.outside.session import Session, session_for
from remit.agents.outside.transcript import Transcript, note_once
from remit.agents.prompting import describe, prompt, quoted, sections
from remit.agents.tools.commands import Prepare
from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.shared_tools import SharedTools
from remit.agents.tools.tool import Tool
from remit.agents.tools.user import AskUser, Finish, ProposeScope
from remit.domain import events
from remit.domain.conversation import Prompt, Reply
from remit.domain.errors import LimitReached, ToolError
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import clipped, headline, listed, printable
from remit.git import GitError

_MAX_CONTINUES = 3  # times that an agent which stops early is told to go on
_RECAP_CHARS = 60_000  # of what came after the first prompt
_REQUEST = re.compile(r"^[ `]*REMIT (propose_scope|ask_user|prepare|finish)\b(.*?)[`\s]*\Z", re.MULTILINE | re.DOTALL)


class OutsideExecutor:
    def __init__(self, shared: SharedTools, program: Program) -> None:
        journal = self._journal = shared.caller.journal
        self._shared = shared
        self._program = program
        self._login = Login(program)
        self._tools = ExecutorTools(shared, EXECUTOR)
        self._history = History(journal, EXECUTOR)
        self._session: Session | None = None
        self._call_ended = asyncio.Event()
        self._note = partial(note_once, journal)
        if not self._history.all_messages:
            note_problems(shared)
            role = prompt("outside_reporter" if journal.ticket.mandate.read_only else "outside_executor")
            self._history.tell(sections(role, ticket_prompt(shared)))

    async def run(self) -> events.Finished:
        """When this returns, the program is paused or has ended."""
        self._history.catch_up()
        continues = 0
        while self._relay_messages() or not self._history.finished:
            if not isinstance(self._history.all_messages[-1], Prompt):
                answer = await self._answer_request()
                if self._history.finished:
                    continue
                self._history.tell(answer or prompt("outside_resumed"))
                self._history.relay_messages()
            last_message, stop_reason = await self._turn()
            if stop_reason and (continues := continues + 1) <= _MAX_CONTINUES:
                self._history.tell(prompt("outside_stopped", reason=printable(stop_reason)))
            elif not (self._request() or await self._give_instructions()):
                self._history.record(events.Finished(agent=EXECUTOR, summary=self._summary(last_message)))
        return self._history.finished

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def _give_instructions(self) -> bool:
        """Tells it of the instructions for the files that it changed, unless it has had them."""
        if due := await due_for_changes(self._tools, self._history.instructions):
            self._history.record(events.Prompted(agent=EXECUTOR, text=prompt("outside_instructions"), instructions=due))
        return bool(due)

    async def _turn(self) -> tuple[str, str | None]:
        self._check_limits()
        session = self._session = self._session or await self._new_session()
        transcript = Transcript(self._program.name, self._login.redact, self._record_step)
        try:
            text = self._unsent() if await session.open() else self._recap()
            stop_reason = await run_with_background(session.turn(text, transcript), self._checkpoint_after_calls())
            await session.pause()
        except BaseException:
            await session.close()
            transcript.close(answered=False)
            raise
        finally:
            await self._scrub()
        await self._tools.checkpoint()
        transcript.close(answered=True)
        return transcript.last_message, stop_reason

    async def _new_session(self) -> Session:
        sandbox = self._shared.sandbox
        launch = LaunchConfig(self._program, self._login, sandbox.kind, sandbox.layout, self._note)
        return await session_for(launch, MandatePermissions(self._tools, launch.root), self._shared.caller.limits)

    def _unsent(self) -> str:
        messages = self._history.all_messages
        return sections(*(message.text for message in messages[self._answered() :] if isinstance(message, Prompt)))

    def _answered(self) -> int:
        """Returns the number of messages up to and including the last reply."""
        numbered = enumerate(self._history.all_messages, 1)
        return max((number for number, message in numbered if isinstance(message, Reply)), default=0)

    def _recap(self) -> str:
        """Returns a prompt for a program that remembers nothing: the first one, what followed, and the new ones."""
        first, *rest = self._history.all_messages[: self._answered() or 1]
        assert isinstance(first, Prompt)
        if not rest:
            return self._unsent()
        said = (
            f"[host] {message.text}" if isinstance(message, Prompt) else f"[you] {clipped(message.text, 2_000)}"
            for message in rest
            if isinstance(message, Prompt | Reply) and message.text
        )
        mandate = self._journal.ticket.mandate
        return sections(
            first.text,
            prompt("outside_recap", earlier=quoted("earlier", clipped(sections(*said), _RECAP_CHARS))),
            f"The mandate is now:\n{describe(mandate)}" * (describe(mandate) not in first.text),
            self._unsent(),
        )

    def _request(self) -> re.Match[str] | None:
        """Returns what the program's last message asks of the host, if anything."""
        last = self._history.all_messages[-1]
        return _REQUEST.search(last.text[-8_000:]) if isinstance(last, Reply) and not last.calls else None

    async def _answer_request(self) -> str | None:
        """Runs the request. One that needs a person makes the ticket wait, and is run again on resume."""
        if not (request := self._request()):
            return None
        offered: list[type[Tool]] = [AskUser, Finish]
        offered += [] if self._journal.ticket.mandate.read_only else [ProposeScope, Prepare]
        try:
            if not (tool := next((tool for tool in offered if tool.name == request[1]), None)):
                raise ToolError("the mandate is read-only.")
            if tool is Prepare:
                await self.aclose()  # An install has network, so the login must be gone.
            outcome = await tool.parse(request[2]).run(self._tools, f"{EXECUTOR}:{self._history.steps}")
        except ToolError as error:
            return printable(f"Error: {error}")
        self._history.record(*outcome.events)
        return printable(outcome.text)

    def _relay_messages(self) -> bool:
        """Holds new messages back while the program waits for the answer to a request."""
        return not (self._request() and not self._history.finished) and self._history.relay_messages()

    def _summary(self, last_message: str) -> str:
        ticket = self._journal.ticket
        if self._program.entry.protocol == "acp" or ticket.mandate.read_only:
            return last_message
        # A plain program's output is a log, whose first line would make a poor subject for a commit.
        return sections(headline(ticket.title, 72), "\n".join(last_message.splitlines()[-20:])[-2_000:])

    async def _checkpoint_after_calls(self) -> None:
        while await self._call_ended.wait():
            self._call_ended.clear()
            await self._scrub()
            await self._tools.checkpoint()

    async def _scrub(self) -> None:
        with suppress(GitError):  # The program is changing the files that git is looking at.
            if paths := await self._login.scrub(self._shared.worktree, self._shared.target):
                self._note(f"{self._program.name} wrote its login into {listed(paths)}. It was blanked there")

    def _record_step(self, *new: events.Event) -> None:
        self._history.record(*new)
        if isinstance(new[-1], events.ToolEnded):
            self._call_ended.set()
        elif isinstance(new[-1], events.ToolStarted):
            self._check_limits()

    def _check_limits(self) -> None:
        self._shared.caller.check_cost_limit()
        if self._history.steps >= (limit := self._shared.caller.limits.steps):
            raise LimitReached(f"the agent {self._program.name} reached the limit of {limit} steps", "steps")
