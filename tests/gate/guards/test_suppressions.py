import pytest

from remit.projects.suppressions import suppressions

OLD = "import os  # noqa: F401, E402\n\ntotal = add(price, tax)  # type: ignore[arg-type]\n"


@pytest.mark.parametrize(
    ("path", "line", "directive"),
    [
        ("a.py", "x = f('#')  # type: ignore[misc]", "type: ignore[misc]"),
        ("a.py", "import a  # Needed.  # NOQA: F401, E402 as it registers", "NOQA: F401, E402"),
        ("a.py", "if debug:  # pragma: no cover", "pragma: no cover"),
        ("a.py", "# pylint: disable=too-many-locals", "pylint: disable=too-many-locals"),
        ("bin/run", "#!/usr/bin/env python3\nx = 1  # nosec", "nosec"),
        ("a.js", "// eslint-disable-next-line no-eval -- needed", "eslint-disable-next-line no-eval"),
        ("a.tsx", "{/* @ts-ignore */}", "@ts-ignore"),
        ("a.mjs", "/* c8 ignore next */", "c8 ignore"),
        ("a.go", "f() //nolint:errcheck", "nolint:errcheck"),
        ("a.rs", "impl<'a> A<'a> { #[allow(dead_code)] fn f(a: &'a u8) {} }", "#[allow(dead_code)]"),
        ("a.rs", "#![cfg_attr(test, allow(unused))]", "#![cfg_attr(test, allow(unused))]"),
        ("a.cpp", "int a; // NOLINT(readability-x)", "NOLINT(readability-x)"),
        ("a.c", '#pragma GCC diagnostic ignored "-Wall"', '#pragma GCC diagnostic ignored "-Wall"'),
        ("A.java", '@SuppressWarnings("unchecked")', '@SuppressWarnings("unchecked")'),
        ("a.rb", "def a # rubocop:disable Metrics/AbcSize", "rubocop:disable Metrics/AbcSize"),
        ("a.php", "/**\n * @phpstan-ignore-next-line\n */", "@phpstan-ignore-next-line"),
        ("a.sh", "# shellcheck disable=SC2086", "shellcheck disable=SC2086"),
    ],
)
def test_directive_is_found(path, line, directive):
    assert [found.directive for found in suppressions(path, line)] == [directive]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("README.md", "Add\n\n    import a  # noqa\n"),
        ("README", "Add\n\n    import a  # noqa\n"),
        ("a.py", 'MARK = "# noqa"'),
        ("a.py", '"""Write\n\n    x = 1  # type: ignore\n"""'),
        ("a.py", "# We never use noqa or `# type: ignore` here."),
        ("a.js", "const mark = '// eslint-disable' // eslint-enable"),
        ("a.rs", "/// Use #[allow(dead_code)] for that.\n#[derive(Debug)]"),
    ],
)
def test_prose_and_strings_hold_no_directive(path, text):
    assert list(suppressions(path, text)) == []


def test_added_directive_is_a_caveat_and_no_flag(inspected):
    found = inspected({"a.py": OLD}, {"a.py": OLD + "import re  # noqa: F401\n"})

    assert found.flags == ()
    assert [(it.kind, it.text) for it in found.caveats] == [
        ("suppression", "a.py:4 silences a check with `noqa: F401`")
    ]


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ({"a.py": "\n\n" + OLD}, 0),
        ({"a.py": None, "b.py": OLD + "x = 1\n"}, 0),
        ({"a.py": OLD.replace("tax", "tax, tip")}, 0),
        ({"a.py": OLD.replace("add(price, tax)", "add(\n    price, tax\n)")}, 0),
        ({"a.py": OLD.replace("F401, E402", "F401")}, 0),
        ({"a.py": OLD.replace("E402", "E402, E501")}, 1),
        ({"a.py": OLD.replace("[arg-type]", "[arg-type,unused-ignore]")}, 0),
        ({"a.py": OLD.replace("[arg-type]", "")}, 1),
        ({"a.py": OLD.replace("total = add(price, tax)", "self.q.put(None)")}, 1),
        ({"b.py": OLD}, 2),
        ({"b.py": "x = 1  # noqa\n" * 500}, 11),
    ],
    ids=[
        "shifted",
        "moved",
        "edited",
        "wrapped",
        "fewer rules",
        "more rules",
        "unused-ignore",
        "every rule",
        "other code",
        "copied",
        "many",
    ],
)
def test_only_what_is_added_counts(inspected, change, count):
    assert len(inspected({"a.py": OLD}, change).caveats) == count


def test_imports_that_are_joined_keep_their_directives(inspected):
    before = "from .retry import retry_all  # noqa\nfrom .after import after_log  # noqa\n"
    after = "from . import (\n    after_log,  # noqa\n    retry_all,  # noqa\n)\n"

    assert inspected({"a.py": before}, {"a.py": after}).caveats == ()


@pytest.mark.parametrize(("lints", "count"), [("unused", 0), ("unused, unsafe_code", 1)])
def test_rusts_condition_may_change_but_not_its_lints(inspected, lints, count):
    before, after = '#[cfg_attr(feature = "a", allow(unused))]', f'#[cfg_attr(feature = "b", allow({lints}))]'

    assert len(inspected({"a.rs": before}, {"a.rs": after}).caveats) == count
