"""Comments on lines, the live diff, drafts, ratings and chats, on a desktop in English and a phone in Chinese."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from harness.scene import until
from harness.scripted import call, say, stall
from harness.shop import BROKEN, FINISH, MEND, REQUEST, write
from remit.domain import events
from remit.domain.question import Question


def asking(text):
    question = Question(kind="scope", key="k", text=text, paths=("docs",))
    return events.Claimed(), events.Asked(question=question), events.Ended(status="waiting")


def test_diff_is_live_and_comments_on_its_lines_go_back_as_one_follow_up(scene, site, arrive):
    held = stall(FINISH)
    scene.executor(MEND, held, write("src/labels.py", "TITLE = 'Tea shop'\n"), FINISH)
    site.remit("add", REQUEST)
    reader = arrive()
    page = reader.page
    page.goto("/tickets/T-1")
    expect(page.locator("#live-diff")).to_contain_text("price * quantity")
    reader.looks("live")
    held.release()
    expect(page.locator("#status")).to_have_text(reader.words("Done"))
    page.goto("/tickets/T-1")

    for row, words in (("added", "Round <b>it</b>."), ("removed", "Why did this go?")):
        page.locator(f"#changes tr.{row} .line").click()
        page.keyboard.type(words)
    page.reload()
    expect(page.locator("#line-review .count")).to_have_text("2")
    reader.looks("comments")
    reader.button("Send the comments").click()

    until(lambda: len(site.store.ticket("T-1").commits) == 2, "the follow-up")
    told = scene.model.seen("executor")[2].last
    assert "src/cart.py:2\n>     return sum(price * quantity for price, quantity in items)\nRound <b>it</b>." in told
    assert re.search(r"src/cart.py:2 \(a removed line.*\n> .*\nWhy did this go\?", told)
    page.goto("/tickets/T-1")
    expect(page.locator("#changes .file")).to_contain_text(["src/cart.py", "src/labels.py"])
    expect(page.locator("#outcomes .outcome")).to_have_count(2)
    reader.looks("followed-up")

    page.locator("#rating textarea").fill("Neat.")
    for stars in (4, 5):
        page.locator(f"#rating button[value='{stars}']").click()
        expect(page.locator("#rating .lit")).to_have_count(stars)
    assert site.store.ticket("T-1").rating.comment == "Neat."


def test_draft_is_edited_and_dropping_one_offers_to_relink_those_after_it(site, arrive):
    site.add("First", draft=True)
    site.add("Second", draft=True, after=("T-1",))
    site.add("Third", draft=True, after=("T-2",))
    reader = arrive()
    page = reader.page
    page.goto("/tickets/T-2")

    page.locator("#editor summary").click()
    reader.field("Request", "#editor").fill("Second, but shorter")
    reader.field("Comes after", "#editor").fill("T-3")
    reader.button("Save", "#editor").click()
    expect(page.locator("#editor .fault")).to_contain_text("T-3")
    expect(reader.field("Request", "#editor")).to_have_value("Second, but shorter")
    reader.looks("editing")
    reader.field("Comes after", "#editor").fill("T-1")
    reader.button("Save", "#editor").click()
    expect(page.locator("h1")).to_contain_text("Second, but shorter")

    page.locator("#drop-T-2 summary").click()
    reader.looks("dropping")
    reader.button("Drop and relink").click()
    expect(page.locator("#status")).to_have_text(reader.words("Dropped"))
    assert site.store.ticket("T-3").after == ("T-1",)


def test_slow_double_click_answers_only_the_question_that_was_shown(site, arrive):
    site.add("Blocker", draft=True)
    for text in ("May I change the docs?", "May I change the keys?"):
        site.add(text, *asking(text), after=("T-1",))
    reader = arrive()
    page = reader.page
    yes = page.locator("#inbox-T-2 [value=yes]").bounding_box()

    for pause in (700, 500, 0):
        page.mouse.click(yes["x"] + 5, yes["y"] + 5)
        page.wait_for_timeout(pause)

    expect(page.locator("#inbox-T-2")).to_have_count(0)
    assert [bool(site.store.ticket(id).question) for id in ("T-2", "T-3")] == [False, True]


def test_inbox_has_tickets_that_wait_on_files_or_a_person_and_an_update_keeps_the_focus(scene, site, arrive):
    site.configure(retry_seconds=600)
    scene.repo.write({"src/cart.py": BROKEN + "# mine\n"})
    scene.executor(MEND, FINISH)
    site.remit("run", REQUEST)
    site.remit("add", "Order tea", "--assignee", "maya")
    reader = arrive()
    page = reader.page

    expect(page.locator("#inbox-T-1")).to_contain_text("uncommitted" if reader.language == "en" else "未提交")
    expect(page.locator("#inbox-T-2")).to_contain_text("maya")
    reader.looks("inbox")
    reader.button("Mark done", "#inbox-T-2").focus()
    site.add("A newer question", *asking("Which?"))
    expect(page.locator("#inbox-T-3")).to_be_visible()
    expect(reader.button("Mark done", "#inbox-T-2")).to_be_focused()


def test_stopped_chat_goes_on_a_queued_one_says_so_and_search_finds_its_words(scene, site, arrive):
    stopped = (events.Claimed(), events.Ended(status="stopped"))
    site.add("What does the cart do?", *stopped, mode="chat", foreground=True)
    site.add("Who wrote it?", mode="chat", foreground=True)
    scene.executor(call("read_file", path="README.md"), say("It adds up oolong."))
    reader = arrive()
    page = reader.page

    page.goto("/tickets/T-2")
    expect(page.locator("#queued")).to_have_text(reader.words("Waiting for its turn to run."))
    page.goto("/tickets/T-1")
    page.locator(".composer textarea").fill("And which tea?")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".chat")).to_contain_text("It adds up oolong.")
    reader.looks("chat")

    page.goto("/?q=oolong")
    expect(page.locator("main a.title")).to_have_text(["What does the cart do?"])


def test_times_are_in_the_readers_zone(site):
    site.add("A draft", draft=True)
    page = site.start().visit(timezone_id="Asia/Kathmandu")
    page.goto("/tickets/T-1?tab=activity")

    for time in page.locator("main time").all():
        at = datetime.fromisoformat(time.get_attribute("datetime"))
        expect(time).to_have_attribute("title", f"{at.astimezone(ZoneInfo('Asia/Kathmandu')):%F %T} UTC+05:45")
    assert page.locator("main time").count() > 1
