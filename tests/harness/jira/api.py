"""The REST resources, which reject the requests that the real ones reject."""

import json
import re
from email import message_from_bytes, policy

from harness.jira.board import BOT, CRITERIA, PRIORITIES, Board, nodes

PAGE = 2
MOST_CHARACTERS = 32_767
PERMISSIONS = "BROWSE_PROJECTS ADD_COMMENTS TRANSITION_ISSUES CREATE_ATTACHMENTS CREATE_ISSUES LINK_ISSUES"
_JQL = r'project = "(\w+)"(?: AND labels = "([^"]+)")? ORDER BY (created ASC|key DESC)'
_CHILDREN = {
    "doc": {"heading", "paragraph", "blockquote", "bulletList", "codeBlock"},
    "blockquote": {"paragraph"},
    "bulletList": {"listItem"},
    "listItem": {"paragraph"},
    "paragraph": {"text", "hardBreak", "mention"},
    "heading": {"text"},
    "codeBlock": {"text"},
}


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


def require(condition, message, status=400):
    if not condition:
        raise Refusal(status, message)


class Api(Board):
    """A resource is the method named after its verb and its path."""

    def __init__(self, flavor):
        super().__init__(flavor)
        self.permissions = set(PERMISSIONS.split())
        self.needs_resolution = False
        self.most_upload = 10 * 2**20
        self.pinged = []

    def get_myself(self, request):
        return self.user(BOT)

    def get_project(self, request, key):
        require(key == "SHOP" and "BROWSE_PROJECTS" in self.permissions, "No project could be found.", 404)
        types = [("Sub-task", True, -1), ("Epic", False, 1), ("任务", False, 0)]
        kinds = [{"id": str(n), "name": a, "subtask": b, "hierarchyLevel": c} for n, (a, b, c) in enumerate(types, 31)]
        return {"id": "1", "key": key, "name": "Shop", "issueTypes": kinds}

    def get_mypermissions(self, request):
        require("permissions" in request.query or not self.cloud, "The 'permissions' query parameter is required.")
        return {"permissions": {name: {"havePermission": name in self.permissions} for name in PERMISSIONS.split()}}

    def get_priority(self, request):
        return [{"id": id, "name": name} for id, name in PRIORITIES.items()]

    def get_priority_search(self, request):
        require(self.cloud, "Not found.", 404)
        return self._page(request, "values", self.get_priority(request))

    def get_status(self, request):
        return list(map(self.status_json, self.statuses))

    def get_search(self, request):
        require(not self.cloud, "The requested API has been removed. Use /rest/api/3/search/jql.", 410)
        return self._page(request, "issues", self._search(request))

    def get_search_jql(self, request):
        require(self.cloud, "Not found.", 404)
        found, start = self._search(request), int(request.query.get("nextPageToken", "p0")[1:])
        more = start + PAGE < len(found)
        page = [issue if "fields" in request.query else {"id": issue["id"]} for issue in found[start : start + PAGE]]
        return {"issues": page, "isLast": not more} | ({"nextPageToken": f"p{start + PAGE}"} if more else {})

    def get_issue(self, request, key):
        issue = self._issue(key)
        found, expand = self._json(issue, request, self.issues), request.query.get("expand", "")
        if "names" in expand:
            found["names"] = {CRITERIA: "Done when"}
        if "changelog" in expand:
            shown = issue.changes[::-1][:PAGE] if self.cloud else issue.changes
            found["changelog"] = {"startAt": 0, "total": len(issue.changes), "histories": shown}
        return found

    def get_issue_changelog(self, request, key):
        require(self.cloud, "Not found.", 404)
        return self._page(request, "values", self._issue(key).changes)

    def get_issue_comment(self, request, key):
        return self._page(request, "comments", self._issue(key).comments)

    def get_issue_transitions(self, request, key):
        return {"transitions": list(self._transitions(key, "transitions.fields" in request.query.get("expand", "")))}

    def post_issue_transitions(self, request, key):
        body = request.json
        chosen = next(
            (option for option in self._transitions(key, True) if option["id"] == body["transition"]["id"]), None
        )
        require(chosen, "The transition is not valid for this issue.")
        require(body.get("fields", {}).keys() == chosen["fields"].keys(), "Fill in the screen's fields, and no other.")
        self.edit(key, BOT, body.get("historyMetadata"), status=chosen["to"]["name"])
        self.issues[key].fields |= body.get("fields", {})

    def post_issue_comment(self, request, key):
        self._issue(key)
        self._permit("ADD_COMMENTS")
        comment = self.comment(key, self._checked(request.json["body"]), BOT)
        comment["visibility"] = request.json.get("visibility")
        return comment

    def post_issue_attachments(self, request, key):
        issue = self._issue(key)
        self._permit("CREATE_ATTACHMENTS")
        require(request.headers["X-Atlassian-Token"] == "no-check", "XSRF check failed", 403)
        require(len(request.body) <= self.most_upload, "The file is too large.", 413)
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        (part,) = message_from_bytes(head + request.body, policy=policy.HTTP).iter_parts()
        require(part.get_param("name", header="content-disposition") == "file", "The part must be named `file`.")
        issue.files.append((part.get_filename(), part.get_payload(decode=True)))
        return [{"id": self.id(), "filename": part.get_filename()}]

    def post_issue(self, request):
        self._permit("CREATE_ISSUES")
        fields = request.json["fields"]
        require(fields["project"] == {"key": "SHOP"}, "A valid project is required.")
        require(fields["issuetype"] in ({"id": "33"}, {"name": "任务"}), "A valid issue type is required.")
        require(re.fullmatch(r".{1,255}", fields["summary"]), "The summary must be one line of 255 characters at most.")
        key = self.add(fields["summary"], self._checked(fields["description"]), BOT, fields.get("labels", ()))
        return {"id": key.partition("-")[2], "key": key}

    def post_issuelink(self, request):
        self._permit("LINK_ISSUES")
        require(request.json["type"] == {"name": "Blocks"}, "No issue link type with that name was found.", 404)
        self.block(*(self._issue(request.json[end]["key"]).key for end in ("inwardIssue", "outwardIssue")))

    def _permit(self, permission):
        require(permission in self.permissions, "You do not have the permission.", 403)

    def _issue(self, key):
        seen = key in self.issues and "BROWSE_PROJECTS" in self.permissions
        require(seen, "Issue does not exist or you do not have permission to see it.", 404)
        return self.issues[key]

    def _search(self, request):
        jql = re.fullmatch(_JQL, request.query["jql"])
        require(jql, "Error in the JQL query.")
        if jql[1] != "SHOP" or "BROWSE_PROJECTS" not in self.permissions:
            require(self.cloud, f"The value '{jql[1]}' does not exist for the field 'project'.")
            return []
        index = self.issues if self.index is None else self.index
        found = [
            self._json(issue, request, index) for issue in index.values() if jql[2] in (None, *issue.fields["labels"])
        ]
        return found[::-1] if "DESC" in jql[3] else found

    def _page(self, request, name, items):
        start = int(request.query.get("startAt", 0))
        return {"startAt": start, "maxResults": PAGE, "total": len(items), name: items[start : start + PAGE]}

    def _json(self, issue, request, issues):
        def link(end, other):
            linked = {"key": other.key, "fields": {"status": self.status_json(other.status)}}
            return {"type": {"name": "Blocks", "inward": "is blocked by", "outward": "blocks"}, end: linked}

        own = issue.fields
        links = [link("inwardIssue", other) for other in issues.values() if other.key in issue.blockers]
        links += [link("outwardIssue", other) for other in issues.values() if issue.key in other.blockers]
        people = {"creator": issue.creator, "assignee": own["assignee"], "reporter": own["reporter"]}
        fields = own | {role: id and self.user(id) for role, id in people.items()}
        fields |= {
            "status": self.status_json(issue.status),
            "priority": next(({"id": id, "name": it} for id, it in PRIORITIES.items() if it == own["priority"]), None),
            "issuelinks": links,
            "attachment": [{"filename": name} for name, _ in issue.files],
            "comment": {"total": len(issue.comments), "comments": issue.comments[:PAGE]},
        }
        wanted = request.query.get("fields", ",".join(fields)).split(",")
        return {
            "id": issue.key.partition("-")[2],
            "key": issue.key,
            "fields": {name: fields.get(name) for name in wanted},
        }

    def _transitions(self, key, with_fields):
        status, number = self._issue(key).status, key.partition("-")[2]
        for name in self.reachable if "TRANSITION_ISSUES" in self.permissions else ():
            to = self.status_json(name)
            choices = [{"id": "1", "name": "Won't Do"}, {"id": "2", "name": "Fixed"}]
            asks = with_fields and self.needs_resolution and self.statuses[name] == "done"
            screen = {"resolution": {"required": True, "allowedValues": choices}} if asks else {}
            if name != status:
                yield {"id": number + to["id"], "name": f"To {name}", "to": to, "fields": screen}

    def _checked(self, body):
        require(isinstance(body, dict if self.cloud else str), "The text is in the other API's format.")
        text = json.dumps(body, ensure_ascii=False, separators=",:") if self.cloud else body
        require(len(text.encode("utf-16-le")) // 2 <= MOST_CHARACTERS, "CONTENT_LIMIT_EXCEEDED")
        if not self.cloud:
            # Mentions are found in the raw markup, inside blocks of code too.
            self.pinged += re.findall(r"\[[~@]([^\\,]+?)\]", body)
            return body
        require((body["type"], body["version"]) == ("doc", 1), "INVALID_INPUT")
        for node in nodes(body):
            kinds, allowed = {child["type"] for child in node.get("content", ())}, _CHILDREN.get(node["type"], set())
            require(kinds <= allowed and node.get("text") != "", "INVALID_INPUT")
            self.pinged += [node["attrs"]["id"]] if node["type"] == "mention" else []
        return body
