"""Screenshots and logs that come with a request."""

from base64 import b64encode

import pytest

from harness.scripted import call, http_error
from harness.shop import MEND, REQUEST, scope, shell

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(200))


def attach(scene, files):
    for name, data in files.items():
        (scene.folder / name).write_bytes(data)
    return [word for name in files for word in ("--attach", scene.folder / name)]


def test_image_and_log_reach_the_agents_as_context_and_a_long_log_can_be_searched(scene):
    lines = [f"\x1b[31m第 {number} 行\x1b[0m" for number in range(30_000)]
    log = "\r\n".join(["Please change the CI.", *lines, "Total: 5"]).encode("utf-16")
    options = attach(scene, {"cart.png": PNG, "构建 log.txt": log})
    scene.model.script("scope", scope(needs=[{"action": "edit_ci", "quote": "Please change the CI."}]))
    copy = scene.home / "work/T-1/outputs/attachments/2-构建-log.txt"

    ran = scene.play(shell(f"grep ' 15000 ' {copy}"), call("read_file", path=str(copy), limit=1), MEND, options=options)

    assert (ran["request"], ran["mandate"]["actions"], ran["files"]) == (REQUEST, [], ["src/cart.py"])
    for lane in ("scope", "executor", "verdict"):
        seen = scene.model.seen(lane)[0]
        assert (seen.images, "第 29999 行\nTotal: 5" in seen.text) == ([b64encode(PNG).decode()], True)
        assert len(seen.text) < 40_000
    assert str(copy) in scene.model.seen("executor")[0].text
    assert ("第 15000 行" in scene.results()[0], "Please change" in scene.results()[1]) == (True, True)


def test_server_that_takes_no_image_still_gets_the_task(scene):
    scene.model.script("scope", http_error(400, "Invalid input"))

    ran = scene.play(MEND, options=attach(scene, {"cart.png": PNG}))

    assert (ran["status"], scene.model.seen("executor")[0].images) == ("done", [])
    assert "refused a request with an image" in ran.err


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.pdf": b"%PDF-1.7 text"}, "neither text nor"),
        ({"core": b"\x7fELF\0\0\0\1"}, "neither text nor"),
        ({"a.log": b" \n"}, "is empty"),
        ({"a.png": PNG * 20_000}, "over 3.5 MB"),
        ({f"{number}.log": b"x" for number in range(11)}, "at most 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_file_that_no_model_can_read_is_refused_before_a_ticket_is_opened(scene, files, cause):
    ran = scene.remit("add", REQUEST, *attach(scene, files))

    assert (ran.status, cause in ran.err, scene.remit("list", "--json").json) == (2, True, [])
