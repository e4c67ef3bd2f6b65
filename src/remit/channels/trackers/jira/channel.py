"""Jira as a channel."""

import asyncio
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from pydantic import JsonValue

from remit.app import App
from remit.channels.channel import ApiError, Channel, Discussion, Followed, Polled
from remit.channels.trackers.jira import workflow
from remit.channels.trackers.jira.api import Api
from remit.channels.trackers.jira.blocks import Block
from remit.channels.trackers.jira.history import History
from remit.channels.trackers.jira.markdown import own_words
from remit.channels.trackers.jira.payloads import Issue
from remit.channels.trackers.jira.polling import Poll
from remit.channels.trackers.jira.text import as_markdown, digest, shorten_to_fit
from remit.domain.errors import ServiceBusy, ServiceRefused
from remit.domain.events import Attachment
from remit.domain.notice import Notice, Text
from remit.domain.wording import listed, printable
from remit.settings.intake import Rule
from remit.settings.jira import Jira

_log = logging.getLogger(__name__)

_REQUIRED = {
    "BROWSE_PROJECTS": "Browse Projects",
    "ADD_COMMENTS": "Add Comments",
    "TRANSITION_ISSUES": "Transition Issues",
}
_OPTIONAL = {"CREATE_ATTACHMENTS": "attach demos", "CREATE_ISSUES": "create issues", "LINK_ISSUES": "link issues"}
_MAX_URL_LENGTH = 2000


class JiraChannel(Channel):
    source = "jira"
    table: Jira
    has_board = True

    def __init__(self, app: App, table: Jira) -> None:
        super().__init__(app, table)
        self.poll_seconds = table.poll_seconds
        self._api = Api(table)

    @classmethod
    def covers(cls, app: App, rule: Rule, project: str) -> bool:
        jira = app.settings.jira
        return jira is not None and jira.repo == rule.repo and project.casefold() == jira.project.casefold()

    async def poll(self, cursor: JsonValue, followed: Followed) -> Polled:
        me = await self._api.myself()
        return await Poll(self._api, me.id, followed.threads).since(cursor)

    async def discussion(self, address: str) -> Discussion | None:
        parts = urlsplit(address)
        found = re.search(r"(?:/browse/|selectedIssue=)([A-Za-z]\w*-[0-9]+)", f"{parts.path}?{parts.query}", re.ASCII)
        if not found:
            return None
        me, key = (await self._api.myself()).id, found[1].upper()
        if parts.netloc.lower() != urlsplit(self._api.issue_url(key)).netloc.lower():
            return None
        if (issue := await self._api.issue(key, ["summary", "description", "creator"])) is None:
            raise ServiceRefused(f"Jira shows Remit's account no issue {key}.\nCheck the address, and its permissions.")
        comments = ((comment.author, comment.body) for comment in await self._api.comments(key))
        posts = [(issue.fields.creator, issue.fields.description), *comments]
        return Discussion(
            issue.fields.summary, [(by.display_name or by.id, as_markdown(body, me)) for by, body in posts]
        )

    async def send(self, notice: Notice) -> None:
        me = (await self._api.myself()).id
        if (issue := await self._api.issue(notice.thread, ["attachment"])) is None:
            await self._api.project()
            return  # The issue was deleted, so there is nobody to tell.
        comments = await self._api.comments(issue.key) if notice.text else []
        # Any reply may repeat what a restricted request said. Attachments cannot be restricted.
        requests = (
            each for each in reversed(comments) if each.restriction and own_words(as_markdown(each.body, me))[1]
        )
        restriction = next((request.restriction for request in requests), {})
        files = [await self._attach(issue, file) for file in dict.fromkeys(notice.attachments) if not restriction]
        mark = digest(notice.key)
        if notice.text:
            blocks = [*_blocks(notice.text, files), Block("paragraph", f"remit {mark}")]
            own = (as_markdown(comment.body, me) for comment in comments if comment.author.id == me)
            if not any(body.endswith(blocks[-1].text) for body in own):
                await self._api.comment(issue.key, shorten_to_fit(blocks, self._api.body), restriction)
        if notice.progress:
            await self._move(issue.key, me, notice.progress, mark)

    async def check(self) -> str:
        me, project = await self._api.myself(), await self._api.project()
        missing = await self._api.missing_permissions([*_REQUIRED, *_OPTIONAL])
        who, key = printable(f"{me.display_name or me.id} ({me.id})"), self.table.project
        if needed := [_REQUIRED[name] for name in missing if name in _REQUIRED]:
            raise ServiceRefused(f"{who} lacks {listed(needed)} in {key}.\nGrant that in the project's permissions.")
        limits = f"; may not {listed(_OPTIONAL[name] for name in missing)}" if missing else ""
        return f"{who} in {key} ({printable(project.name)}), taking issues labelled {self.table.label}{limits}"

    async def close(self) -> None:
        await self._api.aclose()

    async def _attach(self, issue: Issue, attachment: Attachment) -> str:
        """Uploads the file. Returns a line for the comment, which is posted even if the upload fails."""
        name = _file_name(attachment)
        if all(file.filename != name for file in issue.fields.attachment):
            try:
                data = await asyncio.to_thread(self.app.store.blobs.path(attachment.blob).read_bytes)
                await self._api.attach(issue.key, name, attachment.media_type, data)
            except ApiError as error:
                return f"✗ {name} (HTTP {error.code})"
            except OSError as error:
                return f"✗ {name} ({error.strerror})"
        return f"📎 {name}"

    async def _move(self, key: str, me: str, progress: workflow.Progress, mark: str) -> None:
        api = self._api
        transition = workflow.choose(await api.transitions(key), progress, self.table)
        done_statuses = await api.done_statuses()
        # Jira has no conditional move, so these are read last, to keep the race with a person short.
        issue, changelog = await api.issue(key, ["status", "labels"]), await api.changelog(key)
        if not issue or not workflow.may_move(History(self.table, me, issue, changelog, done_statuses), progress, mark):
            return
        if not transition:
            _log.warning("%s stays where it is: its workflow has no transition for work that has %s.", key, progress)
            return
        try:
            await api.move(key, transition.id, workflow.required_fields(transition), mark)
        except ApiError as error:
            if error.code == 409:
                raise ServiceBusy(f"{key} was being moved by someone else.") from None
            if error.code not in (400, 422):  # The workflow's own rules, or a fault in how it is set up.
                raise
            _log.warning("%s stays where it is. %s", key, error)


def _blocks(text: Text, files: Sequence[str]) -> Iterator[Block]:
    yield Block("heading", " ".join(text.headline.split()))
    yield Block("quote", text.quote.strip())
    yield from (Block("item", item) for item in (*text.facts, *files))
    for link in text.links:
        if re.fullmatch(r"https?://[!-~]+", link.url) and len(link.url) <= _MAX_URL_LENGTH:
            yield Block("link", link.label.strip() or link.url, link.url)
        else:
            yield Block("paragraph", f"{link.label}: {link.url}")
    yield Block("code", text.code.rstrip("\n"), "diff")
    yield Block("paragraph", text.footer)


def _file_name(attachment: Attachment) -> str:
    """Includes a digest of the content, so that the issue's list of files shows whether it was uploaded."""
    path = PurePosixPath(re.sub(r"[^\w.-]+", "-", attachment.name)[-100:])
    return f"{path.stem}-{digest(attachment.blob)[:8]}{path.suffix}"
