import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from remit.domain.errors import ToolError

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck)
)


@pytest.fixture
def edit(files, root, allow):
    def edit(before, old, new, replace_all=False):
        (root / "f").write_bytes(before)
        try:
            files.edit("f", old, new, replace_all, allow)
        except ToolError:
            assert (root / "f").read_bytes() == before
            raise
        return (root / "f").read_bytes()

    return edit


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", b"a\r\nx\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb", "b", "x\ny", b"a\r\nx\r\ny"),
        (b"a\nb", "a", "x\r\ny", b"x\ny\nb"),
        (b"a\nb\r\nc\n", "a\nb\nc\n", "a\nB\nc\n", b"a\nB\r\nc\n"),
        (b"a\nb\r\nc\n", "a\nb\nc\n", "a\nx\nb\nc\n", b"a\nx\nb\r\nc\n"),
        (b"a\nb\r\nc\n", "b", "b\nx", b"a\nb\r\nx\r\nc\n"),
        (b"a\rb\x0cc\n", "c", "x", b"a\rb\x0cx\n"),
    ],
)
def test_line_ends_follow_the_file(edit, before, old, new, after):
    assert edit(before, old, new) == after


@pytest.mark.parametrize(
    ("codec", "text", "word"),
    [
        ("utf-8", "\ufeff# 说明", "😀"),
        ("utf-16-le", "\ufeff# 说明", "😀"),
        ("utf-16-be", "\ufeff# 说明", "é"),
        ("utf-32-le", "\ufeff# 说明", "é"),
        ("gbk", "# 计算总价", "数量"),
        ("gb18030", "# 计算总价 😀", "😀"),
        ("latin-1", "# café Größe", "né"),
        ("cp1252", "# “quoted”", "€"),
        ("shift_jis", "# 合計を表示", "plain"),
        ("cp1251", "# сумма", "plain"),
    ],
)
def test_edit_keeps_the_encoding(edit, codec, text, word):
    before = f"{text}\r\nx = 1".encode(codec)

    assert edit(before, "1", f"{word}\n") == f"{text}\r\nx = {word}\r\n".encode(codec)


@pytest.mark.parametrize(
    ("before", "new"),
    [
        ("café = 1".encode("latin-1"), "中"),
        ("café = 1".encode("latin-1"), "€"),
        ("总价 = 1".encode("gbk"), "😀"),
        ("сумма = 1".encode("cp1251"), "я"),
    ],
)
def test_text_that_the_encoding_cannot_hold_is_refused(edit, before, new):
    with pytest.raises(ToolError, match="cannot hold"):
        edit(before, "1", new)


def test_half_a_character_is_not_written_as_a_stray_byte(edit):
    with pytest.raises(ToolError, match="valid Unicode"):
        edit(b"x = 1", "1", "\udcff")


@pytest.mark.parametrize(
    ("text", "codec"), [("计算总价乗", "gbk"), ("淺", "gbk"), ("表示", "shift_jis"), ("許功", "big5")]
)
def test_match_never_falls_inside_a_double_byte_character(edit, text, codec):
    assert b"\\" in text.encode(codec)

    assert edit(f"{text} a\\b".encode(codec), "\\", "/", True) == f"{text} a/b".encode(codec)


def test_stray_byte_in_utf_8_survives_even_inside_the_match(edit):
    before = "# 中文 ".encode() + b"\xff\nx = 1\n"

    assert edit(before, "1", "二") == before.replace(b"1", "二".encode())
    assert edit(before, "\ufffd\nx = 1", "\ufffd\nx = 2") == before.replace(b"1", b"2")
    with pytest.raises(ToolError, match="would lose it"):
        edit(before, "文 \ufffd", "字 \ufffd")


@pytest.mark.parametrize("new", [r"a\nb", "$1", r"\g<0>", "\\"])
def test_new_text_is_written_as_given(edit, new):
    assert edit(b"<(.*)>\r\n", "(.*)", new) == f"<{new}>\r\n".encode()


def test_text_that_occurs_twice_needs_replace_all(edit):
    with pytest.raises(ToolError, match=r"2 times in f, at lines 1, 3\."):
        edit(b"x\r\ny\r\nx\n", "x", "z")

    assert edit(b"x\r\ny\r\nx\n", "x", "x\nz", True) == b"x\r\nz\r\ny\r\nx\nz\n"


def test_overlapping_matches_are_ambiguous(edit):
    with pytest.raises(ToolError, match="2 times"):
        edit(b"}\n}\n}\n", "}\n}\n", "")


@pytest.mark.parametrize(
    ("old", "advice"),
    [
        ("def total(cart):\n    return sum(cart)", "line 3, differs only in spaces"),
        ("return sum(carts)", "     4\t\treturn sum(cart)"),
        ("     3\tdef total(cart):", "line numbers"),
        ("QQQ", "Nothing in the file is like it"),
        ("", "old_string is empty"),
        ("pass", "the same"),
    ],
)
def test_failed_match_says_how_to_fix_it(edit, old, advice):
    with pytest.raises(ToolError) as error:
        edit(b"import os\n\ndef total(cart):\n\treturn sum(cart)\n", old, "pass")

    assert advice in str(error.value)


def test_edit_cannot_make_a_file_too_large(edit):
    with pytest.raises(ToolError, match="too large"):
        edit(b"x" * 10_000, "x", "y" * 1_000_000, True)


def test_binary_is_not_edited(edit):
    with pytest.raises(ToolError, match="binary"):
        edit(b"\0\1text", "text", "other")


@seeded
@given(st.binary(max_size=40), st.binary(max_size=40))
def test_bytes_around_an_edit_never_change(edit, head, tail):
    assume(b"\0" not in head + tail and b"OLD" not in head + tail and not head.startswith((b"\xff", b"\xfe")))

    assert edit(head + b" OLD " + tail, "OLD", "NEW") == head + b" NEW " + tail


@seeded
@given(
    st.lists(st.text("ab中 \n", max_size=5), min_size=4, max_size=4),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_edit_is_a_plain_replacement_in_the_files_encoding_and_line_ends(edit, parts, ending, codec):
    head, old, new, tail = parts
    assume(old and old != new)
    text = f"{head}{old}{tail}\n"

    def saved(text):
        return text.replace("\n", ending).encode(codec)

    assert edit(saved(text), old, new, True) == saved(text.replace(old, new))
