"""Edits text, changing nothing but what the model meant to change.

A model sees and types a normalized view of the file: LF for every line end, and U+FFFD for each stray byte.
Matches are found in that view, and the change is made to the file's real text.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import islice

from remit.domain.errors import ToolError
from remit.domain.wording import counted
from remit.workspace.files.closest_match import closest_match
from remit.workspace.files.encoding import REPLACEMENT, replace_invalid

MAX_TEXT = 8 * 1024 * 1024
_MAX_MATCHES = 20_000
_MAX_LISTED = 20
_PLACEHOLDER = re.compile(
    r"^.{0,20}(\b(rest|remainder) of\b|\b(rest|remains?|code|else) (is )?(unchanged|the same)"
    r"|existing code|其余|省略)",
    re.IGNORECASE | re.MULTILINE,
)


def edit(text: str, old: str, new: str, replace_all: bool, path: str, most: int = MAX_TEXT) -> tuple[str, str]:
    """The text with `old` replaced, and a report of where."""
    view, old, new = _normalize(text), _normalize(old), new.replace("\r\n", "\n")
    starts = _matches(view, old, new, replace_all, path)
    if len(text) + len(starts) * (len(new) - len(old)) > most:
        raise ToolError(f"The edit would make {path} too large for this tool. Use the shell.")

    # Each CRLF before a position in the view moves it one character further on in the text.
    crlf_offsets = [found.start() - count for count, found in enumerate(re.finditer("\r\n", text))]
    usual, last_end = _usual_ending(text), text.rfind("\n")
    pieces, done, line_end = [], 0, -1
    for at in starts:
        start, end = (offset + bisect_left(crlf_offsets, offset) for offset in (at, at + len(old)))
        if line_end < start <= last_end:
            line_end = text.index("\n", start)
        ending = usual if start > last_end else _ending(text[max(line_end - 1, 0) : line_end + 1])
        pieces += [text[done:start], _match_file_style(new, text[start:end], ending, path)]
        done = end
    where = "" if len(starts) == 1 else f" in {len(starts)} places,"
    return "".join([*pieces, text[done:]]), f"Edited {path}{where} at {_line_numbers(view, starts)}."


def overwrite(text: str, content: str, path: str) -> tuple[str, str]:
    """The content with the line ends of the text that it replaces, and a report of what was lost."""
    if "\n" in text:
        content = _match_file_style(content.replace("\r\n", "\n"), text, _usual_ending(text), path)
    before, after = lines(text), lines(content)
    gone = (Counter(map(str.strip, before)) - Counter(map(str.strip, after))).total()
    report = f"Overwrote {path}: it had {counted(len(before), 'line')} and now has {len(after)}."
    shrank = len(before) >= 10 and 2 * len(after) <= len(before)
    has_placeholder = len(_PLACEHOLDER.findall(content)) > len(_PLACEHOLDER.findall(text))
    if gone and (shrank or has_placeholder):
        report += (
            f" Warning: {counted(gone, 'line')} of the old file lost. write_file replaces the whole file, "
            'and a note such as "rest unchanged" keeps nothing. If that was not meant, restore the lines '
            "(git diff shows those that were committed), and use edit_file."
        )
    return content, report


def lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only LF ends one, as for git and grep."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _matches(view: str, old: str, new: str, replace_all: bool, path: str) -> list[int]:
    if not old:
        raise ToolError("old_string is empty. Give the text to replace, or use write_file for a whole file.")
    if old == new:
        raise ToolError("old_string and new_string are the same, line ends aside. There is nothing to change.")
    # Overlapping matches also make an edit ambiguous, so they count unless all are replaced.
    step, limit = (len(old), _MAX_MATCHES) if replace_all else (1, _MAX_LISTED)
    starts = list(islice(_occurrences(view, old, step), limit + 1))
    if not starts:
        raise ToolError(f"old_string was not found in {path}. Nothing was written. {closest_match(view, old, new)}")
    if len(starts) > 1 and not replace_all:
        times = f"over {limit}" if len(starts) > limit else len(starts)
        raise ToolError(
            f"old_string occurs {times} times in {path}, at {_line_numbers(view, starts)}. "
            "Nothing was written. Add the lines around the one that you mean, or set replace_all."
        )
    if len(starts) > limit:
        raise ToolError(f"old_string occurs over {limit} times in {path}. Nothing was written. Use the shell.")
    return starts


def _occurrences(view: str, old: str, step: int) -> Iterator[int]:
    at = view.find(old)
    while at >= 0:
        yield at
        at = view.find(old, at + step)


def _line_numbers(view: str, starts: list[int]) -> str:
    numbers = list(dict.fromkeys(view.count("\n", 0, at) + 1 for at in starts[:_MAX_LISTED]))
    more = ", …" if len(starts) > _MAX_LISTED else ""
    return f"line{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}{more}"


def _match_file_style(new: str, replaced: str, ending: str, path: str) -> str:
    """Gives new text the file's line ends. An unchanged line keeps its own end and its stray bytes."""
    before, after = lines(replaced), lines(new)
    originals: defaultdict[str, deque[str]] = defaultdict(deque)
    for line in before:
        originals[_normalize(line)].append(line)
    has_strays = REPLACEMENT in new and replace_invalid(replaced) != replaced
    same_line_count = replaced.count("\n") == new.count("\n")

    def convert(index: int, line: str) -> str:
        if originals.get(line):
            return originals[line].popleft()
        if has_strays and REPLACEMENT in line:
            raise ToolError(
                f"{REPLACEMENT} stands for a byte of {path} that is not text, and this change would lose it. "
                f"Use edit_file on only the text before or after the {REPLACEMENT}."
            )
        if not line.endswith("\n"):
            return line
        return line[:-1] + (_ending(before[index]) if same_line_count else ending)

    return "".join(convert(index, line) for index, line in enumerate(after))


def _normalize(text: str) -> str:
    return replace_invalid(text).replace("\r\n", "\n")


def _ending(line: str) -> str:
    return "\r\n" if line.endswith("\r\n") else "\n"


def _usual_ending(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
