"""Who may see and change what, and that every page escapes its text."""

import hmac
import time
from base64 import b64decode, b64encode

import httpx2
from playwright.sync_api import expect

from remit.domain import events
from remit.domain.conversation import Image, Reply, ToolCall, ToolResult
from remit.domain.criteria import Criterion
from remit.domain.proof import Cell
from remit.domain.question import Question
from remit.domain.trigger import Incoming

MARKUP = "</textarea></title>\"'><img src=x onerror=alert(1) class=planted><script class=planted>alert(1)</script>"
MARKDOWN = f"`{MARKUP[13:]}` [a](javascript:alert(1)) ![b](/static/icon.svg)"
HOSTILE = f"{MARKUP} {MARKDOWN} {{{{7*7}}}} %(x)s \u202e\0 {'宽W' * 90}"
PNG = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==")
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>document.title = "ran"</script></svg>'
FIND_DAMAGE = """() => ({
    planted: document.querySelectorAll('.planted, [href^="javascript"], .prose img').length,
    reordered: /[\\u202e\\0]/.test(document.body.textContent),
    overflows: document.documentElement.scrollWidth > innerWidth,
})"""
NO_DAMAGE = {"planted": 0, "reordered": False, "overflows": False}


def add_hostile_tickets(site):
    """Adds tickets and a trigger whose every text is `HOSTILE`."""
    put, said, agent = site.store.blobs.put, {"by": HOSTILE, "text": HOSTILE}, {"agent": HOSTILE[:100]}
    patch = put(f"diff --git a/{MARKUP}.html b/{MARKUP}.html\n@@ -1 +1 @@\n-{MARKUP}\n+{HOSTILE}\n".encode())
    files = {"a.png": ("image/png", PNG), "b.svg": ("image/svg+xml", SVG), HOSTILE: ("video/webm", b"")}
    attached = [
        events.Attachment(name=name, media_type=media_type, blob=put(data))
        for name, (media_type, data) in files.items()
    ]
    picture = Image(media_type="image/png", base64=b64encode(PNG).decode())
    cell = Cell(command=HOSTILE, tree="t", exit_code=1, seconds=1, output=HOSTILE, log=put(HOSTILE.encode()))
    work = [
        events.Claimed(),
        events.Spawned(**agent, parent="executor", key="k", task=HOSTILE, paths=(HOSTILE,), model=HOSTILE),
        events.Prompted(**agent, text=HOSTILE * 20),
        events.Replied(**agent, reply=Reply(text=HOSTILE)),
        events.ToolStarted(**agent, call=ToolCall(id="1", name=HOSTILE, arguments=HOSTILE)),
        events.ToolEnded(**agent, result=ToolResult(call_id="1", name=HOSTILE, text=HOSTILE, image=picture)),
        events.Retrying(**agent, cause=HOSTILE, seconds=2),
        events.Heard(**said, standing="request"),
        events.Commented(**said),
        events.Finished(agent="executor", summary=HOSTILE),
        events.SetAside(reasons={HOSTILE: HOSTILE}, patch=patch),
        events.Kept(branch=HOSTILE, commit="c", base="b", files=(HOSTILE,), diff=patch),
        *(events.CheckRan(purpose=purpose, cell=cell) for purpose in ("new code, new tests", "evidence")),
        events.Judged(done=False, gaps=(HOSTILE,), unrequested=(HOSTILE,)),
        events.Reviewed(persona=HOSTILE, key="k", summary=HOSTILE, findings=(HOSTILE,), attachments=attached),
        events.Measured(name="verified", criterion=Criterion(ok=False, evidence=HOSTILE)),
        events.SentBack(reason=HOSTILE),
        events.Published(url="javascript:alert(1)", thread="t", branch="b", commit="c"),
    ]
    question = Question(kind="scope", key=HOSTILE, text=HOSTILE, detail=HOSTILE, paths=(HOSTILE,))
    site.add(
        HOSTILE,
        *work,
        events.Ended(status="failed", reason=HOSTILE),
        events.Rated(by=HOSTILE, stars=1, comment=HOSTILE),
    )
    site.add(HOSTILE, events.Claimed(), events.Asked(question=question), events.Ended(status="waiting"))
    site.add(HOSTILE, events.Claimed(), events.Delivered(report=HOSTILE), events.Ended(status="done"), mode="chat")
    site.add(HOSTILE, assignee=HOSTILE, origin=MARKUP)
    landed = (events.CheckRan(purpose="new code, new tests", cell=cell), events.Delivered(commit="b"))
    site.add("What T-1 builds on", events.Claimed(), *landed, events.Ended(status="done"))
    site.store.memories.propose(HOSTILE, None, "T-1")
    texts = dict.fromkeys(("thread", "author", "text"), HOSTILE)
    triggers = site.store.triggers
    triggers.add([Incoming(source="ci", key="1", kind="message", project="acme/shop", url="javascript:1", **texts)])
    decided = {"decision": "accept", "observed": True, "reason": HOSTILE, "rule": HOSTILE, "ticket": "T-1"}
    triggers.settle(triggers.get("E-1").model_copy(update=decided))
    return attached


def test_text_is_escaped_on_every_page_in_chinese_on_a_phone_and_in_the_exported_file(scene, site):
    attached = add_hostile_tickets(site)
    page = site.start().visit(viewport={"width": 380, "height": 800}, locale="zh-CN", color_scheme="dark")

    tickets = ("T-1", "T-1?tab=activity", "T-1?at=6", "T-2", "T-3")
    for path in ("/", "/?status=failed", "/graph", "/chats", "/intake", *(f"/tickets/{id}" for id in tickets)):
        assert page.goto(path).status == 200
        assert (path, page.evaluate(FIND_DAMAGE)) == (path, NO_DAMAGE)
        assert MARKUP[:20] in page.locator("main").text_content()

    page.goto("/intake")
    expect(page.locator("#E-1")).to_contain_text("将会接受")
    expect(page.locator("#E-1")).to_contain_text("acme/shop")
    assert "acme/shop" in scene.remit("triggers").out
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 15, 18)")
    page.get_by_label("账户与偏好").click()
    page.get_by_label("主题").select_option("light")
    page.get_by_label("语言").select_option("en")
    page.get_by_role("link", name="Ignored").click()
    expect(page.locator("#empty")).to_contain_text("No events yet")
    expect(page.locator("body")).to_have_css("background-color", "rgb(250, 250, 251)")

    page.goto("/tickets/T-1")
    expect(page.locator("#reason code").first).to_have_text(MARKUP[13:])
    expect(page.locator(".matrix .tag")).to_have_text("From T-5")
    page.goto("/tickets/T-2")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#status")).to_have_text("Stopped")
    assert page.request.get("/tickets/T-1/events/4").text() == HOSTILE * 20
    assert page.request.get("/tickets/T-1/events/7?image=1").body() == PNG
    assert page.request.get(f"/tickets/T-2/files/{attached[0].blob}").status == 404
    svg = page.goto(f"/tickets/T-1/files/{attached[1].blob}")
    assert (svg.headers["content-type"].partition(";")[0], page.title()) == ("text/plain", "")
    assert svg.headers["content-security-policy"].startswith("sandbox")

    (file := scene.folder / "T-1.html").write_text(scene.remit("show", "T-1", "--html").out)
    assert page.request.get("/tickets/T-1/export").text() == file.read_text()
    asked = []
    page.on("request", lambda request: request.url.startswith("data:") or asked.append(request.url))
    page.goto(file.as_uri())
    assert (page.evaluate(FIND_DAMAGE), asked) == (NO_DAMAGE, [file.as_uri()])
    expect(page.locator(".gallery img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".criteria > li").first).to_have_css("display", "grid")
    assert page.locator("script, form, .gallery video").evaluate_all("all => all.map(it => it.localName)") == ["video"]


def test_tokens_roles_csrf_and_host_are_checked(scene, site):
    def token(*words):
        return scene.remit("token", *words, "--json")

    site.add("Take cards", draft=True)
    viewer, operator = token("create", "李明")["token"], site.store.tokens.add("ann", "operator")
    assert token("create", "ann").status == 2
    assert token("list").json == [{"name": "ann", "role": "operator"}, {"name": "李明", "role": "viewer"}]
    page = site.start().visit("/tickets/T-1")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    page.get_by_label("Token").fill(viewer)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Take cards T-1")
    expect(page.locator("main form")).to_have_count(0)
    viewers_csrf = {"X-CSRF-Token": page.locator("body").get_attribute("data-csrf")}
    changes = ("/tickets/T-1/approve", "/memories/M-1/accepted", "/new", "/api/tickets")
    assert {page.request.post(path, headers=viewers_csrf).status for path in changes} == {403}

    assert token("revoke", "李明").status == 0
    expect(page.locator("h1")).to_have_text("Sign in to Remit")

    with httpx2.Client(base_url=site.url, trust_env=False) as client:
        pages = ("/", "/graph", "/intake", "/live/board", "/tickets/T-1/export", "/tickets/T-1/events/1")
        assert {client.get(path).status_code for path in pages} == {401}
        past = int(time.time()) - 1
        signature = hmac.new((scene.home / "token").read_bytes().strip(), f"link:{past}".encode(), "sha256").hexdigest()
        for link in (f"/signin?key={past}.{signature[:40]}", site.link + "0", "/signin?key=é"):
            assert client.get(link).status_code == 401
        signing = {"token": operator, "next": "//elsewhere.example"}
        assert client.post("/signin", data=signing, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 401
        admitted = client.post("/signin", data=signing)
        assert (admitted.headers["location"], "HttpOnly" in admitted.headers["set-cookie"]) == ("/", True)

        board = client.get("/")
        csrf = {"X-CSRF-Token": board.text.partition('data-csrf="')[2].partition('"')[0]}
        assert "default-src 'none'; script-src 'self';" in board.headers["content-security-policy"]
        assert [client.get("/", headers={"Host": name}).status_code for name in ("other.example", "localhost")] == [
            400,
            200,
        ]
        assert [client.post(changes[0], headers=headers).status_code for headers in ({}, viewers_csrf, csrf)] == [
            403,
            403,
            200,
        ]
        assert site.store.entries("T-1")[1].event == events.Approved(by="ann")
        bad = {
            "/new": {"request": "Mend it", "repo": str(scene.folder)},
            "/tickets/T-1/priority": {"priority": "9" * 30},
            "/tickets/T-1/rate": {"stars": "6"},
            "/tickets/T-1/comment": {"text": " "},
            "/tickets/T-1/explode": {},
            "/memories/M-9/accepted": {},
        }
        assert {client.post(path, data=form, headers=csrf).status_code for path, form in bad.items()} == {400}
        lost = client.get("/tickets/T-9", headers={"Accept": "text/html"})
        assert (lost.status_code, "Back to the board" in lost.text) == (404, True)
        assert client.post("/signout", headers=csrf).status_code == 200
        assert client.get("/").status_code == 401
    assert not any(operator.encode() in file.read_bytes() for file in scene.home.glob("remit.db*"))
