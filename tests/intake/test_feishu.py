"""From a message in Feishu to its reply, through `remit serve`."""

import hmac
import json
import subprocess
import threading

import httpx2
import pytest

from harness.feishu import ACCESS_KEY, APP, DIRECT, SECRETS, FakeFeishu, Refused, encrypted, signed
from harness.scene import until
from harness.scripted import call, stall
from harness.shop import FINISH, MEND, write

CI_SECRET = "ci-secret-9e41"
ACCEPT = call("assess", decision="accept", reason="It asks for a change.")
SETTINGS = """
[repos.shop]
path = "{repo}"

[intake]
mode = "auto"

[[rules]]
name = "team"
source = "feishu"
requesters = ["ou_mei"]
repo = "shop"
paths = ["src/**"]
deliver = "merge"

[ci]

[feishu]
api_url = "{url}"
app_id = "{app}"
"""


@pytest.fixture
def feishu(monkeypatch):
    for name, value in (SECRETS | {"CI_WEBHOOK_SECRET": CI_SECRET}).items():
        monkeypatch.setenv(name, value)
    with FakeFeishu() as fake:
        yield fake


class Server:
    def __init__(self, scene, feishu, more=""):
        scene.configure(SETTINGS.format(repo=scene.repo.path, url=feishu.url, app=APP) + more)
        self.scene, self.log = scene, scene.folder / "serve.log"
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = self.scene.spawn("serve", "--port", 0, "--json", stderr=log, stdout=subprocess.PIPE)
        printed = ""
        while not printed.rstrip().endswith("}"):
            printed += (line := self.process.stdout.readline())
            assert line, self.log.read_text()
        self.url = json.loads(printed)["url"]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def post(self, headers, body, hook="feishu"):
        return httpx2.post(f"{self.url}/hooks/{hook}", headers=headers, content=body, trust_env=False, timeout=60)

    def deliver(self, message):
        assert self.post(*message.webhook()).status_code == 200

    def decisions(self):
        return sorted(str(trigger["decision"]) for trigger in self.scene.remit("triggers", "--json").json)


def test_one_message_gives_one_ticket_and_one_reply_through_a_kill_at_each_stage(scene, feishu):
    assessing, working, replying, killed = stall(), stall(), threading.Event(), threading.Event()
    scene.model.script("assess", assessing, ACCEPT)
    scene.executor(MEND, working, FINISH)
    feishu.on_reply = lambda: (replying.set(), killed.wait(60))
    server = Server(scene, feishu)
    report = feishu.says("Three pens cost as much as one.", by="ou_customer")
    request = feishu.says("@{Remit} 请让购物车的总价计入数量", under=report)

    for stage in (assessing, working):
        server.deliver(request)
        stage.wait()
        server.kill()
        server.start()
    assert replying.wait(60)
    server.kill()
    killed.set()
    feishu.an_hour_passes()
    server.start()
    server.deliver(request)
    server.kill()
    assert scene.remit("work", "--until-idle").status == 0

    [ticket] = scene.remit("list", "--json").json
    assert (ticket["status"], ticket["request"]) == ("done", "@Remit 请让购物车的总价计入数量")
    assert (ticket["mandate"]["origin"], ticket["mandate"]["requester"]) == ("feishu", "ou_mei")
    assert "Three pens" in scene.model.seen("executor")[0].text
    assert server.decisions() == ["accept"]
    [reply] = feishu.replies()
    assert reply.root is report
    assert reply.text.startswith("T-1 已完成")


def test_direct_chat_by_long_connection_with_a_question_and_red_ci(scene, feishu):
    scene.model.script("assess", ACCEPT)
    scene.executor(
        call("ask_user", question="Round to cents?"), MEND, FINISH, write("src/labels.py", "X = 1\n"), FINISH
    )
    feishu.fail("/reply", Refused(230020))
    server = Server(scene, feishu, "long_connection = true\n")
    connection = feishu.connection()

    request = feishu.says("Make the total count quantities.", chat=DIRECT)
    for message in (feishu.says("@{Remit} delete it all", by="ou_stranger"), feishu.says("@_all lunch"), request):
        assert connection.deliver(message.event()) == 200
    [question] = until(feishu.replies, "the question")
    assert "Round to cents?" in question.text
    assert connection.deliver(feishu.says("No rounding.", under=question).event()) == 200
    until(lambda: feishu.replies(request)[1:], "the result")
    assert "No rounding." in scene.model.seen("executor")[-1].text
    assert server.decisions() == ["accept", "accept", "ignore", "ignore"]
    assert len(scene.model.seen("assess")) == 1

    for commit in ("f" * 40, scene.repo.tip(), scene.repo.tip()):
        body = json.dumps({"id": 1, "repo": "shop", "commit": commit, "status": "failed", "log": "X is missing"})
        signature = "sha256=" + hmac.new(CI_SECRET.encode(), body.encode(), "sha256").hexdigest()
        assert server.post({"X-Remit-Signature-256": signature}, body, "ci").status_code == 200
    until(lambda: feishu.replies(request)[2:], "the result after CI")
    assert "X is missing" in scene.model.seen("executor")[-1].text
    assert server.decisions() == ["accept"] * 3 + ["ignore"] * 3

    challenge = {"type": "url_verification", "challenge": "ping", "token": SECRETS["FEISHU_VERIFICATION_TOKEN"]}
    assert server.post({}, encrypted(challenge)).json() == {"challenge": "ping"}
    assert server.post({}, encrypted(request.event())).status_code == 401
    assert server.post(*signed(b"{")).status_code == 400

    server.kill()
    assert connection.closed.wait(30)
    kept = b"".join(path.read_bytes() for path in (server.log, *scene.home.glob("remit.db*")))
    assert not [
        secret for secret in (*SECRETS.values(), *feishu.tokens, ACCESS_KEY, CI_SECRET) if secret.encode() in kept
    ]


def test_lone_word_in_a_direct_chat_reaches_the_ticket_unless_it_predates_the_question(scene, feishu):
    scene.model.always("assess", ACCEPT)
    scene.executor(*(call("propose_scope", paths=[path], reason="需要") for path in ("src/a.py", "src/b.py")))
    server = Server(scene, feishu)
    server.deliver(feishu.says("请修复购物车", chat=DIRECT))
    until(feishu.replies)
    scene.model.always("assess", call("assess", decision="ignore", reason="A lone word."))
    stale = feishu.says("是", chat=DIRECT)
    stale.created = "1700000000000"

    server.deliver(stale)
    server.deliver(feishu.says("是", chat=DIRECT))
    until(lambda: len(feishu.replies()) == 2)
    server.deliver(feishu.says("停止", chat=DIRECT))

    until(lambda: server.decisions() == ["accept", "accept", "ignore", "stop"])
    assert (scene.remit("show", "T-1", "--json")["status"], len(scene.events(kind="answered"))) == ("stopped", 1)
