"""From a wish to a brief: the background, the seats and the limits."""

import random
import string
from dataclasses import replace
from pathlib import Path

from remit.agents.personas import Personas
from remit.agents.tokens import room_for_input, shortened, tokens_in
from remit.domain.errors import RemitError
from remit.domain.wording import counted, printable
from remit.panels.config import Document, Member, PanelConfig, Subject
from remit.panels.kind import MOST_MEMBERS, Kind
from remit.panels.request import PanelRequest
from remit.panels.subject import read_text
from remit.settings.user import Limits


def draw_up(
    limits: Limits, kind: Kind, request: PanelRequest, subject: Subject | None, personas: Personas | None = None
) -> PanelConfig:
    room = room_for_input(limits.context_tokens)
    if kind.judge.rank == "faults" and not request.options:
        request = replace(
            request, options=(request.question,)
        )  # The question is itself the proposal to find faults in.
    warnings = []
    if subject and tokens_in(subject.diff) > room // 2:
        subject = subject.model_copy(update={"diff": shortened(subject.diff, room // 2)})
        warnings.append("The diff is too long for a model's context, so the panel was given its head and tail.")
    brief = PanelConfig(
        name=Path(request.kind).stem,
        kind=kind,
        question=request.question,
        options=tuple(request.options),
        criteria=tuple(request.criteria),
        constraints=tuple(request.constraints),
        documents=tuple(
            Document(name=printable(file.name), text=read_text(file, "--context")) for file in request.context
        ),
        subject=subject,
        servers=tuple(dict.fromkeys(request.servers)),
        seats=_seats(kind, request, personas),
        rounds=request.rounds or kind.usual_rounds,
        words=request.words or kind.words,
        seconds=request.seconds or kind.seconds,
        tokens=request.tokens or kind.tokens,
    )
    if kind.tools != "none" and not brief.has_tools:
        warnings.append("Members had no tools: they worked from the background and from memory.")
    size = tokens_in(brief.background)
    if size > room * 3 // 4:
        raise RemitError(
            f"the background is about {size:,} tokens, and beside the statements there is room for {room * 3 // 4:,}.\n"
            "Give less --context, or raise `limits.context_tokens`."
        )
    if (least := size * len(brief.seats)) > brief.tokens:
        raise RemitError(
            f"the members need about {least:,} tokens just to read the background, and the budget is "
            f"{brief.tokens:,}.\nRaise --tokens, or give less --context or fewer --members."
        )
    return brief.model_copy(update={"warnings": tuple(warnings)})


def _seats(kind: Kind, request: PanelRequest, personas: Personas | None) -> tuple[Member, ...]:
    owned = len(request.options) if kind.seats == "options" else 0
    count = request.members or owned or len(request.roles) or max(len(request.cast), kind.members)
    if count > MOST_MEMBERS:
        raise RemitError(f"that makes {count} members, and a panel has at most {MOST_MEMBERS}.\nAsk for fewer.")
    for option, given in (("--option", owned), ("--role", len(request.roles)), ("--member", len(request.cast))):
        if given > count:
            raise RemitError(
                f"{option} is given {given} times, for {counted(count, 'member')}.\nGive --members {given} or more."
            )
    roles = request.roles or ([] if owned else kind.roles) or [""]
    letters = random.sample(string.ascii_uppercase[:count], count)
    seats = [
        Member(
            name=f"member-{at + 1}",
            alias=f"Member {letters[at]}",
            role=roles[at % len(roles)],
            option=at % owned + 1 if owned else None,
        )
        for at in range(count)
    ]
    if personas:
        seats[: len(request.cast)] = (_cast(*pair, personas) for pair in zip(seats, request.cast, strict=False))
    return tuple(seats)


def _cast(seat: Member, wanted: str, personas: Personas) -> Member:
    name, _, model = wanted.partition("@")
    if ":" in name:
        return seat.model_copy(update={"model": wanted})
    persona = personas.get(name)
    allowed = None if persona.tools is None else tuple(sorted(persona.tools))
    changes = {"model": model or None, "persona": persona.name, "manner": persona.prompt, "allowed": allowed}
    return seat.model_copy(update={**changes, "persona_model": persona.model})
