"""The pages on which work is reviewed: approval, probes, flags, hunks and contenders."""

from playwright.sync_api import expect

from harness.scene import ended
from harness.scripted import call
from harness.shop import FINISH, MEND, MENDED, REQUEST, write
from remit.domain import events
from remit.domain.probes import Probes, Unnoticed

DIFF = """\
diff --git a/cart.py b/cart.py
@@ -1,2 +1,3 @@
 def is_bulk(count):
-    return False
+    return count >= 10
+LIMIT = 3
"""


def click(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def test_held_work_is_sent_back_declined_and_landed_with_another_message(scene, site):
    scene.executor(MEND, FINISH, write("README.md", "<b>It counts.</b>\n"), FINISH)
    page = site.start().visit()
    page.goto("/new")
    page.locator("[name=request]").fill(REQUEST)
    page.locator("[name=land]").select_option("ask")
    click(page, "Start")
    page.wait_for_url("**/tickets/*")
    expect(page.locator("#held-caveats")).to_contain_text("not probed")
    page.goto("/")
    page.get_by_role("link", name="Review the change").click()
    expect(page.locator("#changes")).to_contain_text("price * quantity")
    stale = page.locator("[name=question]").first.input_value()

    page.get_by_label("What should change?").fill("yes")  # In this box it is words, and approves nothing.
    click(page, "Send it back")
    expect(page.locator("#changes")).to_contain_text("<b>It counts.</b>")
    expect(page.get_by_label("Commit message")).to_be_visible()
    headers = {"X-CSRF-Token": page.locator("body").get_attribute("data-csrf")}
    late = page.request.post("/tickets/T-1/land", form={"question": stale}, headers=headers)
    assert "asking something else" in late.json()["detail"]

    click(page, "No, stop and keep the work")
    expect(page.locator("#status")).to_have_text("Stopped")
    assert scene.untouched
    click(page, "Resume")
    page.get_by_label("Commit message").fill("My words\n\nWhy,\nin two lines.")
    click(page, "Land it")

    expect(page.locator("#status")).to_have_text("Done")
    assert scene.repo.git("log", "-1", "--format=%B").startswith("My words\n\nWhy,\nin two lines.\n\nRemit-Ticket")
    assert scene.repo.read("src/cart.py") == MENDED


def test_unnoticed_lines_are_marked_and_a_hunk_is_told_from_a_file(site):
    blob = site.store.blobs.put(DIFF.encode())
    missed = (Unnoticed(path="cart.py", line=2, change=">= to <b>"), Unnoticed(path="gone.py", line=1, change="undone"))
    probes = Probes(tried=6, caught=4, unnoticed=missed, unreached=("tax.py",), reason="too large to parse")
    id = site.add(
        "Bulk",
        events.Claimed(),
        events.Kept(branch="remit/T-1", commit="0" * 40, base="0" * 40, files=("cart.py",), diff=blob),
        events.SetAside(reasons={"cart.py#2": "it was not asked for"}, patch=blob),
        events.Probed(key="", probes=probes),
        events.Ended(status="stopped"),
    )
    page = site.start().visit()

    page.goto(f"/tickets/{id}")

    expect(page.locator("#changes .unnoticed")).to_have_text(["2    return count >= 10"])
    expect(page.locator("#changes .unnoticed + .probe")).to_have_text("No test notices: >= to <b>")
    expect(page.locator("#probes .tag")).to_have_text(["6 tried", "4 caught", "2 unnoticed"])
    expect(page.locator("#probes .chip")).to_have_text(["gone.py:1", "tax.py"])
    expect(page.locator("#probes")).to_contain_text("too large to parse")
    expect(page.locator("#aside-1 li")).to_have_text("cart.py Only hunk 2 it was not asked for")


def test_flagged_files_are_listed_in_the_question(scene, site):
    scene.executor([MEND, write("src/cart.py.bak", "old\n")], FINISH)
    scene.model.always("executor", FINISH)
    assert ended(scene.spawn("run", REQUEST, "--json"))["question"]["kind"] == "tests"
    page = site.start().visit()

    page.goto("/tickets/T-1?lang=zh")

    expect(page.locator("#asking .flags li")).to_contain_text(["src/cart.py.bak"])
    expect(page.locator("#asking")).to_contain_text("被标记的文件")


def test_contenders_are_started_from_the_form_and_compared(scene, site):
    scene.model.always("executor", lambda seen: FINISH if seen.results else MEND)
    scene.model.always("choice", call("choice", best=2, reason="It is <b>plainer</b>."))
    page = site.start().visit()
    page.goto("/new")
    page.locator("[name=request]").fill(REQUEST)
    page.locator("[name=best_of]").fill("2")
    click(page, "Start")
    expect(page.locator("#status")).to_have_text("Done")

    page.goto("/tickets/T-1?tab=activity&agent=contender-1")
    expect(page.locator(".transcript .call b")).to_contain_text(["write_file", "finish"])

    page.goto("/tickets/T-1")
    expect(page.locator("#choice")).to_contain_text("It is <b>plainer</b>.")
    rows = {"Outcome": ["Passed", "Chosen"], "Checks": ["2 passed"] * 2, "Branch": ["T-1-contender-1", "Landed"]}
    for label, cells in (rows | {"Size": ["+1 −1"] * 2, "Cost": ["tokens"] * 2}).items():
        row = page.locator("#contenders tr", has=page.get_by_role("rowheader", name=label))
        expect(row.locator("td")).to_contain_text(cells)
    patch = page.locator("#contender-1 > summary a").get_attribute("href")
    assert "price * quantity" in page.request.get(patch).text()


def test_api_takes_land_and_contenders(serve):
    api = serve('land = "clean"')
    task = {"request": REQUEST, "repo": "shop"}

    def add(**fields):
        return api.post("/api/tickets", json=task | fields)

    for wrong in ({"land": "never"}, {"best_of": 99}, {"best_of": 2, "contenders": ["agent:nobody"]}):
        assert add(**wrong).status_code == 400
    assert [add(**fields).json()["mandate"]["land"] for fields in ({}, {"land": "ask"})] == ["clean", "ask"]
