"""What comes in from GitHub, by webhook and by poll."""

import pytest
from pydantic import ValidationError

from harness.github import TOKEN, Delivery
from remit.channels.channel import BadSignature, HookClosed, Malformed
from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.settings.forges import GitHub

pytestmark = pytest.mark.anyio

ASK = "@remit-bot count the quantities"
COMMIT = "a" * 40
HOUR = 3600


def kinds(events):
    return [event.kind for event in events]


@pytest.mark.parametrize("form", [False, True])
async def test_comment_arrives_with_its_issue(github, remit, form):
    number = github.open_issue("sam", "Wrong total", "Three pens cost as much as one.")
    github.comment(number, "maya", "@Remit-Bot: 1 + 1 & 数量 100%\n\n> old words")

    (event,) = remit.channel.receive(*github.deliveries[-1].signed(form=form)).events

    assert (event.kind, event.thread, event.project, event.author) == ("message", "acme/shop#1", "acme/shop", "maya")
    assert (event.addressed, event.from_bot, event.own_words) == (True, False, "1 + 1 & 数量 100%")
    assert event.text == "@Remit-Bot: 1 + 1 & 数量 100%\n\n> old words"
    assert event.context == "Issue #1, opened by sam: Wrong total\n\nThree pens cost as much as one."


async def test_only_a_signed_delivery_is_read(github, remit):
    github.ping()
    headers, body = github.deliveries[-1].signed()
    assert not remit.channel.receive(headers, body).events

    for wrong in ("", "sha256=é", github.deliveries[-1].signed("another secret")[0]["x-hub-signature-256"]):
        with pytest.raises(BadSignature):
            remit.channel.receive(headers | {"x-hub-signature-256": wrong}, body)
    with pytest.raises(BadSignature):
        remit.channel.receive(headers, body + b" ")


async def test_hook_with_an_empty_secret_is_closed_and_polls_are_frequent(github, remit, monkeypatch):
    assert remit.channel.poll_seconds == 600
    monkeypatch.setenv("FAKE_GITHUB_SECRET", "")
    github.ping()

    with pytest.raises(HookClosed):
        remit.channel.receive(*github.deliveries[-1].signed(""))
    assert remit.restarted().poll_seconds == 30


@pytest.mark.parametrize(
    "payload",
    [
        "{",
        "[]",
        "{}",
        "[" * 5_000,
        '{"repository": {"full_name": "acme/.."}, "issue": {"number": 1}, "comment": {"id": 1}}',
        '{"repository": {"full_name": "acme/shop"}, "issue": {"number": 1}}',
        '{"repository": {"full_name": "acme/shop"}, "issue": {"number": 1}, "comment": {"id": 1, "body": 7}}',
    ],
    ids=lambda payload: payload[-20:],
)
async def test_broken_body_is_malformed(remit, payload):
    with pytest.raises(Malformed):
        remit.channel.receive(*Delivery("issue_comment", payload, "1").signed())


@pytest.mark.parametrize(
    ("body", "addressed"),
    [
        ("Please, @REMIT-bot.", True),
        ("请@remit-bot修复", True),
        ("- **@remit-bot** fix it", True),
        ("> quoted\n\n@remit-bot fix `it`", True),
        ("<!-- template -->\n@remit-bot fix it", True),
        ("`@remit-bot` fix it", False),
        ("```\n@remit-bot fix it", False),
        ("    @remit-bot fix it", False),
        ("> @remit-bot fix it", False),
        ("> she wrote\n@remit-bot fix it", False),
        ("<blockquote>\n\n@remit-bot fix it\n\n</blockquote>", False),
        ("</code><code>@remit-bot</code>", False),
        ("see <!-- @remit-bot fix it --> this", False),
        ("<!--\n\n@remit-bot fix it", False),
        ("~~@remit-bot fix it~~", False),
        ("[@remit-bot](https://example.com) ![@remit-bot](x.png)", False),
        ("https://example.com/?to=@remit-bot", False),
        ("me@remit-bot and 我@remit-bot.com", False),
        ("@remit-bot-two @remit-bots @remit-bot/team @remit-bot**two**", False),
        ("<div><![ broken", False),
    ],
)
async def test_mention_counts_only_in_the_authors_own_prose(github, remit, body, addressed):
    github.open_issue("maya", body=body)
    assert remit.delivered()[0].addressed is addressed


async def test_bots_and_remit_itself_are_marked_as_such(github, remit):
    number = github.open_issue("maya")
    for author in ("Remit-Bot", "dependabot[bot]"):
        github.comment(number, author, ASK)
    assert [event.from_bot for event in remit.delivered()] == [False, True, True]


async def test_polls_and_webhooks_give_the_same_events(github, remit):
    await remit.poll()
    issue, pull = github.open_issue("maya", body=ASK), github.open_pull("sam", "topic", body="Mine.")
    for number in (issue, pull, issue):
        github.comment(number, "maya", ASK)
    github.review(pull, "maya", ASK)
    github.review_comment(pull, "maya", ASK, hunk="@@ -1 +1 @@\n+total = 0", drafted_for=600)
    github.label(issue, "maya")
    github.close_pull(pull, "maya")
    github.page_size = 2

    polled = await remit.poll(threads=["acme/shop#1", "acme/shop#2"])

    delivered = {event.key: event for event in remit.delivered() if event.kind != "other"}
    assert sorted(event.key for event in polled) == sorted(delivered)
    assert kinds(polled) == ["message"] * 7 + ["closed"]
    assert all(event == delivered[event.key] for event in polled[:7])
    assert "src/cart.py" in polled[6].context and "+total = 0" in polled[6].context
    assert polled[7].commit is None


async def test_first_poll_leaves_history_alone_and_later_ones_catch_up(github, remit):
    issue, pull = github.open_issue("maya", body=ASK), github.open_pull("maya", "topic")
    github.comment(issue, "maya", ASK)
    github.review(pull, "maya", ASK)
    github.wait(HOUR)
    assert await remit.poll() == []

    github.comment(issue, "maya", "first")
    github.wait(HOUR)
    github.comment(pull, "maya", "second")
    github.wait(HOUR)
    remit.restarted()
    assert [event.text for event in await remit.poll()] == ["first", "second"]
    assert [event.text for event in await remit.poll()] == ["second"]


@pytest.mark.parametrize("age", [0, HOUR])
async def test_words_edited_into_a_request_are_only_an_edit(github, remit, age):
    issue, pull = github.open_issue("maya", body="Hello"), github.open_pull("sam", "topic")
    posts = [issue, *(post(pull, "maya", "Hello") for post in (github.comment, github.review, github.review_comment))]
    github.wait(age)
    for post in posts:
        github.edit(post, ASK, by="sam")

    polled = [event for event in await remit.poll() if event.text == ASK]

    edits = remit.delivered()[-4:]
    assert [(event.kind, event.addressed, event.author) for event in edits] == [("edit", False, "sam")] * 4
    # No list shows that an old review has changed.
    assert polled == [event for event in edits if not (age and "/review/" in event.key)]


async def test_edited_comment_is_recognised_by_its_timestamps_where_there_is_no_graphql(github, remit):
    number = github.open_issue("maya", body=ASK)
    github.edit(github.comment(number, "maya", "Hello"), ASK)
    github.fail("graphql", 404)
    assert kinds(await remit.poll()) == ["message", "edit"]


async def test_deleted_comment_is_an_edit(github, remit):
    github.delete(github.comment(github.open_issue("sam"), "maya", ASK), "maya")
    _, written, deleted = remit.delivered()
    assert (deleted.kind, deleted.addressed) == ("edit", False)
    assert deleted.key != written.key


async def test_commit_that_was_never_pushed_is_asked_about_less_and_less(github, remit):
    for _ in range(15):
        await remit.poll(commits=[COMMIT])
    assert sum(call.line.endswith("check-runs") for call in github.calls) == 4

    github.run_check(COMMIT, "failure")
    assert [kinds(await remit.poll(commits=[COMMIT])) for _ in range(2)] == [["ci_failed"]] * 2


async def test_quiet_project_costs_no_rate_limit(github, remit):
    github.run_workflow(COMMIT, "success")
    github.comment(github.open_issue("sam"), "maya", ASK)
    for _ in range(2):
        await remit.poll(threads=["acme/shop#1"], commits=[COMMIT])
        github.wait(HOUR)
    github.calls.clear()

    await remit.poll(threads=["acme/shop#1"], commits=[COMMIT])

    assert {call.status for call in github.calls} == {304}


async def test_review_beyond_a_full_page_is_not_missed(github, remit):
    pull = github.open_pull("sam", "topic")
    github.reviews += [github.review(pull, "sam", "Hm.") | {"id": id} for id in range(99)]
    for _ in range(2):
        await remit.poll()
    github.review(pull, "maya", ASK)
    assert ASK in [event.text for event in await remit.poll()]


async def test_each_red_attempt_has_one_key_however_it_is_reported(github, remit):
    run = github.run_workflow(COMMIT, "failure")
    first = [*remit.delivered(), *await remit.poll(commits=[COMMIT])]
    github.run_workflow(COMMIT, "failure", again=run)
    both = [*remit.delivered(), *await remit.poll(commits=[COMMIT])]

    assert [(event.kind, event.commit, event.from_bot) for event in first] == [("ci_failed", COMMIT, False)] * 4
    assert (len({event.key for event in first}), len({event.key for event in both})) == (1, 2)


async def test_only_real_failures_are_red(github, remit):
    for conclusion in ("failure", "timed_out", "success", "cancelled", "skipped", "neutral"):
        github.run_check(COMMIT, conclusion, name=conclusion, summary="line 3 is too long")
    for state in ("pending", "error"):
        github.set_status(COMMIT, state, context=state)
    github.run_check("b" * 40, "failure", name="unfollowed")

    polled = await remit.poll(commits=[COMMIT])

    red = [event for event in polled if event.kind == "ci_failed"]
    assert [event.title for event in red] == ["failure", "timed_out", "error"]
    assert [event.title for event in polled if event.kind == "ci_passed"] == ["success"]
    assert red[0].context == "line 3 is too long"
    assert red == [event for event in remit.delivered() if event.kind == "ci_failed" and event.commit == COMMIT]


async def test_red_run_is_completed_with_annotations_and_the_end_of_its_log(github, remit):
    lines = ["setting up"] * 5_000 + [f"\x1b[31mFAILED\x1b[0m with {TOKEN}", "##[error]exit code 1", "cleaning up"]
    log = "".join(f"2025-01-01T00:00:00.0000000Z {line}\n" for line in lines)
    github.run_workflow(COMMIT, "failure", log, [{"path": "src/cart.py", "start_line": 2, "message": "5 != 15"}])
    event = remit.delivered()[-1]

    context = (await remit.channel.complete(event)).context
    assert context.startswith("test failed.\nsrc/cart.py:2: 5 != 15\n") and len(context) < 7_000
    assert context.endswith("setting up\nFAILED with [secret]\n##[error]exit code 1")

    github.fail("/logs", 410)
    assert (await remit.channel.complete(event)).context == "test failed.\nsrc/cart.py:2: 5 != 15"


async def test_token_that_may_not_read_checks_still_gets_the_red_jobs_log(github, remit):
    github.fine_grained = True
    github.run_workflow(COMMIT, "failure", "5 != 15")
    github.run_workflow(COMMIT, "failure", "another workflow")

    event, _ = await remit.poll(commits=[COMMIT])

    assert (await remit.channel.complete(event)).context == "test failed.\nThe end of its log:\n5 != 15"


@pytest.mark.parametrize(("status", "secondary"), [(403, False), (403, True), (429, False), (429, True)])
async def test_rate_limit_says_how_long_to_wait(github, remit, status, secondary):
    github.throttle("/issues", status, seconds=900, secondary=secondary)
    with pytest.raises(ServiceBusy) as busy:
        await remit.poll()
    assert 800 < busy.value.seconds <= 900


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [
        (401, ServiceRefused, "github.token_env"),
        (403, ServiceRefused, "Give the token access"),
        (301, ServiceRefused, "has moved"),
        (200, ServiceRefused, "github.api_url"),
        (502, ServiceBusy, "502"),
    ],
)
async def test_failure_names_its_fix_and_never_the_token(github, remit, status, error, words):
    github.fail("/issues", status, f"you sent {TOKEN}", times=2)
    with pytest.raises(error, match=words) as raised:
        await remit.poll()
    assert TOKEN not in str(raised.value)


async def test_next_page_on_another_host_is_not_followed(github, remit, elsewhere):
    github.open_issue("sam"), github.open_issue("sam")
    github.page_size, github.page_origin = 1, elsewhere.origin
    with pytest.raises(ServiceRefused, match="another host"):
        await remit.poll()
    assert elsewhere.calls == []


async def test_unreachable_project_does_not_stop_the_others(github, remit, caplog):
    github.open_issue("maya", body=ASK)
    assert kinds(await remit.poll(threads=["acme/gone#1"])) == ["message"]
    assert "acme/gone" in caplog.text


async def test_permission_is_asked_and_not_read_from_the_association(github, remit):
    github.roles |= {"tess": "triage", "will": "write", "ada": "admin"}
    people = ("ghost", "sam", "tess", "will", "maya", "ada")

    async def holders(level):
        return [person for person in people if await remit.channel.has_permission("acme/shop", person, level)]

    assert await holders("write") == ["will", "maya", "ada"]
    assert await holders("maintain") == ["maya", "ada"]
    assert await holders("admin") == ["ada"]


async def test_doctor_writes_nothing_and_reports_problems(github, remit, monkeypatch):
    assert "posts as remit-bot, and answers to @remit-bot\nAcme/Shop: reachable" in await remit.channel.check()

    github.account, github.roles["sam"] = "sam", "read"
    report = await remit.channel.check()
    assert "@remit-bot is another account" in report and "cannot push" in report
    assert all(call.line.startswith("GET") for call in github.calls)

    monkeypatch.delenv("FAKE_GITHUB_TOKEN")
    with pytest.raises(ServiceRefused, match="FAKE_GITHUB_TOKEN"):
        await remit.channel.check()


@pytest.mark.parametrize(
    "wrong", [{"handle": "two words"}, {"api_url": "localhost"}, {"api_url": "http://a:b@localhost"}]
)
def test_settings_that_cannot_work_are_refused(wrong):
    assert GitHub(handle="@remit-bot").handle == "remit-bot"
    with pytest.raises(ValidationError):
        GitHub(**{"handle": "remit-bot"} | wrong)
