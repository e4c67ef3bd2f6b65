"""What each member and the judge are shown. Statements pass word for word, under their aliases."""

from collections.abc import Iterable

from remit.agents.prompting import quoted, sections
from remit.agents.tokens import shortened, tokens_in
from remit.domain import events
from remit.panels.config import Member
from remit.panels.prompting import prompt
from remit.panels.report import conclusion
from remit.panels.state import PanelState


def system_for(state: PanelState, seat: Member) -> str:
    brief = state.brief
    tools = prompt("tools", seconds=f"{brief.seconds:g}") if brief.has_tools else ""
    if brief.servers:
        tools += f" In the shell, `remit-mcp list` shows further tools, from: {', '.join(brief.servers)}."
    return sections(prompt("member", words=brief.words), tools, brief.kind.rules, seat.manner)


def request_for(state: PanelState, seat: Member, number: int, task: str) -> str:
    brief = state.brief
    earlier = [
        stated
        for stated in state.heard
        if stated.round < number and (stated.member == seat.name or not brief.kind.ballot)
    ]
    if seat.option:
        place = f"{brief.kind.seat} option {seat.option}: {brief.options[seat.option - 1]}"
        place += f"\nYour viewpoint: {seat.role}" if seat.role else ""
    else:
        place = seat.role and f"{brief.kind.seat}: {seat.role}"
    return sections(
        brief.background,
        _record(state, earlier),
        f"You are {seat.alias}." if earlier else "",
        place,
        quoted("task", task),
    )


def record_for_judge(state: PanelState, tokens: int) -> str:
    """If not all fits, the background gives way, and never a statement."""
    record = _record(state, state.heard)
    return sections(shortened(state.brief.background, max(tokens // 10, tokens - tokens_in(record))), record)


def for_manager(state: PanelState) -> str:
    """A review's conclusion, then the statements, which stand even where the judge made nothing of them."""
    assert state.result
    return sections(conclusion(state, state.result), _record(state, state.heard))


def _record(state: PanelState, statements: Iterable[events.Stated]) -> str:
    parts = []
    for stated in statements:
        mark = ", cut short" if stated.ending != "whole" else ""
        seat = state.seat(stated.member)
        held = f", on option {seat.option}" if seat.option else ""
        title = f"Round {stated.round} ({state.titles[stated.round]}), {seat.alias}{held}{mark}:"
        parts.append((stated.round, f"{title}\n{quoted('statement', stated.text)}"))
    for said in state.interjections:
        if said.text:
            verb = "asked" if said.action == "ask" else "added to the background"
            parts.append((said.round, f"The person {verb}:\n{quoted('person', said.text)}"))
    return sections(*(text for _, text in sorted(parts, key=lambda part: part[0])))
