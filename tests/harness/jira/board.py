"""One Jira project, and what people do in it. Its names and ids differ from Jira's defaults."""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

BOT = "robot"
CRITERIA = "customfield_10042"
PRIORITIES = {"7": "紧急", "2": "高", "9": "普通", "1": "低"}
STATUSES = {
    "Backlog": "new",
    "Blocked": "indeterminate",
    "In Review": "indeterminate",
    "处理中": "indeterminate",
    "Cancelled": "done",
    "Shipped": "done",
}


@dataclass
class Issue:
    key: str
    creator: str | None
    fields: dict
    changes: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    files: list = field(default_factory=list)
    blockers: list = field(default_factory=list)

    @property
    def status(self):
        return self.fields["status"]


class Board:
    """People are named by their ids. None is an anonymous user, and `automation` an app."""

    def __init__(self, flavor):
        self.flavor, self.cloud = flavor, flavor == "cloud"
        self.issues = {}
        self.index = None
        """What the search sees, while it lags."""
        self.statuses = dict(STATUSES)
        self.reachable = list(STATUSES)
        self._ids, self._keys, self._ticks = count(9995), count(1), count()

    def add(self, summary, description="", by="alice", labels=("remit",), **fields):
        key = f"SHOP-{next(self._keys)}"
        given = {"summary": summary, "description": self.text(description), "labels": list(labels)}
        usual = {"status": "Backlog", "priority": "普通", "assignee": None, "reporter": by, "updated": self.now()}
        self.issues[key] = Issue(key, by, usual | given | fields)
        return key

    def edit(self, key, by="alice", mark=None, **fields):
        issue = self.issues[key]
        fields = {name: self.text(it) if name in ("description", CRITERIA) else it for name, it in fields.items()}
        items = [self._item(name, issue.fields.get(name), value) for name, value in fields.items()]
        issue.fields |= fields | {"updated": self.now()}
        entry = {"id": self.id(), "created": issue.fields["updated"], "items": items}
        issue.changes.append(entry | self.user_as("author", by) | ({"historyMetadata": mark} if mark else {}))

    def label(self, key, by="alice"):
        self.edit(key, by, labels=[*self.issues[key].fields["labels"], "remit"])

    def unlabel(self, key, by="alice"):
        self.edit(key, by, labels=[label for label in self.issues[key].fields["labels"] if label != "remit"])

    def move(self, key, status, by="alice"):
        self.edit(key, by, status=status)

    def delete(self, key):
        del self.issues[key]

    def block(self, blocker, blocked):
        if blocker not in self.issues[blocked].blockers:
            self.issues[blocked].blockers.append(blocker)

    def comment(self, key, text, by="alice"):
        now = self.issues[key].fields["updated"] = self.now()
        comment = {"id": self.id(), "body": self.text(text), "created": now, "updated": now}
        self.issues[key].comments.append(comment | self.user_as("author", by) | self.user_as("updateAuthor", by))
        return self.issues[key].comments[-1]

    def edit_comment(self, key, comment, text, by="alice"):
        now = self.issues[key].fields["updated"] = self.now()
        comment |= {"body": self.text(text), "updated": now} | self.user_as("updateAuthor", by)

    def lag(self):
        self.index = deepcopy(self.issues)

    def status(self, key):
        return self.issues[key].status

    def bodies(self, key):
        """Remit's comments, as it sent them."""
        return [comment["body"] for comment in self.issues[key].comments if comment.get("author") == self.user(BOT)]

    def posted(self, key):
        """Remit's comments, as a reader sees them."""
        return [shown(body) for body in self.bodies(key)]

    def text(self, value):
        """Plain lines in the site's format, with `[~id]` for a mention."""
        if not self.cloud or not isinstance(value, str):
            return value or None
        lines = [[part for part in re.split(r"(\[~\w+\])", line) if part] for line in value.split("\n")]
        paragraphs = [{"type": "paragraph", "content": list(map(_inline, line))} for line in lines if line]
        return {"type": "doc", "version": 1, "content": paragraphs} if paragraphs else None

    def user(self, id):
        if self.cloud:
            kind = "app" if id == "automation" else "atlassian"
            return {"accountId": id, "displayName": id.title(), "accountType": kind}
        return {"name": id, "key": f"JIRAUSER{sum(id.encode())}", "displayName": id.title()}

    def user_as(self, role, id):
        return {role: self.user(id)} if id else {}

    def status_json(self, name):
        id = str(100 + list(self.statuses).index(name))
        return {"id": id, "name": name, "statusCategory": {"key": self.statuses[name]}}

    def id(self):
        return str(next(self._ids))

    def now(self):
        time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._ticks))
        return time.strftime("%Y-%m-%dT%H:%M:%S.000+0000")

    def _item(self, name, old, new):
        custom = name == CRITERIA
        item = {"field": "Done when" if custom else name, "fieldtype": "custom" if custom else "jira"}
        ids = [self.status_json(value)["id"] if name == "status" else None for value in (old, new)]
        strings = [" ".join(value) if isinstance(value, list) else value and shown(value) for value in (old, new)]
        values = dict(zip(("from", "to", "fromString", "toString"), ids + strings, strict=True))
        return item | values | ({"fieldId": name} if self.cloud else {})


def _inline(part):
    if found := re.fullmatch(r"\[~(\w+)\]", part):
        return {"type": "mention", "attrs": {"id": found[1], "text": f"@{found[1].title()}"}}
    return {"type": "text", "text": part}


def nodes(node):
    yield node
    for child in node.get("content", ()):
        yield from nodes(child)


def shown(body):
    if isinstance(body, dict):
        return "".join(node.get("text", "\n") for node in nodes(body)).strip()
    parts = re.split(r"\{noformat\}", body.replace("\u2060", "\0"))
    parts[::2] = [
        re.sub(r"\\(\W|_)|&#(\d+);", lambda match: match[1] or chr(int(match[2])), part) for part in parts[::2]
    ]
    return "".join(parts).replace("\0", "")
