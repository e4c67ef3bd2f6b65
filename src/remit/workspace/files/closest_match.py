"""Explains to a model why its `old_string` is not in the file."""

import heapq
import re
from difflib import SequenceMatcher

_MAX_SHOWN = 20
_MAX_LINE = 300
_MAX_SEARCHED = 100_000


def closest_match(view: str, old: str, new: str) -> str:
    """The likely cause, and the lines that come nearest. The work is bounded, whatever the sizes."""
    unnumbered = re.sub(r"(?m)^ *\d+\t", "", old)
    if unnumbered.strip() and unnumbered in view:
        return "It contains the line numbers that read_file adds. Leave out each number and the tab after it."
    already_applied = (
        " new_string is already there: was this edit made before?" if len(new) > 20 and new in view else ""
    )
    file_lines = view.split("\n", _MAX_SEARCHED)[:_MAX_SEARCHED]
    old_lines = old.strip("\n").split("\n")
    start = _nearest(file_lines, old_lines[:_MAX_SHOWN])
    if start is None:
        return f"Nothing in the file is like it. Read the file again, and copy the text exactly.{already_applied}"

    found = file_lines[start : start + len(old_lines)]
    differs = next((index for index, pair in enumerate(zip(found, old_lines, strict=False)) if pair[0] != pair[1]), 0)
    first = start + max(0, differs - _MAX_SHOWN // 2)
    shown = file_lines[first : min(first + _MAX_SHOWN, start + len(old_lines))]
    excerpt = "\n".join(f"{number:6}\t{line[:_MAX_LINE]}" for number, line in enumerate(shown, first + 1))
    only_spaces = "".join(old.split()) in "".join("".join(found).split())
    cause = "differs only in spaces, tabs or line breaks" if only_spaces else "is this"
    return f"The nearest text, at line {start + 1}, {cause}:\n{excerpt}\nCopy it exactly.{already_applied}"


def _nearest(file_lines: list[str], old_lines: list[str]) -> int | None:
    """Where the wanted lines fit best. Shared trigrams pick a few places, and only those are compared."""
    anchor = max(range(len(old_lines)), key=lambda index: len(old_lines[index].strip()))
    text = old_lines[anchor].strip()[:60]
    trigrams = {text[index : index + 3] for index in range(len(text) - 2)}

    def shared_trigrams(index: int) -> int:
        line = file_lines[index][:_MAX_LINE]
        return sum(trigram in line for trigram in trigrams)

    def similarity(start: int) -> float:
        pairs = zip(file_lines[start : start + len(old_lines)], old_lines, strict=False)
        ratios = (SequenceMatcher(None, a.strip()[:120], b.strip()[:120]).ratio() for a, b in pairs)
        return sum(ratios) / len(old_lines)

    starts = [max(0, index - anchor) for index in heapq.nlargest(20, range(len(file_lines)), key=shared_trigrams)]
    best = max(starts, key=similarity)
    has_anchor = trigrams and shared_trigrams(min(best + anchor, len(file_lines) - 1)) >= 0.6 * len(trigrams)
    return best if has_anchor or similarity(best) >= 0.5 else None
