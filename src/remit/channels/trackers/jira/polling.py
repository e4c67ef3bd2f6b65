"""Polls a Jira project. The search only finds candidates: every event comes from reading its issue directly."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue, TypeAdapter, ValidationError

from remit.channels.channel import Polled
from remit.channels.trackers.jira.api import Api
from remit.channels.trackers.jira.events import IssueEvents
from remit.channels.trackers.jira.history import History
from remit.channels.trackers.jira.payloads import UNKNOWN, Issue, Linked, Named, Priority
from remit.channels.trackers.jira.text import digest
from remit.domain.frozen import Frozen
from remit.domain.trigger import Blocker, Incoming, Placement

_SEARCH_FIELDS = ("updated", "labels", "status", "priority", "assignee", "issuelinks")
_ISSUE_FIELDS = (*_SEARCH_FIELDS, "summary", "description", "creator", "comment")
_DEFAULT_PRIORITIES = ("Highest", "High", "Medium", "Low", "Lowest")


class IssueState(Frozen):
    """What the cursor stores about an issue."""

    updated: str = ""
    content: str = ""
    followed: bool = False
    offering: str = ""
    """The name of the issue's last handover."""
    edit: str | None = None
    taken: bool = False
    """This handover already has a ticket, so an edit is not a new request."""


@dataclass
class Poll:
    api: Api
    me: str
    followed: Collection[str]
    _seen: dict[str, IssueState] = field(default_factory=dict)
    _priorities: Sequence[Priority] = ()
    _done_statuses: set[str] | None = None

    async def since(self, cursor: JsonValue) -> Polled:
        table = self.api.table
        jql = f'project = "{table.project}" AND labels = "{table.label}" ORDER BY created ASC'
        found = {issue.key: issue for issue in await self.api.search(jql, _SEARCH_FIELDS)}
        self._priorities = await self.api.priorities()
        self._seen = _read_cursor(cursor)
        keys = [key for key in dict.fromkeys((*found, *self.followed)) if key.rpartition("-")[0] == table.project]
        placements, events = {}, {}
        for key in keys:
            result = found.get(key)
            issue = result if result and self._can_skip_read(result) else await self._read(key)
            if issue is None or issue.key != key:
                events[key] = await self._gone_events(key, project_visible=bool(found))
                continue
            placements[key] = await self._placement(issue)
            events[key] = [] if issue is result else await self._new_events(issue, placements[key])
        # A taken issue is remembered even if the search misses it, or an edit would become a second ticket.
        states = {key: seen.model_dump() for key, seen in self._seen.items() if key in events or seen.taken}
        ordered = [event for key in _blockers_first(keys, placements) for event in events[key]]
        return Polled(ordered, dict(states), list(placements.values()))

    def _can_skip_read(self, result: Issue) -> bool:
        """Whether the search result is enough. Not for live work, whose cancellation must not wait for the index."""
        seen, fields = self._seen.get(result.key, IssueState()), result.fields
        unchanged = bool(fields.updated) and fields.updated == seen.updated
        if result.key in self.followed:
            return fields.status.done and unchanged and seen.followed
        return fields.status.done or unchanged

    async def _read(self, key: str) -> Issue | None:
        return await self.api.issue(key, (*_ISSUE_FIELDS, *filter(None, [self.api.table.acceptance_field])))

    async def _gone_events(self, key: str, project_visible: bool) -> list[Incoming]:
        if key not in self.followed:
            return []
        if not project_visible:
            await self.api.project()  # Raises if the whole project is hidden, which is not a deletion.
        gone = Incoming(
            source="jira",
            key=f"{key}:cancelled:gone",
            kind="cancelled",
            thread=key,
            project=self.api.table.project,
            author=UNKNOWN,
            text="The issue was deleted, moved to another project or hidden from Remit.",
            url=self.api.issue_url(key),
        )
        return [gone]

    async def _new_events(self, issue: Issue, placement: Placement) -> list[Incoming]:
        key, seen = issue.key, self._seen.get(issue.key)
        followed, content = key in self.followed, _content_digest(issue)
        if seen and (seen.content, seen.followed) == (content, followed):
            return []
        if not (events := await self._events(issue)):
            return []
        history, edit = events.history, events.history.edit_since_handover
        handover, edit_name = history.handover.name, edit.name if edit else None
        # With no stored state, a followed issue's request is repeated only under the key that it must have had.
        taken = seen.offering == handover and (followed or seen.taken) if seen else followed and edit is not None
        self._seen[key] = IssueState(
            updated=issue.fields.updated,
            content=content,
            followed=followed,
            offering=handover,
            edit=edit_name,
            taken=taken,
        )
        fresh = []
        if history.labelled and not issue.fields.status.done and not taken:
            fresh.append(events.labelled(placement))
        if followed and history.labelled:
            fresh += [events.edited(edit)] if edit and taken and edit_name != (seen and seen.edit) else []
            fresh += events.messages()
        if followed and history.withdrawal:
            fresh.append(events.cancelled(*history.withdrawal))
        return fresh

    async def _events(self, issue: Issue) -> IssueEvents | None:
        """None if the issue changed meanwhile, as its text might get the wrong author. The next poll retries."""
        changelog, comments = await self.api.changelog(issue.key), await self.api.comments(issue.key)
        again = await self._read(issue.key)
        if again is None or _content_digest(again) != _content_digest(issue):
            return None
        if self._done_statuses is None:
            self._done_statuses = await self.api.done_statuses()
        history = History(self.api.table, self.me, issue, changelog, self._done_statuses)
        return IssueEvents(history, comments, self.api.issue_url(issue.key))

    async def _placement(self, issue: Issue) -> Placement:
        fields = issue.fields
        blockers = fields.blockers(self.api.table.link_type)
        return Placement(
            thread=issue.key,
            priority=_rank(fields.priority, self._priorities),
            assignee=fields.assignee.id if fields.assignee and fields.assignee.id != self.me else None,
            blockers=tuple([Blocker(thread=blocker.key, done=await self._is_done(blocker)) for blocker in blockers]),
        )

    async def _is_done(self, blocker: Linked) -> bool:
        if blocker.status and blocker.status.category:
            return blocker.status.done
        issue = await self.api.issue(blocker.key, ["status"])
        return issue is not None and issue.fields.status.done


def _read_cursor(cursor: JsonValue) -> dict[str, IssueState]:
    try:
        return TypeAdapter(dict[str, IssueState]).validate_python(cursor or {})
    except ValidationError:
        return {}


def _content_digest(issue: Issue) -> str:
    return digest(repr(issue.fields.model_dump(exclude={"issuelinks"})))


def _rank(priority: Named | None, scale: Sequence[Priority]) -> int:
    """Steps above the site's default priority, which is the middle one unless Jira names another."""
    scale = scale or [Priority(id=str(id), name=name) for id, name in enumerate(_DEFAULT_PRIORITIES, 1)]
    default = next((at for at, level in enumerate(scale) if level.is_default), len(scale) // 2)
    for at, level in enumerate(scale):
        if priority and (level.id == priority.id if priority.id else level.name == priority.name):
            return default - at
    return 0


def _blockers_first(keys: Sequence[str], placements: Mapping[str, Placement]) -> list[str]:
    """Orders the keys so that blockers come first. A cycle of links is cut where it closes."""
    ordered: dict[str, None] = {}
    unvisited, stack = set(keys), list(reversed(keys))
    while stack:
        if (key := stack[-1]) in unvisited:
            unvisited.remove(key)
            blockers = placements[key].blockers if key in placements else ()
            stack += [blocker.thread for blocker in reversed(blockers) if blocker.thread in unvisited]
        else:
            ordered[stack.pop()] = None
    return list(ordered)
