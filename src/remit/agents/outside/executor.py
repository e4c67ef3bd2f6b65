"""An outside program in the Executor's place. Its history is the same events, so any process can carry on."""

import asyncio
import re
from contextlib import suppress

from remit.agents.budget import LimitReached, require_money
from remit.agents.executor import assignment
from remit.agents.history import History
from remit.agents.outside.login import Login
from remit.agents.outside.permissions import FromMandate
from remit.agents.outside.process import Quarters
from remit.agents.outside.program import Program
from remit.agents.outside.session import Session, session_for
from remit.agents.outside.transcript import Transcript, note_once
from remit.agents.prompting import describe, prompt, quoted, relayed, sections
from remit.agents.tasks import alongside
from remit.agents.tools.commands import Prepare
from remit.agents.tools.executor_tools import ExecutorTools, SharedTools
from remit.agents.tools.people import AskUser, ProposeScope
from remit.domain import events
from remit.domain.conversation import Prompt, Reply
from remit.domain.errors import ToolError
from remit.domain.ticket import EXECUTOR
from remit.domain.wording import clipped, headline, listed, printable
from remit.git import GitError

_MOST_PROMPTINGS = 3  # of an agent that stops short, for one claim
_RECAP = 60_000  # characters of what came after the brief
_REQUEST = re.compile(r"^[ `]*REMIT (propose_scope|ask_user|prepare)\b(.*?)[`\s]*\Z", re.MULTILINE | re.DOTALL)


class OutsideExecutor:
    def __init__(self, team: SharedTools, program: Program) -> None:
        journal = self._journal = team.caller.journal
        self._team = team
        self._program = program
        self._login = Login(program)
        self._desk = ExecutorTools(team, EXECUTOR)
        self._history = History(journal, EXECUTOR)
        self._session: Session | None = None
        self._worked = asyncio.Event()
        if not self._history.whole:
            role = prompt("outside_reporter" if journal.ticket.mandate.read_only else "outside_executor")
            self._tell(sections(role, assignment(team)))

    async def run(self) -> events.Finished:
        """On return, nothing of the program's is at work."""
        self._history.catch_up()
        promptings = 0
        while self._pass_on_messages() or not self._history.finished:
            if not isinstance(self._history.whole[-1], Prompt):
                self._tell(await self._grant() or prompt("outside_resumed"))
            last_words, stopped_short = await self._turn()
            if stopped_short and (promptings := promptings + 1) <= _MOST_PROMPTINGS:
                self._tell(prompt("outside_stopped", reason=printable(stopped_short)))
            elif not self._request():
                self._record(events.Finished(agent=EXECUTOR, summary=self._summary(last_words)))
        return self._history.finished

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def _turn(self) -> tuple[str, str | None]:
        self._require_allowance()
        session = self._session = self._session or await self._new_session()
        transcript = Transcript(self._program.name, self._login.redact, self._record_step)
        try:
            text = self._unsent() if await session.open() else self._recap()
            stopped_short = await alongside(session.turn(text, transcript), self._share())
            await session.rest()
        except BaseException:
            await session.close()
            transcript.close(answered=False)
            raise
        finally:
            await self._scrub()
        await self._desk.checkpoint()
        transcript.close(answered=True)
        return transcript.last_words, stopped_short

    async def _new_session(self) -> Session:
        sandbox = self._team.sandbox
        quarters = Quarters(self._program, self._login, sandbox.kind, sandbox.layout, self._note)
        return await session_for(quarters, FromMandate(self._desk, quarters.root), self._team.caller.limits)

    def _unsent(self) -> str:
        whole = self._history.whole
        start = max((at + 1 for at, message in enumerate(whole) if isinstance(message, Reply)), default=0)
        return sections(*(message.text for message in whole[start:] if isinstance(message, Prompt)))

    def _recap(self) -> str:
        """For a program that remembers nothing: the brief, what was said since, and what is wanted now."""
        brief, *rest = self._history.whole
        assert isinstance(brief, Prompt)
        if not (end := max((at + 1 for at, message in enumerate(rest) if isinstance(message, Reply)), default=0)):
            return self._unsent()
        said = (
            f"[host] {message.text}" if isinstance(message, Prompt) else f"[you] {clipped(message.text, 2_000)}"
            for message in rest[:end]
            if isinstance(message, Prompt | Reply) and message.text
        )
        mandate = self._journal.ticket.mandate
        return sections(
            brief.text,
            prompt("outside_recap", earlier=quoted("earlier", clipped(sections(*said), _RECAP))),
            f"The mandate is now:\n{describe(mandate)}" * (describe(mandate) not in brief.text),
            self._unsent(),
        )

    def _request(self) -> re.Match[str] | None:
        """What the program's last message asks of the host."""
        last = self._history.whole[-1]
        return _REQUEST.search(last.text[-8_000:]) if isinstance(last, Reply) and not last.calls else None

    async def _grant(self) -> str | None:
        """The answer to its request. One for a person makes the ticket wait, and is found here again on resume."""
        if not (request := self._request()):
            return None
        tools = (AskUser,) if self._journal.ticket.mandate.read_only else (AskUser, ProposeScope, Prepare)
        try:
            if not (tool := next((tool for tool in tools if tool.name == request[1]), None)):
                raise ToolError("the mandate is read-only.")
            if tool is Prepare:
                await self.aclose()  # An install has network, so the login must be gone.
            answer = (await tool.parse(request[2]).run(self._desk, f"{EXECUTOR}:{self._history.steps}")).text
        except ToolError as error:
            return printable(f"Error: {error}")
        return printable(answer)

    def _pass_on_messages(self) -> bool:
        unread = self._journal.all(events.Heard)[self._history.relayed :]
        settled = self._history.finished and all(message.standing == "context" for message in unread)
        if not unread or settled or (self._request() and not self._history.finished):
            return False
        self._record(events.Prompted(agent=EXECUTOR, text=sections(*map(relayed, unread)), relays=len(unread)))
        return True

    def _summary(self, last_words: str) -> str:
        ticket = self._journal.ticket
        if self._program.entry.protocol == "acp" or ticket.mandate.read_only:
            return last_words
        # A plain program's output is a log, whose first line would make a poor subject for a commit.
        return sections(headline(ticket.title, 72), "\n".join(last_words.splitlines()[-20:])[-2_000:])

    async def _share(self) -> None:
        while await self._worked.wait():
            self._worked.clear()
            await self._scrub()
            await self._desk.checkpoint()

    async def _scrub(self) -> None:
        with suppress(GitError):  # The program is changing the files that git is looking at.
            if paths := await self._login.scrub(self._team.worktree, self._team.target):
                self._note(f"{self._program.name} wrote its login into {listed(paths)}. It was blanked there")

    def _record_step(self, *happened: events.Event) -> None:
        self._record(*happened)
        if isinstance(happened[-1], events.ToolEnded):
            self._worked.set()
        elif isinstance(happened[-1], events.ToolStarted):
            self._require_allowance()

    def _require_allowance(self) -> None:
        limits = self._team.caller.limits
        require_money(self._journal, limits)
        if self._history.steps >= limits.steps:
            raise LimitReached(f"the agent {self._program.name} reached the limit of {limits.steps} steps", "steps")

    def _note(self, text: str) -> None:
        note_once(self._journal, text)

    def _tell(self, text: str) -> None:
        self._record(events.Prompted(agent=EXECUTOR, text=text))

    def _record(self, *happened: events.Event) -> None:
        self._journal.record(*happened)
        self._history.catch_up()
