"""Formats Remit's text as Markdown that cannot mention people, close issues or command bots."""

import hashlib
import re
from urllib.parse import quote

from remit.domain.notice import Link, PullRequest, Section, Text
from remit.domain.wording import clipped, fence_for, headline, printable

_MAX_BODY_LENGTH = 65_536
_MARKER = re.compile(r"<!-- remit:[0-9a-f]{32} -->")

# Escapes do not stop a mention, and bots read the raw text, code included. An invisible joiner stops both.
_JOINER = "\u2060"
_ACTIVE = re.compile(
    r"@(?=\w) | [\#!](?=\d) | \bGH-(?=\d) | ^[ \t]*/(?=\w)"
    r"| \b(?:clos|fi|resolv)(?=(?:e[sd]?|x|xe[sd]):?\s+https?://)",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_MARKUP = re.compile(r"[\\`*\[\]~|$] | (?<![^\W_])_ | _(?![^\W_]) | :(?=//) | (?<=www)\. | ^[#+=>:-]", re.VERBOSE)
_CODE_SPAN = re.compile(r"(?<![`\\$])`([^`]+)`(?!`)")
_GLOB = re.compile(r"(?<!\S)(?:[\w.-]+/[\w./-]*\*[\w./*-]*|\*\*)(?=[,;]?(?:\s|$))(?![^`]*`)")
_NUMBERED = re.compile(r"^(\d+)(?=[.)](?:\s|$))")
_EMOJI = re.compile(r"(?<![\w:]):(?=[\w+-]+:)")


def marker(key: str) -> str:
    """A hidden comment that identifies a post. It counts only at the start of a body, where no quote can be."""
    return f"<!-- remit:{hashlib.sha256(key.encode()).hexdigest()[:32]} -->"


def has_marker(body: str) -> bool:
    return bool(_MARKER.match(body))


def title(text: str) -> str:
    """A squash merge puts the title in a commit message, where it could close an issue."""
    return _defuse(headline(text, 120))


def body(key: str, text: Text) -> str:
    budget = _MAX_BODY_LENGTH
    while len(whole := "\n\n".join(filter(None, [marker(key), *_blocks(text, budget)]))) > _MAX_BODY_LENGTH:
        budget = budget * 3 // 4
    return whole


def description(request: PullRequest) -> str:
    """A pull request's. Only the host's own line may refer to an issue, or close one."""
    issue = f"{'Closes' if request.closes else 'Requested in'} #{request.issue}." if request.issue else ""
    budget = _MAX_BODY_LENGTH // 2
    while True:
        sections = (block for section in request.sections for block in _section(section, budget))
        blocks = (marker(request.key), *sections, issue, *_blocks(request.text, budget))
        if len(whole := "\n\n".join(filter(None, blocks))) <= _MAX_BODY_LENGTH:
            return whole
        budget = budget * 3 // 4


def _section(section: Section, budget: int) -> list[str]:
    lines = clipped(printable(section.text).strip("\n"), budget).splitlines()
    facts = clipped("\n".join(" ".join(fact.split()) for fact in section.facts), budget).splitlines()
    return [
        f"### {_line(section.title)}",
        "\n".join(("> " * section.is_quote + _prose(line)).rstrip(" ") for line in lines),
        "\n".join(f"- {_prose(fact)}" for fact in facts if fact),
        _code_block(section.commands, "sh") if section.commands else "",
    ]


def _prose(line: str) -> str:
    """Keeps a list's bullet and simple code spans, which can do no harm, and shows all else literally."""
    bullet = "- " if re.match(r"\s*[-*] \S", line) else ""
    pieces = _CODE_SPAN.split(_GLOB.sub(r"`\g<0>`", line.strip()[len(bullet) :]))
    # Whatever touches a code span is text, so only its own spaces must be kept.
    rendered = (
        f"`{_defuse(piece)}`" if number % 2 else " " * piece.startswith(" ") + _escape(piece.lstrip())
        for number, piece in enumerate(pieces)
    )
    return bullet + "".join(rendered)


def _blocks(text: Text, budget: int) -> list[str]:
    """Each part is cut before it is escaped, so that no cut leaves a fence open."""
    facts = clipped("\n".join(" ".join(fact.split()) for fact in text.facts), budget // 4)
    quoted = clipped(printable(text.quote).strip("\n"), budget)
    return [
        _line(headline(" ".join(text.headline.split()), 500)),
        "\n".join(f"> {_escape(line)}".rstrip(" ") for line in quoted.splitlines()),
        "\n".join(f"- {_escape(fact)}" for fact in facts.splitlines() if fact),
        _code_block(clipped(text.code, budget // 2)) if text.code.strip() else "",
        " · ".join(map(_link, text.links[:10])),
        _line(clipped(text.footer, 1_000)),
    ]


def _defuse(text: str) -> str:
    return _ACTIVE.sub(rf"\g<0>{_JOINER}", printable(text))


def _line(text: str) -> str:
    return _escape(" ".join(text.split()))


def _escape(line: str) -> str:
    words = line.lstrip()
    # Ordinary spaces would be dropped, or start a code block in which the escapes show.
    indent = "\u00a0" * len(line[: len(line) - len(words)].expandtabs(4)) if words else ""
    words = _MARKUP.sub(r"\\\g<0>", _EMOJI.sub(f":{_JOINER}", _defuse(words)))
    return indent + _NUMBERED.sub(r"\1\\", words).replace("&", "&amp;").replace("<", "&lt;")


def _code_block(code: str, language: str = "diff") -> str:
    code = _defuse(code).rstrip("\n")
    fence = fence_for(code)
    return f"{fence}{language}\n{code}\n{fence}"


def _link(link: Link) -> str:
    label = _line(headline(link.label, 100))
    url = quote(printable(link.url), safe="%/:?#&=+,;")
    return f"[{label}]({url})" if url.startswith(("https://", "http://")) and len(url) <= 2_000 else label
