"""The Jira channel."""

import asyncio
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from pydantic import JsonValue

from remit.app import App
from remit.channels.channel import Channel, Followed, Polled, ServiceBusy, ServiceRefused
from remit.channels.trackers.jira import workflow
from remit.channels.trackers.jira.blocks import Block
from remit.channels.trackers.jira.history import History
from remit.channels.trackers.jira.poll import Poll
from remit.channels.trackers.jira.shapes import Issue
from remit.channels.trackers.jira.site import Declined, Site
from remit.channels.trackers.jira.text import as_markdown, digest, fitted
from remit.domain.events import Attachment
from remit.domain.notice import Notice, Text
from remit.domain.wording import listed, printable
from remit.settings.jira import Jira

_log = logging.getLogger(__name__)

_NEEDED = {
    "BROWSE_PROJECTS": "Browse Projects",
    "ADD_COMMENTS": "Add Comments",
    "TRANSITION_ISSUES": "Transition Issues",
}
_OPTIONAL = {"CREATE_ATTACHMENTS": "attach demos", "CREATE_ISSUES": "create issues", "LINK_ISSUES": "link issues"}
_LONGEST_ADDRESS = 2000


class JiraChannel(Channel):
    source = "jira"

    def __init__(self, app: App, table: Jira) -> None:
        super().__init__(app)
        self.poll_seconds = table.poll_seconds
        self._table = table
        self._site = Site(table)

    async def poll(self, cursor: JsonValue, followed: Followed) -> Polled:
        me = await self._site.myself()
        return await Poll(self._site, me.id, followed.threads).since(cursor)

    async def send(self, notice: Notice) -> None:
        me = (await self._site.myself()).id
        if (issue := await self._site.issue(notice.thread, ["attachment"])) is None:
            await self._site.project()
            return  # The issue is gone, and with it whoever was to be told.
        files = [await self._attach(issue, it) for it in dict.fromkeys(notice.attachments)]
        mark = digest(notice.key)
        if notice.text:
            await self._comment(issue.key, me, [*_blocks(notice.text, files), Block("paragraph", f"remit {mark}")])
        if notice.progress:
            await self._move(issue.key, me, notice.progress, mark)

    async def examine(self) -> str:
        me, project = await self._site.myself(), await self._site.project()
        lacking = await self._site.lacking([*_NEEDED, *_OPTIONAL])
        who, key = printable(f"{me.display_name or me.id} ({me.id})"), self._table.project
        if needed := [_NEEDED[it] for it in lacking if it in _NEEDED]:
            raise ServiceRefused(f"{who} lacks {listed(needed)} in {key}.\nGrant that in the project's permissions.")
        limits = f"; may not {listed(_OPTIONAL[it] for it in lacking)}" if lacking else ""
        return f"{who} in {key} ({printable(project.name)}), taking issues labelled {self._table.label}{limits}"

    async def close(self) -> None:
        await self._site.aclose()

    async def _attach(self, issue: Issue, attachment: Attachment) -> str:
        """Returns a line for the comment, which must go out whether the file does or not."""
        name = _file_name(attachment)
        if all(it.filename != name for it in issue.fields.attachment):
            try:
                data = await asyncio.to_thread(self.app.store.blobs.path(attachment.blob).read_bytes)
                await self._site.attach(issue.key, name, attachment.media_type, data)
            except Declined as error:
                return f"✗ {name} (HTTP {error.status})"
            except OSError as error:
                return f"✗ {name} ({error.strerror})"
        return f"📎 {name}"

    async def _comment(self, key: str, me: str, blocks: Sequence[Block]) -> None:
        """The last block tells this comment from all others."""
        own = (as_markdown(it.body, me) for it in await self._site.comments(key) if it.author.id == me)
        if not any(it.endswith(blocks[-1].text) for it in own):
            await self._site.comment(key, fitted(blocks, self._site.body))

    async def _move(self, key: str, me: str, progress: workflow.Progress, mark: str) -> None:
        site = self._site
        transition = workflow.choose(await site.transitions(key), progress, self._table)
        done_statuses = {it.id for it in await site.statuses() if it.done}
        # Jira has no conditional move, so these come last, to leave a person the least time to get in between.
        issue, changelog = await site.issue(key, ["status", "labels"]), await site.changelog(key)
        if not issue or not workflow.may_move(
            History(self._table, me, issue, changelog, done_statuses), progress, mark
        ):
            return
        if not transition:
            _log.warning("%s stays where it is: its workflow has no transition for work that has %s.", key, progress)
            return
        try:
            await site.move(key, transition.id, workflow.screen_answers(transition), mark)
        except Declined as error:
            if error.status == 409:
                raise ServiceBusy(f"{key} was being moved by someone else.") from None
            if error.status not in (400, 422):  # The workflow's own rules, or a fault in how it is set up.
                raise
            _log.warning("%s stays where it is. %s", key, error)


def _blocks(text: Text, files: Sequence[str]) -> Iterator[Block]:
    yield Block("heading", " ".join(text.headline.split()))
    yield Block("quote", text.quote.strip())
    yield from (Block("item", it) for it in (*text.facts, *files))
    for link in text.links:
        if re.fullmatch(r"https?://[!-~]+", link.url) and len(link.url) <= _LONGEST_ADDRESS:
            yield Block("link", link.label.strip() or link.url, link.url)
        else:
            yield Block("paragraph", f"{link.label}: {link.url}")
    yield Block("code", text.code.rstrip("\n"), "diff")
    yield Block("paragraph", text.footer)


def _file_name(attachment: Attachment) -> str:
    """Named after its content too, so that the issue's list of files says whether it has arrived."""
    path = PurePosixPath(re.sub(r"[^\w.-]+", "-", attachment.name)[-100:])
    return f"{path.stem}-{digest(attachment.blob)[:8]}{path.suffix}"
