import os

from remit.workspace.browser.captures import collect

PNG, JPEG, MP4 = b"\x89PNG\r\n\x1a\n...", b"\xff\xd8\xff\xe0...", b"\0\0\0\x20ftypisom..."


def test_content_decides_the_type_and_the_suffix(tmp_path):
    files = {"a.html": PNG, "a.png": PNG, "b\x1b[2J.png": JPEG, "demo": MP4, "page.png": b"<script>", "c.svg": b"<svg>"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    captures, left_out = collect(tmp_path)

    assert {capture.name: capture.media_type for capture in captures} == {
        "a.png": "image/png",
        "a_.png": "image/png",
        "b-2J.jpg": "image/jpeg",
        "demo.mp4": "video/mp4",
    }
    assert sorted(left_out) == [f"{name} (not PNG, JPEG, WebM or MP4)" for name in ("c.svg", "page.png")]


def test_links_pipes_and_folders_are_left_out(tmp_path):
    (tmp_path / "private.png").write_bytes(PNG)
    (folder := tmp_path / "captures").mkdir()
    (folder / "link.png").symlink_to(tmp_path / "private.png")
    (folder / "folder.png").symlink_to(tmp_path)
    (folder / "real-folder.png").mkdir()
    os.mkfifo(folder / "pipe.png")

    captures, left_out = collect(folder)

    assert (captures, len(left_out)) == ([], 4)


def test_number_and_size_are_bounded_and_screenshots_never_crowd_out_the_video(tmp_path):
    (tmp_path / "00-huge.png").write_bytes(PNG.ljust(5 * 2**20 + 1))
    for number in range(1, 22):
        (tmp_path / f"{number:02}.png").write_bytes(PNG)
    (tmp_path / "session.mp4").write_bytes(MP4)

    captures, left_out = collect(tmp_path)

    assert [capture.name for capture in captures] == [*(f"{number:02}.png" for number in range(1, 21)), "session.mp4"]
    assert left_out == ["00-huge.png (larger than 5 MB)", "21.png (more than 20 images)"]
