import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def relative_links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    links = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [unquote(link) for link in links if link and not urlsplit(link).scheme]


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    headings = [text.content for tag, text in pairwise(tokens(page)) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    assert [link for link in relative_links(page) if not resolves(page, link)] == []


def test_index_lists_every_page():
    pages = {page.name for page in ROOT.glob("docs/*.md")} - {"README.md"}

    assert pages - set(relative_links(ROOT / "docs/README.md")) == set()
