"""One member's turn in one round. However it ends, what was said so far is kept."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from remit.agents.agent import Agent
from remit.agents.concurrency import run_with_background
from remit.agents.prompting import prompt
from remit.agents.tokens import room_for_input, tokens_in
from remit.agents.tools.shared_tools import SharedTools
from remit.domain import events
from remit.domain.conversation import Prompt, Reply, Request
from remit.domain.errors import LimitReached, RemitError
from remit.domain.wording import headline, printable
from remit.models import ContextTooLong, Model
from remit.models.stream_listener import STREAM_LISTENER, StreamListener
from remit.panels import relay
from remit.panels.budget import BudgetedCaller, OverBudget
from remit.panels.config import Member
from remit.panels.state import PanelState, agent_name
from remit.panels.tools import MemberTools, tools_for
from remit.panels.words import truncate_words
from remit.store import PolicyChanged, Stopped, StoreUnavailable, Superseded

ATTEMPT_ERRORS = (PolicyChanged, Stopped, StoreUnavailable, Superseded)
"""Errors that end the whole attempt, rather than one member's turn or the judge's."""

_STREAM_SECONDS = 0.25
_RESERVE = 1 / 3  # of the time and of the budget, for a member with tools to make its statement in


class _TooLong(Exception):
    """The reply is far past the word limit, so the rest is not worth paying for."""


@dataclass
class Turn:
    caller: BudgetedCaller
    state: PanelState
    member: Member
    round: int
    task: str
    model: Model
    shared: SharedTools | None
    error: Exception | None = None
    """Why it failed, if it did."""
    _listener: StreamListener = field(default_factory=StreamListener)
    _earlier: list[str] = field(default_factory=list)
    """What a member with tools has said between its calls."""

    @property
    def agent(self) -> str:
        return agent_name(self.state.panel, self.member.name, self.round)

    async def take(self, deadline: float) -> None:
        config = self.state.config
        STREAM_LISTENER.set(self._listener)
        try:
            async with asyncio.timeout_at(deadline):
                reply = await run_with_background(self._speak(deadline), self._stream())
        except ATTEMPT_ERRORS:
            raise
        except asyncio.CancelledError:
            self._record_statement(self._partial(), "interrupted", "the panel was interrupted")
            raise
        except TimeoutError:
            self._record_statement(self._partial(), "cut", f"the time limit of {config.seconds:g} s was reached")
        except _TooLong:
            self._record_statement(self._partial(), "cut")
        except OverBudget as error:
            self._record_statement(self._partial(), "cut", str(error))
        except (RemitError, ContextTooLong) as error:
            self.error = error
            self._record_statement(self._partial(), "failed", headline(str(error).replace("\n", " "), 500))
        else:
            if not reply.text.strip():
                self._record_statement("", "failed", "it said nothing")
            elif reply.cut_off:
                self._record_statement(reply.text, "cut", "the model's output limit was reached")
            else:
                self._record_statement(reply.text, "whole")

    async def _speak(self, deadline: float) -> Reply:
        system = relay.system_prompt(self.state, self.member)
        text = relay.turn_prompt(self.state, self.member, self.round, self.task)
        if tokens_in(system + text) > room_for_input(self.caller.limits.context_tokens):
            raise LimitReached("the background and the statements no longer fit in one request", "context_tokens")
        if self.shared:
            return await self._with_tools(self.shared, system, text, deadline)
        self.caller.journal.record(events.Prompted(agent=self.agent, text=text))
        reply = await self.caller.reply(self.agent, self.model, Request(system=system, messages=(Prompt(text=text),)))
        self.caller.journal.record(events.Replied(agent=self.agent, reply=reply))
        return reply

    async def _with_tools(self, shared: SharedTools, system: str, text: str, deadline: float) -> Reply:
        offered = tools_for(self.state.config, self.member)
        tools = MemberTools(shared, self.agent, self.model, lambda: self._reminder(deadline))
        agent = Agent(tools, system, offered, ends_with_text=True)
        if not agent.history.messages:
            agent.history.tell(text)
        try:
            statement = (await agent.run()).summary
        finally:
            replies = [message for message in agent.history.all_messages if isinstance(message, Reply)]
            self._earlier = [reply.text for reply in replies if reply.text.strip()]
        return Reply(text=statement, cut_off=replies[-1].cut_off)

    def _reminder(self, deadline: float) -> str:
        config, left = self.state.config, deadline - asyncio.get_running_loop().time()
        is_late = left < config.seconds * _RESERVE or config.tokens - self.caller.spent < config.tokens * _RESERVE
        return prompt("panel_wrap_up") if is_late else ""

    async def _stream(self) -> None:
        words = self.state.config.words
        while True:
            await asyncio.sleep(_STREAM_SECONDS)
            received, recorded = self._listener.text(), self.state.speaking.get((self.round, self.member.name), "")
            if received and (text := truncate_words(received, words)) != recorded:
                start = len(recorded) if text.startswith(recorded) else 0  # A retry starts again.
                self._record(events.Speaking, start=start, text=text[start:])
            if truncate_words(received, words * 2) != received:
                raise _TooLong

    def _partial(self) -> str:
        return "\n\n".join(dict.fromkeys(filter(None, (*self._earlier, self._listener.text()))))

    def _record_statement(self, text: str, ending: events.Ending, reason: str = "") -> None:
        words = self.state.config.words
        if not text and (earlier := self.state.stated(self.round, self.member.name)):
            text = earlier.text  # A second try that gets nowhere does not wipe out the first.
        if (kept := truncate_words(text, words)) != text and not reason:
            ending, reason = "cut", f"the limit of {words} words was reached"
        self._record(events.Stated, text=kept, ending=ending, reason=printable(reason))

    def _record(self, kind: type[events.Speaking | events.Stated], **fields: Any) -> None:
        event = kind(panel=self.state.panel, member=self.member.name, round=self.round, **fields)
        self.state.record(self.caller.journal, event)
