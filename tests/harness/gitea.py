"""A real Gitea on loopback, with SQLite, and what people do in one of its projects."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx2

from harness.parts import need
from harness.postgres import free_port
from harness.repo import Repo
from harness.scene import until

BOT, SECRET = "remit-bot", "not-a-real-hook-secret"
_PASSWORD = "hush-hush-9"
_SETTINGS = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = error
"""


class Gitea:
    def __enter__(self):
        self._program, port = Path(need("gitea")).resolve(), free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._folder = Path(tempfile.mkdtemp(prefix="gitea-"))
        self._numbers = itertools.count(1)
        (self._folder / "app.ini").write_text(_SETTINGS.format(port=port))
        # Gitea refuses to run as root.
        self._user = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        for path in (self._folder, self._folder / "app.ini") if self._user else ():
            os.chown(path, 65534, 65534)
        self._http = httpx2.Client(base_url=f"{self.url}/api/v1", timeout=60, trust_env=False)
        assert self._start("migrate").wait() == 0
        admin = ("--admin", "--username=owner", f"--password={_PASSWORD}", "--email=owner@example.com")
        assert self._start("admin", "user", "create", *admin).wait() == 0
        self._server = self._start("web")
        until(self._is_up, "Gitea")
        self.tokens = {name: self._add_user(name) for name in ("owner", BOT, "maya", "lin", "sam")}
        self.call("owner", "POST", "/orgs", username="Acme")
        return self

    def __exit__(self, *exception):
        self._http.close()
        self._server.kill()
        self._server.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def call(self, by, method, path, **fields):
        given = {"params": fields} if method == "GET" else {"json": fields}
        response = self._http.request(method, path, headers={"Authorization": f"token {self.tokens[by]}"}, **given)
        response.raise_for_status()
        return response.json() if response.content else None

    def project(self):
        return GiteaProject(self, f"Shop{next(self._numbers)}")

    def _add_user(self, name):
        if name != "owner":
            user = {"username": name, "email": f"{name}@example.com", "password": _PASSWORD}
            self._http.post("/admin/users", json=user | {"must_change_password": False}, auth=("owner", _PASSWORD))
        scopes = ["write:issue", "write:repository", "read:user"] if name == BOT else ["all"]
        made = self._http.post(f"/users/{name}/tokens", json={"name": "t", "scopes": scopes}, auth=(name, _PASSWORD))
        return made.json()["sha1"]

    def _is_up(self):
        with suppress(httpx2.TransportError):
            return self._http.get("/version").is_success

    def _start(self, *args):
        command = [self._program, "--work-path", self._folder, "--config", self._folder / "app.ini", *args]
        env = {"PATH": os.defpath, "HOME": str(self._folder), "USER": "git"}
        return subprocess.Popen(command, cwd=self._folder, env=env, stdout=subprocess.DEVNULL, **self._user)


class GiteaProject:
    """Private. Maya and Lin may write, and Sam may read."""

    source = "gitea"

    def __init__(self, server, name):
        self.server = server
        self.project = f"Acme/{name}"
        self.git_url = f"{server.url}/{self.project}.git"
        self.token = server.tokens[BOT]
        server.call("owner", "POST", "/orgs/Acme/repos", name=name, private=True, default_branch="main")
        for who, permission in {BOT: "write", "maya": "write", "lin": "write", "sam": "read"}.items():
            self.call("owner", "PUT", f"/collaborators/{who}", permission=permission)

    def call(self, by, method, path, **fields):
        return self.server.call(by, method, f"/repos/{self.project}{path}", **fields)

    def settings(self, monkeypatch, hook=False):
        monkeypatch.setenv("GITEA_TOKEN", self.token)
        monkeypatch.setenv("GITEA_WEBHOOK_SECRET", SECRET)
        table = {"url": self.server.url, "handle": BOT}
        return table | ({"webhook_secret_env": "GITEA_WEBHOOK_SECRET"} if hook else {})

    def url_for(self, who):
        return self.git_url.replace("://", f"://{who}:{self.server.tokens[who]}@")

    def host(self, repo):
        repo.git("push", self.url_for("maya"), "main")
        repo.git("remote", "add", "origin", self.git_url)
        until(lambda: not self.call("maya", "GET", "")["empty"], "the first push")

    def add_hook(self, url):
        config = {"url": url, "content_type": "json", "secret": SECRET}
        events = ["issues", "pull_request", "push", "status"]
        self.call("owner", "POST", "/hooks", type="gitea", active=True, config=config, events=events)

    def protect(self, branch, pushers):
        who = {"enable_push": True, "enable_push_whitelist": True, "push_whitelist_usernames": pushers}
        self.call("owner", "POST", "/branch_protections", rule_name=branch, **who)

    def open_issue(self, by, title="The total is wrong", body=None):
        return self.call(by, "POST", "/issues", title=title, body=body or "")["number"]

    def open_pull(self, by, branch, title="A change", body=None):
        return self.call(by, "POST", "/pulls", head=branch, base="main", title=title, body=body or "")["number"]

    def comment(self, number, by, body):
        return self.call(by, "POST", f"/issues/{number}/comments", body=body)

    def add_label(self, number, by, name):
        label = self.call("owner", "POST", "/labels", name=name, color="#00aabb")
        self.call(by, "POST", f"/issues/{number}/labels", labels=[label["id"]])

    def submit_review(self, number, by, body, comments):
        inline = [{"path": path, "new_position": line, "body": text} for path, line, text in comments]
        self.call(by, "POST", f"/pulls/{number}/reviews", event="REQUEST_CHANGES", body=body, comments=inline)

    def set_status(self, commit, state, context="jenkins", description=None):
        self.call("lin", "POST", f"/statuses/{commit}", state=state, context=context, description=description or "")

    def close_issue(self, number, by):
        self.call(by, "PATCH", f"/issues/{number}", state="closed")

    def merge(self, number, by):
        def squash():
            with suppress(httpx2.HTTPStatusError):  # It is still testing the latest push.
                return self.call(by, "POST", f"/pulls/{number}/merge", Do="squash") is None

        until(squash, "the merge")
        return self.call(by, "GET", f"/pulls/{number}")["merge_commit_sha"]

    def pull_requests(self):
        pulls = self.call("maya", "GET", "/pulls", state="all")
        return {pull["number"]: pull | {"branch": pull["head"]["ref"]} for pull in reversed(pulls)}

    def posted(self, number):
        comments = self.call("maya", "GET", f"/issues/{number}/comments")
        return [comment["body"] for comment in comments if comment["user"]["login"] == BOT]

    def inline_replies(self, number):
        reviews = self.call("maya", "GET", f"/pulls/{number}/reviews")
        own = (review["id"] for review in reviews if review["user"]["login"] == BOT)
        comments = (each for id in own for each in self.call("maya", "GET", f"/pulls/{number}/reviews/{id}/comments"))
        return [(comment["path"], comment["position"], comment["body"]) for comment in comments]

    def reactions_to(self, comment):
        return [
            each["content"] for each in self.call("maya", "GET", f"/issues/comments/{comment['id']}/reactions") or ()
        ]

    def own_statuses(self, commit):
        statuses = self.call("maya", "GET", f"/commits/{commit}/statuses")
        return [(each["context"], each["status"]) for each in statuses if each["creator"]["login"] == BOT]

    def await_head(self, number, commit):
        """Gitea moves a pull request some time after the push."""
        until(lambda: self.call("maya", "GET", f"/git/refs/pull/{number}/head")[0]["object"]["sha"] == commit)

    def clone(self, folder):
        return Repo.clone(self.url_for("maya"), folder)
