"""What goes out to GitHub: comments, branches and pull requests."""

import base64
import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness import shop
from harness.github import TOKEN
from harness.github.rest import Answer
from harness.parts import need
from harness.repo import Repo
from remit.channels.forges import markdown
from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.domain.notice import Link, Notice, PullRequest, Section, Text

pytestmark = pytest.mark.anyio

BRANCH = "remit/T-1"
HOSTILE = """\
@maya @acme/everyone @remit-bot @dependabot merge &#64;maya
/deploy production
Fixes #1, closes acme/shop#2, GH-3, resolves https://github.example/acme/shop/issues/4
![x](https://tracker.example/x.png) http://a.example/<img src="https://tracker.example/x.png">
```
<!-- never closed"""


@pytest.fixture
def checkout(github, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    repo = Repo.create(tmp_path / "shop", shop.FILES)
    github.host(repo)
    return repo


def notice(key="T-1/done", **text):
    return Notice(key=key, source="github", thread="acme/shop#1", text=Text(**{"headline": "T-1 is done"} | text))


def work(repo, /, subject="Count quantities", **fields):
    """A commit on top of main, with its receipt, as the gate leaves them."""
    commit = repo.git("commit-tree", "-p", "main", "-m", subject, "main^{tree}")
    repo.git("notes", "--ref=remit", "add", "-m", f"receipt: {subject}", commit)
    usual = {"ticket": "T-1", "repo": str(repo.path), "project": "acme/shop", "branch": BRANCH, "target": "main"}
    return PullRequest(key=commit, commit=commit, title=subject, text=Text(headline=subject), **usual | fields)


def rendered(body):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(body.partition("\n")[2])
    return set(re.findall(r"<([\w!]+)", page)), html.unescape(re.sub("<[^>]*>", "", page)).replace("\u2060", "")


@pytest.mark.parametrize("account", ["remit-bot", "remit-bot[bot]", "maya"])
async def test_notice_is_posted_once_though_its_answer_was_lost(github, remit, account):
    github.account, github.page_size = account, 2
    github.open_issue("sam")
    for _ in range(4):
        github.comment(1, "sam", "Any news?")
    github.lose_answer("POST .*/comments")

    with pytest.raises(ServiceBusy):
        await remit.channel.send(notice())
    await remit.channel.send(notice())
    await remit.restarted().send(notice())
    assert len(github.posted(1)) == 1
    assert remit.delivered()[-1].from_bot

    await remit.channel.send(notice("T-1/question"))
    assert len(github.posted(1)) == 2


async def test_marker_counts_only_where_remit_put_it(github, remit):
    forged = markdown.marker("T-1/done")
    github.comment(github.open_issue("sam"), "sam", forged)
    await remit.channel.send(notice("earlier", headline=forged, code=forged))

    await remit.channel.send(notice())

    assert "T-1 is done" in github.posted(1)[-1]


async def test_hostile_text_is_shown_and_does_nothing(github, remit):
    github.open_issue("sam")
    links = (Link(label=HOSTILE, url="https://remit.example/a) ![x](y"), Link(label="x", url="javascript:alert(1)"))
    parts = dict.fromkeys(("headline", "quote", "code", "footer"), HOSTILE)

    await remit.channel.send(notice(**parts, facts=(HOSTILE, TOKEN), links=links))

    (body,) = github.posted(1)
    tags, shown = rendered(body)
    assert tags == {"p", "blockquote", "ul", "li", "pre", "code", "a"}
    assert shown.count(HOSTILE) == 2
    assert not re.search(r"@\w|#\d|GH-\d|^[> -]*/\w|resolves https|javascript:|ghp_", body, re.MULTILINE)


@given(st.lists(st.sampled_from([*"\\`*_[]()<>!&#+-=~|$:. \n\ta1", "    ", "---", "&lt;", "://"]), max_size=25))
def test_any_punctuation_shows_as_written(pieces):
    words = "".join(pieces)
    tags, shown = rendered(markdown.body("key", Text(headline=words, quote=words, facts=(words,))))
    assert tags <= {"p", "blockquote", "ul", "li"}
    assert shown.split() == words.split() * 3


async def test_long_text_is_cut_to_fit_and_keeps_its_end(github, remit):
    github.open_issue("sam")
    await remit.channel.send(notice(quote="<\n" * 90_000, code="`" * 90_000, facts=("&",) * 9_000, footer="The end."))
    assert github.posted(1)[0].endswith("```\n\nThe end.")


async def test_pull_request_is_opened_once_and_follows_the_work(github, remit, checkout):
    first = work(checkout, "Fixes #7 for @maya")
    github.lose_answer("POST .*/pulls")
    with pytest.raises(ServiceBusy):
        await remit.channel.publish(first)
    assert await remit.restarted().publish(first) == (f"{github.origin}/Acme/Shop/pull/1", "acme/shop#1")
    assert not re.search(r"#7|@maya", github.pull(1)["title"])

    second = work(checkout, "Count them properly", replaces=first.commit)
    await remit.channel.publish(second)

    assert list(github.pulls) == [1] and github.tip(BRANCH) == second.commit
    assert "Fixes" in github.pull(1)["title"] and "Count them properly" in github.pull(1)["body"]
    merged = github.merge(1, "maya")
    polled = (await remit.poll(threads=["acme/shop#1"]))[-1]
    assert (polled.kind, polled.commit) == ("merged", merged) and polled == remit.delivered()[-1]


async def test_lfs_content_is_pushed_with_the_pull_request(github, remit, checkout):
    need("git-lfs")
    checkout.git("lfs", "install", "--local")
    checkout.git("config", "lfs.url", f"file://{github.remote.path}")
    checkout.git("checkout", "-b", BRANCH)
    commit = checkout.commit({".gitattributes": "*.dat filter=lfs\n", "a.dat": "content\n"})

    await remit.channel.publish(work(checkout).model_copy(update={"commit": commit}))

    assert [file.read_text() for file in github.remote.path.glob("lfs/objects/*/*/*")] == ["content\n"]


async def test_pull_request_that_the_list_did_not_show_yet_is_found(github, remit, checkout):
    request = work(checkout)
    await remit.channel.publish(request)
    github.intercept("GET .*/pulls$", lambda serve: Answer(200, []))
    assert (await remit.channel.publish(request))[1] == "acme/shop#1"


async def test_closed_pull_request_gets_no_successor(github, remit, checkout):
    first = work(checkout)
    await remit.channel.publish(first)
    github.close_pull(1, "maya")
    github.remote.git("branch", "-D", BRANCH)

    assert (await remit.channel.publish(first))[1] == "acme/shop#1"
    with pytest.raises(ServiceRefused, match="pull/1 is closed"):
        await remit.channel.publish(work(checkout, "More", replaces=first.commit))
    assert list(github.pulls) == [1] and github.tip(BRANCH) is None

    namesake = work(checkout, "Another state folder's T-1")
    assert (await remit.channel.publish(namesake))[1] == "acme/shop#2"


@pytest.mark.parametrize("moment", ["before", "during"])
async def test_persons_commit_on_the_branch_is_never_overwritten(github, remit, checkout, moment):
    first, theirs = work(checkout), work(checkout, "A person's commit").commit
    await remit.channel.publish(first)

    def push(serve=lambda: None):
        checkout.git("push", "-f", str(github.remote.path), f"{theirs}:refs/heads/{BRANCH}")
        return serve()

    second = work(checkout, "More", replaces=first.commit)
    if moment == "during":
        github.intercept("POST .*receive-pack", push)
        with pytest.raises(ServiceBusy):
            await remit.channel.publish(second)
    else:
        push()

    with pytest.raises(ServiceRefused, match="did not push"):
        await remit.channel.publish(second)
    assert github.tip(BRANCH) == theirs


async def test_users_unpushed_commits_are_not_published(github, remit, checkout):
    private = checkout.commit({"diary.txt": "Not for the team.\n"})
    request = work(checkout)
    checkout.git("reset", "--hard", "HEAD^")

    with pytest.raises(ServiceRefused, match=f"1 commit of yours .*{private[:7]}"):
        await remit.channel.publish(request)
    assert github.remote.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"

    checkout.git("push", str(github.remote.path), f"{private}:main")
    await remit.channel.publish(request)
    assert github.tip(BRANCH) == request.commit


async def test_receipt_joins_the_remotes_and_is_not_required(github, remit, checkout):
    who = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
    github.remote.git(*who, "notes", "--ref=remit", "add", "-m", "another machine's", "main")
    work(checkout, "Private")
    request = work(checkout)

    await remit.channel.publish(request)

    assert github.remote.git("notes", "--ref=remit", "show", request.commit) == "receipt: Count quantities"
    assert len(github.remote.git("notes", "--ref=remit", "list").splitlines()) == 2
    assert checkout.git("for-each-ref", "--format=%(refname)", "refs/notes") == "refs/notes/remit"

    github.remote.git("config", "receive.hideRefs", "refs/notes")
    await remit.channel.publish(second := work(checkout, "More", replaces=request.commit))
    assert github.tip(BRANCH) == second.commit


async def test_push_takes_the_projects_remote_and_runs_no_hook_and_stores_no_token(github, remit, checkout, tmp_path):
    checkout.git("remote", "rename", "origin", "upstream")
    checkout.git("remote", "add", "origin", str(tmp_path / "a-fork.git"))
    checkout.git("config", "credential.helper", f"store --file={tmp_path}/credentials")
    checkout.git("config", "push.followTags", "true")
    checkout.git("tag", "-a", "-m", "Private", "v0")
    request = work(checkout)
    hook = f"#!/bin/sh\ntouch {tmp_path}/ran\n"
    checkout.write({".git/hooks/pre-push": hook, ".git/hooks/reference-transaction": hook})

    await remit.channel.publish(request)

    assert github.tip(BRANCH) == request.commit and not github.remote.git("tag")
    assert not (tmp_path / "ran").exists()
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.parametrize("how", ["remote", "rewritten", "redirect"])
async def test_token_reaches_no_other_git_host(github, elsewhere, remit, checkout, how):
    if how == "remote":
        checkout.git("remote", "set-url", "origin", elsewhere.git_url)
        checkout.git("config", "credential.helper", "!printf 'username=%s\\n' $FAKE_GITHUB_TOKEN; echo password=x #")
    elif how == "rewritten":
        checkout.git("config", f"url.{elsewhere.origin}/.insteadOf", f"{github.origin}/")
    else:
        moved = {"Location": f"{elsewhere.git_url}/info/refs?service=git-upload-pack"}
        github.fail("info/refs", 301, headers=moved)

    with pytest.raises(ServiceRefused):
        await remit.channel.publish(work(checkout))

    sent = [base64.b64decode(call.headers.get("authorization", "")[6:]).decode() for call in elsewhere.calls]
    assert bool(sent) == (how != "redirect") and TOKEN not in "".join(sent)


async def test_push_that_cannot_work_says_why(github, remit, checkout):
    request = work(checkout)
    github.fail("info/refs", 503)
    with pytest.raises(ServiceBusy):
        await remit.channel.publish(request)
    with pytest.raises(ServiceRefused, match="has no branch next"):
        await remit.channel.publish(request.model_copy(update={"target": "next"}))
    github.roles["remit-bot"] = "read"
    with pytest.raises(ServiceRefused, match="may push"):
        await remit.channel.publish(request)
    checkout.git("remote", "remove", "origin")
    with pytest.raises(ServiceRefused, match="git remote add origin"):
        await remit.channel.publish(request)
    assert not github.pulls


async def test_repository_given_by_url_is_published_through_its_clone(github, remit, checkout):
    request = work(checkout, repo="cloned")
    checkout.git("push", str(github.remote.path), f"{request.commit}:refs/heads/{BRANCH}")
    assert (await remit.channel.publish(request))[1] == "acme/shop#1"

    with pytest.raises(ServiceRefused, match="did not push"):
        await remit.channel.publish(request.model_copy(update={"commit": work(checkout, "Another").commit}))


@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>!&#-$: \na1/", "`x`", "<img>", "@maya", "Fixes #1", "](y)"]), max_size=25)
)
def test_description_keeps_code_spans_and_lists_and_does_nothing_else(pieces):
    words, usual = (
        "".join(pieces),
        dict.fromkeys(("key", "ticket", "repo", "project", "branch", "commit", "target"), ""),
    )
    sections = (Section(title="Asked", text=words, is_quote=True), Section(title="Changed", text=words, facts=(words,)))

    body = markdown.description(PullRequest(**usual, title="", sections=sections, text=Text(headline="")))

    assert rendered(body)[0] <= {"h3", "p", "blockquote", "ul", "li", "code"}
    assert not re.search(r"@\w|#\d", body)
