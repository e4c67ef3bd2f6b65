"""Rewords what the host wrote in English, such as evidence, endings and errors, for a page.

That text is stored as it was written, so each line is matched against the messages that the host can write. Only
their own words change. What was filled into them, and any line that matches none, stays as it is.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

SLOT = re.compile(r"\{([#*]?)\}")
"""In a message, `{}` stands for anyone's words, `{#}` for a number, and `{*}` for more of the host's text."""
FIELD = re.compile(r"\{(\d?)\}")
"""In a wording, `{}` is the next slot, and `{1}` the second."""

_NUMBER = re.compile(r"\d[\d,.]*")
_FIRST_WORD = re.compile(r"(?!git\b|bubblewrap\b)[a-z]+[ :,]")
# Anyone's text may be in a line, so the work on each is bounded.
_MAX_LINE, _MAX_SPLITS, _MAX_PARTS = 4_000, 8, 200


class _Message(NamedTuple):
    literals: Sequence[str]
    slots: Sequence[str]
    wording: str | None
    """None keeps its own."""
    letters: int

    def fill(self, values: Sequence[str]) -> str:
        if self.wording is None:
            return "".join(literal + value for literal, value in zip(self.literals, (*values, ""), strict=True))
        following = count()
        return FIELD.sub(lambda field: values[int(field[1] or next(following))], self.wording)


class _Reading(NamedTuple):
    text: str
    letters: int = 0
    """How much of the line was recognised as the host's. The reading with the most is taken."""
    starts_with_own_word: bool = False


class HostText:
    def __init__(self, wordings: Mapping[str, str | None]) -> None:
        self._messages = [_parse(message, wording) for message, wording in wordings.items()]
        self._read_line = lru_cache(2_000)(self._read_line_afresh)

    def __call__(self, text: str, *, capital: bool = False) -> str:
        """With `capital`, the first word gets one, unless it is a path, a name or anyone else's."""
        first, *rest = map(self._read_line, text.split("\n"))
        if capital and first.starts_with_own_word:
            first = first._replace(text=first.text[0].upper() + first.text[1:])
        return "\n".join(line.text for line in (first, *rest))

    def _read_line_afresh(self, line: str) -> _Reading:
        if line.startswith((" ", "\t")) or len(line) > _MAX_LINE:  # A tool's output is indented.
            return _Reading(line)
        return _read(line, self._messages, {})


def _read(text: str, messages: Sequence[_Message], parts: dict[str, _Reading]) -> _Reading:
    if text in parts or len(parts) > _MAX_PARTS:
        return parts.get(text, _Reading(text))
    parts[text] = _Reading(text)
    possible = [message for message in messages if all(literal in text for literal in message.literals)]
    for message in possible if any(message.letters for message in possible) else ():
        for values in _fillings(text, message):
            inner = [
                _read(value, possible, parts) if slot == "*" else _Reading(value)
                for slot, value in zip(message.slots, values, strict=True)
            ]
            nested = [reading for slot, reading in zip(message.slots, inner, strict=True) if slot == "*"]
            # Mere punctuation, as in "{*}; {*}", is the host's only if all that it joins is.
            is_hosts = message.letters or all(reading.letters for reading in nested)
            letters = message.letters + sum(reading.letters for reading in nested)
            if is_hosts and letters > parts[text].letters:
                filled = message.fill([reading.text for reading in inner])
                start = message.literals[0] if message.wording is None else message.wording
                is_own = bool(_FIRST_WORD.match(start)) or (
                    (not start or start.startswith("{")) and inner[0].starts_with_own_word
                )
                parts[text] = _Reading(filled, letters, is_own or bool(re.fullmatch("[a-z]+", start)))
    return parts[text]


def _fillings(text: str, message: _Message) -> Iterator[list[str]]:
    """The values that would make the text out of the message."""
    first, *rest = message.literals
    if not rest:
        yield from [[]] if text == first else []
    elif text.startswith(first) and text[len(first) :].endswith(rest[-1]):
        inside = text[len(first) : len(text) - len(rest[-1])]
        for values in islice(_splits(inside, rest[:-1]), _MAX_SPLITS):
            if all(slot != "#" or _NUMBER.fullmatch(value) for slot, value in zip(message.slots, values, strict=True)):
                yield values


def _splits(text: str, separators: Sequence[str]) -> Iterator[list[str]]:
    if not separators:
        yield [text]
        return
    for found in islice(re.finditer(re.escape(separators[0]), text), _MAX_SPLITS):
        tails = _splits(text[found.end() :], separators[1:])
        if (tail := next(tails, None)) is None:
            return  # A later start leaves still less to match.
        yield [text[: found.start()], *tail]
        yield from ([text[: found.start()], *tail] for tail in tails)


def _parse(message: str, wording: str | None) -> _Message:
    pieces = SLOT.split(message)
    return _Message(pieces[::2], pieces[1::2], wording, sum(map(str.isalpha, message)))


@cache
def catalogue(language: str) -> dict[str, dict[str, str]]:
    """By section, each message and its wording."""
    return tomllib.loads((Path(__file__).parent / "locales" / f"host.{language}.toml").read_text("utf-8"))


@cache
def host_text(language: str) -> HostText:
    """The Chinese catalogue lists every message. The English one has those that a page words differently."""
    known = dict.fromkeys(message for section in catalogue("zh").values() for message in section)
    return HostText(known | {key: text for section in catalogue(language).values() for key, text in section.items()})
