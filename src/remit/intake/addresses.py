"""Fetches the issues whose addresses are in a request of the user's own. The request stays as it was typed."""

import re
from dataclasses import replace

from remit.app import App
from remit.channels.channel import Discussion
from remit.channels.registry import channels_for
from remit.domain.errors import RemitError
from remit.domain.wording import clipped, headline, printable, quoted_post
from remit.tickets.task import Task

_ADDRESS = re.compile(
    r"https?://[\w.:-]+/[\w./?=&#%-]*(?:issues/|pulls?/|merge_requests/|work_items/|browse/|selectedIssue=)[\w/?=&#%-]+",
    re.ASCII,
)
_MAX_ISSUES, _MAX_POST_CHARS, _MAX_ISSUE_CHARS = 3, 20_000, 200_000


async def with_issues(app: App, task: Task) -> Task:
    """If one cannot be fetched, a request that says nothing else fails, and any other goes on without it."""
    words = (word for word in task.request.split() if "://" in word and len(word) < 1_000)
    addresses = list(dict.fromkeys(address for word in words for address in _ADDRESS.findall(word)))[:_MAX_ISSUES]
    for address in addresses:
        is_all = task.request.strip() == address
        try:
            if not (found := await _fetch(app, address)):
                continue
        except RemitError as error:
            if is_all:
                raise RemitError(f"{address} could not be fetched.\n{error}") from None
            task = replace(task, issues=(*task.issues, f"{address} could not be fetched: {error}"))
            continue
        title = printable(headline(found.title, 200)) if is_all else task.title
        task = replace(task, title=title, issues=(*task.issues, _as_text(address, found)))
    return task


async def _fetch(app: App, address: str) -> Discussion | None:
    found = None
    for channel in channels_for(app).values():
        try:
            found = found or await channel.discussion(address)
        finally:
            await channel.close()
    return found


def _as_text(address: str, discussion: Discussion) -> str:
    posts = (quoted_post(author, clipped(printable(text), _MAX_POST_CHARS)) for author, text in discussion.posts)
    return printable(clipped("\n\n".join([f"{address}\n{headline(discussion.title, 500)}", *posts]), _MAX_ISSUE_CHARS))
