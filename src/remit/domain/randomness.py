"""Tells a generated value from words and placeholders."""

import re
from itertools import groupby, pairwise

_LETTERS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_UNPRONOUNCEABLE = re.compile(r"(?i)[^aeiouy]{5}|^[^aeiouy]+$|[qxzj][^aeiouytpcml]|[^aeiouybnsrd][qxzj]")
_FILLER = re.compile(r"(?i)(.)\1{3,}|test|fake|mock|secret|token|pass(?:word)?|here|dead|beef")
_PLACEHOLDER = re.compile(r"(?i)example|placeholder|redacted|dummy|sample|change.?me|not.?a?.?real|your[_-]")


def is_random(value: str, share: float = 0.55) -> bool:
    """Whether words make up less than this share of it. They are most of `parseHttp2Header` or `src/main/Res`."""
    words = (word for word in _LETTERS.findall(value) if not _UNPRONOUNCEABLE.search(word))
    return sum(map(len, words)) < share * sum(map(str.isalnum, value))


def is_mixed(value: str) -> bool:
    """Whether it has both cases, which a hash in hex has not."""
    return value != value.lower() and value != value.upper()


def is_placeholder(value: str) -> bool:
    """Whether it says so, or is mostly filler such as `xxxx`, `1234` or `abcd`."""
    if _PLACEHOLDER.search(value):
        return True
    rest = "".join(filter(str.isalnum, _FILLER.sub("", value)))
    steps = groupby(ord(second) - ord(first) == 1 for first, second in pairwise(rest.lower()))
    in_sequence = sum(length + 1 for is_next, run in steps if is_next and (length := len(list(run))) >= 3)
    return len(rest) - in_sequence < max(6, min(16, len(value) // 3)) or len(set(rest)) < 5
