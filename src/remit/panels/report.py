"""A result as plain text. A model's words are on one line or behind a bar, so none passes for the host's."""

from collections.abc import Iterator, Sequence

from remit.display.events import statement_ending
from remit.domain.wording import counted, headline, listed, printable
from remit.panels.result import Break, Finding, Quoted, Result, Standing, Tally
from remit.panels.state import PanelState

SIMULATED = "Simulated: models imagined this. It is not evidence of real events or real users."


def conclusion(state: PanelState, result: Result) -> str:
    kind = state.config.kind
    reproduced = [line for claimed in result.breaks if claimed.reproduced for line in _break(claimed)]
    rejected = [f"{claimed.title}: {claimed.reason}" for claimed in result.breaks if not claimed.reproduced]
    incomplete = (stated for stated in state.statements if stated.ending != "whole")
    notes = [f"{stated.member}, round {stated.round}: {statement_ending(stated)}" for stated in incomplete]
    findings = [line for finding in result.findings for line in _finding(finding)]
    parts = [
        [SIMULATED] if result.simulated else [],
        list(_tally(result.tally)) if result.tally else [],
        _section("The judge", blockquote(result.summary)),
        *(list(_standing(standing, kind.judge.rank)) for standing in result.ranking),
        _section(kind.judge.heading, findings or ["  none"] * (result.judged and "findings" in kind.judge.sections)),
        _section("Reproduced by the host", reproduced or ["  none"] * kind.reproduce),
        _list("Claimed, and not counted", rejected),
        _list("Options that nobody raised", result.unraised),
        _list("Confirm first", result.confirm_first),
        _list("Main risks", result.risks),
        _list("Notes", [*notes, *result.warnings]),
    ]
    return printable("\n\n".join("\n".join(lines) for lines in parts if lines))


def gist(state: PanelState) -> str:
    """Returns a review's result in one line. It names only findings whose quote the host found."""
    result = state.result
    assert result
    whole = sum(stated.ending == "whole" for stated in state.statements)
    notes = [f"{whole} of {len(state.statements)} statements whole"] * (whole < len(state.statements))
    if not result.judged:
        return ", ".join([f"{counted(len(state.spoken), 'statement')}, not merged by a judge", *notes])
    valid = [finding for finding in result.findings if finding.verified]
    unverified = [f"{len(result.findings) - len(valid)} unverified"] * (len(valid) < len(result.findings))
    named = listed((f"{finding.weight} {_location(finding)} {headline(finding.title, 60)}" for finding in valid), 3)
    found = (
        f"{counted(len(valid), 'finding')} ({_line(named)})" if valid else f"no {'verified ' * len(unverified)}findings"
    )
    return printable(", ".join([found, *unverified, *notes]))


def blockquote(text: str, indent: int = 2) -> list[str]:
    return [f"{' ' * indent}│ {line}".rstrip() for line in text.strip().splitlines()]


def _standing(standing: Standing, rank: str) -> Iterator[str]:
    measures = {
        "scores": "not fully scored" if standing.points is None else f"{standing.points:g} of 5",
        "faults": f"{counted(len(standing.real_faults), 'real fault')}, cost to fix {abs(standing.points or 0):g}",
        "evidence": f"weight of evidence {standing.points or 0:g}",
    }
    place = f"Rank {standing.rank}" if standing.rank else "Not ranked"
    yield f"{place}: option {standing.number}, {_line(standing.option)} ({measures[rank]})"
    if standing.scores:
        yield "  " + " · ".join(f"{_line(criterion)} {score}" for criterion, score in standing.scores.items())
    for fault in standing.faults:
        yield f"  {fault.ruling}{f', {fault.fix} to fix' if fault.ruling == 'real' else ''}: {_line(fault.claim)}"
        yield f"    {_quote(fault)}"
    for conceded in standing.concessions:
        yield f"  conceded: {_quote(conceded)}"
    for piece in standing.evidence:
        how = "observed" if piece.observed else "inferred"
        yield f"  {'for' if piece.supports else 'against'}, {how}: {_quote(piece)}"


def _location(finding: Finding) -> str:
    place = headline(":".join(str(part) for part in (finding.path, finding.line) if part), 200)
    return f"{place} [place unverified]".strip() if finding.located is False else place


def _finding(finding: Finding) -> list[str]:
    heading = "  ".join(filter(None, (finding.weight, _location(finding), _line(finding.title))))
    return [f"  {heading}", *blockquote(finding.detail, 4), f"    {_quote(finding)}"]


def _break(claimed: Break) -> list[str]:
    title = f"  {_line(claimed.title)} ({claimed.member})"
    return [title, *blockquote(claimed.script, 4), "    gave:", *blockquote(claimed.output[-600:], 4)]


def _tally(tally: Tally) -> Iterator[str]:
    if tally.tied:
        yield f"A tie: {' / '.join(map(_line, tally.tied))}"
    else:
        yield "No vote could be counted." if tally.winner is None else f"Most votes: {_line(tally.winner)}"
    for answer, voters in tally.votes.items():
        yield f"  {len(voters)}  {_line(answer)}" + (f" ({', '.join(voters)})" if voters else "")
    if tally.uncounted:
        yield f"  No clear vote: {', '.join(tally.uncounted)}"
    for member, text in tally.minority.items():
        yield from (f"In the minority, {member}:", *blockquote(text))


def _quote(passage: Quoted) -> str:
    quote = f'"{_line(passage.quote)}"'
    return f"{quote} ({', '.join(passage.members)})" if passage.verified else f"[unverified] {quote}"


def _list(heading: str, items: Sequence[str]) -> list[str]:
    return _section(heading, [f"  - {_line(item)}" for item in items])


def _section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *lines] if lines else []


def _line(text: str) -> str:
    return " ".join(text.split())
