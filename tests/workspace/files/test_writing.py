import os
import subprocess
import sys

import pytest

from remit.domain.errors import ToolError


def refuse(path, before, after):
    raise ToolError("out of scope")


def test_new_file_is_written_as_given_with_its_folders(files, root, allow):
    assert files.write("./文档/a b/c.txt", "a\r\nb", allow) == "Created 文档/a b/c.txt with 2 lines."

    assert (root / "文档/a b/c.txt").read_bytes() == b"a\r\nb"
    assert allow == [("文档/a b/c.txt", None, b"a\r\nb")]


def test_refusal_leaves_nothing_behind(files, root):
    (root / "old").write_text("kept")

    with pytest.raises(ToolError, match="out of scope"):
        files.write("new/deep/file", "x", refuse)
    with pytest.raises(ToolError, match="out of scope"):
        files.edit("old", "kept", "lost", False, refuse)

    assert {path.name: path.read_text() for path in root.iterdir()} == {"old": "kept"}


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "gbk"])
def test_overwriting_keeps_encoding_and_line_ends(files, root, allow, codec):
    (root / "f").write_bytes("旧的内容\r\n".encode(codec))

    files.write("f", "新的\n内容\n", allow)

    assert (root / "f").read_bytes() == "新的\r\n内容\r\n".encode(codec)


@pytest.mark.parametrize("mode", [0o755, 0o600])
def test_mode_stays(files, root, allow, mode):
    (root / "run.sh").write_text("one")
    (root / "run.sh").chmod(mode)

    files.write("run.sh", "two", allow)
    files.edit("run.sh", "two", "three", False, allow)

    assert (root / "run.sh").stat().st_mode & 0o777 == mode


def test_overwriting_says_how_much_was_lost(files, root, allow):
    text = "".join(f"line {number}\n" for number in range(400))
    (root / "f").write_text(text)

    assert "Warning" not in files.write("f", text.replace("line 7\n", "seven\n"), allow)
    report = files.write("f", "line 0\n# ... rest unchanged\n", allow)

    assert "had 400 lines and now has 2" in report
    assert "399 lines of the old file lost" in report


def test_placeholder_is_noticed_in_a_short_file_too(files, root, allow):
    (root / "f").write_text("a\nb\nc\n")

    assert "2 lines of the old file lost" in files.write("f", "a\n// ... existing code ...\n", allow)


def test_hard_link_is_not_written_through(files, root, outside, allow):
    (root / "twin").hardlink_to(outside / "secret")

    files.write("twin", "changed", allow)

    assert (root / "twin").read_text() == "changed"
    assert (outside / "secret").read_text() == "hunter2\n"


def test_change_made_meanwhile_is_not_lost(files, root):
    (root / "f").write_text("one")

    with pytest.raises(ToolError, match="changed by another process"):
        files.edit("f", "one", "two", False, lambda *_: (root / "f").write_text("theirs"))

    assert {path.name: path.read_text() for path in root.iterdir()} == {"f": "theirs"}


def test_full_disk_loses_nothing(root):
    (root / "f").write_text("precious")
    script = """
import pathlib, resource
from remit.domain.errors import ToolError
from remit.workspace.files.operations import Files
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for path in ("f", "new/deep/f"):
    try:
        Files(pathlib.Path(), run=None).write(path, "x" * 1000, lambda *_: None)
    except ToolError as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=root, text=True)

    assert printed.count("Nothing was changed. Free some space") == 2
    assert {path.name: path.read_text() for path in root.iterdir()} == {"f": "precious"}


def test_huge_file_is_left_to_the_shell(files, root, allow):
    (root / "f").touch()
    os.truncate(root / "f", 200_000_000)

    with pytest.raises(ToolError, match="too large"):
        files.write("f", "x", allow)
