"""Parses TOML, with hints for the typos that word processors and input methods cause."""

import re
import tomllib
from typing import Any

from remit.domain.errors import RemitError
from remit.settings.text import decode

# A pattern to look for on the failing line, and its hint. The first match is used.
_HINTS = {
    "[“”‘’„«»]": "Replace the curly quotes with straight ones (\" or ').",
    "[\uff01-\uff5e、。【】「」]": 'Replace the full-width punctuation with the ASCII kind: = , . " [ ] #',
    "[\u00a0\u2000-\u200f\u202f\u2060\u3000\ufeff]": "Retype the line: it contains a non-ASCII space.",
    r'"[^"]*\\': "In double quotes a backslash starts an escape. Use single quotes, or forward slashes.",
    r"^\s*```": "Remove the ``` lines: they are Markdown.",
    r"=\s*$": "The key has no value. Give it one, or remove the line.",
    r"^\s*(//|;)": "A comment starts with #.",
    r"^\s*[\w.-]+\s*:": 'Write a setting as key = "value", with = and not a colon.',
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\d+([, ]\d+|[A-Za-z%])": "Write a number in digits alone (128000, 2.5), and text in quotes.",
    r"=\s*\[?\s*(?!true|false)[^\s\"'\[\]{\d]": "Put text in double quotes.",
    r"^\s*(\[[^\]\"']*|[\w.-]*)[^\x00-\x7f]": "Put a name that is not plain ASCII in double quotes.",
}


def parse_toml(data: bytes, source: str) -> dict[str, Any]:
    text = re.sub(r"\r\n?", "\n", decode(data, source))
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise RemitError(_explain(str(error), text, source)) from None
    except (RecursionError, ValueError):
        raise RemitError(f"{source}: a value is too long or nested too deeply.\nSimplify it.") from None


def _explain(error: str, text: str, source: str) -> str:
    """Gives the line's number but never its text, which may contain a secret."""
    # Before Python 3.14, only the message has the position.
    cause, _, position = error.rpartition(" (at ")
    lines = text.split("\n")
    found = re.match(r"line (\d+)", position)
    number = int(found[1]) if found else text.rstrip().count("\n") + 1
    return f"{source}, line {number}: this is not valid TOML ({cause}).\n{_hint(cause, lines[number - 1])}"


def _hint(cause: str, line: str) -> str:
    if re.search("overwrite|twice|Duplicate|redefine", cause):
        return "This key or table is already set further up. Keep one of the two."
    # Text inside a valid string or a comment is not the cause.
    code = re.sub(r"\"[^\"\\]*\"|'[^']*'", '""', line[:1000]).partition("#")[0]
    hints = (hint for pattern, hint in _HINTS.items() if re.search(pattern, code))
    return next(hints, "Look for a missing quote, comma or bracket, on that line or just above it.")
