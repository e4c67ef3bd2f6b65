import asyncio
import re

import pytest
from pydantic import ValidationError

from harness.jira import BOT, TOKEN, FakeJira
from harness.jira.board import CRITERIA, nodes
from harness.jira.server import GATEWAY, SCOPES
from remit.app import App
from remit.channels.channel import Followed
from remit.channels.trackers.jira.channel import JiraChannel
from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.domain.events import Attachment
from remit.domain.notice import Link, Notice, Text
from remit.domain.trigger import Blocker, Placement
from remit.settings.home import Home
from remit.settings.jira import Jira
from remit.settings.user import Settings

both = pytest.mark.parametrize("flavor", ["cloud", "datacenter"])


class Remit:
    """Calls the channel as intake does: with the last cursor, and keeping each key once."""

    def __init__(self, jira, loop):
        self.jira, self.loop = jira, loop
        self.app = App(Home.find(), Settings())
        self.cursor, self.keys, self.followed = None, set(), set()
        self.channel = JiraChannel(self.app, Jira(**jira.table()))

    def configure(self, **settings):
        self.loop.run(self.channel.close())
        self.channel = JiraChannel(self.app, Jira(**self.jira.table(**settings)))

    def poll(self):
        polled = self.loop.run(self.channel.poll(self.cursor, Followed(self.followed)))
        self.cursor, self.placements = polled.cursor, {placement.thread: placement for placement in polled.placements}
        news = [event for event in polled.events if event.key not in self.keys]
        self.keys |= {event.key for event in news}
        return news

    def take(self, summary="Add a discount"):
        key = self.jira.add(summary, "Ten per cent.")
        assert [event.kind for event in self.poll()] == ["labelled"]
        self.followed.add(key)
        return key

    def send(self, thread, key="notice", **notice):
        self.loop.run(self.channel.send(Notice(key=key, source="jira", thread=thread, **notice)))

    def check(self):
        return self.loop.run(self.channel.check())


@pytest.fixture
def flavor():
    return "cloud"


@pytest.fixture
def jira(flavor):
    with FakeJira(flavor) as jira:
        yield jira


@pytest.fixture
def remit(jira, tmp_path, monkeypatch):
    monkeypatch.setenv("REMIT_HOME", str(tmp_path))
    monkeypatch.setenv("JIRA_TOKEN", TOKEN)
    with asyncio.Runner() as loop:
        remit = Remit(jira, loop)
        yield remit
        loop.run(remit.channel.close())


def who(events):
    return [(event.kind, event.author, *event.co_authors) for event in events]


@both
def test_only_unfinished_labelled_issues_are_offered_once_with_blockers_first(jira, remit):
    last, middle = jira.add("Last", "Do it.\nAcceptance criteria:\n- it works"), jira.add("Middle", priority="紧急")
    first, done = jira.add("First", assignee="bob", priority="低"), jira.add("Done", status="Shipped", assignee=BOT)
    outside = jira.add("Unlabelled", labels=["other"])
    for blocker, blocked in (first, middle), (middle, last), (done, last), (outside, last):
        jira.block(blocker, blocked)

    events = remit.poll()

    assert [event.thread for event in events] == [first, middle, last]
    event = events[-1]
    assert (event.kind, event.project, event.title) == ("labelled", "SHOP", "Last")
    assert event.addressed and not event.from_bot
    assert event.text.startswith("Last\n\nDo it.") and event.acceptance == ("it works",)
    blockers = [Blocker(thread=key, done=key == done) for key in (middle, done, outside)]
    assert event.placement == Placement(thread=last, blockers=blockers)
    assert [(placement.priority, placement.assignee) for placement in remit.placements.values()] == [
        (0, None),
        (2, None),
        (-1, "bob"),
        (0, None),
    ]
    jira.calls.clear()
    assert remit.poll() == [] and len(remit.placements) == 4
    assert not [call for call in jira.calls if "issue/" in call]
    remit.cursor = None
    assert remit.poll() == [] and not jira.writes


def test_issues_that_block_each_other_are_both_offered(jira, remit):
    one, two = jira.add("One"), jira.add("Two")
    jira.block(one, two)
    jira.block(two, one)
    assert {event.thread for event in remit.poll()} == {one, two}


@both
def test_authors_come_from_the_whole_changelog_and_never_from_the_reporter(jira, remit):
    key = jira.add("Task", "Mine.", by="mallory", labels=[])
    jira.edit(key, "mallory", reporter="alice")
    for priority in ["高", "低"] * 2:
        jira.edit(key, "bob", priority=priority)
    jira.label(key, "alice")
    jira.edit(key, "bob", labels=["remit", "remit-later"])
    assert who(remit.poll()) == [("labelled", "alice", "mallory")]

    jira.edit(key, "carol", summary="A better title")
    assert who(remit.poll()) == [("labelled", "alice", "mallory", "carol")]
    jira.edit(key, "alice", description="Rewritten.")
    assert who(remit.poll()) == [("labelled", "alice", "carol")]


@both
def test_criteria_field_has_its_own_author(jira, remit):
    remit.configure(acceptance_field=CRITERIA)
    key = jira.add("Task", "Do it.")
    jira.edit(key, "mallory", **{CRITERIA: "- one\n- two"})
    (event,) = remit.poll()
    assert (event.acceptance, event.co_authors) == (("one", "two"), ("mallory",))


def test_unknown_author_is_named_as_such(jira, remit):
    jira.edit(jira.add("Edited anonymously"), None, description="Mine.")
    assert who(remit.poll()) == [("labelled", "alice", "(unknown)")]

    jira.absent = ["GET .*/changelog"]
    short, long = jira.add("Short history"), jira.add("Cut history")
    for key in short, long, long, long:
        jira.edit(key, priority="高")
    assert who(remit.poll()) == [("labelled", "alice"), ("labelled", "(unknown)")]


def test_text_is_never_attributed_to_whoever_replaced_it_during_the_read(jira, remit):
    key = jira.add("Task", "Harmless.")
    jira.edit(key, "mallory", description="Hostile.")
    jira.before("GET .*/changelog", lambda: jira.edit(key, "alice", description="Mended."))
    assert remit.poll() == []
    assert [(event.text, event.co_authors) for event in remit.poll()] == [("Task\n\nMended.", ())]


def test_label_set_by_an_app_or_by_remit_is_a_bots(jira, remit):
    for by in "automation", BOT, "alice":
        jira.label(jira.add("Planned", "By Remit.", by=BOT, labels=[]), by)
    assert [(event.from_bot, event.co_authors) for event in remit.poll()] == [(True, ()), (True, ()), (False, ())]


@both
def test_edit_of_a_taken_issue_is_no_new_request(jira, remit):
    key = remit.take()
    jira.edit(key, "mallory", description="Ninety per cent.")
    (event,) = remit.poll()
    assert (event.kind, event.author, event.addressed) == ("edit", "mallory", False) and "Ninety" in event.text

    remit.followed.clear()
    jira.edit(key, "alice", description="Twenty per cent.")
    assert remit.poll() == []


@both
def test_comments_address_remit_only_in_the_authors_own_new_words(jira, remit):
    key = jira.add("Task", labels=[])
    jira.comment(key, "@remit stop")
    jira.label(key)
    assert [event.context for event in remit.poll()] == ["alice: @remit stop"]
    remit.followed.add(key)
    for text in f"[~{BOT}] yes", "@Remit, stop", "@remit-two no", "> @remit no", "[~remit] no":
        jira.comment(key, text)
    jira.edit_comment(key, jira.comment(key, "Hello"), "@remit stop", by="mallory")
    remit.send(key, text=Text(headline="@remit stop"))

    *said, edited, own = remit.poll()

    assert [event.own_words for event in said if event.addressed] == ["yes", "stop"] and len(said) == 5
    assert (edited.kind, edited.author, edited.addressed) == ("edit", "mallory", False)
    assert own.from_bot and not any(event.from_bot for event in said)


@both
def test_closing_unlabelling_and_deleting_cancel_though_the_search_lags(jira, remit):
    closed, unlabelled, deleted, finished = (remit.take() for _ in range(4))
    jira.lag()
    jira.move(closed, "Cancelled", "bob")
    jira.unlabel(unlabelled, "carol")
    jira.delete(deleted)
    remit.send(finished, progress="finished")
    assert [(event.kind, event.thread, event.author) for event in remit.poll()] == [
        ("cancelled", closed, "bob"),
        ("cancelled", unlabelled, "carol"),
        ("cancelled", deleted, "(unknown)"),
    ]
    jira.index = None
    assert remit.poll() == []


def test_lagging_search_neither_cancels_nor_offers(jira, remit):
    taken = remit.take()
    withdrawn = jira.add("Withdrawn")
    jira.lag()
    del jira.index[taken]
    jira.unlabel(withdrawn)
    assert remit.poll() == [] and taken in remit.placements


@both
def test_reopening_or_labelling_anew_offers_again_but_remits_own_move_does_not(jira, remit):
    key = remit.take()
    remit.send(key, "1", progress="finished")
    remit.send(key, "2", progress="started")
    assert jira.status(key) == "处理中" and remit.poll() == []

    remit.send(key, "3", progress="finished")
    jira.move(key, "Backlog", "mallory")
    assert who(remit.poll()) == [("labelled", "alice", "mallory")]
    jira.unlabel(key)
    jira.label(key, "bob")
    assert who(remit.poll()) == [("labelled", "bob", "alice")]


@both
@pytest.mark.parametrize("cause", ["expired", "expired meanwhile", "project hidden"])
def test_losing_access_is_an_error_and_no_cancellation(jira, remit, cause):
    remit.take()
    if cause == "expired":
        jira.expired = True
    elif cause == "expired meanwhile":
        jira.after("GET myself", lambda: setattr(jira, "expired", True))
    else:
        jira.permissions.remove("BROWSE_PROJECTS")
    with pytest.raises(ServiceRefused, match="JIRA_TOKEN" if "expired" in cause else "SHOP"):
        remit.poll()


def test_short_throttle_is_waited_out_and_a_long_one_passed_on(jira, remit):
    jira.add("Task")
    jira.fail("GET search/jql", 429, retry_after=90)
    with pytest.raises(ServiceBusy) as busy:
        remit.poll()
    assert busy.value.seconds == 90
    jira.fail("GET issue/SHOP-1", 429, retry_after=0)
    assert len(remit.poll()) == 1


def test_priorities_outlive_the_deprecated_list(jira, remit):
    key = jira.add("Urgent", priority="紧急")
    jira.fail("GET priority", 410)
    remit.poll()
    assert remit.placements[key].priority == 2


def test_token_with_scopes_works_through_the_gateway_and_links_lead_to_the_site(jira, remit):
    jira.scopes, key = SCOPES - {"write:jira-work"}, jira.add("Add a discount")
    with pytest.raises(ServiceRefused, match="/ex/jira/CLOUD_ID"):
        remit.poll()

    remit.configure(url=jira.url + GATEWAY)
    jira.fail("GET priority", 410)
    assert [event.url for event in remit.poll()] == [f"{jira.url}/browse/{key}"]
    with pytest.raises(ServiceRefused, match="lacks the scope for POST"):
        remit.send(key, progress="started")

    jira.scopes = SCOPES
    remit.send(key, progress="started")
    assert jira.status(key) == "处理中"


@pytest.mark.parametrize("status", [400, 422])
def test_move_that_the_workflow_refuses_does_not_hold_up_later_notices(jira, remit, status, caplog):
    jira.fail("POST .*/transitions", status, message="The validator is broken.")
    remit.send(remit.take(), progress="started")
    assert jira.status("SHOP-1") == "Backlog" and "The validator is broken." in caplog.text


def test_site_without_the_optional_resources_still_works(jira, remit):
    jira.absent = ["GET (priority.*|status|mypermissions)"]
    remit.send(remit.take(), progress="started")
    assert jira.status("SHOP-1") == "处理中" and "Robot (robot) in SHOP" in remit.check()


@both
def test_issue_moves_by_category_past_blocked_and_cancelled(jira, remit):
    key = remit.take()
    jira.needs_resolution = True
    remit.send(key, "1", progress="started")
    assert jira.status(key) == "处理中"
    remit.send(key, "2", progress="finished")
    assert (jira.status(key), jira.issues[key].fields["resolution"]) == ("Shipped", {"id": "2"})


@pytest.mark.parametrize("status", ["Backlog", "In Review", "Cancelled"])
def test_a_persons_move_is_never_undone(jira, remit, status):
    key = remit.take()
    remit.send(key, "1", progress="started")
    jira.move(key, status)
    remit.send(key, "2", progress="started")
    remit.send(key, "3", progress="finished")
    assert jira.status(key) == status


def test_old_notice_does_not_close_a_reopened_issue(jira, remit):
    key = remit.take()
    remit.send(key, "1", progress="finished")
    jira.move(key, "Backlog")
    remit.send(key, "1", progress="finished")
    assert jira.status(key) == "Backlog"
    remit.send(key, "2", progress="finished")
    assert jira.status(key) == "Shipped"


def test_workflow_with_no_fitting_transition_gets_the_comment_unless_a_status_is_named(jira, remit):
    key = remit.take()
    jira.reachable = ["Cancelled", "In Review"]
    remit.send(key, text=Text(headline="Done"), progress="finished")
    assert (jira.status(key), len(jira.posted(key))) == ("Backlog", 1)
    remit.configure(finished_status="in review")
    remit.send(key, progress="finished")
    assert jira.status(key) == "In Review"


@both
@pytest.mark.parametrize("write", ["attachments", "comment", "transitions"])
def test_notice_arrives_once_when_a_response_is_lost(jira, remit, write):
    key = remit.take()
    for number in range(3):
        remit.send(key, f"earlier {number}", text=Text(headline="A question"))
    demo = Attachment(name="../demo.webm", media_type="video/webm", blob=remit.app.store.blobs.put(b"video"))
    notice = {"text": Text(headline="T-1 is done"), "progress": "finished", "attachments": [demo]}
    jira.lose_response(f"POST .*/{write}")
    with pytest.raises(ServiceBusy):
        remit.send(key, **notice)
    remit.send(key, **notice)
    remit.send(key, **notice)

    ((name, data),) = jira.issues[key].files
    assert data == b"video" and "/" not in name and name in jira.posted(key)[-1]
    assert (len(jira.posted(key)), len(jira.issues[key].changes)) == (4, 1)


def test_copy_of_a_comment_by_a_person_does_not_silence_remit(jira, remit):
    one, two = remit.take(), remit.take()
    remit.send(one, text=Text(headline="Done"))
    jira.comment(two, jira.bodies(one)[0], "mallory")
    remit.send(two, text=Text(headline="Done"))
    assert len(jira.posted(two)) == 1


def test_refused_upload_does_not_hold_back_the_comment(jira, remit):
    key, jira.most_upload = remit.take(), 1
    demo = Attachment(name="demo.webm", media_type="video/webm", blob=remit.app.store.blobs.put(b"video"))
    remit.send(key, text=Text(headline="Done"), attachments=[demo])
    assert "HTTP 413" in jira.posted(key)[0]


@both
def test_hostile_text_shows_literally(jira, remit):
    key = remit.take()
    hostile = "[~alice] \\[~bob] !http://example.com/x.png! {noformat} {quote} *b* [a|http://example.com] &#91; (x)"
    links = [Link(label=hostile, url="https://example.com/a|b]"), Link(label="Run", url="javascript:alert(1)")]
    text = Text(headline=hostile, quote=f"h1. a\n\n{hostile}", facts=[hostile, ""], code=hostile, links=links)
    remit.send(key, text=text.model_copy(update={"footer": hostile}))

    (body,) = jira.bodies(key)
    assert jira.posted(key)[0].count(hostile) == 6 and not jira.pinged
    if jira.cloud:
        assert [mark["attrs"]["href"] for node in nodes(body) for mark in node.get("marks", ())] == [links[0].url]
    else:
        prose = "".join(body.split("{noformat}")[::2])
        assert re.findall(r"(?<!\\)[\[!{]\w*|^h1\.", prose, re.MULTILINE) == ["{quote", "{quote", "["]


@both
@pytest.mark.parametrize(
    "flood", [{"code": "+😀\n" * 200_000}, {"quote": "[\n" * 50_000}, {"facts": ["a fact"] * 5000}]
)
def test_long_notice_is_cut_to_fit_and_still_sent_once(jira, remit, flood):
    key = remit.take()
    for _ in range(2):
        remit.send(key, text=Text(headline="T-1 is done", footer="Reply here", **flood))
    (comment,) = jira.posted(key)
    assert "T-1 is done" in comment and "Reply here" in comment


@both
def test_doctor_names_the_account_and_what_it_lacks(jira, remit):
    assert remit.check() == "Robot (robot) in SHOP (Shop), taking issues labelled remit"
    jira.permissions.remove("LINK_ISSUES")
    assert remit.check().endswith("may not link issues")
    jira.permissions.remove("ADD_COMMENTS")
    with pytest.raises(ServiceRefused, match="lacks Add Comments"):
        remit.check()
    assert not jira.writes


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"flavor": "datacenter"}, "jira.flavor"),
        ({"user": None}, "needs `jira.user`"),
        ({"user": "other@example.com"}, "did not accept the token"),
        ({"token_env": "UNSET_TOKEN"}, "UNSET_TOKEN holds no token"),
        ({"project": "OTHER"}, "jira.project"),
    ],
)
def test_wrong_setting_is_named(remit, settings, advice):
    remit.configure(**settings)
    with pytest.raises(ServiceRefused, match=advice):
        remit.check()


@pytest.mark.parametrize("status", [400, 503])
def test_token_that_jira_echoes_stays_out_of_the_error(jira, remit, status):
    jira.fail("GET myself", status, message=f"Bad token {TOKEN}")
    with pytest.raises((ServiceBusy, ServiceRefused), match=r"Bad token \[secret\]"):
        remit.poll()


@pytest.mark.parametrize(
    "bad",
    [{"url": "example.atlassian.net"}, {"url": "https://a:b@example.com"}, {"project": 'A" OR'}, {"label": "a b"}],
)
def test_setting_that_would_break_a_query_is_refused(bad):
    with pytest.raises(ValidationError, match="it must"):
        Jira(**{"url": "https://example.com", "project": "shop", "repo": "shop"} | bad)
