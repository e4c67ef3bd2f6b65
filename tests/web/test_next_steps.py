"""A ticket's page gives the cause, and a step that works."""

from playwright.sync_api import expect

from harness.scripted import call
from harness.shop import FINISH, MEND, MENDED, REQUEST, WORSEN

PHONE = {"locale": "zh-CN", "viewport": {"width": 390, "height": 800}}


def test_page_leads_on_from_a_missing_tool_used_up_rounds_and_a_blocked_executor(scene, site):
    site.configure(rounds=0)
    blocked = call("finish", status="blocked", summary="I need the <b>price list</b>")
    scene.executor(WORSEN, FINISH, blocked, MEND, FINISH)
    site.remit("run", REQUEST, "--check", "run-the-tests")
    page, phone = site.start().visit(), site.visit(**PHONE)
    page.goto("/tickets/T-1")
    expect(page.locator("#reason")).to_contain_text("run-the-tests")

    page.locator("#resume-with summary").click()
    page.get_by_label("Checks").fill("python -m unittest")
    page.get_by_label("Model").fill("nowhere:x")
    page.locator("#resume-with button").click()
    expect(page.locator("#resume-with .fault")).to_contain_text("The Model field names an unknown provider")
    page.get_by_label("Model").fill("")
    page.get_by_label("Change CI").check()
    page.screenshot(path=scene.folder / "desktop.png")
    page.locator("#resume-with button").click()

    phone.goto("/tickets/T-1")
    expect(phone.locator("#reason")).to_contain_text("AssertionError: 1 != 0")
    phone.screenshot(path=scene.folder / "phone.png")
    phone.locator("#resume-with summary").click()
    phone.screenshot(path=scene.folder / "phone-menu.png")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    phone.locator("#resume-with summary").click()
    site.configure(rounds=1)
    phone.get_by_role("button", name="继续", exact=True).click()

    expect(page.locator("#asking")).to_contain_text("I need the <b>price list</b>")
    page.get_by_label("Your answer").fill("There is none.")
    page.get_by_role("button", name="Answer", exact=True).click()
    expect(page.locator("#status")).to_have_text("Done")
    assert scene.repo.read("src/cart.py") == MENDED
    assert site.store.ticket("T-1").mandate.actions == ("edit_ci",)
