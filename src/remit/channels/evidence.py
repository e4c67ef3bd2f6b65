"""A ticket's evidence, in words for a thread or a pull request."""

from collections.abc import Iterator

from remit.app import App
from remit.display.labels import labels
from remit.display.translation import Translator
from remit.domain import events
from remit.domain.criteria import Criteria
from remit.domain.notice import GATE_STATUS, CommitStatus, Link
from remit.domain.ticket import EXECUTOR, Ticket
from remit.domain.wording import clipped, counted
from remit.store.record import TicketRecord


def criteria_lines(criteria: Criteria, _: Translator) -> Iterator[str]:
    for name, criterion in criteria:
        if name != "merged" and criterion.evidence:
            mark = {True: "✓", False: "✗", None: "–"}[criterion.ok]
            yield f"{mark} {labels(_).criteria[name].lower()}: {criterion.evidence}"


def summaries(record: TicketRecord) -> list[str]:
    """The Executor's last words before each delivery, the oldest first."""
    found, last = [], ""
    for event in record.current:
        if isinstance(event, events.Finished) and event.agent == EXECUTOR:
            last = clipped(event.commit_text.strip(), 4_000)
        elif isinstance(event, events.Delivered) and last:
            found.append(last)
    return found


def page_url(app: App, ticket: Ticket) -> str | None:
    url = app.settings.intake.public_url
    return f"{url.rstrip('/')}/tickets/{ticket.id}" if url else None


def page_links(app: App, ticket: Ticket, _: Translator) -> tuple[Link, ...]:
    return (Link(label=_("Evidence"), url=url),) if (url := page_url(app, ticket)) else ()


def gate_status(app: App, ticket: Ticket) -> CommitStatus:
    """For the commit that the ticket delivered."""
    caveats = sum(not caveat.only_informs for caveat in ticket.caveats)
    words = "Passed the gate" if ticket.criteria.verified.ok else "In scope, and no check ran"
    words += f", with {counted(caveats, 'caveat')}" * bool(caveats)
    return CommitStatus(commit=str(ticket.commit), name=GATE_STATUS, ok=True, words=words, url=page_url(app, ticket))
