"""A pull request's life, the same on a real Gitea and on the fakes of GitHub and GitLab."""

from contextlib import nullcontext

import pytest

from harness.colleagues import ASK, BRANCH, Colleagues
from harness.github import FakeGitHub
from harness.gitlab import FakeGitLab
from harness.scripted import call
from harness.shop import FINISH, MEND, MENDED, write

LINT = call("finish", summary="Fix lint")
THEIRS = "def total(items):\n    return round(sum(price for price, quantity in items), 2)\n"
BOTH = "def total(items):\n    return round(sum(price * quantity for price, quantity in items), 2)\n"


def on(*forges):
    """For what one forge is enough to show."""
    return pytest.mark.parametrize("team", forges, indirect=True)


@pytest.fixture(params=["gitea", "github", "gitlab"])
def team(request, scene, monkeypatch):
    fake = {"github": FakeGitHub, "gitlab": FakeGitLab}.get(request.param)
    with fake(scene.folder / "forge") if fake else nullcontext(request.getfixturevalue("gitea").project()) as forge:
        yield Colleagues(scene, forge, monkeypatch)


def test_mention_becomes_a_pull_request_that_follows_a_review_and_red_ci_to_its_merge(scene, team):
    forge, done = team.forge, call("finish", summary="Count quantities in `total()`\n\nFixes #1.")
    scene.executor(MEND, done, write("src/a.py", "A = 1\n"), LINT, write("src/b.py", "B = 1\n"), LINT)
    newer = team.push("main", {"NEWS.md": "The remote has moved.\n"})
    forge.comment(team.issue, "sam", "It began with the pens.")
    forge.comment(team.issue, "sam", ASK)

    pull = team.ask()

    opened = forge.pull_requests()[pull]
    assert "It began with the pens." in scene.model.seen("executor")[0].text and len(scene.model.seen("assess")) == 1
    assert team.contains(newer) and scene.repo.tip() == scene.start
    assert forge.reactions_to(team.mention) == ["eyes"]
    assert forge.own_statuses(team.tip()) == [("remit/gate", "success")]
    for words in (
        "Asked by maya",
        "`total()`",
        "python -m unittest",
        "### Caveats",
        "Requested in #1.",
        "remit verify",
    ):
        assert words in opened["body"]
    assert "#1" not in team.clone.git("log", "-1", "--format=%B", team.tip())

    lines = [("src/cart.py", 1, "Name the items."), ("src/cart.py", 2, "Explain this.")]
    forge.submit_review(pull, "lin", "Nearly there.", lines)
    team.work()

    heard = scene.model.seen("executor")[2].last
    assert all(words in heard for words in ("Nearly there.", "src/cart.py:1", "src/cart.py:2", "Explain this."))
    assert "only this addition" in heard and "What is proven" not in heard
    replies = forge.inline_replies(pull)
    assert sorted(reply[:2] for reply in replies) == [line[:2] for line in lines]
    assert all(f"Addressed in {team.tip()[:10]}" in reply[2] for reply in replies)

    forge.set_status(team.tip(), "failure", description="src/b.py is missing")
    team.work()

    assert "src/b.py is missing" in scene.model.seen("executor")[4].last
    assert {number: it["title"] for number, it in forge.pull_requests().items()} == {pull: opened["title"]}
    assert team.clone.git("log", "--format=%s", f"{newer}..{team.tip()}") == "Count quantities in `total()`"

    squash = forge.merge(pull, "maya")
    (ticket,) = team.work()

    assert (ticket["commit"], len(scene.events(kind="followed_up"))) == (squash, 2)
    for thread in (team.issue, pull):
        (status,) = team.said(thread)
        assert status.startswith(f"T-1 is done, and merged into main as {squash[:7]}.")


def test_label_by_someone_who_may_ask_starts_it_and_a_close_stops_it(scene, team):
    scene.executor(call("ask_user", question="Pens only?"))
    team.forge.add_label(team.issue, "maya", "Remit")

    (ticket,) = team.work()

    assert ticket["status"] == "waiting" and "shows 5" not in ticket["request"]
    assert "shows 5" in scene.model.seen("executor")[0].text
    status, question = team.said(team.issue)
    assert "waits for an answer" in status and "Pens only?" in question

    team.forge.close_issue(team.issue, "maya")
    assert team.work()[0]["status"] == "stopped"


def test_mention_on_a_colleagues_pull_request_is_pushed_to_its_branch(scene, team):
    scene.executor(MEND, FINISH)
    theirs = team.push("lin/labels", {"docs/labels.md": "Labels.\n"}, start="main")
    pull = team.forge.open_pull("lin", "lin/labels")
    team.forge.comment(pull, "maya", ASK)

    (ticket,) = team.work()

    assert team.tip("lin/labels") == ticket["commit"] and team.clone.tip(f"{ticket['commit']}^") == theirs
    assert list(team.forge.pull_requests()) == [pull] and team.tip("main") == scene.start == scene.repo.tip()
    assert "pushed here" in team.said(pull)[0]
    assert team.forge.own_statuses(ticket["commit"]) == [("remit/gate", "success")]


def test_rule_checks_a_strangers_pull_request_with_no_model_and_posts_no_output(scene, team):
    team.configure(check_pull_requests=True, permission="admin")
    team.push("fix", {"src/cart.py": "print('OUT' + 'PUT')\ndef total(items):\n    return 1\n"}, start="main")
    pull = team.forge.open_pull("lin", "fix")
    team.work()
    (red,) = team.said(pull)
    assert team.forge.own_statuses(team.tip("fix")) == [("remit/check", "failure")]

    mended = team.push("fix", {"src/cart.py": MENDED})
    team.forge.await_head(pull, mended)
    assert team.work() == []

    (green,) = team.said(pull)
    assert "does not hold" in red and "OUTPUT" not in red and "the change holds" in green
    assert team.forge.own_statuses(mended) == [("remit/check", "success")]
    assert not scene.model.seen("assess") and "stranger's limits" in scene.remit("triggers").out


@pytest.mark.parametrize(("team", "by_url"), [("gitlab", False), ("gitea", True)], indirect=["team"])
def test_conflict_is_mended_through_the_gate(scene, team, by_url):
    if by_url:
        team.configure(place={"url": team.forge.git_url})
    scene.executor(MEND, FINISH, call("read_file", path="src/cart.py"), write("src/cart.py", BOTH), LINT)
    pull = team.ask()
    theirs = team.push("main", {"src/cart.py": THEIRS})

    (ticket,) = team.work()

    assert "<<<<<<<" in scene.results()[-2]
    assert team.tip() == ticket["commit"] and team.clone.tip(f"{team.tip()}^") == theirs
    assert team.clone.show("src/cart.py", team.tip()) == BOTH and list(team.forge.pull_requests()) == [pull]
    assert team.clone.git("ls-remote", "--heads", "origin").count("remit") == 1


@on("github")
def test_conflict_beyond_the_mandate_is_left_to_a_person(scene, team):
    scene.executor(MEND, FINISH)
    pull = team.ask()
    theirs = team.push(BRANCH, {"README.md": "A shop of Lin's.\n"})
    team.push("main", {"README.md": "A shop of Maya's.\n"})

    team.work()
    team.work()

    (notice,) = team.said(pull)
    assert "README.md, which I may not change" in notice and team.tip() == theirs


@on("gitea")
def test_push_during_a_follow_up_is_kept(scene, team):
    pushed = []

    def push_first(seen):
        pushed.append(team.push(BRANCH, {"docs/note.md": "By Lin.\n"}))
        return LINT

    scene.executor(MEND, FINISH, write("src/a.py", "A = 1\n"), push_first)
    pull = team.ask()
    team.forge.comment(pull, "maya", "@remit-bot add a.py")

    (ticket,) = team.work()

    assert team.tip() == ticket["commit"] and team.contains(pushed[0]) and list(team.forge.pull_requests()) == [pull]
    assert {"src/a.py", "docs/note.md"} <= set(team.clone.files(team.tip()))


@on("gitlab")
def test_merge_in_the_checkout_starts_from_the_remote_and_says_where_the_commit_is(scene, team):
    team.configure(deliver="merge")
    scene.executor(MEND, FINISH)
    newer = team.push("main", {"NEWS.md": "The remote has moved.\n"})
    team.forge.comment(team.issue, "maya", ASK)

    team.work()

    assert scene.repo.tip("HEAD^") == newer == team.tip("main") and not scene.repo.status()
    assert "Nothing was pushed." in team.said(team.issue)[0]


@on("github")
def test_pause_is_told_once(scene, team):
    team.configure(deliver="merge")
    scene.executor(MEND, FINISH)
    scene.repo.write({"src/cart.py": "# An edit that is not committed.\n"})
    team.forge.comment(team.issue, "maya", ASK)

    team.work()
    assert scene.remit("resume", "T-1").status == 3
    team.work()

    assert ["has paused" in comment for comment in team.said(team.issue)] == [False, True]


@on("github")
@pytest.mark.parametrize("named", [False, True])
def test_review_bot_counts_only_where_a_rule_names_it(scene, team, named):
    team.forge.roles["critic[bot]"] = "write"
    team.configure(requesters=["critic[bot]"] * named)
    scene.executor(MEND, FINISH, write("src/a.py", "A = 1\n"), LINT)
    pull = team.ask()

    team.forge.submit_review(pull, "critic[bot]", "", [("src/cart.py", 2, "Explain this.")])
    team.forge.submit_review(pull, "sam", "", [("src/cart.py", 1, "Delete it all.")])
    team.work()

    assert len(scene.events(kind="followed_up")) == len(team.forge.inline_replies(pull)) == named


@on("github")
def test_fork_and_the_default_branch_are_never_pushed_to(scene, team):
    scene.executor(MEND, FINISH)
    team.push("release", {"NEWS.md": "1.0\n"}, start="main")
    fork, promotion = team.forge.open_pull("sam", "release"), team.forge.open_pull("lin", "main", base="release")
    team.forge.pulls[fork]["head"]["repo"] = {"id": 2}
    for pull in (fork, promotion):
        team.forge.comment(pull, "maya", ASK)

    (ticket,) = team.work()

    assert "cannot push to a fork" in team.said(fork)[0]
    assert team.tip("main") == scene.start and team.tip() == ticket["commit"]


@on("gitlab")
def test_gitlab_ignores_an_internal_note_and_reads_a_failed_jobs_log(scene, team):
    scene.executor(MEND, FINISH, write("src/a.py", "A = 1\n"), LINT)
    team.forge.comment(team.issue, "maya", f"{ASK} The customer is Initech.", internal=True)
    team.ask()
    team.forge.traces[team.forge.set_status(team.tip(), "failure")["id"]] = "\x1b[31mno a.py\x1b[0m"

    team.work()

    heard = scene.model.seen("executor")[-1].text
    assert "no a.py" in heard and "Initech" not in heard


@on("github")
def test_doctor_reaches_a_private_remote_with_the_forges_token(scene, team):
    team.configure({"url": team.forge.git_url})

    assert "can be read and pushed to" in scene.remit("doctor").out
