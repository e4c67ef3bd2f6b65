"""One look at the board. The search only says where to look: every event comes from a direct read of its issue."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue, TypeAdapter, ValidationError

from remit.channels.channel import Polled
from remit.channels.trackers.jira.events import Events
from remit.channels.trackers.jira.history import History
from remit.channels.trackers.jira.shapes import UNKNOWN, Issue, Linked, Named, Priority
from remit.channels.trackers.jira.site import Site
from remit.channels.trackers.jira.text import digest
from remit.domain.frozen import Frozen
from remit.domain.trigger import Blocker, Incoming, Placement

_PLACING = ("updated", "labels", "status", "priority", "assignee", "issuelinks")
_READING = (*_PLACING, "summary", "description", "creator", "comment")
_STOCK_PRIORITIES = ("Highest", "High", "Medium", "Low", "Lowest")


class Seen(Frozen):
    """The cursor's note of an issue."""

    updated: str = ""
    content: str = ""
    followed: bool = False
    offering: str = ""
    edit: str | None = None
    taken: bool = False
    """This offering has had its ticket, so an edit is no new request."""


@dataclass
class Poll:
    site: Site
    me: str
    followed: Collection[str]
    _seen: dict[str, Seen] = field(default_factory=dict)
    _priorities: Sequence[Priority] = ()
    _done_statuses: set[str] | None = None

    async def since(self, cursor: JsonValue) -> Polled:
        table = self.site.table
        jql = f'project = "{table.project}" AND labels = "{table.label}" ORDER BY created ASC'
        found = {it.key: it for it in await self.site.search(jql, _PLACING)}
        self._priorities = await self.site.priorities()
        self._seen = _notes(cursor)
        keys = [key for key in dict.fromkeys((*found, *self.followed)) if self._is_here(key)]
        placements, events = {}, {}
        for key in keys:
            hint = found.get(key)
            issue = hint if hint and self._is_quiet(hint) else await self._read(key)
            if issue is None or issue.key != key:
                events[key] = await self._gone(key, board_shows=bool(found))
                continue
            placements[key] = await self._placement(issue)
            events[key] = [] if issue is hint else await self._news(issue, placements[key])
        # A note outlives a search that misses its issue, if it keeps an edit from becoming a second ticket.
        notes = {key: it.model_dump() for key, it in self._seen.items() if key in events or it.taken}
        ordered = [event for key in _blockers_first(keys, placements) for event in events[key]]
        return Polled(ordered, dict(notes), list(placements.values()))

    def _is_here(self, key: str) -> bool:
        return key.rpartition("-")[0] == self.site.table.project

    def _is_quiet(self, hint: Issue) -> bool:
        """Whether the search's word will do. Not for work in hand, whose cancellation must not wait for an index."""
        seen, fields = self._seen.get(hint.key, Seen()), hint.fields
        unchanged = bool(fields.updated) and fields.updated == seen.updated
        if hint.key in self.followed:
            return fields.status.done and unchanged and seen.followed
        return fields.status.done or unchanged

    async def _read(self, key: str) -> Issue | None:
        return await self.site.issue(key, (*_READING, *filter(None, [self.site.table.acceptance_field])))

    async def _gone(self, key: str, board_shows: bool) -> list[Incoming]:
        if key not in self.followed:
            return []
        if not board_shows:
            await self.site.project()  # To lose sight of the whole project is not to have each issue deleted.
        gone = Incoming(
            source="jira",
            key=f"{key}:cancelled:gone",
            kind="cancelled",
            thread=key,
            project=self.site.table.project,
            author=UNKNOWN,
            text="The issue was deleted, moved to another project or hidden from Remit.",
            url=self.site.page_of(key),
        )
        return [gone]

    async def _news(self, issue: Issue, placement: Placement) -> list[Incoming]:
        key, seen = issue.key, self._seen.get(issue.key)
        followed, content = key in self.followed, _content(issue)
        if seen and (seen.content, seen.followed) == (content, followed):
            return []
        if not (events := await self._events(issue)):
            return []
        history, edit = events.history, events.history.later_edit
        offering, edit_name = history.offering.name, edit.name if edit else None
        # With no note, a followed issue's request is repeated only under the key that it must have had.
        taken = seen.offering == offering and (followed or seen.taken) if seen else followed and edit is not None
        self._seen[key] = Seen(
            updated=issue.fields.updated,
            content=content,
            followed=followed,
            offering=offering,
            edit=edit_name,
            taken=taken,
        )
        news = []
        if history.labelled and not issue.fields.status.done and not taken:
            news.append(events.labelled(placement))
        if followed and history.labelled:
            news += [events.edited(edit)] if edit and taken and edit_name != (seen and seen.edit) else []
            news += events.messages()
        if followed and history.withdrawal:
            news.append(events.cancelled(*history.withdrawal))
        return news

    async def _events(self, issue: Issue) -> Events | None:
        """None if it changed meanwhile, when its text might be put down to the wrong author. The next poll has it."""
        changelog, comments = await self.site.changelog(issue.key), await self.site.comments(issue.key)
        again = await self._read(issue.key)
        if again is None or _content(again) != _content(issue):
            return None
        if self._done_statuses is None:
            self._done_statuses = {it.id for it in await self.site.statuses() if it.done}
        history = History(self.site.table, self.me, issue, changelog, self._done_statuses)
        return Events(history, comments, self.site.page_of(issue.key))

    async def _placement(self, issue: Issue) -> Placement:
        fields = issue.fields
        blockers = fields.blockers(self.site.table.link_type)
        return Placement(
            thread=issue.key,
            priority=_rank(fields.priority, self._priorities),
            assignee=fields.assignee.id if fields.assignee and fields.assignee.id != self.me else None,
            blockers=tuple([Blocker(thread=it.key, done=await self._is_done(it)) for it in blockers]),
        )

    async def _is_done(self, blocker: Linked) -> bool:
        if blocker.status and blocker.status.category:
            return blocker.status.done
        issue = await self.site.issue(blocker.key, ["status"])
        return issue is not None and issue.fields.status.done


def _notes(cursor: JsonValue) -> dict[str, Seen]:
    try:
        return TypeAdapter(dict[str, Seen]).validate_python(cursor or {})
    except ValidationError:
        return {}


def _content(issue: Issue) -> str:
    return digest(repr(issue.fields.model_dump(exclude={"issuelinks"})))


def _rank(priority: Named | None, scale: Sequence[Priority]) -> int:
    """Steps above the site's default priority, which is the middle one unless Jira names another."""
    scale = scale or [Priority(id=str(id), name=name) for id, name in enumerate(_STOCK_PRIORITIES, 1)]
    default = next((at for at, it in enumerate(scale) if it.is_default), len(scale) // 2)
    for at, it in enumerate(scale):
        if priority and (it.id == priority.id if priority.id else it.name == priority.name):
            return default - at
    return 0


def _blockers_first(keys: Sequence[str], placements: Mapping[str, Placement]) -> list[str]:
    """People can link issues in a cycle, which is cut where it closes."""
    ordered: dict[str, None] = {}
    unvisited, stack = set(keys), list(reversed(keys))
    while stack:
        if (key := stack[-1]) in unvisited:
            unvisited.remove(key)
            blockers = placements[key].blockers if key in placements else ()
            stack += [it.thread for it in reversed(blockers) if it.thread in unvisited]
        else:
            ordered[stack.pop()] = None
    return list(ordered)
