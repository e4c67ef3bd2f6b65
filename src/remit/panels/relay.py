"""What each member and the judge are shown. Statements pass word for word, under their aliases."""

from collections.abc import Iterable

from remit.agents.prompting import prompt, quoted, sections
from remit.agents.tokens import shortened, tokens_in
from remit.domain import events
from remit.panels.config import Member
from remit.panels.state import PanelState


def system_prompt(state: PanelState, member: Member) -> str:
    config = state.config
    tools = prompt("panel_tools", seconds=f"{config.seconds:g}") if config.has_tools else ""
    if config.servers:
        tools += f" In the shell, `remit-mcp list` shows further tools, from: {', '.join(config.servers)}."
    return sections(prompt("panel_member", words=config.words), tools, config.kind.rules, member.manner)


def turn_prompt(state: PanelState, member: Member, number: int, task: str) -> str:
    config = state.config
    visible = (stated for stated in state.spoken if stated.member == member.name or not config.kind.ballot)
    earlier = [stated for stated in visible if stated.round < number]
    if member.option:
        role = f"{config.kind.seat} option {member.option}: {config.options[member.option - 1]}"
        role += f"\nYour viewpoint: {member.role}" if member.role else ""
    else:
        role = member.role and f"{config.kind.seat}: {member.role}"
    alias = f"You are {member.alias}." if earlier else ""
    return sections(config.background, discussion(state, earlier), alias, role, quoted("task", task))


def for_judge(state: PanelState, tokens: int) -> str:
    """Returns the background and the statements. To fit, only the background is shortened."""
    said = discussion(state, state.spoken)
    return sections(shortened(state.config.background, max(tokens // 10, tokens - tokens_in(said))), said)


def discussion(state: PanelState, statements: Iterable[events.Stated]) -> str:
    parts = []
    for stated in statements:
        mark = ", cut short" if stated.ending != "whole" else ""
        member = state.member(stated.member)
        option = f", on option {member.option}" if member.option else ""
        title = f"Round {stated.round} ({state.titles[stated.round]}), {member.alias}{option}{mark}:"
        parts.append((stated.round, f"{title}\n{quoted('statement', stated.text)}"))
    for said in state.interjections:
        if said.text:
            verb = "asked" if said.action == "ask" else "added to the background"
            parts.append((said.round, f"The person {verb}:\n{quoted('person', said.text)}"))
    return sections(*(text for _, text in sorted(parts, key=lambda part: part[0])))
