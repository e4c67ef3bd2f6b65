import asyncio
import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from remit.domain.errors import ToolError
from remit.workspace.files.operations import Files


def assert_all_refuse(files, path, reason):
    def guard(*change):
        pytest.fail(f"the guard was asked about {change}")

    for attempt in (
        lambda: files.read(path),
        lambda: files.write(path, "x", guard),
        lambda: files.edit(path, "hunter2", "x", False, guard),
        lambda: asyncio.run(files.grep("hunter2", path)),
    ):
        with pytest.raises(ToolError, match=reason) as error:
            attempt()
        assert str(error.value).isprintable()


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("../tree-outside/secret", r"'\.\.'"),
        ("a/../b", r"'\.\.'"),
        ("~/notes", "outside the worktree"),
        (".git", r"\.git"),
        (".git/config", r"\.git"),
        ("vendor/lib/.GiT/hooks/pre-commit", r"\.git"),
        (".git./config", r"\.git"),
        ("a\0b", "control character"),
        ("a\nb", "control character"),
        ("a\ud800", "invalid Unicode"),
        ("a" * 300, "too long"),
        ("a/" * 2000 + "b", "characters long"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_bad_path_is_refused(files, outside, path, reason):
    assert_all_refuse(files, path, reason)


def test_git_in_disguise_is_refused(files, allow):
    with pytest.raises(ToolError, match=r"into \.git"):
        files.write(".g\u200cit/config", "x", allow)


@pytest.mark.parametrize("path", [".gitignore", ".github/ci.yml", "a.git/x", "a..b", "-rf", "app/[id]/a.ts", "~x"])
def test_lookalike_path_is_allowed(files, allow, path):
    files.write(path, "fine", allow)

    assert files.read(path) == "     1\tfine"


@pytest.mark.parametrize("place", ["checkout", "tree", "copy"])
def test_absolute_path_inside_the_worktree_is_taken_as_the_shell_prints_it(files, root, tmp_path, allow, place):
    files, path = files.also_shown_at(tmp_path / "copy"), f"{tmp_path}/{place}/src/a.py"

    files.write(path, "one\n", allow)
    files.edit(path, "one", "two", False, allow)

    assert files.read(path) == "     1\ttwo"
    assert files.read(f"{tmp_path}/{place}").endswith("\nsrc/")
    assert (root / "src/a.py").read_text() == "two\n"
    assert [asked[0] for asked in allow] == ["src/a.py"] * 2


def test_absolute_path_cannot_leave_the_worktree(files, root, outside):
    (root / "link").symlink_to(outside)

    assert_all_refuse(files, f"{outside}/secret", "outside the worktree")
    assert_all_refuse(files, f"{root}/../tree-outside/secret", r"contains '\.\.'")
    assert_all_refuse(files, f"{root}/link/secret", "leads out")
    assert_all_refuse(files, f"{root}/.git/config", r"leads into \.git")


@pytest.mark.parametrize(
    ("target", "path", "reason"),
    [
        ("../tree-outside/secret", "link", "leads out"),
        ("../tree-outside/new", "link", "leads out"),
        ("{outside}", "link/secret", "leads out"),
        ("{root}/../tree-outside", "link/secret", "leads out"),
        ("gone/../../tree-outside", "link/secret", "does not exist"),
        (".git", "link/config", r"\.git"),
        ("link", "link", "loop"),
    ],
)
def test_link_is_judged_by_where_it_leads(files, root, outside, target, path, reason):
    (root / "link").symlink_to(target.format(outside=outside, root=root))

    assert_all_refuse(files, path, reason)


@pytest.mark.parametrize("target", ["../src/a", "{checkout}/src/a"])
def test_link_inside_is_guarded_by_its_target_and_stays_a_link(files, root, allow, tmp_path, target):
    (root / "docs").mkdir()
    (root / "docs/link").symlink_to(target.format(checkout=tmp_path / "checkout"))

    files.write("docs/link", "one", allow)
    files.edit("docs/link", "one", "two", False, allow)

    assert allow == [("src/a", None, b"one"), ("src/a", b"one", b"two")]
    assert (root / "docs/link").is_symlink()
    assert (root / "src/a").read_text() == "two"


def test_pipe_is_refused_without_waiting(files, root):
    os.mkfifo(root / "pipe")

    assert_all_refuse(files, "pipe", "not a regular file")
    assert files.read_image("pipe") is None


def test_file_and_folder_are_not_taken_for_each_other(files, root, allow):
    (root / "file").touch()

    assert_all_refuse(files, "file/below", "file is a file")
    for folder in (".", "", "new/"):
        with pytest.raises(ToolError, match="folder"):
            files.write(folder, "x", allow)


def test_saved_output_is_read_but_never_written_or_left(files, outputs, outside, allow):
    (outputs / "link").symlink_to(outside / "secret")

    assert "FAILED" in files.read(f"{outputs}/1.txt")
    with pytest.raises(ToolError, match="saved output"):
        files.write(f"{outputs}/1.txt", "passed", allow)
    for path in ("link", "../tree-outside/secret"):
        with pytest.raises(ToolError, match=r"leads out|'\.\.'"):
            files.read(f"{outputs}/{path}")


def test_folder_swapped_for_a_link_after_the_guard_is_not_followed(files, root, outside):
    (root / "src").mkdir()

    def swap(*_):
        (root / "src").rename(root / "moved")
        (root / "src").symlink_to(outside)

    files.write("src/secret", "x", swap)

    assert (root / "moved/secret").read_text() == "x"


def test_link_put_where_a_folder_was_to_be_made_is_not_followed(files, root, outside):
    with pytest.raises(ToolError, match="try again"):
        files.write("new/planted", "x", lambda *_: (root / "new").symlink_to(outside))


def test_folder_that_keeps_turning_into_a_link_leaks_nothing(root, outside):
    (root / "folder").mkdir()
    (root / "folder/secret").write_text("harmless")
    (root / "link").symlink_to(outside)
    files, seen, done = Files(root, run=None), set(), threading.Event()

    def swap():
        while not done.is_set():
            for name in ("folder", "link"):
                (root / name).rename(root / "src")
                (root / "src").rename(root / name)

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        for _ in range(1_000):
            with suppress(ToolError):
                seen.add(files.read("src/secret"))
    finally:
        done.set()
        swapper.join()

    assert seen <= {"     1\tharmless"}


def test_refusals_leave_no_descriptor_open(files, root):
    (root / "a/b").mkdir(parents=True)
    (root / "a/b/loop").symlink_to("../b/loop")
    before = len(list(Path("/dev/fd").iterdir()))

    assert_all_refuse(files, "a/b/loop", "loop")

    assert len(list(Path("/dev/fd").iterdir())) <= before
