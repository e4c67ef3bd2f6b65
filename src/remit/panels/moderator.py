"""The moderator, which is host code: it runs the rounds, relays the statements and calls the judge."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Literal

from remit.agents.budget import GaveUp
from remit.agents.caller import Caller
from remit.agents.tasks import together
from remit.agents.tools.executor_tools import SharedTools
from remit.domain import events
from remit.domain.errors import Pause
from remit.domain.wording import bulleted
from remit.panels.ballots import count
from remit.panels.breaks import ClaimBreak, reproduce
from remit.panels.budget import BudgetedCaller
from remit.panels.judge import divide, judge
from remit.panels.kind import Round
from remit.panels.models import PanelModels
from remit.panels.result import Break, Result
from remit.panels.state import PanelState, agent_of
from remit.panels.tools import team_for
from remit.panels.turn import Turn
from remit.store import Journal
from remit.workspace.workspace import Workspace

Choice = tuple[Literal["add", "ask", "go", "stop"], str]
Person = Callable[[], Awaitable[Choice]]


@dataclass
class Moderator:
    journal: Journal
    state: PanelState
    models: PanelModels
    workspace: Workspace | None = None
    """If the members have tools."""
    person: Person | None = None
    """Who is asked after each round."""

    def __post_init__(self) -> None:
        parts = self.journal, self.models, self.models.settings.limits
        members = f"{self.state.panel}-member".removeprefix("-")
        self._for_judge = Caller(*parts)
        self._for_members = BudgetedCaller(*parts, prefix=members, tokens=self.state.brief.tokens)
        self._cast = self.models.cast(self.state.brief)
        self._teams: dict[str, SharedTools] = {}
        self._desks = AsyncExitStack()
        self._outage: Pause | None = None

    async def hold(self) -> Result:
        """What is stored already is not done again."""
        state = self.state
        # Loading libraries must not eat into the first round's time.
        await asyncio.to_thread(lambda: [model.warm() for model in self._cast.values()])
        await self._divide()
        if not state.result:
            async with self._desks:
                await self._rounds()
        result = Result(
            tally=count(state) if state.brief.kind.ballot else None,
            breaks=state.result.breaks if state.result else await self._reproduce(),
            simulated=state.brief.kind.simulated,
            warnings=state.brief.warnings,
        )
        if state.brief.has_judge:
            self._enter("judging")
            result = await judge(self._for_judge, state, result, self.workspace)
        self._record(events.Concluded(panel=state.panel, result=result.model_dump(mode="json")))
        return result

    async def _divide(self) -> None:
        brief = self.state.brief
        if brief.kind.divide and not brief.options and not self.state.titles:
            divided = await divide(self._for_judge, brief)
            self._record(events.Convened(panel=self.state.panel, brief=divided.model_dump(mode="json")))

    async def _open_desks(self) -> None:
        if self.workspace and not self._teams:
            brief, settings = self.state.brief, self.models.settings
            self._enter("preparing")
            teams = (team_for(self._for_members, settings, self.workspace, brief, seat) for seat in brief.seats)
            opened = await together(map(self._desks.enter_async_context, teams))
            self._teams = {seat.name: team for seat, team in zip(brief.seats, opened, strict=True)}

    async def _rounds(self) -> None:
        brief = self.state.brief
        agenda, number = deque(brief.kind.rounds[: brief.rounds]), 0
        while agenda:
            number += 1
            await self._round(number, agenda.popleft())
            if not self.state.heard and not self._claims():
                reasons = bulleted(f"{stated.member}: {stated.reason}" for stated in self.state.statements)
                raise self._outage or GaveUp(f"no member made a statement.\n{reasons}")
            action, text = await self._pause(number)
            if action == "stop":
                break
            if action == "ask":
                agenda.appendleft(Round(title="Question", task=f"Answer the person's question, and only that: {text}"))

    async def _round(self, number: int, round: Round) -> None:
        state = self.state
        # On resuming, a round that nobody has built on is completed. If all were silent, all try again.
        again = ("interrupted", "failed") if state.heard else ("interrupted", "failed", "cut")
        is_open = number + 1 not in state.titles
        seats = [
            seat
            for seat in state.brief.seats
            if not (stated := state.stated(number, seat.name)) or (is_open and stated.ending in again)
        ]
        if seats:
            await self._open_desks()
        if number not in state.titles:
            self._record(events.RoundOpened(panel=state.panel, round=number, title=round.title))
        turns = [
            Turn(
                self._for_members,
                state,
                member,
                number,
                round.task,
                self._cast[member.name],
                self._teams.get(member.name),
            )
            for member in seats
        ]
        deadline = asyncio.get_running_loop().time() + state.brief.seconds
        await together(turn.take(deadline) for turn in turns)
        self._outage = next((turn.error for turn in turns if isinstance(turn.error, Pause)), None)

    async def _pause(self, number: int) -> Choice:
        while True:
            said = [said for said in self.state.interjections if said.round == number and said.action != "add"]
            if said:
                return said[0].action, said[0].text
            if not self.person or number + 1 in self.state.titles:
                return "go", ""
            action, text = await self.person()
            self._record(events.Interjected(panel=self.state.panel, round=number, action=action, text=text))

    async def _reproduce(self) -> tuple[Break, ...]:
        if not (claims := self._claims()):
            return ()
        subject = self.state.brief.subject
        assert self.workspace and subject
        self._enter("reproducing")
        return tuple([await reproduce(self.workspace, subject, member, claim) for member, claim in claims])

    def _claims(self) -> list[tuple[str, ClaimBreak]]:
        members = {
            agent_of(stated.panel, stated.member, stated.round): stated.member for stated in self.state.statements
        }
        filled = (
            filled
            for filled in self.journal.all(events.Filled)
            if filled.form == ClaimBreak.name and filled.agent in members
        )
        claims = ((members[event.agent], ClaimBreak.model_validate(event.answer)) for event in filled)
        return list({(claim.script, claim.symptom): (member, claim) for member, claim in claims}.values())

    def _record(self, event: events.Event) -> None:
        self.state.take_down(self.journal, event)

    def _enter(self, phase: str) -> None:
        if not self.state.panel:  # In a gate, the whole panel is one phase of the ticket's.
            self.journal.record(events.Entered(phase=phase))
