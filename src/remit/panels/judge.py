"""Calls the judge. What the host cannot verify goes back once, and is then marked as unverified."""

import asyncio
from typing import TypeVar

from remit.agents.caller import Caller
from remit.agents.function import Function
from remit.agents.prompting import prompt, quoted, sections
from remit.agents.tokens import room_for_input, tokens_in
from remit.domain import events
from remit.domain.errors import GaveUp, Pause, RemitError
from remit.domain.wording import bulleted, clipped, counted, headline
from remit.models import ContextTooLong
from remit.panels.audit import OVERALL, Audit
from remit.panels.config import PanelConfig
from remit.panels.forms import Judgement, Parts, judgement_form
from remit.panels.kind import Section
from remit.panels.locations import line_checker
from remit.panels.relay import for_judge
from remit.panels.result import Result
from remit.panels.state import PanelState
from remit.panels.turn import ATTEMPT_ERRORS
from remit.workspace.workspace import Workspace

F = TypeVar("F", bound=Function)

_MIN_SECONDS = 30
_TRIES = 3
_FORM_TOKENS = 1_500  # the system prompt and the form


class NoJudgement(GaveUp):
    """The judge's model could not be asked, or did not answer. Resuming asks it again."""


class _BadForm(NoJudgement):
    """The model answered, but never with a readable form."""


async def divide(caller: Caller, config: PanelConfig) -> PanelConfig:
    """Gives each member a part of the question. If the model names none, they keep the kind's roles."""
    text = sections(config.background, quoted("task", config.kind.divide))
    try:
        form = await _fill(caller, config, Parts, prompt("panel_divide", count=len(config.seats)), text)
        parts = tuple(dict.fromkeys(headline(part, 400) for part in form.parts if part.strip()))[: len(config.seats)]
    except (NoJudgement, Pause):
        parts = ()
    if not parts:
        warning = "The judge's model did not divide the question, so members took general roles."
        return config.model_copy(update={"warnings": (*config.warnings, warning)})
    changes = ({"option": index % len(parts) + 1, "role": ""} for index in range(len(config.seats)))
    members = (member.model_copy(update=change) for member, change in zip(config.seats, changes, strict=True))
    return config.model_copy(update={"options": parts, "seats": tuple(members)})


async def judge(caller: Caller, state: PanelState, result: Result, workspace: Workspace | None) -> Result:
    """Returns the host's own `result`, with the judgement added."""
    config = state.config
    wanted = _sections(config)
    criteria = config.criteria or (OVERALL,)
    form, system = judgement_form(wanted, len(config.options), criteria), prompt("panel_judge")
    overall = f"Score each option on one criterion, `{OVERALL}`." if "scores" in wanted and not config.criteria else ""
    task = sections(_host_facts(result), quoted("task", sections(config.kind.judge.task, overall)))
    text = sections(for_judge(state, _room(caller) * 7 // 8 - tokens_in(task)), task)
    has_line = await line_checker(config, workspace) if config.kind.judge.located else None

    def audited(answer: Function) -> Audit:
        return Audit(state, Judgement.model_validate(answer.model_dump()), has_line, scored="scores" in wanted)

    start = len(caller.journal.events)
    try:
        audit = audited(first := await _fill(caller, config, form, system, text))
    except (NoJudgement, Pause) as error:
        return _without_form(result, error, caller.journal.events[start:])
    if audit.problems:
        points = counted(len(audit.problems), "point")
        caller.journal.record(events.Noted(text=f"the judgement goes back once, with {points} that did not hold"))
        again = sections(
            text,
            f"Your first answer:\n{quoted('answer', first.model_dump_json())}",
            f"The host could not verify these:\n{quoted('problems', bulleted(audit.problems[:30]))}",
            "Give the whole judgement again. Fix each of these, or leave it out if nothing supports it.",
        )
        try:
            audit = audited(await _fill(caller, config, form, system, again))
        except (NoJudgement, Pause) as error:
            caller.journal.record(events.Noted(text=f"the first judgement stands: {error}"))
    return audit.added_to(result)


def _sections(config: PanelConfig) -> tuple[Section, ...]:
    asked: list[Section] = ["scores"] if config.criteria else []
    asked += config.kind.judge.sections
    return tuple(section for section in dict.fromkeys(asked) if config.options or section == "findings")


def _host_facts(result: Result) -> str:
    votes = result.tally.votes if result.tally else {}
    facts = [f"{len(voters)} voted for: {answer}" for answer, voters in votes.items()]
    for claimed in result.breaks:
        outcome = "reproduced" if claimed.reproduced else f"not reproduced, as {claimed.reason}"
        run = f"{claimed.title}\n$ {clipped(claimed.script, 2_000)}\n{clipped(claimed.output, 1_000)}"
        facts.append(f"A claimed break, {outcome}:\n{quoted('run', run)}")
    return sections("What the host found:", *facts) if facts else ""


def _without_form(result: Result, error: RemitError, since: list[events.Event]) -> Result:
    """Keeps a judge's plain text, and what the host counted or reproduced. With none of these, raises."""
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


async def _fill(caller: Caller, config: PanelConfig, form: type[F], system: str, text: str) -> F:
    if tokens_in(text) > _room(caller):
        raise NoJudgement("the statements do not fit in one request.\nRaise `limits.context_tokens`, then resume.")
    seconds = max(config.seconds * 2, _MIN_SECONDS)  # It reads more than any member.
    start = len(caller.journal.all(events.Replied))
    try:
        async with asyncio.timeout(seconds):
            return await caller.fill("judge", form, system, text, tries=_TRIES)
    except (*ATTEMPT_ERRORS, Pause):
        raise
    except TimeoutError:
        raise NoJudgement(f"the judge did not answer in {seconds:g} s.") from None
    except ContextTooLong:
        raise NoJudgement("the transcript is too long for the judge's model.\nSet `models.judge` to another.") from None
    except RemitError as error:
        if len(caller.journal.all(events.Replied)) - start == _TRIES:
            raise _BadForm(str(error)) from None
        raise NoJudgement(f"the judge failed: {error}") from None
