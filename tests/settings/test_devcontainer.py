import time

import pytest

from remit.settings.devcontainer import changes_image, named_image


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_comment_ends_with_its_line(end):
    assert named_image(f'// Ours.{end}{{"image": "a/b", // "c"{end}}}'.encode()) == "a/b"


@pytest.mark.parametrize("opening", [b"/* ", b'\\"'])
def test_file_full_of_unclosed_comments_or_strings_is_read_quickly(opening):
    began = time.process_time()
    assert changes_image(".devcontainer.json", b"{}", opening * 20_000)
    assert time.process_time() - began < 1
