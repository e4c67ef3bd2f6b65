"""A week in a team, on a real Gitea with webhooks and a protected branch."""

import hmac
import time

import httpx2
import pytest

from harness.colleagues import ASK, BRANCH, Colleagues
from harness.gitea import SECRET
from harness.postgres import free_port
from harness.scene import until
from harness.scripted import call, stall
from harness.shop import FINISH, MEND, MENDED, write

REVIEWED = '"""The cart."""\n\n\n' + MENDED
THEIRS = "def total(items):\n    return round(sum(price for price, quantity in items), 2)\n"
BOTH = REVIEWED.replace("sum(", "round(sum(").replace("in items)", "in items), 2)")


@pytest.fixture
def team(scene, gitea, monkeypatch):
    return Colleagues(scene, gitea.project(), monkeypatch, hook=True)


def serve(scene, port):
    with (scene.folder / "serve.log").open("a") as log:
        process = scene.spawn("serve", "--port", port, "--json", stderr=log)
    assert process.stdout.readline()
    return process


def test_from_a_mention_to_the_squash_that_starts_the_next_ticket(scene, team):
    forge, port, resolving = team.forge, free_port(), stall()
    scene.executor(
        *(MEND, FINISH),
        *(write("src/cart.py", REVIEWED), call("finish", summary="Describe the module")),
        *(resolving, write("src/cart.py", BOTH), call("finish", summary="Round the total, and count quantities")),
        *(write("src/labels.py", "TITLE = 'Store'\n"), call("finish", summary="Rename the shop")),
    )
    forge.protect("main", pushers=["maya"])
    server = serve(scene, port)
    forge.add_hook(f"http://127.0.0.1:{port}/hooks/gitea")

    mention = forge.comment(team.issue, "maya", ASK)
    until(lambda: "in a pull request" in "".join(team.said(team.issue)), "the pull request")
    (pull,) = forge.pull_requests()
    assert scene.remit("add", "Rename the shop", "--after", "T-1", "--deliver", "pr").status == 0

    lines = [
        ("src/cart.py", 1, "Describe the module."),
        ("src/cart.py", 2, "Why multiply?"),
        ("src/cart.py", 2, "Cents?"),
    ]
    forge.submit_review(pull, "lin", "Nearly there.", lines)
    until(lambda: len(forge.inline_replies(pull)) == 3, "the replies")

    lins = team.push(BRANCH, {"docs/cart.md": "By Lin.\n"})
    mayas = team.push("main", {"src/cart.py": THEIRS})
    resolving.wait()
    server.kill()
    server.wait()
    serve(scene, port)
    until(lambda: team.tip() != lins and forge.own_statuses(team.tip()), "the conflict to be mended")

    assert team.contains(lins) and team.contains(mayas) and team.clone.show("src/cart.py", team.tip()) == BOTH
    assert scene.remit("verify", team.tip()).status == 0
    assert [ticket["status"] for ticket in team.tickets] == ["done", "todo"]

    squash = forge.merge(pull, "maya")
    until(lambda: len(forge.pull_requests()) == 2, "the next pull request")
    until(lambda: all("merged into main" in team.said(thread)[0] for thread in (team.issue, pull)), "the last edits")

    assert team.clone.tip(f"{team.tip('remit/T-2')}^") == squash
    assert team.clone.show("docs/cart.md", squash) == "By Lin.\n"
    assert [it["title"] for it in forge.pull_requests().values()] == [
        "Count quantities in the total",
        "Rename the shop",
    ]
    assert (len(team.said(team.issue)), len(team.said(pull)), len(forge.inline_replies(pull))) == (1, 1, 3)
    assert forge.reactions_to(mention) == ["eyes"] and len(scene.events(kind="followed_up")) == 2
    kept = b"".join(file.read_bytes() for file in (scene.folder / "serve.log", scene.home / "remit.db"))
    assert forge.token.encode() not in kept and b"a fault in Remit" not in kept


def test_webhook_refuses_a_bad_signature_and_a_huge_body(scene, team):
    serve(scene, port := free_port())

    def deliver(body, key=SECRET):
        headers = {"X-Gitea-Event": "issues", "X-Gitea-Signature": hmac.new(key.encode(), body, "sha256").hexdigest()}
        return httpx2.post(f"http://127.0.0.1:{port}/hooks/gitea", content=body, headers=headers, trust_env=False)

    assert [it.status_code for it in (deliver(b"{}", "a guess"), deliver(b"{"), deliver(b" " * 2**25))] == [
        401,
        400,
        413,
    ]
    assert team.forge.project in scene.remit("doctor").out


def test_poll_takes_no_edit_for_a_request(scene, team):
    comment = team.forge.comment(team.issue, "maya", "Hello")
    issue = team.forge.open_issue("maya", body="A question.")
    time.sleep(2.1)  # Gitea's times have whole seconds.
    team.forge.call("lin", "PATCH", f"/issues/comments/{comment['id']}", body=ASK)
    team.forge.call("lin", "PATCH", f"/issues/{issue}", body=ASK)

    assert team.work() == [] and not scene.model.seen("assess")
