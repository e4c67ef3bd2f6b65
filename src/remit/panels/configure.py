"""Builds a panel's config from a request: the background, the members and the limits."""

import random
import string
from dataclasses import replace
from pathlib import Path

from remit.agents.personas import Personas
from remit.agents.tokens import room_for_input, shortened, tokens_in
from remit.domain.errors import RemitError
from remit.domain.wording import counted, printable
from remit.panels.config import Document, Member, PanelConfig, Subject
from remit.panels.kind import MAX_MEMBERS, Kind
from remit.panels.request import PanelRequest
from remit.panels.subject import read_text
from remit.settings.user import Limits


def build_panel_config(
    limits: Limits, kind: Kind, request: PanelRequest, subject: Subject | None, personas: Personas | None = None
) -> PanelConfig:
    room = room_for_input(limits.context_tokens)
    if kind.judge.rank == "faults" and not request.options:
        # The question is itself the proposal to find faults in.
        request = replace(request, options=(request.question,))
    warnings = []
    if subject and tokens_in(subject.diff) > room // 2:
        subject = subject.model_copy(update={"diff": shortened(subject.diff, room // 2)})
        warnings.append("The diff is too long for a model's context, so the panel was given its head and tail.")
    documents = (Document(name=printable(file.name), text=read_text(file, "--context")) for file in request.context)
    config = PanelConfig(
        name=Path(request.kind).stem,
        kind=kind,
        question=request.question,
        options=tuple(request.options),
        criteria=tuple(request.criteria),
        constraints=tuple(request.constraints),
        documents=tuple(documents),
        subject=subject,
        servers=tuple(dict.fromkeys(request.servers)),
        seats=_members(kind, request, personas),
        rounds=request.rounds or kind.usual_rounds,
        words=request.words or kind.words,
        seconds=request.seconds or kind.seconds,
        tokens=request.tokens or kind.tokens,
    )
    if kind.tools != "none" and not config.has_tools:
        warnings.append("Members had no tools: they worked from the background and from memory.")
    size = tokens_in(config.background)
    if size > room * 3 // 4:
        raise RemitError(
            f"the background is about {size:,} tokens, and beside the statements there is room for {room * 3 // 4:,}.\n"
            "Give less --context, or raise `limits.context_tokens`."
        )
    if (needed := size * len(config.seats)) > config.tokens:
        raise RemitError(
            f"the members need about {needed:,} tokens just to read the background, and the budget is "
            f"{config.tokens:,}.\nRaise --tokens, or give less --context or fewer --members."
        )
    return config.model_copy(update={"warnings": tuple(warnings)})


def _members(kind: Kind, request: PanelRequest, personas: Personas | None) -> tuple[Member, ...]:
    owned = len(request.options) if kind.seats == "options" else 0
    count = request.members or owned or len(request.roles) or max(len(request.member_choices), kind.members)
    if count > MAX_MEMBERS:
        raise RemitError(f"that makes {count} members, and a panel has at most {MAX_MEMBERS}.\nAsk for fewer.")
    repeats = {"--option": owned, "--role": len(request.roles), "--member": len(request.member_choices)}
    for option, given in repeats.items():
        if given > count:
            raise RemitError(
                f"{option} is given {given} times, for {counted(count, 'member')}.\nGive --members {given} or more."
            )
    roles = request.roles or ([] if owned else kind.roles) or [""]
    letters = random.sample(string.ascii_uppercase[:count], count)
    members = [
        Member(
            name=f"member-{index + 1}",
            alias=f"Member {letters[index]}",
            role=roles[index % len(roles)],
            option=index % owned + 1 if owned else None,
        )
        for index in range(count)
    ]
    if personas:
        for index, choice in enumerate(request.member_choices):
            members[index] = _with_choice(personas, members[index], choice)
    return tuple(members)


def _with_choice(personas: Personas, member: Member, choice: str) -> Member:
    name, _, model = choice.partition("@")
    if ":" in name:
        return member.model_copy(update={"model": choice})
    persona = personas.get(name)
    allowed = None if persona.tools is None else tuple(sorted(persona.tools))
    changes = {"model": model or None, "persona": persona.name, "manner": persona.prompt, "allowed": allowed}
    return member.model_copy(update={**changes, "persona_model": persona.model})
