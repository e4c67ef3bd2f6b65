"""Calling the judge. What the host cannot bear out goes back once, and is then marked."""

import asyncio
from typing import TypeVar

from remit.agents.budget import GaveUp
from remit.agents.caller import Caller
from remit.agents.function import Function
from remit.agents.prompting import quoted, sections
from remit.agents.tokens import room_for_input, tokens_in
from remit.domain import events
from remit.domain.errors import Pause, RemitError
from remit.domain.wording import bulleted, clipped, counted, headline
from remit.models import ContextTooLong
from remit.panels.audit import OVERALL, Audit
from remit.panels.config import PanelConfig
from remit.panels.forms import Judgement, Parts, judgement_with
from remit.panels.kind import Section
from remit.panels.places import places_in
from remit.panels.prompting import prompt
from remit.panels.relay import record_for_judge
from remit.panels.result import Result
from remit.panels.state import PanelState
from remit.panels.turn import ENDS_THE_ATTEMPT
from remit.workspace.workspace import Workspace

F = TypeVar("F", bound=Function)

_LEAST_SECONDS = 30
_TRIES = 3
_FORM_TOKENS = 1_500  # the system prompt and the form


class NoJudgement(GaveUp):
    """The judge's model could not be asked, or did not answer. Resuming asks it again."""


class _BadForm(NoJudgement):
    """It answered, and never with a form that could be read."""


async def divide(caller: Caller, brief: PanelConfig) -> PanelConfig:
    """The brief with a part for each member. If none come, the members keep the kind's roles."""
    text = sections(brief.background, quoted("task", brief.kind.divide))
    try:
        form = await _fill(caller, brief, Parts, prompt("divide", count=len(brief.seats)), text)
        parts = tuple(dict.fromkeys(headline(part, 400) for part in form.parts if part.strip()))[: len(brief.seats)]
    except (NoJudgement, Pause):
        parts = ()
    if not parts:
        warning = "The judge's model did not divide the question, so members took general roles."
        return brief.model_copy(update={"warnings": (*brief.warnings, warning)})
    seats = (
        member.model_copy(update={"option": at % len(parts) + 1, "role": ""}) for at, member in enumerate(brief.seats)
    )
    return brief.model_copy(update={"options": parts, "seats": tuple(seats)})


async def judge(caller: Caller, state: PanelState, result: Result, workspace: Workspace | None) -> Result:
    """The host's own `result`, with the judgement added."""
    brief = state.brief
    wanted = _sections(brief)
    criteria = brief.criteria or (OVERALL,)
    form, system = judgement_with(wanted, len(brief.options), criteria), prompt("judge")
    overall = f"Score each option on one criterion, `{OVERALL}`." if "scores" in wanted and not brief.criteria else ""
    task = sections(_host_facts(result), quoted("task", sections(brief.kind.judge.task, overall)))
    text = sections(record_for_judge(state, _room(caller) * 7 // 8 - tokens_in(task)), task)
    places = await places_in(brief, workspace) if brief.kind.judge.located else None

    def audited(answer: Function) -> Audit:
        return Audit(state, Judgement.model_validate(answer.model_dump()), places, scored="scores" in wanted)

    start = len(caller.journal.events)
    try:
        audit = audited(first := await _fill(caller, brief, form, system, text))
    except (NoJudgement, Pause) as error:
        return _without_form(result, error, caller.journal.events[start:])
    if audit.problems:
        doubts = counted(len(audit.problems), "point")
        caller.journal.record(events.Noted(text=f"the judgement goes back once, with {doubts} that did not hold"))
        again = sections(
            text,
            f"Your first answer:\n{quoted('answer', first.model_dump_json())}",
            f"The host could not bear these out:\n{quoted('problems', bulleted(audit.problems[:30]))}",
            "Give the whole judgement again. Mend each of these, or leave it out if nothing supports it.",
        )
        try:
            audit = audited(await _fill(caller, brief, form, system, again))
        except (NoJudgement, Pause) as error:
            caller.journal.record(events.Noted(text=f"the first judgement stands: {error}"))
    return audit.added_to(result)


def _sections(brief: PanelConfig) -> tuple[Section, ...]:
    asked: list[Section] = ["scores"] if brief.criteria else []
    return tuple(
        section
        for section in dict.fromkeys((*asked, *brief.kind.judge.sections))
        if brief.options or section == "findings"
    )


def _host_facts(result: Result) -> str:
    facts = [
        f"{len(voters)} voted for: {answer}" for answer, voters in (result.tally.votes if result.tally else {}).items()
    ]
    for claimed in result.breaks:
        outcome = "reproduced" if claimed.reproduced else f"not reproduced, as {claimed.reason}"
        run = f"{claimed.title}\n$ {clipped(claimed.script, 2_000)}\n{clipped(claimed.output, 1_000)}"
        facts.append(f"A claimed break, {outcome}:\n{quoted('run', run)}")
    return sections("What the host found:", *facts) if facts else ""


def _without_form(result: Result, error: RemitError, since: list[events.Event]) -> Result:
    """A judge that only talks is still heard, and what the host counted or reproduced stands without one."""
    if not (isinstance(error, _BadForm) or result.tally or result.breaks):
        raise error
    said = [event.reply.text for event in since if isinstance(event, events.Replied) and event.reply.text.strip()]
    if said:
        warning = "The judge filled in no form, so the host has checked nothing that it says."
    else:
        warning = f"There is no judgement, so go by the statements: {headline(str(error), 300)}"
    return result.model_copy(update={"summary": "".join(said[:1]), "warnings": (*result.warnings, warning)})


def _room(caller: Caller) -> int:
    return room_for_input(caller.limits.context_tokens) - _FORM_TOKENS


async def _fill(caller: Caller, brief: PanelConfig, form: type[F], system: str, text: str) -> F:
    if tokens_in(text) > _room(caller):
        raise NoJudgement("the statements do not fit in one request.\nRaise `limits.context_tokens`, then resume.")
    seconds = max(brief.seconds * 2, _LEAST_SECONDS)  # It reads more than any member.
    start = len(caller.journal.all(events.Replied))
    try:
        async with asyncio.timeout(seconds):
            return await caller.fill("judge", form, system, text, tries=_TRIES)
    except (*ENDS_THE_ATTEMPT, Pause):
        raise
    except TimeoutError:
        raise NoJudgement(f"the judge did not answer in {seconds:g} s.") from None
    except ContextTooLong:
        raise NoJudgement("the transcript is too long for the judge's model.\nSet `models.judge` to another.") from None
    except RemitError as error:
        if len(caller.journal.all(events.Replied)) - start == _TRIES:
            raise _BadForm(str(error)) from None
        raise NoJudgement(f"the judge failed: {error}") from None
