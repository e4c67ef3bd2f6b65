"""Sends the notices and pull requests that wait in the outbox."""

import json
from collections.abc import Mapping
from typing import TypeVar

from remit.app import App
from remit.channels.channel import Channel, redact, secret
from remit.channels.pull_requests import pull_request_for
from remit.channels.registry import channels_for
from remit.display.translation import translator_for
from remit.domain import events
from remit.domain.errors import RemitError, ServiceBusy, ServiceRefused
from remit.domain.notice import Notice, PullCheck, PullRequest, Text
from remit.domain.secrets import redacted_document
from remit.domain.ticket import Ticket
from remit.domain.trigger import Source
from remit.domain.wording import printable
from remit.models import Models
from remit.settings.channels import CHANNELS
from remit.settings.user import Settings
from remit.store import StoreUnavailable
from remit.store.outbox import Unsent

Item = TypeVar("Item", Notice, PullRequest)

_MAX_WAIT_SECONDS = 3600
_MAX_TRIES = 80  # about three days
_MAX_CHECK_TRIES = 8  # Each may run the test suite.


async def send(app: App, channels: Mapping[Source, Channel], unsent: Unsent) -> RemitError | None:
    """Tries once. On failure it schedules a retry and returns the error."""
    item, outbox = unsent.item, app.store.outbox
    try:
        channel = channels.get(item.source)
        if channel is None:
            raise ServiceRefused(f"[{item.source}] is missing from config.toml.")
        if isinstance(item, Notice):
            await channel.send(_redacted(app, item))
        elif isinstance(item, PullCheck):
            await channel.check_pull(item)
        else:
            await _publish(app, channel, _redacted(app, item))
    except StoreUnavailable:
        raise
    except RemitError as error:
        retry_after = error.seconds if isinstance(error, ServiceBusy) else None
        base_wait = max(1, app.settings.limits.retry_seconds) * (1 if isinstance(error, ServiceBusy) else 15)
        wait = retry_after or min(base_wait * 2 ** min(unsent.tries, 16), _MAX_WAIT_SECONDS)
        most = _MAX_CHECK_TRIES if isinstance(item, PullCheck) else _MAX_TRIES
        outbox.tried(item.key, problem := printable(str(error)), again_in=wait if unsent.tries < most else None)
        if isinstance(item, PullRequest) and not isinstance(error, ServiceBusy):
            _report_refusal(app, item, problem)
        return error
    outbox.tried(item.key)
    return None


async def publish_now(app: App, ticket: Ticket) -> str | None:
    """Publishes a foreground run's pull request. Returns any error, and leaves the retry to a daemon."""
    request = pull_request_for(app, ticket)
    if request is None:
        return None
    app.store.outbox.add(request)
    channels = channels_for(app)
    try:
        error = await send(app, channels, Unsent(request, tries=0, due_at=0, error=""))
        return printable(str(error)) if error else None
    finally:
        for channel in channels.values():
            await channel.close()


async def _publish(app: App, channel: Channel, request: PullRequest) -> None:
    url, thread = await channel.publish(request)
    conversation = f"{channel.source}:{thread}"
    published = events.Published(url=url, thread=conversation, branch=request.branch, commit=request.commit)
    app.store.change(request.ticket, lambda ticket: [] if ticket.pull_request == published else [published])


def _report_refusal(app: App, request: PullRequest, problem: str) -> None:
    ticket = app.store.ticket(request.ticket)
    if ticket.reply_to:
        _ = translator_for(ticket.order.request)
        headline = _(
            "%(id)s is done on the branch %(branch)s, but its pull request could not be opened. I will keep trying.",
            id=ticket.id,
            branch=request.branch,
        )
        app.store.outbox.add(
            Notice.to(ticket.reply_to, f"{request.key}:refused", text=Text(headline=headline, quote=problem))
        )


def _redacted(app: App, item: Item) -> Item:
    """Agents are never given secrets, but one may be in the repository, in a forwarded variable or in their work."""
    escaped = (json.dumps(value, ensure_ascii=False)[1:-1] for value in _secrets(app.settings))
    cleaned = type(item).model_validate(redacted_document(json.loads(redact(item.model_dump_json(), escaped))))
    # Only the text is redacted, since an address that contains such a value must still work.
    return item.model_copy(update={name: value for name, value in cleaned if name in ("text", "title", "sections")})


def _secrets(settings: Settings) -> list[str]:
    tables = (*(getattr(settings, source) for source in CHANNELS), *settings.mcp.values())
    names = [value for table in tables if table for field, value in table if field.endswith("_env")]
    names += [name for repo in settings.repos.values() for name in repo.sandbox.env]
    values = (*Models(settings).secrets(), *map(secret, (*names, "REMIT_TOKEN")))
    return [value for value in values if value and len(value) >= 8]
