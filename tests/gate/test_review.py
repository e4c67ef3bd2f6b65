import base64
import hashlib
import json
from pathlib import Path

from harness.parts import need
from harness.scripted import call
from harness.shop import FINISH, MEND, MENDED, REQUEST, shell, write

QA = ("--reviewer", "qa")
PASS = call("finish", summary="Three teas cost 15.")
PAGE = """\
<!doctype html><title>Shop</title><h1>Tea, 5 each</h1>
<label>Quantity <input id="quantity" value="1"></label> <button id="add">Add to cart</button>
<p>Total: <output id="total">0</output></p>
<script>
document.getElementById("add").onclick = () => {
  document.getElementById("%s").textContent = 5 * document.getElementById("quantity").value;
};
</script>
"""
TRY_IT = shell(
    "python -m http.server 8000 -d src >/dev/null 2>&1 &\n"
    "remit-browser open localhost:8000 && remit-browser fill '#quantity' 3"
    " && remit-browser click 'text=Add to cart' && remit-browser screenshot cart"
)


def look(seen):
    return call("read_file", path=seen.last.partition("Saved ")[2].partition("\n")[0])


def conclude(seen):
    """Goes by what the browser showed."""
    page = seen.results[0]
    errors = [line for line in page.split("\n") if line.startswith("[page error]")]
    return PASS if '"15"' in page and not errors else call("finish", summary="The total stays 0.", findings=errors)


def test_bug_that_only_a_browser_shows_goes_back_and_the_mended_work_lands_with_a_demo(scene):
    need("chromium"), need("ffmpeg")
    scene.subagents(Review=[TRY_IT, look, conclude] * 2)

    broken, mended = write("src/index.html", PAGE % "sum"), write("src/index.html", PAGE % "total")
    ran = scene.play([MEND, broken], FINISH, mended, FINISH, options=QA)

    assert ran.status == 0, ran
    assert scene.repo.read("src/index.html") == PAGE % "total"
    assert "Cannot set properties of null" in scene.model.seen("executor")[2].last
    assert "Cannot set properties of null" in scene.model.seen("Review")[3].text
    assert "passed review by qa, with 1 screenshot and 1 video" in ran["criteria"]["implemented"]["evidence"]
    assert "qa: 1 finding; attached cart.png, session.webm" in ran.err

    first, second = scene.remit("show", "T-1", "--json")["reviews"]
    assert (len(first["findings"]), second["findings"]) == (1, [])
    files = {it["name"]: Path(it["file"]) for it in second["attachments"]}
    assert {name: file.suffix for name, file in files.items()} == {"cart.png": ".png", "session.webm": ".webm"}
    assert base64.b64decode(scene.model.seen("Review")[-1].images[0]) == files["cart.png"].read_bytes()
    assert str(files["session.webm"]) in scene.remit("show", "T-1").out
    assert scene.leftovers() == []

    receipt = json.loads(scene.repo.git("notes", "--ref=remit", "show", "HEAD"))
    hashes = {name: hashlib.sha256(file.read_bytes()).hexdigest() for name, file in files.items()}
    assert {it["name"]: it["sha256"] for it in receipt["review"]["attachments"]} == hashes


def test_reviewer_sees_the_change_and_leaves_no_trace_and_a_moved_target_needs_no_second_review(scene):
    def move_target(seen):
        scene.repo.commit({"src/labels.py": "TITLE = 'Tea'\n"})
        return PASS

    meddle = shell("git diff HEAD; echo spoiled >src/cart.py; touch src/new.py")
    scene.subagents(Review=[[meddle, write("README.md", "x")], move_target])

    ran = scene.play(MEND, FINISH, options=[*QA, "--no-check"])

    assert ran.status == 0, ran
    assert (ran["files"], scene.repo.read("src/cart.py")) == (["src/cart.py"], MENDED)
    assert "attached no screenshot or video" in ran["criteria"]["implemented"]["evidence"]
    first, last = scene.model.seen("Review")
    assert first.tools == ["read_file", "shell", "grep", "glob", "lsp", "finish"]
    assert all(it in first.text for it in (REQUEST, "Quantities count", "Count quantities in the total", "src/cart.py"))
    assert "+    return sum(price * quantity" in last.results[0]
    assert "there is no tool `write_file`" in last.results[1]
    assert len(scene.model.seen("verdict")) == 1


def test_review_that_hits_a_limit_is_no_pass_and_carries_on_after_a_resume(scene):
    scene.configure(steps=2)
    misnamed = call("finish", summary="Broken.", gaps=["The total is wrong"])
    scene.subagents(Review=[misnamed, call("finish", summary=" "), PASS])

    ran = scene.play(MEND, FINISH, options=[*QA, "--no-check"])

    assert (ran["status"], ran["criteria"]["implemented"]["ok"]) == ("failed", False)
    assert "the review by qa did not finish" in ran["reason"]
    assert scene.untouched

    scene.configure()
    assert scene.remit("resume", "T-1").status == 0
    assert len(scene.model.seen("Review")) == 3
    assert "The review was interrupted" in scene.model.seen("Review")[-1].last


def test_stored_review_is_not_paid_for_again_and_files_that_are_no_captures_are_named(scene):
    scene.repo.write({"src/cart.py": "# unsaved work\n"})
    plant = shell("""eval "$(grep CAPTURES "$(command -v remit-browser)")"; echo x >"$REMIT_BROWSER_CAPTURES/a.png" """)
    scene.subagents(Review=[plant, PASS])

    waiting = scene.play(MEND, FINISH, options=[*QA, "--no-check"])
    scene.repo.git("restore", "src/cart.py")
    resumed = scene.remit("resume", "T-1", "--json")

    assert (waiting["status"], resumed["status"]) == ("waiting", "done")
    assert "not attached: a.png (not PNG, JPEG, WebM or MP4)" in waiting.err
    assert len(scene.events(kind="reviewed")) == 1
    assert len(scene.model.seen("Review")) == 2


def test_report_is_reviewed_without_a_browser_and_the_person_is_told(scene, monkeypatch):
    (programs := scene.folder / "bin").mkdir()
    for name in ("bwrap", "bash", "git"):
        (programs / name).symlink_to(need(name))
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(scene.folder / "downloads"))
    scene.subagents(Review=[PASS])

    ran = scene.play(FINISH, options=["--reviewer", "reviewer", "--deliver", "report"])

    assert ran.status == 0, ran
    assert "playwright install --with-deps chromium" in ran.err
    assert "This machine has no browser" in scene.model.seen("Review")[0].text
    assert "passed review by reviewer" in ran["criteria"]["implemented"]["evidence"]
