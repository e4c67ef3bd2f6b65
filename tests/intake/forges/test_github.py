"""From a mention on GitHub to a pull request and a reply, by polling and by webhook."""

import json
import threading

import pytest

from harness.github import PROJECT, SECRET, TOKEN, Delivery, FakeGitHub
from harness.scripted import call, stall
from harness.shop import FINISH, MEND, MENDED, write

ASK = "@remit-bot make the cart total count quantities"
ACCEPT = call("assess", decision="accept", reason="It asks for a change.")
BRANCH = "remit/T-1"
SETTINGS = """
[repos.shop]
path = "{repo}"
github = "{project}"

[intake]
mode = "{mode}"

[[rules]]
name = "maintainers"
source = "github"
permission = "write"
repo = "shop"
paths = ["src/**"]
deliver = "pr"

[github]
"""


@pytest.fixture
def github(scene):
    with FakeGitHub(scene.folder / "github") as fake:
        fake.host(scene.repo)
        yield fake


@pytest.fixture
def configure(scene, github, monkeypatch):
    def configure(mode="auto", hook=False):
        table = "".join(f'{name} = "{value}"\n' for name, value in github.settings(monkeypatch, hook).items())
        scene.configure(SETTINGS.format(repo=scene.repo.path, project=PROJECT, mode=mode) + table)

    configure()
    return configure


class Server:
    def __init__(self, scene):
        self.scene, self.log = scene, scene.folder / "serve.log"
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = self.scene.spawn("serve", "--port", 0, "--json", stderr=log)
        printed = ""
        while not printed.rstrip().endswith("}"):
            printed += (line := self.process.stdout.readline())
            assert line, self.log.read_text()
        self.hook = f"{json.loads(printed)['url']}/hooks/github"

    def kill(self):
        self.process.kill()
        self.process.wait()


def work(scene):
    ran = scene.remit("work", "--until-idle")
    assert ran.status == 0, ran
    return scene.remit("list", "--json").json


def decisions(scene):
    return [trigger["decision"] for trigger in scene.remit("triggers", "--json").json]


def test_one_mention_gives_one_ticket_one_pull_request_and_one_reply_through_a_kill_at_each_stage(
    scene, github, configure
):
    configure(hook=True)
    assessing, working = stall(), stall()
    scene.model.script("assess", assessing, ACCEPT)
    scene.executor(MEND, working, FINISH)
    server, killed = Server(scene), threading.Semaphore(0)
    for write_ in ("POST .*/pulls$", "PATCH .*/comments/"):
        github.lose_answer(write_, then=lambda: (server.kill(), killed.release()))
    issue = github.open_issue("sam", "Wrong total", "Three pens cost as much as one.")
    github.comment(issue, "maya", ASK)
    mention = github.deliveries[-1]

    assert mention.to(server.hook, secret="a guess") == 401
    assert Delivery("issue_comment", "{", "1").to(server.hook) == 400
    for stage in (assessing, working):
        assert mention.to(server.hook, form=True) == 200
        stage.wait()
        server.kill()
        server.start()
    assert killed.acquire(timeout=60)
    server.start()
    assert killed.acquire(timeout=60)
    [ticket] = work(scene)

    assert (ticket["status"], ticket["request"], ticket["mandate"]["requester"]) == ("done", ASK, "maya")
    assert decisions(scene).count("accept") == 1
    assert "Three pens" in scene.model.seen("executor")[0].text
    assert list(github.pulls) == [2] and github.remote.show("src/cart.py", BRANCH) == MENDED
    [reply] = github.posted(issue)
    assert github.pull(2)["html_url"] in reply
    assert scene.untouched
    kept = b"".join(file.read_bytes() for file in (server.log, *scene.home.rglob("*")) if file.is_file())
    assert TOKEN.encode() not in kept and SECRET.encode() not in kept


def test_polled_request_goes_through_red_ci_and_a_review_to_its_merge(scene, github, configure):
    scene.model.always("assess", ACCEPT)
    scene.executor(MEND, FINISH, write("src/lint.py", "A = 1\n"), FINISH, write("src/labels.py", "B = 2\n"), FINISH)
    github.open_issue("maya", body=ASK)
    github.throttle("POST .*/pulls$", secondary=True)
    work(scene)

    github.run_workflow(github.tip(BRANCH), "failure", log="src/lint.py is missing")
    github.run_workflow(scene.start, "failure", log="someone else's trouble")
    work(scene)
    github.review_comment(2, "maya", "@remit-bot tidy the labels too", hunk="@@ -1 +1 @@\n+the line under review")
    [ticket] = work(scene)

    heard = scene.model.seen("executor")[-1].text
    assert "src/lint.py is missing" in heard and "the line under review" in heard and "someone else" not in heard
    assert list(github.pulls) == [2] and github.tip(BRANCH) == ticket["commit"]
    assert github.remote.git("diff", "--name-only", "main", BRANCH).split() == [
        *("src/cart.py", "src/labels.py", "src/lint.py")
    ]
    assert not ticket["criteria"]["merged"]["ok"]

    github.merge(2, "maya")
    assert work(scene)[0]["criteria"]["merged"]["ok"]


def test_strangers_bots_quotations_and_edits_cost_no_model_call(scene, github, configure):
    issue = github.open_issue("sam", body=ASK)
    github.comment(issue, "remit-bot", ASK)
    github.comment(issue, "maya", f"> {ASK}\n\nNot now.")
    github.edit(github.comment(issue, "maya", "Hello"), ASK)

    assert work(scene) == []
    assert decisions(scene) == ["ignore"] * 4
    assert not scene.model.seen("assess")


def test_observing_writes_nothing_to_github(scene, github, configure):
    configure(mode="observe")
    scene.model.script("assess", ACCEPT)
    github.open_issue("maya", body=ASK)

    assert work(scene) == []
    assert decisions(scene) == ["accept"]
    reads = {"POST /api/graphql", f"POST /{PROJECT}.git/git-upload-pack"}
    assert {call.line for call in github.calls if not call.line.startswith("GET")} == reads


def test_run_delivers_a_pull_request_with_its_receipt(scene, github, configure):
    ran = scene.play(MEND, options=("--deliver", "pr"))

    assert ran.status == 0, ran
    assert github.pull(1)["head"]["sha"] == ran["commit"] and "python -m unittest" in github.pull(1)["body"]
    assert github.remote.git("notes", "--ref=remit", "show", ran["commit"])
    assert PROJECT in scene.remit("doctor").out


@pytest.mark.parametrize(("status", "polls"), [(429, 1), (502, 2)])
def test_rate_limit_puts_the_next_poll_off_and_an_outage_brings_it_forward(scene, github, configure, status, polls):
    work(scene)
    github.calls.clear()
    github.fail("GET .*/issues$", status, "Slow down")

    work(scene)

    assert sum(call.line.endswith("/issues") for call in github.calls) == polls


def test_memory_from_a_checkout_reaches_the_repository_that_is_given_by_its_url(scene, github):
    scene.repo.git("remote", "set-url", "origin", f"{github.remote.path}/")
    scene.configure(f'[repos.shop]\nurl = "{github.remote.path}"\n')
    scene.remit("memory", "add", "Prices are in cents.")

    scene.play(MEND, options=("--repo", "shop"))

    assert "Prices are in cents." in scene.model.seen("executor")[0].text


def test_unchecked_work_on_a_remote_is_on_no_branch(scene, github):
    scene.configure(f'[repos.shop]\nurl = "{github.remote.path}"\n')

    ran = scene.play(MEND, call("ask_user", question="Pens only?"), options=("--repo", "shop"))

    assert github.remote.branches() == ["main"] and github.remote.show("src/cart.py", ran["branch"]) == MENDED


def test_result_that_was_posted_as_a_plain_comment_gets_no_status_comment(scene, github, configure, monkeypatch):
    scene.model.always("assess", ACCEPT)
    scene.executor(MEND, FINISH)
    issue = github.open_issue("maya", body=ASK)
    with monkeypatch.context() as patch:  # As 0.1.0 did.
        patch.setattr("remit.channels.forges.channel.ForgeChannel.can_edit", False)
        work(scene)
    github.merge(2, "maya")

    work(scene)

    assert len(github.posted(issue)) == 1 and "Closes #1." in github.pull(2)["body"]
