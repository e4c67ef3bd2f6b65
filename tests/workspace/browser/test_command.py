import re
import subprocess
import sys

import pytest

from harness.parts import need

PAGE = """\
<!doctype html><meta charset="utf-8"><title>Order</title>
<form onsubmit="event.preventDefault(); out.textContent = `${who.value}: ${size.value}`">
  <label>Name <input id="who"></label>
  <select id="size" aria-label="Size"><option>Small<option>Large</select>
</form>
<p id="out"></p>
<button onclick="console.log('asking'); confirm('Sure?') && fetch('/gone')">Cancel</button>
<a href="terms.html" target="_blank">Terms</a>
"""
FILES = {"index.html": PAGE, "terms.html": "<h1>No refunds</h1>"}


def ref(page, element):
    return re.search(rf"{element}.*?\[ref=(\w+)\]", page)[1]


def test_one_session_is_driven_across_calls_and_recorded_though_never_closed(bench, tmp_path):
    need("chromium"), need("ffmpeg")
    it = bench(FILES)
    assert "Start with `remit-browser open URL`" in it.error("snapshot")
    it.run("python3 -m http.server 8000 >/dev/null 2>&1 &")

    page = it.ok("open localhost:8000")
    assert "Cancel" not in it.ok("snapshot form")
    clicked = it.ok(f"click {ref(page, 'Cancel')}")
    assert "[confirm accepted] Sure?\n[request failed] GET http://localhost:8000/gone: 404" in clicked
    assert "[console log] asking" in it.ok("console")
    it.ok(f"fill {ref(page, 'textbox')} '李 $1'")
    assert "李 $1: Small" in it.ok("press Enter")
    assert '"Large" [selected]' in it.ok("select '#size' Large")
    assert "No refunds" in it.ok("click text=Terms")
    assert "李 $1: Small" in it.ok("back")
    it.ok("viewport 375 667")
    assert it.ok("eval innerWidth") == "375"
    it.ok("screenshot phone")

    assert "Take fresh refs" in it.error("click e99")
    assert "resolved to 2 elements" in it.error("click option")
    assert "nope is not defined" in it.error("eval 'nope()'")
    assert "plain words" in it.error("screenshot ../up")
    assert "usage: remit-browser fill TARGET TEXT" in it.error("fill e1 two words")

    captures, problems = it.finish()
    has_font = subprocess.run(["fc-list", ":lang=zh"], capture_output=True, check=True).stdout
    assert list(captures) == ["phone.png", "session.webm"]
    assert ["install fonts-noto-cjk" in problem for problem in problems] == ([] if has_font else [True])
    (tmp_path / "session.webm").write_bytes(captures["session.webm"])
    decode = ["ffmpeg", "-i", tmp_path / "session.webm", "-vf", "mpdecimate", "-f", "framecrc", "-"]
    assert subprocess.run(decode, capture_output=True, check=True).stdout.count(b"\n0,") > 5


def test_frozen_page_is_closed_and_the_video_outlives_the_browser(bench):
    need("chromium"), need("ffmpeg")
    it = bench(FILES, kind="none")
    it.ok("open index.html")

    it.ok("eval 'document.querySelector(\"button\").onclick = () => { for (;;); }; 0'")
    assert "the page froze" in it.error("click text=Cancel")
    assert "No refunds" in it.ok("open terms.html")

    it.loop.run(it.sandbox.close())
    assert list(it.finish()[0]) == ["session.webm"]


@pytest.fixture
def only(bench, tmp_path, monkeypatch):
    """Leaves these programs on PATH, and no download of Playwright's."""

    def keep(*programs):
        (tmp_path / "bin").mkdir()
        for program in ("bwrap", "bash", *programs):
            (tmp_path / "bin" / program).symlink_to(need(program))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "downloads"))

    return keep


def test_missing_chromium_gets_the_command_that_installs_it_and_help_still_works(bench, only):
    only()
    it = bench(FILES)

    assert f"{sys.executable} -m playwright install --with-deps chromium" in it.error("open index.html")
    assert "screenshot NAME" in it.ok("--help")
    assert it.finish() == ({}, [])


def test_playwrights_download_is_found_and_missing_ffmpeg_is_named(bench, only, tmp_path):
    only()
    chromium = tmp_path / "downloads/chromium-1200/chrome-linux64/chrome"
    chromium.parent.mkdir(parents=True)
    chromium.write_text("#!/bin/sh\necho 'libnss3.so is missing' >&2; exit 127\n")
    chromium.chmod(0o755)
    it = bench(FILES)

    assert it.browser.works
    assert "playwright install ffmpeg" in it.browser.missing
    assert re.search("Chromium did not start.*libnss3.so is missing", it.error("open index.html"), re.DOTALL)
