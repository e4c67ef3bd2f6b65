"""Tells what a hunk does to the code, by comparing its tokens before and after."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal

from remit.projects.syntax.source import Token

Effect = Literal["none", "layout", "addition", "deletion", "edit", "rewrite"]
"""`layout` changes only how the code is grouped. An `edit` adds to a line, or swaps single tokens, and so is meant to
change behaviour. A `rewrite` may well be a refactoring, whose undoing no test could notice."""

_INERT = frozenset("()[]_=")  # Alone, they make a list of a generator, or discard a result.
_MAX_COMPARISONS = 1_000_000


class Edit:
    def __init__(self, old: Sequence[Token], new: Sequence[Token]) -> None:
        self._grouped = _joined(old), _joined(new)
        self.old, self.new = ([token for token in side if token.role != "group"] for side in self._grouped)

    def renamed(self, names: Mapping[str, str]) -> "Edit":
        """What is left of it once those of the renames that it makes are taken as read."""
        made = {old: new for old, new in self.swapped_names() if names.get(old) == new}
        old, new = (
            [token._replace(text=made.get(token.text, token.text)) if token.role == "name" else token for token in side]
            for side in self._grouped
        )
        return Edit(old, new) if made else self

    @cached_property
    def effect(self) -> Effect:
        if not self._differences:
            return "layout" if self.new and _texts(self._grouped[0]) != _texts(self._grouped[1]) else "none"
        if not self.old or not self.new:
            return "addition" if self.new else "deletion"
        return "edit" if self._only_adds() or self._only_swaps() or self._brings_a_number() else "rewrite"

    @cached_property
    def changed_lines(self) -> set[int]:
        """The new lines with a token that was added or replaced, or that comes just before a deleted one."""
        places = (at for _, added in self._differences for at in added or [max(added.start - 1, 0)])
        return {self.new[at].line for at in places} if self.new else set()

    @property
    def spells_out_a_default(self) -> bool:
        """As `verbose: false` does among options, where a missing one means the same."""
        return _texts(self.new)[1:] in ([":", empty] for empty in ("false", "null", "nil", "undefined"))

    def swapped_names(self) -> Iterator[tuple[str, str]]:
        for removed, added in self._differences:
            for before, after in zip(removed, added, strict=True) if len(removed) == len(added) else ():
                if self.old[before].role == self.new[after].role == "name":
                    yield self.old[before].text, self.new[after].text

    @cached_property
    def _differences(self) -> list[tuple[range, range]]:
        """Each run of old tokens, with the new ones that replace it."""
        old, new = _texts(self.old), _texts(self.new)
        if [token.role for token in self.old] == [token.role for token in self.new]:
            return [(range(at, at + 1), range(at, at + 1)) for at in range(len(old)) if old[at] != new[at]]
        if len(old) * len(new) > _MAX_COMPARISONS:
            return [(range(len(old)), range(len(new)))]
        operations = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        return [(range(a, b), range(c, d)) for tag, a, b, c, d in operations if tag != "equal"]

    def _only_adds(self) -> bool:
        old, new = _texts(self.old), _texts(self.new)
        rest, added = iter(new), Counter(new) - Counter(old)
        only_names_arguments = added["="] * 2 == added.total()
        return all(text in rest for text in old) and not only_names_arguments and not added.keys() <= _INERT

    def _only_swaps(self) -> bool:
        swaps = [(old, new) for old, new in self._differences if old]
        alike = all(len(old) == len(new) == 1 and self.old[old[0]].role == self.new[new[0]].role for old, new in swaps)
        # As in `a < b` to `b > a`, or keyword arguments in another order.
        reorders = not {self.old[old[0]].text for old, _ in swaps}.isdisjoint(
            self.new[at].text for _, new in swaps for at in new
        )
        return bool(swaps) and alike and not reorders

    def _brings_a_number(self) -> bool:
        """A new amount or limit, and not an old one that is written in another way."""
        old, new = (
            {token.text for token in side if token.role == "literal" and token.text[0].isdigit()} - {"0", "1"}
            for side in (self.old, self.new)
        )
        return old < new


def renames(edits: Iterable[Edit]) -> dict[str, str]:
    """A name that is replaced in the same way more than once, or only gains or loses underscores, was renamed."""
    swaps = Counter(swap for edit in edits for swap in edit.swapped_names())
    return {old: new for (old, new), count in swaps.items() if count > 1 or new.strip("_") in (old.strip("_"), "")}


def _joined(tokens: Sequence[Token]) -> list[Token]:
    """With the parts of each string as one token, however it is wrapped."""
    joined: list[Token] = []
    for token in tokens:
        if token.role == "string" and joined and joined[-1].role == "string":
            joined[-1] = joined[-1]._replace(text=joined[-1].text + token.text)
        else:
            joined.append(token)
    return joined


def _texts(tokens: Iterable[Token]) -> list[str]:
    return [token.text for token in tokens]
