"""The API's endpoints, with the defaults that catch a careless client."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from harness.github.world import PROJECT, user

ROUTES = []
REPO = f"/repos/{PROJECT}"


@dataclass
class Answer(Exception):
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Listing:
    items: list
    inside: str = ""


def refusal(status, message):
    return Answer(status, {"message": message})


def route(method, pattern):
    def register(function):
        ROUTES.append((method, re.compile(pattern, re.IGNORECASE), function))
        return function

    return register


def _found(table, number):
    if int(number) not in table:
        raise refusal(404, "Not Found")
    return table[int(number)]


def _fitting(given, name, most, required=True):
    if (
        not isinstance(given.get(name, ""), str)
        or len(given.get(name, "")) > most
        or (required and not given.get(name))
    ):
        raise refusal(422, f"Validation Failed: {name} is missing or too long (maximum is {most} characters)")
    return given.get(name)


def _recent(items, query):
    if "since" in query and not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", query["since"]):
        raise refusal(422, "The since parameter needs to be in ISO 8601 format")
    items = [item for item in items if item["updated_at"] >= query.get("since", "")]
    order = f"{query.get('sort', 'created')}_at"
    return Listing(sorted(items, key=lambda item: (item[order], item["id"]), reverse=query.get("direction") == "desc"))


def _require_commit(hub, commit):
    checked = {result.get("head_sha") or result["sha"] for result in (*hub.check_runs, *hub.statuses)}
    if commit not in checked and hub.remote.git("cat-file", "-t", commit, check=False) != "commit":
        raise refusal(422, f"No commit found for SHA: {commit}")


def _require_checks(hub):
    if hub.fine_grained:
        raise refusal(403, "Resource not accessible by personal access token")


def _in_state(items, query):
    return [item for item in items if query.get("state", "open") in ("all", item["state"])]


@route("GET", "/user")
def whoami(hub, query):
    if hub.account.endswith("[bot]"):
        raise refusal(403, "Resource not accessible by integration")
    return user(hub.account)


@route("GET", "/users/([^/]+)")
def account(hub, query, login):
    if login not in hub.roles:
        raise refusal(404, "Not Found")
    return user(login)


@route("GET", REPO)
def project(hub, query):
    return {"full_name": PROJECT, "default_branch": "main", "permissions": {"push": hub.may_push}}


@route("GET", f"{REPO}/collaborators/([^/]+)/permission")
def permission(hub, query, login):
    if not hub.may_push:
        raise refusal(403, "Must have push access to view collaborator permission.")
    if login == "ghost":
        raise refusal(404, "ghost is not a user")
    role = hub.roles.get(unquote(login).lower(), "read")
    return {"role_name": role, "permission": {"maintain": "write", "triage": "read"}.get(role, role)}


@route("GET", f"{REPO}/issues")
def issues(hub, query):
    return _recent(_in_state(hub.issues.values(), query), query)


@route("GET", rf"{REPO}/issues/(\d+)")
def issue(hub, query, number):
    return _found(hub.issues, number)


@route("GET", f"{REPO}/issues/comments")
def all_comments(hub, query):
    return _recent(hub.comments, query)


@route("GET", rf"{REPO}/issues/(\d+)/comments")
def comments(hub, query, number):
    return Listing([post for post in hub.comments if post["_number"] == _found(hub.issues, number)["number"]])


@route("POST", rf"{REPO}/issues/(\d+)/comments")
def add_comment(hub, given, number):
    return Answer(201, hub.comment(_found(hub.issues, number)["number"], hub.account, _fitting(given, "body", 65_536)))


@route("PATCH", rf"{REPO}/issues/comments/(\d+)")
def edit_comment(hub, given, id):
    comment = _found({each["id"]: each for each in hub.comments}, id)
    hub.edit(comment, _fitting(given, "body", 65_536), hub.account)
    return comment


@route("POST", rf"{REPO}/(issues/(?:comments/)?\d+)/reactions")
def react(hub, given, post):
    hub.reactions.setdefault(post, set()).add(_fitting(given, "content", 8))
    return Answer(201, {})


@route("GET", rf"{REPO}/issues/(\d+)/events")
def issue_events(hub, query, number):
    return Listing(hub.issue_events.get(int(number), []))


@route("POST", rf"{REPO}/statuses/(\w+)")
def add_status(hub, given, commit):
    _require_commit(hub, commit)
    if given["state"] not in ("error", "failure", "pending", "success"):
        raise refusal(422, "Validation Failed: state")
    hub.set_status(commit, given["state"], given["context"], _fitting(given, "description", 140))
    return Answer(201, {})


@route("GET", rf"{REPO}/pulls/\d+/reviews/(\d+)")
def review(hub, query, id):
    return _found({each["id"]: each for each in hub.reviews}, id)


@route("GET", rf"{REPO}/pulls/(\d+)/comments")
def inline_comments(hub, query, number):
    return Listing([each for each in hub.review_comments if each["_number"] == int(number)])


@route("POST", rf"{REPO}/pulls/(\d+)/comments/(\d+)/replies")
def reply(hub, given, number, id):
    """A reply is a review of its own, and only a discussion's first comment takes one."""
    first = _found({each["id"]: each for each in hub.review_comments if "in_reply_to_id" not in each}, id)
    own = hub.review(int(number), hub.account, "", "COMMENTED")
    place = {"line": first["line"], "in_reply_to_id": first["id"], "pull_request_review_id": own["id"]}
    return Answer(201, hub.review_comment(int(number), hub.account, given["body"], first["path"], **place))


@route("GET", f"{REPO}/pulls")
def pulls(hub, query):
    _, qualified, branch = query.get("head", "").partition(":")
    found = [hub.pull(number) for number, it in hub.pulls.items() if not qualified or it["head"]["ref"] == branch]
    return Listing(_in_state(reversed(found), query))


@route("POST", f"{REPO}/pulls")
def open_pull(hub, given):
    title, body = _fitting(given, "title", 256), _fitting(given, "body", 65_536, required=False)
    head, base = _fitting(given, "head", 255), _fitting(given, "base", 255)
    if not (hub.tip(head) and hub.tip(base) and hub.remote.git("rev-list", f"{base}..{head}")):
        raise refusal(422, f"Validation Failed: No commits between {base} and {head}")
    if pulls(hub, {"head": f"acme:{head}"}).items:
        raise refusal(422, f"Validation Failed: A pull request already exists for acme:{head}.")
    return Answer(201, hub.pull(hub.open_pull(hub.account, head, title, body, base)))


@route("GET", rf"{REPO}/pulls/(\d+)")
def pull(hub, query, number):
    _found(hub.pulls, number)
    return hub.pull(int(number))


@route("PATCH", rf"{REPO}/pulls/(\d+)")
def update_pull(hub, given, number):
    _found(hub.pulls, number)
    if "title" in given:
        hub.issues[int(number)]["title"] = _fitting(given, "title", 256)
    hub.edit(int(number), _fitting(given, "body", 65_536), hub.account)
    return hub.pull(int(number))


@route("GET", f"{REPO}/pulls/comments")
def review_comments(hub, query):
    return _recent(hub.review_comments, query)


@route("GET", rf"{REPO}/pulls/(\d+)/reviews")
def reviews(hub, query, number):
    _found(hub.pulls, number)
    return Listing([review for review in hub.reviews if review["_number"] == int(number)])


@route("GET", rf"{REPO}/commits/(\w+)/check-runs")
def check_runs(hub, query, commit):
    _require_checks(hub)
    _require_commit(hub, commit)
    runs = (run for run in hub.check_runs if run["head_sha"] == commit)
    return Listing([run | {"check_suite": {"id": run["check_suite"]["id"]}} for run in runs], "check_runs")


@route("GET", rf"{REPO}/commits/(\w+)/status")
def statuses(hub, query, commit):
    _require_commit(hub, commit)
    statuses = (status for status in hub.statuses if status["sha"] == commit)
    return Listing([{name: it for name, it in status.items() if name != "sha"} for status in statuses], "statuses")


@route("GET", f"{REPO}/actions/runs")
def workflow_runs(hub, query):
    wanted = {name: query[name] for name in ("head_sha", "check_suite_id") if name in query}
    runs = [run for run in hub.workflow_runs if all(str(run[name]) == it for name, it in wanted.items())]
    return Listing(runs, "workflow_runs")


@route("GET", rf"{REPO}/actions/runs/(\d+)/jobs")
def jobs(hub, query, id):
    suite = _found({run["id"]: run for run in hub.workflow_runs}, id)["check_suite_id"]
    runs = (run for run in hub.check_runs if run["check_suite"]["id"] == suite)
    return Listing([{name: run[name] for name in ("id", "head_sha", "name", "conclusion")} for run in runs], "jobs")


@route("GET", rf"{REPO}/check-runs/(\d+)/annotations")
def annotations(hub, query, id):
    _require_checks(hub)
    return Listing(hub.annotations.get(int(id), []))


@route("GET", rf"{REPO}/actions/jobs/(\d+)/logs")
def log(hub, query, id):
    _found(hub.logs, id)
    return Answer(302, headers={"Location": f"{hub.origin}/storage/{id}"})


@route("POST", "/graphql")
def graphql(hub, given):
    ids = given["variables"]["ids"]
    if len(ids) > 100 or "nodes(ids: $ids)" not in given["query"]:
        return {"errors": [{"message": "You may not provide more than 100 node ids"}]}
    return {"data": {"nodes": [hub.edits.get(id) for id in ids]}}
