"""Reads and writes wiki markup, Jira Data Center's text format."""

import html
import re
from collections.abc import Sequence
from itertools import groupby
from urllib.parse import quote

from remit.channels.trackers.jira.blocks import Block
from remit.channels.trackers.jira.markdown import REMIT_MENTION, code_block, code_span, mention_of, quoted

_MACRO = re.compile(
    r"(?<![\\{])\{(code|noformat|quote)(?::([^}\n]{0,200}))?\}(.*?)(?:(?<!\\)\{\1\}|\Z)", re.DOTALL | re.I
)
_LINE = re.compile(r"\s*(?:h(?P<level>[1-6])\.\s*|(?P<quote>bq\.)\s*|(?P<bullets>[*#]+|-)\s+)")
_INLINE = re.compile(
    r"\\(?P<escaped>[][{}*_+^~|!?#()-])"
    r"|(?P<entity>&(?:#[0-9]{1,6}|amp|lt|gt|quot|nbsp);)"
    r"|\{\{(?P<code>.{1,1000}?)\}\}(?!\})"
    r"|\[~(?:accountid:)?(?P<user>[^][]+)\]"
    r"|\[(?P<label>[^][|]+)\|(?P<address>(?:https?|mailto):[^][|]+)\]"
    r"|\{(?:color|panel)(?::[^}]{0,200})?\}"
)
_ACTIVE = re.compile(
    r"[][{}^~|!#\\]|\?(?=\?)|&(?=#?\w+;)"
    r"|(?<![a-zA-Z0-9])[*_+-]|[*_+-](?![a-zA-Z0-9])"  # Inside a word these mean nothing.
    r"|\((?=(?:[ynix/?]|on|off|flag|flagoff)\))|[:;](?=-?[()PpD])"  # Emoticons.
    r"|(?<=\bh[1-6])\.|(?<=\bbq)\."
)
# Jira looks for mentions even inside a block, and a block cannot escape its own end.
_ACTIVE_IN_CODE = re.compile(r"\[(?=[~@])|\{(?=noformat)", re.IGNORECASE)
_JOINER = "\u2060"
_ADDED_JOINER = re.compile(rf"(?<=[\[{{]){_JOINER}")


def read(markup: str, me: str) -> str:
    """Returns the markup as Markdown. Emphasis and tables are readable as they are, and stay unchanged."""
    parts, at = [], 0
    for found in _MACRO.finditer(markup):
        macro, language, inside = found[1].lower(), (found[2] or "").split("|")[0], found[3].strip("\n")
        block = quoted(read(inside, me)) if macro == "quote" else code_block(_ADDED_JOINER.sub("", inside), language)
        parts += [_prose(markup[at : found.start()], me), block]
        at = found.end()
    return "\n\n".join(filter(None, [*parts, _prose(markup[at:], me)]))


def _prose(markup: str, me: str) -> str:
    lines = []
    numbers: dict[str, int] = {}  # The last item's, in each list that is open.
    for line in markup.split("\n"):
        start = _LINE.match(line)
        text = _INLINE.sub(lambda found: _inline(found, me), line[start.end() if start else 0 :])
        if start and (bullets := start["bullets"]):
            numbers = {outer: number for outer, number in numbers.items() if bullets.startswith(outer)}
            numbers[bullets] = numbers.get(bullets, 0) + 1
            indent = "".join("   " if bullet == "#" else "  " for bullet in bullets[:-1])
            text = f"{indent}{numbers[bullets]}. {text}" if bullets.endswith("#") else f"{indent}- {text}"
        elif start:
            text = f"> {text}\n" if start["quote"] else f"{'#' * int(start['level'])} {text}"
        elif not text:
            numbers = {}
        lines.append(text)
    return "\n".join(lines).strip()


def _inline(found: re.Match[str], me: str) -> str:
    if found["code"]:
        return code_span(found["code"])
    if found["user"]:
        return f"{REMIT_MENTION} " if found["user"].casefold() == me.casefold() else mention_of(found["user"])
    if found["address"]:
        return f"[{found['label']}]({found['address']})"
    return found["escaped"] or html.unescape(found["entity"] or "")


def write(blocks: Sequence[Block]) -> str:
    runs = groupby((block for block in blocks if block.text.strip()), key=lambda block: block.kind == "item")
    return "\n\n".join(("\n" if is_list else "\n\n").join(map(_markup, run)) for is_list, run in runs)


def _markup(block: Block) -> str:
    if block.kind == "code":
        code = _ACTIVE_IN_CODE.sub(rf"\g<0>{_JOINER}", block.text)
        return f"{{noformat}}\n{code}\n{{noformat}}"
    text = _ACTIVE.sub(_escaped, block.text)
    one_line = " ".join(text.split())
    match block.kind:
        case "heading":
            return f"h3. {one_line}"
        case "item":
            return f"* {one_line}"
        case "quote":
            return f"{{quote}}\n{text}\n{{quote}}"
        case "link":
            return f"[{one_line}|{quote(block.detail, safe=':/?&=#%')}]"
    return text


def _escaped(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};" if found[0] in "\\&.:;" else f"\\{found[0]}"
