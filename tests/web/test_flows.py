"""What people do on the pages, in Chromium, with real agents, sandbox and git behind them."""

import json
import re
import signal

from playwright.sync_api import expect

from harness.repo import Repo
from harness.scene import ended
from harness.scripted import call, say, stall
from harness.shop import BROKEN, FINISH, MEND, REQUEST, TESTS, shell, write
from remit.domain import events
from remit.domain.question import Question

LABELS = "src/标签 b/x.py"


def click(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def start(page, request, mode):
    page.goto("/new")
    page.locator(f"[value={mode}]").check()
    page.locator("[name=request]").fill(request)
    click(page, "Start")
    page.wait_for_url("**/tickets/*")


def history(site, id, kind):
    return [entry.event for entry in site.store.entries(id) if isinstance(entry.event, kind)]


def test_task_is_watched_told_reviewed_replayed_followed_up_and_undone(scene, site):
    held = stall(call("finish", summary="Labelled."))
    scene.subagents(Mend=[MEND, FINISH], Label=[write(LABELS, "TEA = '茶'\n"), held])
    more_tests = write("tests/test_more.py", TESTS.replace("(5, 3)]), 15", "(2, 2)]), 4"))
    team = [
        call("run_subagent", task="Mend it", paths=["src/cart.py"]),
        call("run_subagent", task="Label it", paths=[LABELS]),
    ]
    scene.executor(team, [more_tests, shell("echo tidied >> README.md")], FINISH, FINISH)
    token = scene.remit("token", "create", "ann", "--role", "operator").out.strip()
    page = site.start().visit("/new")
    page.get_by_label("Token").fill(token)
    click(page, "Sign in")

    page.locator("[name=request]").fill(REQUEST)
    page.locator("[name=paths]").fill("../elsewhere")
    click(page, "Start")
    expect(page.locator(".task .fault")).to_contain_text("The Scope field")
    page.locator("[name=paths]").fill("src\ntests")
    page.locator("[name=template]").select_option("feature")
    page.keyboard.press("Control+Enter")

    # While it runs.
    expect(page.locator("#agent-executor code")).to_contain_text("run_subagent")
    expect(page.locator("#agents .depth-2")).to_contain_text(["Mend it", "Label it"])
    page.get_by_label("Tell the Executor").fill("Add a test too")
    written = page.locator(".call", has_text=f"write_file{LABELS}")
    written.locator("summary").click()
    expect(page.locator("#pending li")).to_have_text(["src/cart.py", LABELS])
    expect(written.get_by_text("TEA = '茶'")).to_be_visible()
    expect(page.locator(".timeline > span")).to_contain_text(["Manager", "Executor", "subagent-1", "subagent-2"])
    click(page, "Send")
    expect(page.locator(".transcript > li", has_text="ann").last).to_contain_text("Add a test too")
    held.release()
    expect(page.locator("#status")).to_have_text("Done")
    assert "Add a test too" in scene.model.seen("executor")[-1].text
    page.locator("#agents").get_by_text("Label it").click()
    expect(page.locator(".transcript > li > .tag", has_not_text="subagent-2")).to_have_count(0)

    # Replayed.
    page.goto("/tickets/T-1?tab=activity")
    spawned = next(entry.seq for entry in site.store.entries("T-1") if isinstance(entry.event, events.Spawned))
    page.get_by_label("Event").fill(str(spawned))
    expect(page.locator("#status")).to_have_text("Running")
    expect(page.locator(".transcript > li").last).to_have_id(f"event-{spawned}")
    expect(page.locator("main form")).to_have_count(0)
    page.get_by_label("Event").fill(str(site.store.history("T-1").length() - 2))
    expect(page.locator(".transcript")).to_contain_text("Verdict done")
    click(page, "Replay")
    expect(page.locator("#status")).to_have_text("Done")

    # Its evidence.
    page.get_by_role("link", name="Evidence").click()
    expect(page.locator(".request")).to_have_text([REQUEST, "Add a test too"])
    expect(page.locator(".criteria .is-done")).to_have_count(5)
    expect(page.locator(".matrix b")).to_have_text(["1 failed, 1 passed", "1 failed, 1 passed", "2 passed", "4 passed"])
    page.locator(".matrix summary").first.click()
    expect(page.locator(".matrix pre").first).to_contain_text("AssertionError: 5 != 15")
    expect(page.locator("#changes summary code")).to_have_text(["src/cart.py", LABELS, "tests/test_more.py"])
    expect(page.locator("#changes .authors")).to_have_text(["subagent-1", "subagent-2", "Executor"])
    expect(page.locator("#changes .removed .t-k")).to_have_text(["return", "for"])
    expect(page.locator("#aside-1")).to_contain_text("README.md it is outside the mandate's paths")
    expect(page.locator("#mandate")).to_contain_text("ann (web)")
    assert site.store.ticket("T-1").order.guidance

    page.get_by_label("Give a reason, then choose the stars").fill("Neat")
    click(page, "4 of 5 stars")
    expect(page.locator("#rating .lit")).to_have_count(4)
    page.get_by_label("Agents do not see comments").fill("**Thanks**")
    click(page, "Comment")
    expect(page.locator("#comments strong")).to_have_text("Thanks")
    assert site.store.ticket("T-1").rating == events.Rated(by="ann", stars=4, comment="Neat")

    scene.executor(
        call("propose_scope", paths=["tax.py"], reason="It goes there"), write("tax.py", "RATE = 8\n"), FINISH
    )
    page.get_by_text("Follow up").click()
    page.get_by_label("What more should be done?").fill("Add the tax rate")
    click(page, "Send")
    click(page.locator("#asking"), "Yes")
    expect(page.locator("#changes")).to_contain_text("RATE = 8")
    page.locator("#undo summary").click()
    assert (scene.repo.path / "tax.py").exists()
    click(page, "Revert it")
    expect(page.locator("#status")).to_have_text("Undone")
    assert (scene.repo.read("src/cart.py"), (scene.repo.path / "tax.py").exists()) == (BROKEN, False)
    assert history(site, "T-1", events.Undone)[0].by == "ann"


def test_specification_gives_a_plan_to_review_and_a_chat_answers_and_a_panel_streams(scene, site):
    def planned(key, *after):
        fields = {"description": "Write\u200b it.", "acceptance": ["It works"], "checks": ["true"]}
        return {"key": key, "title": f"Add {key}", "paths": [f"{key}.py"], "after": after, **fields}

    scene.use_repo({"README.md": "# Notes\n"})
    site.configure()
    scene.model.script("tickets", call("tickets", tickets=[planned("store"), planned("page", "store")]))
    scene.executor(say("It is in **README.md**."), say("One line."))
    scene.model.always("executor", stall())
    page = site.start().visit()

    start(page, "What is here?", "chat")
    expect(page.locator(".chat strong")).to_have_text("README.md")
    expect(page.locator("#status")).to_have_text("Done")
    page.get_by_label("Ask a follow-up question").fill("How long is it?")
    click(page, "Send")
    expect(page.locator(".chat > li")).to_contain_text(["What is here?", "It is in", "How long", "One line."])

    start(page, "# Notes\n\nKeep notes, and list them.", "plan")
    expect(page.locator("#T-4")).to_contain_text("Write<U+200B> it.")
    expect(page.locator("#graph")).to_contain_text("Critical path: T-3 → T-4")
    page.keyboard.press("b")
    page.get_by_role("link", name="Review the plan").click()
    click(page, "Approve all 2 drafts")
    expect(page.locator("#approval")).to_have_count(0)
    assert site.store.ticket("T-4").status == "todo"

    page.goto("/")
    page.locator("#running #T-3").hover()
    click(page.locator("#T-3"), "Stop")
    expect(page.locator("#failed #T-3")).to_contain_text("Stopped by")

    thinking = stall(say("SQLite needs no server."))
    scene.model.route = lambda seen: seen.body["model"] if "You sit on a panel" in seen.system else None
    scene.model.script("first", say("PostgreSQL takes many writers."))
    scene.model.script("second", thinking)
    scores = [{"option": at, "criterion": "overall", "score": score} for at, score in ((1, 2), (2, 5))]
    scene.model.script("judgement", call("judgement", summary="Start small.", scores=scores))
    seats = ("--member", "scripted:first", "--member", "scripted:second", "--members", 2)
    panel = scene.spawn("panel", "debate", "Which database?", "--option", "PostgreSQL", "--option", "SQLite", *seats)
    page.locator("#under-way").get_by_text("Which database?").click()
    expect(page.locator("article:not(.speaking)")).to_contain_text("PostgreSQL takes many writers.")
    expect(page.locator(".speaking .prose")).to_have_text("SQLite needs no server.")
    thinking.release()
    expect(page.locator("#conclusion")).to_contain_text(re.compile(r"Start small\.\s*Rank 1\s*SQLite"))
    expect(page.locator(".speaking")).to_have_count(0)
    assert ended(panel).status == 0
    page.get_by_role("link", name="Activity").click()
    expect(page.locator(".transcript")).to_contain_text("SQLite needs no server.")
    page.get_by_role("link", name="Chats and panels").click()
    expect(page.locator(".listing .tag")).to_have_text(["Panel", "Plan", "Chat"])


def test_board_is_steered_searched_and_answered_and_catches_up_after_its_stream_drops(scene, site):
    blog = Repo.create(scene.folder / "blog", {"remit.toml": 'checks = ["make prose"]\n'})
    site.configure(f'[repos.blog]\npath = "{blog.path}"')
    page = site.start().visit()
    expect(page.locator("#empty")).to_contain_text("No tickets yet")

    site.add("Sign the contract", assignee="李明")
    site.add("Take cards", after=("T-1",))
    site.add("Print receipts", after=("T-2",), origin="github")
    site.add("Offer coupons", after=("T-1",), draft=True)
    site.add("Write a post", repo=blog.path, assignee="李明")
    todo = page.locator("#todo .card .id")
    expect(todo).to_have_text(["T-1", "T-2", "T-3", "T-5"])

    def press(id, name):
        page.locator(f"#{id}").hover()
        click(page.locator(f"#{id}"), name)

    press("T-3", "Raise priority")
    expect(todo).to_have_text(["T-3", "T-1", "T-2", "T-5"])
    press("T-4", "Approve")
    expect(page.locator("#todo #T-4")).to_contain_text("After T-1")
    press("T-4", "Stop")
    expect(page.locator("#failed #T-4")).to_be_visible()
    press("T-4", "Resume")
    expect(page.locator("#todo #T-4")).to_be_visible()
    click(page.locator("#inbox-T-5"), "Mark done")
    expect(page.locator("#done #T-5")).to_be_visible()

    page.keyboard.press("/")
    page.keyboard.type("CARDS")
    expect(page.locator(".card .id")).to_have_text(["T-2"])
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Origin").select_option("github")
    expect(page.locator(".card .id")).to_have_text(["T-3"])
    page.get_by_label("Origin").select_option("")
    page.get_by_label("Status").select_option("done")
    expect(page.locator("#list .id")).to_have_text(["T-5"])

    page.goto("/")
    page.keyboard.press("g")
    expect(page.locator(".graph a.critical .id")).to_have_text(["T-1 · To do", "T-2 · To do", "T-3 · To do"])
    expect(page.locator(".graph .edge")).to_have_count(3)
    page.wait_for_load_state()
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#blockers")).to_have_text("Blocked by T-1")

    page.get_by_label("Show repository").select_option("blog")
    expect(page.locator(".card .id")).to_have_text(["T-5"])
    page.get_by_role("link", name="New task").click()
    expect(page.locator("#defaults")).to_contain_text("make prose")
    page.locator("[name=request]").fill("Half typed")
    page.locator("[name=repo]").select_option("shop")
    expect(page.locator("#defaults")).to_contain_text("python -m unittest")
    page.locator("[value=coder]").check()
    page.get_by_label("Comes after").fill("T-1")
    click(page, "Start")
    expect(page.locator("h1")).to_have_text("Half typed T-6")
    assert (site.store.ticket("T-6").order.mode, site.store.ticket("T-6").after) == ("coder", ("T-1",))

    page.goto("/?repo=shop")
    empty_the_inbox(site, page)

    page.goto("/tickets/T-2")
    site.store.append("T-2", events.Commented(by="someone", text="Before"))
    expect(page.locator(".transcript")).to_contain_text("Before")
    site.process.kill()
    expect(page.locator("#offline")).to_be_visible()
    site.store.append("T-2", events.Commented(by="someone", text="Meanwhile"))
    site.start(site.url.rpartition(":")[2])
    site.store.append("T-2", events.Commented(by="someone", text="After"))
    said = ["Opened Take cards", "Comment Before", "Comment Meanwhile", "Comment After"]
    expect(page.locator(".transcript p")).to_have_text(said)
    expect(page.locator("#offline")).to_be_hidden()


def empty_the_inbox(site, page):
    """The ticket that asks comes after T-1, so that it does not run on."""
    id = site.add("Mend the docs", after=("T-1",))
    inbox, shown = page.locator(f"#inbox-{id}"), ""

    def ask(**question):
        asked = events.Asked(question=Question(key="the same", **question))
        site.store.append(id, events.Claimed(), asked, events.Ended(status="waiting"))

    for path, choice in (("docs", "No"), ("NEWS", "Defer"), ("README.md", "Yes")):
        ask(kind="scope", text=f"{path} is stale", paths=(path,))
        expect(inbox).to_contain_text(re.compile(rf"{path} is stale\s*Yes grants {path}"))
        # A Yes to the question before must not count for this one.
        headers = {"X-CSRF-Token": page.locator("body").get_attribute("data-csrf")}
        late = page.request.post(f"/tickets/{id}/answer", form={"text": "yes", "question": shown}, headers=headers)
        assert "asking something else" in late.json()["detail"]
        shown = inbox.locator("[name=question]").input_value()
        click(inbox, choice)
        expect(inbox).to_have_count(0)
    ask(kind="text", text="In which currency?")
    inbox.get_by_label("Your answer").fill("Yuan")
    click(inbox, "Answer")
    expect(inbox).to_have_count(0)
    assert [answer.text for answer in history(site, id, events.Answered)] == ["no", "defer", "yes", "Yuan"]
    assert site.store.ticket(id).mandate.paths == ("**", "README.md")
    expect(page.locator("#draft .card")).to_contain_text("NEWS is stale")

    for text in ("Use tabs.", "Write short names."):
        site.store.memories.propose(text, None, id)
    click(page.locator("#inbox-M-1"), "Reject")
    expect(page).to_have_title("(2) Board · Remit")
    click(page.locator("#inbox-M-2"), "Accept")
    expect(page).to_have_title("(1) Board · Remit")
    assert site.store.memories.accepted("any") == ["Write short names."]
    assert "M-2 was accepted by" in history(site, id, events.Noted)[1].text


def test_demo_shows_a_board_at_work_with_no_key(scene, site):
    demo = scene.spawn("demo", "--web", "--json")
    page = site.visit(json.loads(demo.stdout.readline())["sign_in"])

    expect(page.locator("#done #T-1 .pips .is-done")).to_have_count(5)
    expect(page.locator("#running .card")).to_have_count(4)
    expect(page.locator("#inbox")).to_contain_text("Sign the contract")

    demo.send_signal(signal.SIGINT)
    ran = ended(demo)
    assert (ran.status, "scripted" in ran.err, "Traceback" in ran.err) == (130, True, False)
