"""One member's turn in one round. However it ends, what was said so far is kept."""

import asyncio
from dataclasses import dataclass, field

from remit.agents.agent import Agent
from remit.agents.budget import LimitReached
from remit.agents.tasks import alongside
from remit.agents.tokens import room_for_input, tokens_in
from remit.agents.tools.executor_tools import SharedTools
from remit.domain import events
from remit.domain.conversation import Prompt, Reply, Request
from remit.domain.errors import RemitError
from remit.domain.wording import headline, printable
from remit.models import ContextTooLong, Model
from remit.models.stream_listener import STREAM_LISTENER, StreamListener
from remit.panels import relay
from remit.panels.budget import BudgetedCaller, OverBudget
from remit.panels.config import Member
from remit.panels.prompting import prompt
from remit.panels.state import PanelState, agent_of
from remit.panels.tools import MemberTools, tools_for
from remit.panels.words import within
from remit.store import Narrowed, Stopped, StoreUnavailable, Superseded

ENDS_THE_ATTEMPT = (Narrowed, Stopped, StoreUnavailable, Superseded)
"""What is no fault of one member, or of the judge."""

_RELAY_SECONDS = 0.25
_RESERVE = 1 / 3  # of the time and of the budget, for a member with tools to make its statement in


class _RanOn(Exception):
    """Far past the word limit: there is no use in paying for the rest."""


@dataclass
class Turn:
    caller: BudgetedCaller
    state: PanelState
    seat: Member
    round: int
    task: str
    model: Model
    team: SharedTools | None
    error: Exception | None = None
    """Why it failed, if it did."""
    _ear: StreamListener = field(default_factory=StreamListener)
    _earlier: list[str] = field(default_factory=list)
    """What a member with tools has said between its calls."""

    @property
    def agent(self) -> str:
        return agent_of(self.state.panel, self.seat.name, self.round)

    async def take(self, deadline: float) -> None:
        brief = self.state.brief
        STREAM_LISTENER.set(self._ear)
        try:
            async with asyncio.timeout_at(deadline):
                reply = await alongside(self._speak(deadline), self._relay())
        except ENDS_THE_ATTEMPT:
            raise
        except asyncio.CancelledError:
            self._state(self._so_far(), "interrupted", "the panel was interrupted")
            raise
        except TimeoutError:
            self._state(self._so_far(), "cut", f"the time limit of {brief.seconds:g} s was reached")
        except _RanOn:
            self._state(self._so_far(), "cut")
        except OverBudget as error:
            self._state(self._so_far(), "cut", str(error))
        except (RemitError, ContextTooLong) as error:
            self.error = error
            self._state(self._so_far(), "failed", headline(str(error).replace("\n", " "), 500))
        else:
            if not reply.text.strip():
                self._state("", "failed", "it said nothing")
            elif reply.cut_off:
                self._state(reply.text, "cut", "the model's output limit was reached")
            else:
                self._state(reply.text, "whole")

    async def _speak(self, deadline: float) -> Reply:
        system = relay.system_for(self.state, self.seat)
        text = relay.request_for(self.state, self.seat, self.round, self.task)
        if tokens_in(system + text) > room_for_input(self.caller.limits.context_tokens):
            raise LimitReached("the background and the statements no longer fit in one request", "context_tokens")
        if self.team:
            return await self._with_tools(self.team, system, text, deadline)
        self.caller.journal.record(events.Prompted(agent=self.agent, text=text))
        reply = await self.caller.reply(self.agent, self.model, Request(system=system, messages=(Prompt(text=text),)))
        self.caller.journal.record(events.Replied(agent=self.agent, reply=reply))
        return reply

    async def _with_tools(self, team: SharedTools, system: str, text: str, deadline: float) -> Reply:
        tools = tools_for(self.state.brief, self.seat)
        desk = MemberTools(team, self.agent, self.model, lambda: self._reminder(deadline))
        agent = Agent(desk, system, tools, ends_with_text=True)
        if not agent.history.messages:
            agent.tell(text)
        try:
            statement = (await agent.run()).summary
        finally:
            replies = [message for message in agent.history.whole if isinstance(message, Reply)]
            self._earlier = [reply.text for reply in replies if reply.text.strip()]
        return Reply(text=statement, cut_off=replies[-1].cut_off)

    def _reminder(self, deadline: float) -> str:
        brief, left = self.state.brief, deadline - asyncio.get_running_loop().time()
        is_late = left < brief.seconds * _RESERVE or brief.tokens - self.caller.spent < brief.tokens * _RESERVE
        return prompt("wrap_up") if is_late else ""

    async def _relay(self) -> None:
        words = self.state.brief.words
        while True:
            await asyncio.sleep(_RELAY_SECONDS)
            heard, told = self._ear.text(), self.state.speaking.get((self.round, self.seat.name), "")
            if heard and (text := within(heard, words)) != told:
                start = len(told) if text.startswith(told) else 0  # A retry starts again.
                self.state.take_down(
                    self.caller.journal,
                    events.Speaking(
                        panel=self.state.panel,
                        member=self.seat.name,
                        round=self.round,
                        start=start,
                        text=text[start:],
                    ),
                )
            if within(heard, words * 2) != heard:
                raise _RanOn

    def _so_far(self) -> str:
        return "\n\n".join(dict.fromkeys(filter(None, (*self._earlier, self._ear.text()))))

    def _state(self, text: str, ending: events.Ending, reason: str = "") -> None:
        words = self.state.brief.words
        if not text and (earlier := self.state.stated(self.round, self.seat.name)):
            text = earlier.text  # A second try that gets nowhere does not wipe out the first.
        if (kept := within(text, words)) != text and not reason:
            ending, reason = "cut", f"the limit of {words} words was reached"
        self.state.take_down(
            self.caller.journal,
            events.Stated(
                panel=self.state.panel,
                member=self.seat.name,
                round=self.round,
                text=kept,
                ending=ending,
                reason=printable(reason),
            ),
        )
