"""One project on GitHub, and what people and CI do in it. Each action also makes its webhook deliveries."""

import hmac
import itertools
import json
import subprocess
import time
import uuid
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from harness.repo import Repo

PROJECT, BOT = "Acme/Shop", "remit-bot"
TOKEN, SECRET = "ghp_NotARealToken0123456789", "not-a-real-hook-secret"


@dataclass
class Delivery:
    event: str
    payload: str
    id: str

    def signed(self, secret=SECRET, form=False):
        """Returns its headers and its body."""
        body = (urlencode({"payload": self.payload}) if form else self.payload).encode()
        headers = {
            "content-type": "application/x-www-form-urlencoded" if form else "application/json",
            "x-github-event": self.event,
            "x-github-delivery": self.id,
            "x-hub-signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
        }
        return headers, body

    def to(self, url, **options):
        """Deliver it, or deliver it again. Returns the status."""
        headers, body = self.signed(**options)
        try:
            with build_opener(ProxyHandler({})).open(Request(url, body, headers), timeout=30) as response:
                return response.status
        except HTTPError as error:
            with error:
                return error.code


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class World:
    def __init__(self, folder):
        self.account = BOT
        """The token's login. An app's ends in `[bot]`."""
        self.fine_grained = False
        self.roles = {BOT: "write", "maya": "maintain", "lin": "write"}
        self.issue_events, self.reactions = {}, {}
        self.issues, self.pulls, self.logs, self.annotations, self.edits = {}, {}, {}, {}, {}
        self.comments, self.review_comments, self.reviews = [], [], []
        self.check_runs, self.workflow_runs, self.statuses = [], [], []
        self.deliveries = []
        self.folder = folder
        self.remote = Repo(folder / f"{PROJECT}.git")
        self.remote.path.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", "--bare", "--template=", "-b", "main", self.remote.path], check=True)
        self._ids = itertools.count(1001)
        self._ahead = 0

    def wait(self, seconds):
        self._ahead += seconds

    @property
    def clock(self):
        return time.time() + self._ahead

    @property
    def now(self):
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.clock))

    def posted(self, number):
        """What the token has written in a conversation."""
        return [
            post["body"]
            for post in self.comments
            if post["_number"] == number and post["user"]["login"] == self.account
        ]

    def open_issue(self, by, title="The total is wrong", body=None):
        issue = self._new_issue(by, title, body)
        self._deliver("issues", by, "opened", issue=issue)
        return issue["number"]

    def open_pull(self, by, branch, title="A change", body=None, base="main"):
        issue = self._new_issue(by, title, body)
        number = issue["number"]
        issue |= {"pull_request": {"merged_at": None}, "html_url": f"{self.origin}/{PROJECT}/pull/{number}"}
        self.pulls[number] = {"head": {"ref": branch, "repo": {"id": 1}}, "base": {"ref": base, "repo": {"id": 1}}}
        self.pulls[number] |= {"merged_at": None}
        self._deliver("pull_request", by, "opened", pull_request=self.pull(number))
        return number

    def pull(self, number):
        issue, pull = self.issues[number], self.pulls[number]
        if issue["state"] == "open":
            pull["head"]["sha"] = self.tip(pull["head"]["ref"])
            if pull["head"]["sha"]:
                self.remote.git("update-ref", f"refs/pull/{number}/head", pull["head"]["sha"])
        return (
            {name: it for name, it in issue.items() if name != "pull_request"} | {"merge_commit_sha": "f" * 40} | pull
        )

    def tip(self, branch):
        return self.remote.git("rev-parse", "-q", "--verify", f"refs/heads/{branch}", check=False) or None

    def comment(self, number, by, body):
        comment = self._post(by, body, number) | {"issue_url": f"{self.api_url}/repos/{PROJECT}/issues/{number}"}
        self.comments.append(comment)
        self._announce(comment, by, "created")
        return comment

    def review(self, number, by, body, state="CHANGES_REQUESTED"):
        review = self._post(by, body, number) | {"state": state, "submitted_at": self.now}
        del review["created_at"], review["updated_at"]
        self.reviews.append(review)
        self._announce(review, by, "submitted")
        return review

    def submit_review(self, number, by, body, comments):
        review = self.review(number, by, body)
        for path, line, text in comments:
            self.review_comment(number, by, text, path, line=line, pull_request_review_id=review["id"])

    def review_comment(self, number, by, body, path="src/cart.py", hunk="@@ -1 +1 @@\n+x = 1", drafted_for=0, **more):
        """One that was drafted as part of a review is stamped again when the review is submitted."""
        url = f"{self.api_url}/repos/{PROJECT}/pulls/{number}"
        comment = self._post(by, body, number) | {"path": path, "diff_hunk": hunk, "pull_request_url": url} | more
        self.wait(drafted_for)
        comment["updated_at"] = self.edits[comment["node_id"]]["publishedAt"] = self.now
        self.review_comments.append(comment)
        self._announce(comment, by, "created")
        return comment

    def edit(self, post, body, by=None):
        """A comment, a review, or an issue's number."""
        post = self.issues[post] if isinstance(post, int) else post
        by, changes = by or post["user"]["login"], {"body": {"from": post["body"]}}
        self.wait(1)
        post |= {"body": body} | ({"updated_at": self.now} if "updated_at" in post else {})
        self.edits[post["node_id"]] |= {"lastEditedAt": self.now, "editor": {"login": by}}
        self._announce(post, by, "edited", changes=changes)

    def delete(self, comment, by):
        self.comments.remove(comment)
        self._announce(comment, by, "deleted")

    def label(self, number, by):
        self.wait(1)
        self._announce(self.issues[number], by, "labeled")

    def add_label(self, number, by, name):
        self.issues[number]["labels"] = [label := {"name": name}]
        event = {"id": next(self._ids), "event": "labeled", "actor": user(by), "label": label, "created_at": self.now}
        self.issue_events[number] = [event]
        self._announce(self.issues[number], by, "labeled", label=label)

    def close_issue(self, number, by):
        self.issues[number] |= {"state": "closed", "closed_at": self.now}
        self._announce(self.issues[number], by, "closed")

    def await_head(self, number, commit):
        assert self.pull(number)["head"]["sha"] == commit
        self._announce(self.issues[number], "maya", "synchronize")

    def pull_requests(self):
        return {number: self.pull(number) | {"branch": pull["head"]["ref"]} for number, pull in self.pulls.items()}

    def inline_replies(self, number):
        own = (each for each in self.review_comments if each["user"]["login"] == self.account)
        return [(each["path"], each["line"], each["body"]) for each in own if each["_number"] == number]

    def reactions_to(self, comment):
        return sorted(self.reactions.get(f"issues/comments/{comment['id']}", ()))

    def own_statuses(self, commit):
        own = (each for each in self.statuses if each["sha"] == commit and each["context"].startswith("remit/"))
        return [(each["context"], each["state"]) for each in own]

    def close_pull(self, number, by):
        self.pull(number)
        self.close_issue(number, by)

    def merge(self, number, by):
        """Squashed, so the target gets a commit that Remit has never seen."""
        pull = self.pull(number)
        base, who = pull["base"]["ref"], ("-c", f"user.name={by}", "-c", f"user.email={by}@example.com")
        tree = self.remote.git("merge-tree", "--write-tree", base, pull["head"]["sha"])
        commit = self.remote.git(*who, "commit-tree", "-p", base, "-m", pull["title"], tree)
        self.remote.git("update-ref", f"refs/heads/{base}", commit)
        self.pulls[number] |= {"merged": True, "merged_at": self.now, "merge_commit_sha": commit, "merged_by": user(by)}
        self.close_pull(number, by)
        return commit

    def run_workflow(self, commit, conclusion, log="", annotations=(), again=None):
        """GitHub Actions, with one job. A run made `again` keeps its id and its suite, and gets a new job."""
        run = again or {"id": next(self._ids), "check_suite_id": next(self._ids), "run_attempt": 0, "name": "CI"}
        run |= {"head_sha": commit, "conclusion": conclusion, "run_attempt": run["run_attempt"] + 1}
        self.workflow_runs = [other for other in self.workflow_runs if other is not run] + [run]
        self.check_runs = [check for check in self.check_runs if check["check_suite"]["id"] != run["check_suite_id"]]
        job = self.run_check(commit, conclusion, "test", app="github-actions", suite=run["check_suite_id"])
        self.logs[job["id"]], self.annotations[job["id"]] = log, list(annotations)
        self._deliver("workflow_run", "github-actions[bot]", "completed", workflow_run=run)
        return run

    def run_check(self, commit, conclusion, name="lint", summary=None, app="other-ci", suite=None):
        common = {"head_sha": commit, "conclusion": conclusion, "app": {"slug": app, "name": app}}
        suite = {"id": suite or next(self._ids), "latest_check_runs_count": 1, **common}
        run = {"id": next(self._ids), "name": name, "output": {"summary": summary}, "check_suite": suite, **common}
        self.check_runs.append(run)
        self._deliver("check_run", f"{app}[bot]", "created", check_run=run | {"conclusion": None})
        self._deliver("check_run", f"{app}[bot]", "completed", check_run=run)
        self._deliver("check_suite", f"{app}[bot]", "completed", check_suite=suite)
        return run

    def set_status(self, commit, state, context="jenkins", description=None):
        status = {"id": next(self._ids), "sha": commit, "state": state, "context": context, "description": description}
        self.statuses = [other for other in self.statuses if (other["sha"], other["context"]) != (commit, context)] + [
            status
        ]
        self._deliver("status", "jenkins", None, **status)

    def ping(self):
        self._deliver("ping", "maya", None, zen="Keep it simple.")

    def _new_issue(self, by, title, body):
        number = len(self.issues) + 1
        self.issues[number] = self._post(by, body, number) | {"number": number, "title": title, "state": "open"}
        return self.issues[number]

    def _post(self, by, body, number):
        id, now = next(self._ids), self.now
        self.edits[f"N_{id}"] = {"id": f"N_{id}", "publishedAt": now, "lastEditedAt": None, "editor": None}
        post = {"id": id, "node_id": f"N_{id}", "user": user(by), "body": body, "created_at": now, "updated_at": now}
        # Even a stranger can be a "member": it is no permission.
        url = f"{self.origin}/{PROJECT}/issues/{number}#post-{id}"
        return post | {"html_url": url, "author_association": "MEMBER", "_number": number}

    def _announce(self, post, by, action, **more):
        number = post["_number"]
        issue = self.issues[number]
        issue["updated_at"] = self.now
        if post is issue and number not in self.pulls:
            self._deliver("issues", by, action, issue=issue, **more)
        elif "issue_url" in post:
            self._deliver("issue_comment", by, action, issue=issue, comment=post, **more)
        elif post is issue:
            self._deliver("pull_request", by, action, pull_request=self.pull(number), **more)
        elif "diff_hunk" in post:
            more |= {"comment": post, "pull_request": self.pull(number)}
            self._deliver("pull_request_review_comment", by, action, **more)
        else:  # Webhooks spell a review's state in lower case, and the API in capitals.
            more |= {"review": post | {"state": post["state"].lower()}, "pull_request": self.pull(number)}
            self._deliver("pull_request_review", by, action, **more)

    def _deliver(self, event, by, action, **payload):
        payload |= {"repository": {"full_name": PROJECT}, "sender": user(by)} | ({"action": action} if action else {})
        self.deliveries.append(Delivery(event, json.dumps(payload, ensure_ascii=False), str(uuid.uuid4())))
