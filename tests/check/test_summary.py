"""The Markdown, in which a stranger chooses the names."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from remit.channels.forges.check_summary import MAX_BYTES, summary
from remit.domain.conversation import Usage
from remit.tickets.check.result import Checked

PIECES = [
    *("@maya", "#12", "GH-7", "!3", "~bug", "%v1", "&4", "$x$", ":tada:", "a@b.example", "www.example.com"),
    *("https://example.com", "[a](b)", "![a](b)", "<img src=x>", "<!--", "&amp;", "**", "_a_", "# ", "- ", "1. "),
    *("`", "``", "`a`", "|", "\\", "\\|", "\n", "\n\n", "\r", " ", "\u2028", "word", "(", ")", ".", ":", "/close"),
]


def checked(name, count=1):
    proof = dict.fromkeys(("check", "baseline", "old_tests", "new_tests", "new_tests_on_old_code"), name)
    return Checked(
        ok=False,
        reason=name,
        criteria={"verified": {"ok": False, "evidence": name}},
        caveats=[{"kind": "untested_change", "text": name}] * count,
        probes={"tried": 2, "caught": 1, "unnoticed": [{"path": name, "line": 12, "change": name}] * count},
        problems=[{"criterion": "verified", "text": name, "output": "printed by a test"}] * count,
        needs=(),
        matrix=[proof] * count,
        left_out=[{"command": name, "source": name, "reason": "it fails on the target (printed by a step)"}] * count,
        notes=[name] * count,
        files=(),
        usage=Usage(),
        **dict.fromkeys(("ref", "target"), name),
        **dict.fromkeys(("commit", "target_commit", "merge_base"), "0" * 40),
    )


def parsed(markdown):
    return MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)


@given(st.lists(st.sampled_from(PIECES), max_size=6).map(lambda pieces: "".join(pieces) + "x"))
@example("tests/@maya|`#1`.py::test_<b>")
@example("1. a")
@example("a (`@maya`) ([a](b))")
def test_names_stay_text(name):
    markdown = summary(checked(name))

    tokens = parsed(markdown)
    inline = [child for token in tokens for child in token.children or ()]
    prose = " ".join(child.content for child in inline if child.type == "text")
    assert [token.type for token in tokens] == [token.type for token in parsed(summary(checked("plain")))]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert not re.search(r"[@#!~%&$<`|\\]|GH-|www\.|://|:\w+:", prose)
    assert not re.search(r"@\w", markdown)


def test_commands_faults_and_settings_are_whole_code_spans():
    fields = checked("pytest -q tests/").model_dump() | {
        "criteria": {"verified": {"ok": True, "evidence": "pytest -q tests/: 2 passed"}},
        "caveats": [
            {"kind": "untested_change", "text": "no test notices a change to a.py:6 (f(x) >= 1 to f(x) > 1)"},
            {"kind": "unprobed", "text": "not probed: a.py:9 (`proof_seconds` is 0)"},
        ],
    }

    markdown = summary(Checked(**fields))

    assert "| `pytest -q tests/`: 2 passed |" in markdown
    assert "a change to `a.py:6` (`f(x) >= 1 to f(x) > 1`)\n" in markdown
    assert "not probed: `a.py:9` (`proof_seconds` is 0)\n" in markdown


def test_no_command_output_is_posted():
    assert "printed by" not in summary(checked("cart.py"))


@pytest.mark.parametrize("name", ["x" * 10_000, "`" * 1_000, "𠀀|" * 500, "@ " * 500], ids=range(4))
def test_size_is_bounded_and_what_is_cut_is_counted(name):
    markdown = summary(checked(name, count=40))

    assert len(markdown.encode()) <= MAX_BYTES
    assert re.search(r"and \d+ more", markdown)


def test_command_prints_markdown_alone_with_no_secret_and_no_workflow_command(scene):
    secret = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
    key = f"-----BEGIN PRIVATE KEY-----\n{secret}\n-----END PRIVATE KEY-----"
    test = f"raise ValueError('''\n::error::forged\n##[error]forged\n{key}''')\n"
    scene.repo.commit({"tests/test_key.py": test, "x\n::error::##[error].txt": ""})

    ran = scene.remit("check", "--markdown", "--scope", "tests")

    assert ran.status == 1, ran
    assert ran.out.startswith("## ❌ Remit check")
    assert "| `python -m unittest` | 2 passed | 1 failed, 2 passed |" in ran.out
    assert "forged" in ran.err
    assert "forged" not in ran.out
    assert secret not in ran.out + ran.err
    assert not re.search(r"(?m)^\s*::|##\[", ran.out + ran.err)


def test_check_that_cannot_start_still_has_a_summary(scene):
    ran = scene.remit("check", "--markdown")

    assert ran.status == 2
    assert "could not start" in ran.out
    assert "nothing to check" in ran.out
