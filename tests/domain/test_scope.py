import pytest
from hypothesis import given
from hypothesis import strategies as st

from remit.domain.actions import action_needed
from remit.domain.scope import clean_glob, covers, intersection, may_overlap
from remit.projects import changes_dependencies


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("src/auth", ["src/auth", "src/auth/a/b.py"], ["src/auth.py", "src/authz/a.py", "lib/src/auth/a.py"]),
        ("./src/", ["src/a.py"], ["src.py"]),
        ("*.py", ["a.py", ".hidden.py"], ["src/a.py"]),
        ("src/**/*.py", ["src/a.py", "src/x/y/a.py"], ["src/a.pyi", "a.py"]),
        ("**/test_?.py", ["test_a.py", "x/test_b.py"], ["test_ab.py"]),
        ("app/[id]", ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
        ("caf\u00e9", ["cafe\u0301/menu"], ["Café/menu"]),
        (".", ["a", "a/b\nc"], []),
    ],
)
def test_globs(glob, inside, outside):
    assert [path for path in inside + outside if covers([clean_glob(glob)], path)] == inside


@pytest.mark.parametrize("glob", ["", " ", "/etc", "../x", "a/../../x", "~/x", "a\nb"])
def test_globs_that_name_nothing_in_a_repository(glob):
    with pytest.raises(ValueError, match="src/auth"):
        clean_glob(glob)


names = st.lists(st.text("ab.[] 文", min_size=1, max_size=3), min_size=1, max_size=5)


@given(names, names)
def test_plain_name_covers_exactly_itself_and_what_is_below(folder, path):
    assert covers(["/".join(folder)], "/".join(path)) == (path[: len(folder)] == folder)
    assert covers(["/".join(folder)], "/".join(folder + path))


def test_many_stars_do_not_backtrack():
    assert not covers(["**/" * 60 + "x"], "a/" * 200 + "b")


@pytest.mark.parametrize(
    ("path", "action"),
    [
        ("REMIT.toml", "edit_policy"),
        (".claude/agents/a.md", "edit_policy"),
        ("deep/er/AGENTS.md", "edit_policy"),
        (".GitHub/workflows/a.yml", "edit_ci"),
        ("docs/agents.md", None),
        (".github/ISSUE_TEMPLATE/bug.md", None),
        ("src/ci/build.py", None),
    ],
)
def test_which_paths_need_a_grant(path, action):
    assert action_needed(path, changes_dependencies(path, None, b"x")) == action


globs = st.lists(st.sampled_from(["a", "b", "ab", "*", "a*", "*b", "?", "**", "[a]"]), min_size=1, max_size=3)


@given(globs, globs, st.lists(st.sampled_from(["a", "b", "ab", "[a]"]), min_size=1, max_size=4))
def test_globs_that_share_a_path_are_never_taken_to_be_apart(first, second, path):
    first, second, path = map("/".join, (first, second, path))

    assert may_overlap([first], [second]) or not (covers([first], path) and covers([second], path))


@pytest.mark.parametrize(("first", "second"), [("a/**", "b/**"), ("src/*.py", "src/*.ts"), ("s/*/a", "s/*/b")])
def test_globs_that_are_plainly_apart(first, second):
    assert not may_overlap([first], [second])


@given(globs, globs, st.lists(st.sampled_from(["a", "b", "ab", "[a]"]), min_size=1, max_size=4))
def test_intersection_never_covers_more_than_either(first, second, path):
    first, second, path = map("/".join, (first, second, path))

    assert not covers(intersection([first], [second]), path) or (covers([first], path) and covers([second], path))


def test_intersection_keeps_the_narrower_of_each_pair():
    assert intersection(["**"], ["src/**", "a.md"]) == ("src/**", "a.md")
    assert intersection(["src", "docs/*.md", "x"], ["src/auth/**", "docs"]) == ("docs/*.md", "src/auth/**")
