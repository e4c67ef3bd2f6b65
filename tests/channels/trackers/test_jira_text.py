import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.channels.trackers.jira import wiki
from remit.channels.trackers.jira.blocks import Block
from remit.channels.trackers.jira.markdown import criteria_in, own_words
from remit.channels.trackers.jira.text import as_markdown


def node(kind, *content, **attrs):
    children = [{"type": "text", "text": child} if isinstance(child, str) else child for child in content]
    return {"type": kind, "content": children, "attrs": attrs}


def marked(text, mark, **attrs):
    return {"type": "text", "text": text, "marks": [{"type": mark, "attrs": attrs}]}


def item(text, *more):
    return node("listItem", node("paragraph", text), *more)


MARKDOWN = """\
## Steps

Call `total()` as [the guide](https://example.com/a) tells @[bob]

1. First
   - Inner
2. Second

````python
if a[0]:
    print("``` h1. *x*")
````

> Quoted"""


def test_both_formats_read_as_the_same_markdown():
    code = 'if a[0]:\n    print("``` h1. *x*")'
    link, bob = marked("the guide", "link", href="https://example.com/a"), node("mention", id="bob", text="@bob")
    document = node(
        "doc",
        node("heading", "Steps", level=2),
        node("paragraph", "Call ", marked("total()", "code"), " as ", link, " tells ", bob),
        node("orderedList", item("First", node("bulletList", item("Inner"))), item("Second")),
        node("codeBlock", code, language="python"),
        node("blockquote", node("paragraph", "Quoted")),
    )
    markup = (
        "h2. Steps\r\n\r\nCall {{total()}} as [the guide|https://example.com/a] tells [~bob]\r\n\r\n"
        f"# First\r\n#* Inner\r\n# Second\r\n{{code:python}}\r\n{code}\r\n{{code}}\r\nbq. Quoted"
    )
    assert as_markdown(document, "robot") == as_markdown(markup, "robot") == MARKDOWN


def test_words_in_tables_tasks_and_unknown_nodes_are_kept():
    cells = (node("tableCell", node("paragraph", letter)) for letter in "ab")
    document = node(
        "doc",
        node("table", node("tableRow", *cells)),
        node("taskList", node("taskItem", "ship", state="DONE")),
        node("somethingNew", node("paragraph", "by ", node("date", timestamp="1767225600000")), title="Soon"),
    )
    assert as_markdown(document, "robot") == "| a | b |\n\n- [x] ship\n\nSoon\n\nby 2026-01-01"


@pytest.mark.parametrize(
    ("body", "addressed"),
    [
        ("[~robot]please", True),
        ("请@remit看一下", True),
        ("bq. earlier\n@remit now", True),
        ("{quote}a{quote} [~accountid:robot] go", True),
        ("{quote}\na\n\n[~robot] go\n{quote}", False),
        ("bq. @remit go", False),
        ("{code}\n```\n@remit go\n{code}", False),
        ("{noformat}@remit go", False),
        ("Type {{@remit go}}", False),
        ("help@remit.example, https://example.com/@remit", False),
        (node("doc", node("paragraph", node("mention", id="robot", text="@Robot"), "please")), True),
        (node("doc", node("paragraph", node("mention", id="mallory", text="@Remit"))), False),
        (node("doc", node("paragraph", marked("` @remit", "code"))), False),
        (node("doc", node("blockquote", node("paragraph", node("mention", id="robot")))), False),
        (node("doc", node("bulletList", item("a", node("codeBlock", "@remit")))), False),
    ],
)
def test_mention_counts_only_outside_quotations_and_code(body, addressed):
    assert own_words(as_markdown(body, "robot"))[1] is addressed


@pytest.mark.parametrize(
    ("description", "criteria"),
    [
        ("## Acceptance Criteria\n- a\n  - b\n\n### More\n1. [ ] c\n## Notes\n- d", ("a\n  - b", "c")),
        ("**Acceptance criteria:**\n\n* a\n\n* b\n\nThanks!", ("a", "b")),
        ("Acceptance criteria: a\n**Notes**\nb", ("a",)),
        ("验收标准：\n1、总价正确\n2、测试通过", ("总价正确", "测试通过")),
        ("Acceptance:\n- prints\n```\n# one\n```", ("prints\n```\n# one\n```",)),
        ("Acceptance criteria: a\n\n### Acceptance criteria\n- b", ("a", "b")),
        ("```\nAcceptance criteria:\n- a\n```", ()),
        ("Acceptance criteria are still to come.\n- a", ()),
    ],
)
def test_acceptance_criteria_are_the_items_of_their_section(description, criteria):
    assert criteria_in(description) == criteria


PIECES = [*"[]{}~!|*_-#\\&;:()?^+a ", "\n", "h1.", "bq.", "{noformat}", "{code}", "{quote}", "[~bob]", "&amp;", "{{"]


@given(st.sampled_from(["paragraph", "code"]), st.lists(st.sampled_from(PIECES)).map("".join))
def test_markup_that_remit_writes_reads_back_unchanged(kind, middle):
    text = f"a{middle}z"
    assert wiki.read(wiki.write([Block(kind, text)]), "robot") == (f"```\n{text}\n```" if kind == "code" else text)
