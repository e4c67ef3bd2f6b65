"""From a mention in Slack to a result in its thread, over Socket Mode and by signed requests."""

import json

import httpx2
import pytest

from harness.postgres import free_port
from harness.scene import until
from harness.scripted import call
from harness.shop import FINISH, MEND
from harness.slack import BOT, FakeSlack, signed
from harness.team import assessed, toml_table
from remit.channels.chats.slack.events import read_events

ASK = f"<@{BOT}> make the total count quantities &amp; prices"


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


def serve(scene, slack, monkeypatch, socket_mode=False):
    """Returns a function that posts to the webhook."""
    rule = {"name": "team", "source": "slack", "requesters": ["UMAYA"], "repo": "shop", "land": "ask"}
    tables = {
        "[intake]": {"mode": "auto"},
        "[slack]": slack.settings(monkeypatch) | {"socket_mode": socket_mode},
        "[repos.shop]": {"path": str(scene.repo.path)},
        "[[rules]]": rule,
    }
    scene.configure("".join(map(toml_table, tables, tables.values())))
    port = free_port()
    assert scene.spawn("serve", "--port", port, "--json").stdout.readline()
    url = f"http://127.0.0.1:{port}/hooks/slack"
    return lambda headers, body: httpx2.post(url, headers=headers, content=body, trust_env=False)


@pytest.mark.parametrize("socket_mode", [False, True])
def test_mention_in_a_thread_is_approved_by_a_button_and_answered_once(scene, slack, monkeypatch, socket_mode):
    scene.model.always("assess", assessed("accept"))
    scene.executor(MEND, call("finish", summary="Count quantities <!channel> <@UMAYA>"), FINISH)
    post = serve(scene, slack, monkeypatch, socket_mode)
    deliver = slack.push if socket_mode else lambda payload: post(*signed(payload)).raise_for_status()
    root = slack.say("USAM", "Three pens cost as much as one.")["event"]["ts"]
    slack.lose_next_answer = True

    deliver(slack.say("USAM", ASK, root))
    deliver(mention := slack.say("UMAYA", ASK, root))
    deliver(mention | {"event": mention["event"] | {"type": "app_mention"}})
    until(lambda: slack.posted, "the question")
    deliver(slack.click("USAM", slack.posted[0], "no"))
    deliver(slack.click("UMAYA", slack.posted[0], "yes"))
    until(lambda: len(slack.posted) > 1, "the result")

    (ticket,) = scene.remit("list", "--json").json
    assert (ticket["status"], ticket["request"]) == ("done", "make the total count quantities & prices")
    assert "Three pens" in scene.model.seen("executor")[0].text and len(scene.model.seen("assess")) == 1
    assert [message["thread_ts"] for message in slack.posted] == [root, root] and "is done" in slack.posted[1]["text"]
    assert "mrkdwn" not in json.dumps(slack.posted) and "<" not in slack.posted[1]["text"]
    assert len(slack.acknowledged) == 5 * socket_mode
    assert "the bot remit (UBOT) in Acme" in scene.remit("doctor").out


def test_only_a_fresh_signed_request_is_read(scene, slack, monkeypatch):
    post, challenge = serve(scene, slack, monkeypatch), {"type": "url_verification", "challenge": "abc"}
    headers, body = signed(challenge)
    wrong = [signed(challenge, "a guess"), signed(challenge, age=600), ({}, body), (headers, b"\xff")]
    wrong.append((headers | {"x-slack-request-timestamp": "soon"}, body))

    assert post(headers, body).json() == {"challenge": "abc"}
    assert {post(*request).status_code for request in wrong} == {401}
    assert post(*signed({"type": "block_actions"})).status_code == 400
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-revoked")
    assert "Check the token in SLACK_BOT_TOKEN" in scene.remit("doctor").out


@pytest.mark.parametrize(
    ("text", "addressed"),
    [
        (f"请<@{BOT}>修复", True),
        (f"&gt; quoted\n<@{BOT}|remit> fix `it`", True),
        (f"&gt; <@{BOT}> fix it", False),
        (f"`<@{BOT}>` ```\n<@{BOT}>", False),
        (f"&lt;@{BOT}&gt; <@UOTHER> ~<@{BOT}>~", False),
    ],
)
def test_mention_counts_only_in_the_authors_own_words(slack, text, addressed):
    assert read_events(slack.say("UMAYA", text))[0].addressed is addressed
