"""Approving held work from the thread that asked for it."""

import pytest

from harness.feishu import APP, DIRECT, SECRETS, FakeFeishu
from harness.github import FakeGitHub
from harness.jira import TOKEN, FakeJira
from harness.scene import until
from harness.shop import FINISH, MEND, MENDED, REQUEST, write
from harness.team import Team, toml_table


@pytest.fixture
def team(scene, monkeypatch):
    scene.model.always("executor", FINISH)
    scene.executor(MEND)
    with FakeGitHub(scene.folder / "github") as github:
        yield Team(scene, github, monkeypatch)


def rule(source, *requesters, **more):
    given = {"name": requesters[0], "source": source, "requesters": requesters, "repo": "shop", "deliver": "merge"}
    return toml_table("[[rules]]", given | more)


def settings(scene):
    """The repository's `land` holds for a rule that names none."""
    repo = toml_table("[repos.shop]", {"path": str(scene.repo.path), "land": "ask"})
    return f'{repo}[intake]\nmode = "auto"\n'


def approver(scene):
    return scene.repo.git("notes", "--ref=remit", "show").partition('"approved_by": "')[2].partition('"')[0]


def test_only_someone_whose_rule_may_deliver_there_approves(team, scene):
    scene.repo.git("branch", "release")
    others = rule("github", "bea", deliver="branch") + rule("github", "ravi", target="release") + rule("github", "lee")
    team.configure(deliver="merge", land="ask", more=others)
    team.ask()
    [post] = team.replies
    for part in ("waits for approval", "Count quantities in the total", "+    return sum(price * q", "remit diff T"):
        assert part in post
    assert "not probed" in post

    for who in ("stranger", "bea", "ravi"):
        team.says(who, "@remit-bot yes")
    team.work()
    assert (scene.untouched, team.tickets[0]["status"]) == (True, "waiting")
    assert ["you cannot approve it" in reply for reply in team.replies] == [False, True, True]

    team.ask("lee", "@remit-bot land --message Mend `total`\n\nIt ignored quantities.\n\n> land --message TEXT")
    assert scene.repo.git("log", "-1", "--format=%B").startswith("Mend `total`\n\nIt ignored quantities.\n\nRemit-")
    assert (approver(scene), "is done" in team.replies[-1]) == ("lee (github)", True)


def test_words_send_it_back_and_no_stops_it(team, scene):
    team.configure(deliver="merge", land="ask")
    team.ask()
    scene.executor(write("README.md", "It counts.\n"))

    team.ask("maya", "@remit-bot yes, but say so in the README")
    assert "say so in the README" in scene.model.seen("verdict")[-1].text
    assert "+It counts." in team.replies[-1]

    team.ask("maya", "no")
    assert (team.tickets[0]["status"], scene.untouched) == ("stopped", True)
    assert "did not approve it" in team.replies[-1]


def test_stricter_rule_holds_a_ticket_that_is_open_and_a_looser_one_frees_none(team, scene):
    team.configure(deliver="merge")
    scene.repo.write({"src/cart.py": "# mine\n"})
    team.ask()
    scene.repo.git("checkout", ".")

    for land in ("ask", "auto"):
        team.configure(deliver="merge", land=land)
        team.work()
        assert scene.remit("resume", "T-1", "--json")["question"]["kind"] == "land"


def test_jira_comment_approves(scene, monkeypatch):
    monkeypatch.setenv("JIRA_TOKEN", TOKEN)
    scene.executor(MEND, FINISH)
    with FakeJira("cloud") as jira:
        scene.configure(settings(scene) + rule("jira", "alice") + jira.settings(poll_seconds=0.2))
        key = jira.add("Mend the total")
        scene.remit("work", "--until-idle")
        assert "remit diff T-1" in jira.posted(key)[0]
        assert scene.untouched

        jira.comment(key, "LGTM")
        scene.remit("work", "--until-idle")

        assert (jira.status(key), approver(scene)) == ("Shipped", "alice (jira)")


def test_feishu_reply_approves_in_chinese(scene, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    scene.executor(MEND, FINISH)
    with FakeFeishu() as feishu:
        table = toml_table("[feishu]", {"api_url": feishu.url, "app_id": APP, "long_connection": True})
        scene.configure(settings(scene) + rule("feishu", "ou_mei", assess=False) + table)
        scene.spawn("work")
        connection = feishu.connection()
        connection.deliver(feishu.says(f"请让购物车的总价计入数量。{REQUEST}", chat=DIRECT).event())
        [post] = until(feishu.replies, "the question")
        for part in ("等待批准", "remit diff T-1", "+    return sum(price * q"):
            assert part in post.text

        connection.deliver(feishu.says("批准", under=post).event())
        until(lambda: feishu.replies()[1:], "the result")

    assert (scene.repo.read("src/cart.py"), approver(scene)) == (MENDED, "ou_mei (feishu)")
