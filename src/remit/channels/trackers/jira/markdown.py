"""Both of Jira's formats are converted to Markdown. This finds mentions and acceptance criteria in it."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from markdown_it import MarkdownIt

from remit.domain.wording import fence_for

REMIT_MENTION = "@remit"
"""What a mention of Remit's account becomes, whatever the account is called."""

_MENTION = re.compile(r"(?<![A-Za-z0-9_@./-])@remit(?![A-Za-z0-9_@/-]|\.[A-Za-z0-9])", re.IGNORECASE)
_CRITERIA = re.compile(
    r"(#*)[\s*_]*(?:acceptance(?: criteria| criterion)?|[验驗]收(?:标准|標準|条件|條件|准则|準則))"
    r"[\s*_]*(?:[:：][*_]*(.*))?",
    re.IGNORECASE,
)
_ITEM = re.compile(r"(?:[-*+•]\s+|\d+[.)]\s+|\d+、)(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"(#{1,6})\s.*|(\*\*?)[^*\s][^*]*\2[:：]?")


def mention_of(name: str) -> str:
    """In brackets, so that nobody's name can read as Remit's."""
    return f"@[{name.replace('@', '')}]"


def code_block(code: str, language: str = "") -> str:
    fence = fence_for(code)
    return f"{fence}{language if re.fullmatch(r'[a-zA-Z0-9+#-]+', language) else ''}\n{code}\n{fence}"


def code_span(code: str) -> str:
    ticks, gap = fence_for(code, least=1), " " * ("`" in code)
    return f"{ticks}{gap}{code}{gap}{ticks}"


def quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def own_words(text: str) -> tuple[str, bool]:
    """Returns the text without quotations, code and mentions of Remit, and whether it mentioned Remit."""
    depth, lines = 0, []
    for token in MarkdownIt("commonmark", {"html": False}).parse(text):
        if token.type.startswith("blockquote"):
            depth += token.nesting
        elif token.children and not depth:
            prose = (child for child in token.children if child.type != "code_inline")
            parts = ("\n" if "break" in child.type else child.content for child in prose)
            lines.append("".join(parts))
    words, mentions = _MENTION.subn("", "\n".join(lines))
    return words.strip().lstrip(",:，： "), mentions > 0


def criteria_in(description: str) -> tuple[str, ...]:
    """Returns the items under each heading or label that says "Acceptance criteria"."""
    lines = list(_lines(description))
    criteria: list[str] = []
    for at, (line, is_code) in enumerate(lines):
        if not is_code and (found := _CRITERIA.fullmatch(line.strip())):
            rest = islice(lines, at + 1, None)
            section = takewhile(lambda later: later[1] or not _CRITERIA.fullmatch(later[0].strip()), rest)
            criteria += _criteria([(found[2] or "", False), *section], level=len(found[1]))
    return tuple(criteria)


def criteria_in_field(field: str) -> tuple[str, ...]:
    return _criteria(list(_lines(field)), level=None)


def _criteria(lines: list[tuple[str, bool]], level: int | None) -> tuple[str, ...]:
    """One criterion for each item or line. `level` is the heading's, 0 for a label, or None for a whole field."""
    criteria: list[str] = []
    after_gap = False
    for line, is_code in lines:
        item, heading = _ITEM.match(line), _HEADING.fullmatch(line)
        if criteria and (is_code or (line.strip() and line.startswith("  "))):
            criteria[-1] += f"\n{line}"
        elif heading and level is not None:
            if not level or len(heading[1] or "") <= level:
                break
        elif level == 0 and criteria and after_gap and line and not item:
            break
        elif words := line[item.end() if item else 0 :].strip():
            criteria.append(words)
        after_gap = not line
    return tuple(criteria)


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Yields each line, and whether it is in a code block."""
    spans = (token.map for token in MarkdownIt().parse(text) if token.type == "fence" and token.map)
    code = {number for span in spans for number in range(*span)}
    return ((line, number in code) for number, line in enumerate(text.split("\n")))
