"""A strict GitLab on loopback, with one project in a subgroup: its REST API, and git over HTTP."""

import base64
import copy
import itertools
import json
import re
import subprocess
import threading
import time
from datetime import UTC, datetime
from email.utils import formatdate
from urllib.parse import parse_qsl, quote, urlsplit

from harness.git_http import serve_git
from harness.loopback import Exchange, LoopbackServer
from harness.repo import Repo

PROJECT, BOT = "Acme/Web/Shop", "remit-bot"
TOKEN, SECRET = "glpat-NotARealToken", "not-a-real-hook-secret"
_LEVELS = {BOT: 30, "maya": 40, "lin": 30, "sam": 20, "maya-fan": 10}
_ROOT = f"/api/v4/projects/{quote(PROJECT, '')}".lower()
_ITEM = r"/(issues|merge_requests)/(\d+)"


class _Exchange(Exchange):
    do_GET = do_PUT = Exchange.do_POST  # noqa: N815

    def date_time_string(self, timestamp=None):
        return formatdate(self.server.clock, usegmt=True)


def _user(name):
    return {"id": 1 + list(_LEVELS).index(name), "username": name}


class FakeGitLab(LoopbackServer):
    """Issues and merge requests are numbered apart. In this class's methods, !1 is 101."""

    source, project, token = "gitlab", PROJECT, TOKEN

    def __init__(self, folder):
        super().__init__()
        self.RequestHandlerClass = _Exchange
        self.folder, self.remote = folder, Repo(folder / f"{PROJECT}.git")
        self.remote.path.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", "--bare", "--template=", "-b", "main", self.remote.path], check=True)
        self.items, self.discussions, self.label_events, self.awards, self.traces = {}, {}, {}, {}, {}
        self.statuses, self.served = [], []
        self._ids, self._ahead, self._lock = itertools.count(1001), 0, threading.Lock()

    @property
    def clock(self):
        return time.time() + self._ahead

    @property
    def now(self):
        return datetime.fromtimestamp(self.clock, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def wait(self, seconds):
        self._ahead += seconds

    def settings(self, monkeypatch, hook=False):
        monkeypatch.setenv("GITLAB_TOKEN", TOKEN)
        monkeypatch.setenv("GITLAB_WEBHOOK_SECRET", SECRET)
        return {"url": self.origin, "handle": BOT} | ({"webhook_secret_env": "GITLAB_WEBHOOK_SECRET"} if hook else {})

    def host(self, repo):
        repo.git("push", str(self.remote.path), "main")
        repo.git("remote", "add", "origin", f"{self.origin}/{PROJECT}.git")

    def clone(self, folder):
        return Repo.clone(self.remote.path, folder)

    def open_issue(self, by, title="The total is wrong", body=None):
        return self._open("issues", by, title, body)

    def open_pull(self, by, branch, title="A change", body=None, base="main"):
        number = self._open("merge_requests", by, title, body)
        self.items[number] |= {"source_branch": branch, "target_branch": base}
        self.items[number] |= {"source_project_id": 7, "target_project_id": 7}
        return number

    def comment(self, number, by, body, **fields):
        note = self._note(number, by, body, **fields)
        self.wait(3)
        return note

    def add_label(self, number, by, name):
        self.items[number] |= {"labels": [name], "updated_at": self.now}
        event = {"id": next(self._ids), "action": "add", "user": _user(by), "label": {"name": name}}
        self.label_events[number] = [event | {"created_at": self.now}]

    def submit_review(self, number, by, body, comments):
        for path, line, text in comments:
            self._note(number, by, text, position={"new_path": path, "old_path": path, "new_line": line})
        self.comment(number, by, body)

    def set_status(self, commit, state, context="jenkins", description=None, by="lin"):
        state = {"failure": "failed"}.get(state, state)
        status = {"id": next(self._ids), "sha": commit, "name": context, "status": state, "description": description}
        self.statuses.append(status | {"author": _user(by), "allow_failure": False})
        return status

    def await_head(self, number, commit):
        assert self._item(number)["sha"] == commit

    def close_issue(self, number, by):
        self._item(number).update(state="closed", closed_at=self.now, closed_by=_user(by), updated_at=self.now)

    def merge(self, number, by):
        item, who = self._item(number), ("-c", f"user.name={by}", "-c", f"user.email={by}@example.com")
        tree = self.remote.git("merge-tree", "--write-tree", "main", item["sha"])
        commit = self.remote.git(*who, "commit-tree", "-p", "main", "-m", item["title"], tree)
        self.remote.git("update-ref", "refs/heads/main", commit)
        item.update(state="merged", merged_at=self.now, merge_user=_user(by), squash_commit_sha=commit)
        return commit

    def pull_requests(self):
        found = {number: self._item(number) for number in self.items if number > 100}
        return {
            n: {"title": it["title"], "body": it["description"], "branch": it["source_branch"]}
            for n, it in found.items()
        }

    def posted(self, number):
        return [note["body"] for note in self._own_notes(number) if not note["position"]]

    def inline_replies(self, number):
        notes = (note for note in self._own_notes(number) if note["position"])
        return [(note["position"]["new_path"], note["position"]["new_line"], note["body"]) for note in notes]

    def reactions_to(self, note):
        return self.awards.get(note["id"], [])

    def own_statuses(self, commit):
        own = (each for each in self.statuses if each["sha"] == commit and each["author"]["username"] == BOT)
        return [(each["name"], {"failed": "failure"}.get(each["status"], each["status"])) for each in own]

    def respond(self, exchange, raw):
        url, headers = urlsplit(exchange.path), {name.lower(): it for name, it in exchange.headers.items()}
        with self._lock:
            if url.path.startswith(f"/{PROJECT}.git/"):
                return exchange.send_whole(*self._git(exchange.command, url, headers, raw))
            given = dict(parse_qsl(url.query)) if exchange.command == "GET" else json.loads(raw)
            is_known = headers.get("authorization") == f"Bearer {TOKEN}"
            status, body = self._api(exchange.command, url.path.lower(), given) if is_known else (401, {})
            self.served.append((exchange.command, url.path, given, status, copy.deepcopy(body)))
        more = {}
        if isinstance(body, list):
            size, page = min(int(given.get("per_page", 20)), 3), int(given.get("page", 1))
            more = {"Link": '<https://gitlab.example/elsewhere>; rel="next"'} if page * size < len(body) else {}
            body = body[(page - 1) * size : page * size]
        return exchange.send_whole(status, body if isinstance(body, bytes) else json.dumps(body).encode(), more)

    def _git(self, method, url, headers, raw):
        if not base64.b64decode(headers.get("authorization", "")[6:]).endswith(f":{TOKEN}".encode()):
            return 401, b"", {"WWW-Authenticate": 'Basic realm="GitLab"'}
        return serve_git(self.folder, method, url, headers, raw)

    def _api(self, method, path, given):
        if path == "/api/v4/user":
            return 200, _user(BOT)
        line = f"{method} {path.removeprefix(_ROOT)}"
        if found := re.fullmatch(rf"(\w+) {_ITEM}(.*)", line):
            number = int(found[3]) + 100 * (found[2] == "merge_requests")
            return self._item_api(f"{method} {found[4]}", number, given) if number in self.items else (404, {})
        if found := re.fullmatch(r"GET /(issues|merge_requests)", line):
            items = (self._item(number) for number in self.items if (number > 100) == (found[1] != "issues"))
            items = (it for it in items if given.get("source_branch") in (None, it.get("source_branch")))
            return 200, [it for it in items if it["updated_at"][:19] >= given.get("updated_after", "")[:19]]
        if line == "POST /merge_requests":
            if any(it.get("source_branch") == given["source_branch"] for it in self.items.values()):
                return 409, {"message": ["Another open merge request already exists for this source branch"]}
            place = (given["source_branch"], given["title"], given["description"], given["target_branch"])
            return 201, self._item(self.open_pull(BOT, *place))
        if found := re.fullmatch(r"POST /statuses/(\w+)", line):
            is_valid = given["state"] in ("pending", "running", "success", "failed", "canceled")
            return (200, self.set_status(found[1], given["state"], given["name"], by=BOT)) if is_valid else (400, {})
        if found := re.fullmatch(r"GET /repository/commits/(\w+)/statuses", line):
            return 200, [status for status in self.statuses if status["sha"] == found[1]]
        if (found := re.fullmatch(r"GET /jobs/(\d+)/trace", line)) and int(found[1]) in self.traces:
            return 200, self.traces[int(found[1])].encode()
        if line == "GET /members/all":  # The query matches any part of a name.
            return 200, [_user(name) | {"access_level": it} for name, it in _LEVELS.items() if given["query"] in name]
        return (200, {"path_with_namespace": PROJECT, "default_branch": "main"}) if line == "GET " else (404, {})

    def _item_api(self, line, number, given):
        discussions = self.discussions[number]
        if line in ("GET ", "PUT "):
            self.items[number] |= given if line == "PUT " else {}
            return 200, self._item(number)
        if line in ("GET /discussions", "GET /resource_label_events"):
            return 200, discussions if "discussions" in line else self.label_events.get(number, [])
        if line == "POST /notes":
            return 201, self._note(number, BOT, given["body"])
        if found := re.fullmatch(r"POST /discussions/(\w+)/notes", line):
            return 201, self._note(number, BOT, given["body"], next(it for it in discussions if it["id"] == found[1]))
        if found := re.fullmatch(r"PUT /notes/(\d+)", line):
            note = next(note for note in self._own_notes(number) if note["id"] == int(found[1]))
            note.update(body=given["body"], updated_at=self.now)
            return 200, note
        if found := re.fullmatch(r"POST (?:/notes/(\d+))?/award_emoji", line):
            awards = self.awards.setdefault(int(found[1] or number), [])
            if given["name"] in awards:
                return 404, {"message": "404 Award Emoji Name has already been taken"}
            awards.append(given["name"])
            return 201, {}
        return 404, {}

    def _open(self, kind, by, title, body):
        first = 101 if kind == "merge_requests" else 1
        number = next(number for number in itertools.count(first) if number not in self.items)
        item = {"iid": number % 100, "title": title, "description": body, "state": "opened", "author": _user(by)}
        times = {"created_at": self.now, "updated_at": self.now}
        self.items[number] = item | times | {"web_url": f"{self.origin}/{PROJECT}/-/{kind}/{number % 100}"}
        self.discussions[number] = []
        return number

    def _item(self, number):
        item = self.items[number]
        if number > 100 and item["state"] == "opened":
            if item.get("sha") != (tip := self.remote.tip(item["source_branch"])):
                item |= {"sha": tip, "updated_at": self.now}
            self.remote.git("update-ref", f"refs/merge-requests/{item['iid']}/head", tip)
        return item

    def _note(self, number, by, body, discussion=None, **fields):
        if discussion is None:
            self.discussions[number].append(discussion := {"id": f"d{next(self._ids)}", "notes": []})
        position = discussion["notes"][0]["position"] if discussion["notes"] else None
        note = {"id": next(self._ids), "body": body, "author": _user(by), "system": False, "position": position}
        discussion["notes"].append(note := note | {"created_at": self.now, "updated_at": self.now} | fields)
        self.items[number]["updated_at"] = self.now
        return note

    def _own_notes(self, number):
        notes = (note for discussion in self.discussions[number] for note in discussion["notes"])
        return [note for note in notes if note["author"]["username"] == BOT]
