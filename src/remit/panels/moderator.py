"""The moderator, which is host code: it runs the rounds, relays the statements and calls the judge."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Literal

from remit.agents.caller import Caller
from remit.agents.concurrency import gather_all
from remit.agents.tools.shared_tools import SharedTools
from remit.domain import events
from remit.domain.errors import GaveUp, Pause
from remit.domain.wording import bulleted
from remit.panels.ballots import count_votes
from remit.panels.breaks import ClaimBreak, reproduce
from remit.panels.budget import BudgetedCaller
from remit.panels.config import Member
from remit.panels.judge import divide, judge
from remit.panels.kind import Round
from remit.panels.models import PanelModels
from remit.panels.result import Break, Result
from remit.panels.state import PanelState, agent_name
from remit.panels.tools import shared_tools_for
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
    """Set only if the members have tools."""
    person: Person | None = None
    """Asks the user what to do after each round."""

    def __post_init__(self) -> None:
        parts = self.journal, self.models, self.models.settings.limits
        members = f"{self.state.panel}-member".removeprefix("-")
        self._judge_caller = Caller(*parts)
        self._member_caller = BudgetedCaller(*parts, prefix=members, tokens=self.state.config.tokens)
        self._member_models = self.models.for_panel(self.state.config)
        self._shared_tools: dict[str, SharedTools] = {}
        self._open_tools = AsyncExitStack()
        self._outage: Pause | None = None

    async def run(self) -> Result:
        """Runs the panel to its result, skipping whatever is already stored."""
        state = self.state
        # Loading libraries must not eat into the first round's time.
        for model in self._member_models.values():
            await model.client()
        await self._divide()
        if not state.result:
            async with self._open_tools:
                await self._rounds()
        result = Result(
            tally=count_votes(state) if state.config.kind.ballot else None,
            breaks=state.result.breaks if state.result else await self._reproduce(),
            simulated=state.config.kind.simulated,
            warnings=state.config.warnings,
        )
        if state.config.has_judge:
            self._enter("judging")
            result = await judge(self._judge_caller, state, result, self.workspace)
        self._record(events.Concluded(panel=state.panel, result=result.model_dump(mode="json")))
        return result

    async def _divide(self) -> None:
        config = self.state.config
        if config.kind.divide and not config.options and not self.state.titles:
            divided = await divide(self._judge_caller, config)
            self._record(events.Convened(panel=self.state.panel, brief=divided.model_dump(mode="json")))

    async def _prepare_tools(self) -> None:
        if self.workspace and not self._shared_tools:
            config, caller, settings = self.state.config, self._member_caller, self.models.settings
            self._enter("preparing")
            contexts = (shared_tools_for(caller, settings, self.workspace, config, member) for member in config.seats)
            opened = await gather_all(map(self._open_tools.enter_async_context, contexts))
            self._shared_tools = {member.name: shared for member, shared in zip(config.seats, opened, strict=True)}

    async def _rounds(self) -> None:
        config = self.state.config
        remaining, number = deque(config.kind.rounds[: config.rounds]), 0
        while remaining:
            number += 1
            await self._round(number, remaining.popleft())
            if not self.state.spoken and not self._claims():
                reasons = bulleted(f"{stated.member}: {stated.reason}" for stated in self.state.statements)
                raise self._outage or GaveUp(f"no member made a statement.\n{reasons}")
            action, text = await self._ask_person(number)
            if action == "stop":
                break
            if action == "ask":
                remaining.appendleft(
                    Round(title="Question", task=f"Answer the person's question, and only that: {text}")
                )

    async def _round(self, number: int, round: Round) -> None:
        state = self.state
        # On resume, the latest round is completed. If no member said anything, those who were cut retry too.
        retried = ("interrupted", "failed") if state.spoken else ("interrupted", "failed", "cut")
        is_latest = number + 1 not in state.titles
        members = [
            member
            for member in state.config.seats
            if not (stated := state.stated(number, member.name)) or (is_latest and stated.ending in retried)
        ]
        if members:
            await self._prepare_tools()
        if number not in state.titles:
            self._record(events.RoundOpened(panel=state.panel, round=number, title=round.title))
        turns = [self._turn(member, number, round.task) for member in members]
        deadline = asyncio.get_running_loop().time() + state.config.seconds
        await gather_all(turn.take(deadline) for turn in turns)
        self._outage = next((turn.error for turn in turns if isinstance(turn.error, Pause)), None)

    def _turn(self, member: Member, number: int, task: str) -> Turn:
        model, shared = self._member_models[member.name], self._shared_tools.get(member.name)
        return Turn(self._member_caller, self.state, member, number, task, model, shared)

    async def _ask_person(self, number: int) -> Choice:
        while True:
            for said in self.state.interjections:
                if said.round == number and said.action != "add":
                    return said.action, said.text
            if not self.person or number + 1 in self.state.titles:
                return "go", ""
            action, text = await self.person()
            self._record(events.Interjected(panel=self.state.panel, round=number, action=action, text=text))

    async def _reproduce(self) -> tuple[Break, ...]:
        if not (claims := self._claims()):
            return ()
        subject = self.state.config.subject
        assert self.workspace and subject
        self._enter("reproducing")
        return tuple([await reproduce(self.workspace, subject, member, claim) for member, claim in claims])

    def _claims(self) -> list[tuple[str, ClaimBreak]]:
        panel, statements = self.state.panel, self.state.statements
        members = {agent_name(panel, stated.member, stated.round): stated.member for stated in statements}
        filled = (event for event in self.journal.all(events.Filled) if event.agent in members)
        forms = (event for event in filled if event.form == ClaimBreak.name)
        claims = ((members[form.agent], ClaimBreak.model_validate(form.answer)) for form in forms)
        return list({(claim.script, claim.symptom): (member, claim) for member, claim in claims}.values())

    def _record(self, event: events.Event) -> None:
        self.state.record(self.journal, event)

    def _enter(self, phase: str) -> None:
        if not self.state.panel:  # In a gate, the whole panel is one phase of the ticket's.
            self.journal.record(events.Entered(phase=phase))
