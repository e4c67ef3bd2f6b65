"""What a ticket's pull request says. A reviewer should be able to decide from it alone."""

from collections.abc import Iterator

from remit.app import App
from remit.channels.evidence import criteria_lines, gate_status, page_links, summaries
from remit.display.translation import Translator, translator_for
from remit.domain import events
from remit.domain.notice import Link, PullRequest, Section, Text
from remit.domain.ticket import Ticket
from remit.domain.wording import clipped, headline, listed
from remit.git.repository import NOTES
from remit.store.record import TicketRecord

_MAX_REQUEST = 2_000


def is_due(app: App, ticket: Ticket) -> bool:
    """Whether its pull request is still to be opened or updated."""
    is_wanted = ticket.status == "done" and ticket.mandate.deliver == "pr" and app.project_of(ticket.order.repo)
    is_published = ticket.pull_request and ticket.pull_request.commit == ticket.commit
    return bool(is_wanted and ticket.commit and ticket.delivered_on and not is_published)


def pull_request_for(app: App, ticket: Ticket) -> PullRequest | None:
    previous, project = ticket.pull_request, app.project_of(ticket.order.repo)
    if not (is_due(app, ticket) and project and ticket.commit and ticket.delivered_on):
        return None
    _, record = translator_for(ticket.order.request), TicketRecord.read(app.store, ticket.id)
    origin = app.store.triggers.get(ticket.mandate.trigger).event if ticket.mandate.trigger else None
    number = (ticket.thread or "").removeprefix(f"{project.forge}:{project.name.lower()}#")
    links = page_links(app, ticket, _)
    if origin and origin.url and not number.isdecimal():
        links = (Link(label=origin.thread, url=origin.url), *links)
    footer = _("%(id)s follows this pull request. Review it, or mention me, to ask for changes.", id=ticket.id)
    return PullRequest(
        key=f"{ticket.global_id}:pull:{ticket.commit}",
        source=project.forge,
        ticket=ticket.id,
        repo=ticket.order.repo,
        project=project.name,
        branch=ticket.delivered_on,
        commit=ticket.commit,
        replaces=previous.commit if previous and ticket.published_branch else None,
        target=ticket.order.target,
        title=headline(next(iter(summaries(record)), ticket.title), 72),
        sections=tuple(_sections(record, _)),
        text=Text(headline="", links=links, footer=footer),
        issue=int(number) if number.isdecimal() else None,
        closes=bool(origin and origin.post == "body" and not origin.pull),
        status=gate_status(app, ticket),
    )


def _sections(record: TicketRecord, _: Translator) -> Iterator[Section]:
    ticket = record.ticket
    asked = [(f"{ticket.mandate.requester} ({ticket.mandate.origin})", ticket.order.request)]
    # A request from elsewhere may have had fewer readers than the pull request has.
    forge = f"{(ticket.pull_request.thread if ticket.pull_request else '').partition(':')[0]}:"
    later = (heard for heard in record.all(events.Heard) if (heard.thread or "").startswith(forge))
    asked += ((heard.by, headline(heard.text, 200)) for heard in later)
    yield Section(title=_("Asked by %(who)s", who=asked[0][0]), text=clipped(asked[0][1], _MAX_REQUEST), is_quote=True)
    if asked[1:]:
        yield Section(title=_("Asked later"), facts=tuple(f"{who}: {what}" for who, what in asked[1:]))
    files = _("Changed: %(files)s", files=listed((f"`{path}`" for path in ticket.files), 20))
    yield Section(title=_("What changed"), text="\n\n".join([*dict.fromkeys(summaries(record)), files]))
    verify = f"git fetch origin {ticket.delivered_on} {NOTES}:{NOTES}\nremit verify {str(ticket.commit)[:12]}"
    yield Section(title=_("What is proven"), facts=tuple(criteria_lines(ticket.criteria, _)), commands=verify)
    # A commit on top of others is judged alone, so the caveats of those others still hold.
    staying = (outcome.caveats for outcome in ticket.outcomes if outcome.commit in ticket.commits)
    caveats = dict.fromkeys(caveat.text for each in (*staying, ticket.caveats) for caveat in each)
    yield Section(title=_("Caveats"), facts=tuple(caveats), text="" if caveats else _("None."))
