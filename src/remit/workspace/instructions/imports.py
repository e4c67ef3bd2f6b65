"""Finds the `@path` imports in a Markdown text."""

import re
from collections.abc import Iterator

# Not the @ of an address. A path ends at a space, unless that is escaped, or at Chinese punctuation.
_IMPORT = re.compile(r"(?<![A-Za-z0-9@/\\.+-])@((?:\\ |[^\s，。；：、！？（）「」“”`<>|\]])+)")
_NOT_PROSE = re.compile(r"<!--.*?(?:-->|\Z)|(`+).*?(?:\1|\Z)", re.DOTALL)
_MAX_PATH_CHARS = 400


def imports_in(text: str) -> list[str]:
    """Returns the paths as written, in order. Code and comments import nothing."""
    if "@" not in text:
        return []
    found = (match[1] for prose in _prose(text) for match in _IMPORT.finditer(prose))
    paths = (word.partition("#")[0].rstrip(".,;:!?)*_\"'’").replace("\\ ", " ") for word in found)
    return list(dict.fromkeys(path for path in paths if 0 < len(path) <= _MAX_PATH_CHARS))


def _prose(text: str) -> Iterator[str]:
    from markdown_it import MarkdownIt  # Slow to import.

    # Without emphasis, which would split a name such as __init__.py.
    rules = ["code", "fence", "blockquote", "list", "heading", "html_block", "html_inline", "backticks"]
    for block in MarkdownIt("zero", {"html": True}).enable(rules).parse(text):
        if block.type == "html_block":
            yield _NOT_PROSE.sub(" ", block.content)
        yield from (part.content for part in block.children or () if part.type == "text")
