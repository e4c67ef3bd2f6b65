"""Small pieces of text that messages share."""

import re
from collections.abc import Iterable

# Control characters but tab and newline, lone surrogates, and marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
PROSE_MARKS = "\u00a0\u202f\u3000\u200c\u200d"  # spaces and joiners of French, Chinese, Persian and emoji


def printable(text: str) -> str:
    """Text that cannot steer a terminal, and that any store can hold."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def visible(text: str, but: str = "") -> str:
    """A shell and a model obey characters that a screen hides, so these are spelled out."""
    return "".join(it if it.isprintable() or it in but else f"<U+{ord(it):04X}>" for it in text)


def fence_for(text: str, least: int = 3) -> str:
    """A Markdown fence that nothing in the text can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def to_install(extra: str) -> str:
    """By its path: Remit is not on a package index, where its name may be a stranger's."""
    return f'Run `pip install ".[{extra}]"` in Remit\'s checkout.'


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 8) -> str:
    names = list(items)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def bulleted(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def headline(text: str, width: int) -> str:
    """The first line that holds anything, cut to `width`."""
    line = " ".join(text.strip().partition("\n")[0].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def clipped(text: str, most: int) -> str:
    """The head and the tail of a text, in about `most` characters."""
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[len(text) - half :]}"


def indented_tail(output: str) -> str:
    """A tool's last lines, set off from the words around them. Its first errors stay, as they are often the cause."""
    lines = [line for line in output.splitlines() if line.strip()]
    if len(lines) > 22:
        errors = [line for line in lines[:-15] if re.search(r"(?i)error|fatal", line)]
        lines = [*errors[:6], "…", *lines[-15:]]
    return "\n".join(f"  {line[:500]}" for line in lines)
