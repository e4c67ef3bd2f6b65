import base64
import re
import tracemalloc

import pytest

from remit.domain.errors import ToolError


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_lines_are_numbered_as_git_numbers_them(files, root, codec):
    (root / "f").write_bytes("第一行\r\n\na\x0cb".encode(codec))

    assert files.read("f").split("\n")[:3] == ["     1\t第一行", "     2\t", "     3\ta\x0cb"]


def test_following_the_advice_reads_every_line_once(files, root):
    lines = [f"{number} {'字' * (number % 90)}" for number in range(3_000)]
    (root / "f").write_text("\n".join(lines), encoding="utf-8")

    seen, offset = [], 1
    while offset:
        page = files.read("f", offset)
        assert len(page) < 24_500
        seen += re.findall(r"\d+\t(.*)", page)
        offset = (more := re.search(r"offset=(\d+)", page)) and int(more[1])

    assert seen == lines


def test_offset_and_limit_choose_the_lines(files, root):
    (root / "f").write_text("a\nb\nc\n")

    assert files.read("f", 2, 1).startswith("     2\tb\n[Lines 2-2;")
    assert files.read("f", 3, 1) == "     3\tc"
    with pytest.raises(ToolError, match="past the end: the file has 3 lines"):
        files.read("f", 4)
    with pytest.raises(ToolError, match="start at 1"):
        files.read("f", -1)


def test_huge_file_with_a_huge_line_is_read_in_bounded_memory(files, root):
    with (root / "f").open("wb") as file:
        file.write(b"x" * 5_000_000)
        file.seek(200_000_000)
        file.write(b"\nlast\n")

    tracemalloc.start()
    page = files.read("f")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert "the line has 200,000,000 characters" in page
    assert page.endswith("     2\tlast")
    assert len(page) < 3_000
    assert peak < 50_000_000


def test_what_is_shown_can_always_be_stored(files, root):
    (root / "f").write_bytes("中文".encode() + b"\xff\n" + b"x\n" * 5_000 + b"\0")

    assert files.read("f", 1, 1).startswith("     1\t中文\ufffd\n")
    assert files.read("f", 5_002) == "  5002\t\ufffd"


def test_binary_is_refused_and_empty_file_is_reported(files, root):
    (root / "binary").write_bytes(b"\x7fELF\0")
    (root / "empty").touch()

    assert files.read("empty") == "empty is empty."
    with pytest.raises(ToolError, match="binary file of 5 bytes"):
        files.read("binary")


def test_folder_is_listed_briefly_without_git(files, root):
    (root / ".git").mkdir()
    (root / ".env").touch()
    (root / "src").mkdir()
    for number in range(300):
        (root / "src" / f"{number}.py").touch()

    assert files.read(".").split("\n")[1:] == [".env", "src/"]
    assert files.read("src").count(".py") == 200
    assert "There are more" in files.read("src")


@pytest.mark.parametrize("path", ["src/carts.py", "srcs/cart.py", "src/cart.ts"])
def test_missing_file_suggests_near_names(files, root, path):
    (root / "src").mkdir()
    (root / "src/cart.py").touch()
    (root / "src/unrelated.py").touch()

    with pytest.raises(ToolError, match=r"does not exist\. Did you mean src/cart\.py\?"):
        files.read(path)


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("png", b"\x89PNG\r\n\x1a\n"),
        ("jpeg", b"\xff\xd8\xff\xe0"),
        ("gif", b"GIF89a"),
        ("webp", b"RIFF1234WEBP"),
    ],
)
def test_image_is_known_by_its_bytes(files, root, kind, data):
    (root / "shot.txt").write_bytes(data + bytes(50))

    image = files.read_image("shot.txt")

    assert (image.media_type, base64.b64decode(image.base64)) == (f"image/{kind}", data + bytes(50))


@pytest.mark.parametrize("path", ["sound.png", "gone.png", "."])
def test_anything_else_is_no_image(files, root, path):
    (root / "sound.png").write_bytes(b"RIFF1234WAVE")

    assert files.read_image(path) is None


def test_image_too_large_to_send_is_refused(files, root):
    (root / "big.gif").write_bytes(b"GIF89a" + bytes(4_000_000))

    with pytest.raises(ToolError, match="smaller copy"):
        files.read_image("big.gif")
