"""Counts votes. A ballot that could mean two things counts for neither."""

import re
from collections.abc import Sequence

from remit.panels.result import Tally
from remit.panels.state import PanelState

_VOTE = re.compile(
    r"^[ \t*_#>`-]*(?:my |final )*(?:vote|answer|choice|投票)[ *_]*[:：](.+)$", re.IGNORECASE | re.MULTILINE
)
_INTRODUCTION = re.compile(
    r"(?:^|(?<=[.!:]) )(?:i(?: would| will|'d)? (?:vote for|vote|choose|pick|prefer|recommend|go with) "
    r"|my (?:vote|choice|answer) (?:is for|is|goes to) |我(?:投票给|投|选择|选))(?=(.+))",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBER = re.compile(r"(?:option |#)?([0-9]{1,3})(?:$|[.):,] | [-–—(]| because )")
_NAME_END = r"(?:$|[.,:;!] |[。，：]| [-–—(]| because )"


def count_votes(state: PanelState) -> Tally:
    options = state.config.options
    votes: dict[str, list[str]] = {option: [] for option in options}
    ballots = {stated.member: stated for stated in state.statements if stated.round == 1}
    uncounted: list[str] = []
    for member, stated in ballots.items():
        # The last line of a ballot that was cut short may be half an answer.
        answer = read_ballot(stated.text if stated.ending == "whole" else stated.text.rpartition("\n")[0], options)
        (uncounted if answer is None else votes.setdefault(answer, [])).append(member)
    top = max(map(len, votes.values()), default=0)
    leaders = [answer for answer, voters in votes.items() if voters and len(voters) == top]
    return Tally(
        votes={answer: tuple(votes[answer]) for answer in sorted(votes, key=lambda answer: -len(votes[answer]))},
        winner=leaders[0] if len(leaders) == 1 else None,
        tied=tuple(leaders) if len(leaders) > 1 else (),
        minority={voter: ballots[voter].text for answer in votes if answer not in leaders for voter in votes[answer]},
        uncounted=tuple(uncounted),
    )


def read_ballot(text: str, options: Sequence[str]) -> str | None:
    answers = {_answer(_normalised(line), options) for line in _VOTE.findall(text)}
    if not answers:
        # With no line marked as the vote, the answer has to open the text, or follow words such as "I choose".
        first, introduced = text.strip().partition("\n")[0], _INTRODUCTION.findall(text)
        lines = [first, *introduced] if options else introduced[:1] or [first]
        answers = {_answer(_normalised(line), options) for line in lines} - {None}
    return answers.pop() if len(answers) == 1 else None


def _answer(line: str, options: Sequence[str]) -> str | None:
    if not options:
        return line if 0 < len(line) <= 80 else None
    by_name = {_normalised(option): option for option in options}
    number = _NUMBER.match(line)
    if line in by_name:
        return by_name[line]
    if number and 1 <= int(number[1]) <= len(options):
        return options[int(number[1]) - 1]
    line = line.removeprefix("option ")
    starts = [name for name in by_name if re.match(re.escape(name) + _NAME_END, line)]
    return by_name[max(starts, key=len)] if starts else None


def _normalised(text: str) -> str:
    return " ".join(text.replace("**", "").casefold().split()).strip(" *_`\"'“”.。!")
