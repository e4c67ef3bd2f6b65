"""Helpers for the text of messages."""

import re
from collections.abc import Iterable

# Control characters but tab and newline, lone surrogates, and marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
PROSE_MARKS = "\u00a0\u202f\u3000\u200c\u200d"  # spaces and joiners of French, Chinese, Persian and emoji


def printable(text: str) -> str:
    """Replaces the characters that could control a terminal, or that a database would refuse."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def visible(text: str, allowed: str = "") -> str:
    """Spells out invisible characters, which a shell or a model would still act on."""
    return "".join(char if char.isprintable() or char in allowed else f"<U+{ord(char):04X}>" for char in text)


def fence_for(text: str, least: int = 3) -> str:
    """Returns a Markdown fence that nothing in the text can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def to_install(extra: str) -> str:
    """Says how to install an extra. It gives a path, as the name `remit` on a package index may be someone else's."""
    return f'Run `pip install ".[{extra}]"` in Remit\'s checkout (with pipx: `pipx install --force ".[all]"`).'


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 8) -> str:
    names = list(items)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def bulleted(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def headline(text: str, width: int) -> str:
    """Returns the first line that is not blank, cut to `width`."""
    line = " ".join(text.strip().partition("\n")[0].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def clipped(text: str, most: int) -> str:
    """Returns the start and the end of a text, in about `most` characters."""
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[len(text) - half :]}"


def indented_tail(output: str) -> str:
    """Indents a tool's last lines. Its first errors are kept too, as they are often the cause."""
    lines = [line for line in output.splitlines() if line.strip()]
    if len(lines) > 22:
        errors = [line for line in lines[:-15] if re.search(r"(?i)error|fatal", line)]
        lines = [*errors[:6], "…", *lines[-15:]]
    return "\n".join(f"  {line[:500]}" for line in lines)


def quoted_post(author: str, text: str) -> str:
    """Every line is marked, so that no part of a post can pass for another author's."""
    return f"{headline(author, 100)} wrote:\n" + "\n".join(f"> {line}" for line in text.strip().splitlines())
