"""Draining the outbox."""

import json
from collections.abc import Mapping
from typing import TypeVar

from remit.app import App
from remit.channels import phrases
from remit.channels.announcements import Announcer
from remit.channels.channel import Channel, ServiceBusy, ServiceRefused, secret
from remit.channels.registry import channels_for
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.notice import Notice, PullRequest, Text
from remit.domain.ticket import Ticket
from remit.domain.trigger import Source
from remit.domain.wording import printable
from remit.models import Models
from remit.settings.user import Settings
from remit.store import StoreUnavailable
from remit.store.outbox import Unsent

Item = TypeVar("Item", Notice, PullRequest)

_LONGEST_WAIT = 3600
_MOST_TRIES = 80  # about three days


async def send(app: App, channels: Mapping[Source, Channel], unsent: Unsent) -> RemitError | None:
    """One try. Returns what went wrong, if anything did; it is then tried again later."""
    item, outbox = unsent.item, app.store.outbox
    try:
        channel = channels.get(item.source)
        if channel is None:
            raise ServiceRefused(f"[{item.source}] is missing from config.toml.")
        if isinstance(item, Notice):
            await channel.send(_without_secrets(app, item))
        else:
            await _publish(app, channel, _without_secrets(app, item))
    except StoreUnavailable:
        raise
    except RemitError as error:
        asked = error.seconds if isinstance(error, ServiceBusy) else None
        first = max(1, app.settings.limits.retry_seconds) * (1 if isinstance(error, ServiceBusy) else 15)
        wait = asked or min(first * 2 ** min(unsent.tries, 16), _LONGEST_WAIT)
        outbox.tried(item.key, problem := printable(str(error)), again_in=wait if unsent.tries < _MOST_TRIES else None)
        if isinstance(item, PullRequest) and not isinstance(error, ServiceBusy):
            _tell_of_refusal(app, item, problem)
        return error
    outbox.tried(item.key)
    return None


async def publish_now(app: App, ticket: Ticket) -> str | None:
    """For a run in the foreground. What fails stays in the outbox, for a daemon."""
    request = Announcer(app, ticket).pull_request()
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
    published = events.Published(url=url, thread=f"github:{thread}", branch=request.branch, commit=request.commit)
    app.store.change(request.ticket, lambda ticket: [] if ticket.pull_request == published else [published])


def _tell_of_refusal(app: App, request: PullRequest, problem: str) -> None:
    ticket = app.store.ticket(request.ticket)
    if ticket.reply_to:
        lead = phrases.say("no_pull_request", ticket.order.request, id=ticket.id, branch=request.branch)
        app.store.outbox.add(
            Notice.to(ticket.reply_to, f"{request.key}:refused", text=Text(headline=lead, quote=problem))
        )


def _without_secrets(app: App, item: Item) -> Item:
    """Agents never hold these, but one may be in the repository, or in a variable that the user forwards."""
    text = item.model_dump_json()
    for value in _secrets(app.settings):
        text = text.replace(json.dumps(value, ensure_ascii=False)[1:-1], "[secret]")
    cleaned = type(item).model_validate_json(text)
    # Only the words: an address that happens to hold such a value must still be reached.
    return item.model_copy(update={name: it for name, it in cleaned if name in ("text", "title")})


def _secrets(settings: Settings) -> list[str]:
    tables = (settings.github, settings.jira, settings.feishu, settings.ci, *settings.mcp.values())
    names = [value for table in tables if table for field, value in table if field.endswith("_env")]
    names += [name for repo in settings.repos.values() for name in repo.sandbox.env]
    values = (*Models(settings).secrets(), *map(secret, (*names, "REMIT_TOKEN")))
    return [value for value in values if value and len(value) >= 8]
