import io
import textwrap

import pytest

from harness.secrets import github_token, key_lines, pem
from remit.git.lfs_store import LfsStore

TOKEN, LINES = github_token(), key_lines()
CODE = f'import os\nTOKEN = "{TOKEN}"\n'


def test_each_added_secret_is_a_flag_that_does_not_hold_it(inspected):
    flags = inspected({"a.py": "import os\n"}, {"a.py": f"{CODE}B = '{github_token(1)}'\n", "id": pem(LINES)}).flags

    assert [flag.text for flag in flags] == [
        "a.py:2 holds what looks like a GitHub token",
        "a.py:3 holds what looks like a GitHub token",
        "id:2 holds what looks like a private key",
    ]
    assert len({flag.id for flag in flags}) == 3
    assert TOKEN[4:12] not in repr(flags)


def test_yes_still_holds_when_the_line_moves(inspected):
    [first] = inspected({}, {"a.py": CODE}).flags
    [second] = inspected({"a.py": None}, {"a.py": "\n\n" + CODE}).flags

    assert first.id == second.id


@pytest.mark.parametrize(
    "change",
    [
        {"a.py": f'T = "{TOKEN}"  # pragma: allowlist secret gitleaks:allow\n'},
        {"a.py": CODE, ".secrets.baseline": '{"plugins_used": []}', ".gitattributes": "* binary -diff\n"},
        {"package-lock.json": CODE},
        {"tests/fixtures/example.png": b"\0\xff" + CODE.encode()},
        {"wide.ps1": CODE.encode("utf-16")},
        {"marked.py": b"\xff\xfe" + CODE.encode()},
    ],
    ids=lambda change: next(iter(change)),
)
def test_nothing_in_the_change_switches_the_guard_off(flagged, change):
    [text] = flagged({}, change)

    assert text.endswith("a GitHub token")


@pytest.mark.parametrize(
    "change",
    [
        {"a.py": CODE + "more = 1\n"},
        {"a.py": None, "b.py": "# Moved.\n" + CODE},
        {"copy.py": f"T = '{TOKEN}'\nK = '''{pem(LINES)}'''\n"},
        {"key": pem(textwrap.wrap("".join(LINES), 70))},
        {"a.py": "import os\n"},
    ],
    ids=["edited", "moved", "copied", "wrapped again", "removed"],
)
def test_secret_that_the_target_has_is_no_flag(flagged, change):
    assert flagged({"a.py": CODE, "key": pem(LINES)}, change) == []


def test_new_key_that_starts_like_the_targets_is_a_flag(flagged):
    assert flagged({"old": pem(LINES)}, {"new": pem([LINES[0], *key_lines(1)])}) != []


def test_content_in_lfs_is_read_and_may_be_huge(repo, flagged):
    store = LfsStore(repo.path / ".git/lfs", ())
    files = {"a.csv": CODE.encode(), "film.mp4": bytes(11 * 2**20)}

    texts = flagged({}, {name: bytes(store.add(io.BytesIO(content))) for name, content in files.items()})

    assert texts == ["a.csv:2 holds what looks like a GitHub token"]


def test_secret_across_two_pieces_of_a_large_file_is_found_once(flagged):
    lines = 4 * 2**20 // 8 - 3

    assert flagged({}, {"a.txt": "1, 2, 3\n" * lines + CODE + "4\n" * 99}) == [
        f"a.txt:{lines + 2} holds what looks like a GitHub token"
    ]
