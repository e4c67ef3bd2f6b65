"""The templates' filters."""

import hashlib
import re
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from itertools import groupby
from textwrap import dedent

import nh3
from babel.dates import format_timedelta
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from remit.display.calls import call_arguments, describe_call, main_argument
from remit.display.events import describe_event
from remit.display.host_text import host_text
from remit.display.numbers import dollars, duration, spending
from remit.display.translation import Translator, translator
from remit.domain.secrets import redacted
from remit.domain.wording import PROSE_MARKS, clipped, headline, printable, visible

# Even a link to an image would tell its server who had read the page.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")
_HUES = {"executor": 0, "manager": 1, "planner": 1, "judge": 1}
ZONE: ContextVar[tzinfo | None] = ContextVar("zone", default=None)
"""Of the page that is being rendered. Imported macros cannot see the page's own values."""


def filters_for(language: str) -> dict[str, Callable[..., object]]:
    _ = Translator(translator(language).catalogue, host_text(language))
    return {
        "ago": partial(_ago, language),
        "arguments": call_arguments,
        "clipped": lambda text, most: clipped(redacted(text), most),
        "clock": lambda at: f"{at.astimezone(ZONE.get()):%H:%M:%S}",
        "describe": partial(describe_event, _=_),
        "describe_caveat": lambda caveat: caveat.text if caveat.kind == "agent_note" else _.host(caveat.text),
        "describe_call": describe_call,
        "digest": digest,
        "dollars": dollars,
        "duration": partial(duration, _=_),
        "headline": lambda text, width: headline(redacted(text), width),
        "host": _.host,
        "paragraphs": _paragraphs,
        "hue": _hue,
        "inline_code": _inline_code,
        "main_argument": main_argument,
        "markdown": _markdown,
        "sentence": partial(host_text(language), capital=True),
        "spending": partial(spending, _=_),
        "timestamp": _timestamp,
        "visible": lambda text, in_prose=False: visible(redacted(text), f"\t{PROSE_MARKS}" if in_prose else ""),
    }


def digest(value: object) -> str:
    """Returns a hash of a value that is safe to use in an element's id or a form's field."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


def _markdown(text: str) -> Markup:
    html = _MARKDOWN.render(printable(redacted(text)))
    tags, schemes = nh3.ALLOWED_TAGS - {"img"}, {"http", "https", "mailto"}
    return Markup(nh3.clean(html, tags=tags, url_schemes=schemes, url_relative="deny"))


def _inline_code(text: str) -> Markup:
    """Shows text between backticks as code, as the host's messages quote commands that way."""
    return Markup(re.sub(r"`([^`\n]+)`", r'<code class="chip">\1</code>', str(escape(redacted(text)))))


def _paragraphs(text: str) -> list[tuple[bool, str]]:
    """Splits the host's message from the tool's output in it, which is indented. Says which each part is."""
    runs = groupby(text.split("\n"), lambda line: line.startswith("  ") or not line)
    parts = ((is_output, dedent("\n".join(lines))) for is_output, lines in runs)
    return [(is_output, part) for is_output, part in parts if part.strip()]


def _hue(name: str) -> int:
    """Picks a colour for a name. Consecutively numbered names get different ones."""
    number = re.search(r"[0-9]{1,6}$", name)
    return _HUES.get(name, 2 + (int(number[0]) if number else zlib.crc32(ascii(name).encode())) % 4)


def _timestamp(at: datetime) -> str:
    """With the offset, as a name such as CST stands for several zones."""
    local = at.astimezone(ZONE.get())
    return f"{local:%Y-%m-%d %H:%M:%S} UTC{local.isoformat()[-6:] if local.utcoffset() else ''}"


def _ago(language: str, at: datetime) -> str:
    _ = translator(language)
    if timedelta(minutes=-1) < (ahead := at - datetime.now(UTC)) <= timedelta(0):
        return _("now")
    return format_timedelta(ahead, threshold=1, add_direction=True, format="narrow", locale=language)
