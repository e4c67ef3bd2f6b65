"""Finds an author's own words in a post, leaving out quotations, links, code and hidden text."""

import re
from collections import Counter
from functools import lru_cache
from html.parser import HTMLParser

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_NOT_PROSE = {"a", "blockquote", "q", "code", "pre", "kbd", "samp", "tt", "s", "del", "strike", "script", "style"}
_WITHIN_A_WORD = {"b", "strong", "i", "em", "span", "sub", "sup", "ins"}
_BARE_LINK = re.compile(r"(?:://|www\.|mailto:)\S+", re.IGNORECASE)


class _Prose(HTMLParser):
    """Reads the rendered page, so that Markdown and the HTML that GitHub allows in it are judged alike."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._open: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._track(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._track(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self._open.total():
            self.parts.append(data)

    def _track(self, tag: str, step: int) -> None:
        if tag in _NOT_PROSE:
            self._open[tag] = max(0, self._open[tag] + step)
        if tag not in _WITHIN_A_WORD:
            self.parts.append(" ")


@lru_cache(maxsize=256)  # Polls return the latest posts again and again.
def own_words(markdown: str, handle: str) -> tuple[bool, str]:
    """Returns whether the author's own words mention the handle, and those words without the mention."""
    prose = _Prose()
    try:
        # Never closed: what follows an unfinished HTML comment is hidden on GitHub too.
        prose.feed(_MARKDOWN.render(markdown))
    except AssertionError:  # How html.parser rejects a broken `<![`.
        return False, ""
    # ASCII, as on GitHub: Chinese puts no space around a mention.
    mention = rf"(?<![\w@/`])@{re.escape(handle)}(?:\[bot\])?(?![\w@-]|[/.]\w)[,:，：]?"
    words, count = re.subn(mention, " ", _BARE_LINK.sub(" ", "".join(prose.parts)), flags=re.ASCII | re.IGNORECASE)
    return count > 0, " ".join(words.split())
