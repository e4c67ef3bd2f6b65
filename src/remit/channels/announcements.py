"""The notices for a ticket's thread: a result, a question or a failure, and nothing while it runs.

Each notice's key comes from the ticket's state, so building them again after a restart sends nothing twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from remit.app import App
from remit.channels.registry import channel_class
from remit.display.labels import labels
from remit.display.translation import Translator, translator_for
from remit.domain import events
from remit.domain.criteria import Criteria
from remit.domain.notice import Link, Notice, PullRequest, Text
from remit.domain.question import Held, Question
from remit.domain.ticket import EXECUTOR, Ticket
from remit.domain.trigger import Source
from remit.domain.wording import clipped, headline, listed
from remit.store.record import TicketRecord

_MAX_DIFF = 20_000


@dataclass(frozen=True)
class Announcer:
    app: App
    ticket: Ticket

    def pull_request(self) -> PullRequest | None:
        """Returns the pull request that is still to be opened or updated, if any."""
        ticket, previous = self.ticket, self.ticket.pull_request
        project = self.app.github_project(ticket.order.repo)
        is_wanted = ticket.status == "done" and ticket.mandate.deliver == "pr"
        is_published = previous and previous.commit == ticket.commit
        if is_published or not (is_wanted and project and ticket.commit and ticket.delivered_on):
            return None
        text = self._result(translator_for(ticket.order.request))
        request = f"{ticket.mandate.requester} ({ticket.mandate.origin}): {headline(ticket.order.request, 500)}"
        return PullRequest(
            key=f"{ticket.global_id}:pull:{ticket.commit}",
            ticket=ticket.id,
            repo=ticket.order.repo,
            project=project,
            branch=ticket.delivered_on,
            commit=ticket.commit,
            replaces=previous.commit if previous and previous.branch == ticket.delivered_on else None,
            target=ticket.order.target,
            title=headline(self._summary() or ticket.title, 72),
            text=text.model_copy(update={"headline": f"{ticket.id} · {request}", "code": ""}),
        )

    def notices(self) -> Iterator[Notice]:
        ticket = self.ticket
        board_issue = next((thread for thread in ticket.threads if _is_on_a_board(thread)), None)
        if board_issue and ticket.attempt:
            yield Notice.to(board_issue, f"{ticket.global_id}:started:{ticket.follow_ups}", progress="started")
        if ticket.reply_to and (text := self._text(translator_for(ticket.order.request))):
            review = self._record.last(events.Reviewed) if ticket.latest.status == "done" else None
            key = f"{ticket.global_id}:{ticket.attempt}:{ticket.latest.status}"
            yield Notice.to(ticket.reply_to, key, text=text, attachments=review.attachments if review else ())
        if board_issue and ticket.card.finished:
            yield Notice.to(board_issue, f"{ticket.global_id}:finished:{ticket.follow_ups}", progress="finished")

    def _text(self, _: Translator) -> Text | None:
        ticket = self.ticket
        if ticket.question and ticket.question.held:
            return self._held(ticket.question, ticket.question.held, _)
        if ticket.question:
            return self._question(ticket.question, _)
        if ticket.unfinished:
            return self._unfinished_follow_up(_)
        if ticket.status in ("failed", "stopped"):
            return self._failure(_)
        # A result waits for its pull request, to link to it.
        return self._result(_) if ticket.delivered and ticket.status == "done" and not self.pull_request() else None

    def _question(self, question: Question, _: Translator) -> Text:
        granted = listed((*question.paths, *map(str, question.grants)), 50)
        choices = " / ".join(question.choices)
        return Text(
            headline=_("%(id)s needs your answer.", id=self.ticket.id),
            quote=question.text,
            facts=(_("Yes grants: %(what)s", what=granted),) if granted else (),
            code=clipped(question.detail, _MAX_DIFF),
            footer=_("Reply here with %(choices)s.", choices=choices) if choices else _("Reply here, and mention me."),
        )

    def _held(self, question: Question, held: Held, _: Translator) -> Text:
        """Where to look comes first, as a service with little room cuts the rest."""
        ticket = self.ticket
        facts = (
            question.text,
            _("The diff here may be cut. For all of it: remit diff %(id)s", id=ticket.id),
            *self._evidence(_),
        )
        footer = _(
            "Reply yes to approve it, or no to stop. To change the commit message quoted above, reply "
            "land --message TEXT. To send it back, mention me and say what should change."
        )
        return Text(
            headline=_("%(id)s is finished, and waits for approval.", id=ticket.id),
            quote=held.message,
            facts=facts,
            code=clipped(question.detail, _MAX_DIFF),
            links=self._page(_),
            footer=footer,
        )

    def _failure(self, _: Translator) -> Text:
        ticket = self.ticket
        if ticket.status == "failed":
            title = _("%(id)s failed, and nothing more has landed.", id=ticket.id)
        else:
            title = _("%(id)s was stopped, and nothing more has landed.", id=ticket.id)
        facts = (_("The work so far is on %(branch)s.", branch=ticket.branch),) if ticket.branch else ()
        return self._with_footer(Text(headline=title, quote=ticket.reason, facts=facts), _)

    def _unfinished_follow_up(self, _: Translator) -> Text:
        id, outcome = self.ticket.id, self.ticket.outcomes[-1]
        if outcome.status == "failed":
            title = _("The follow-up to %(id)s failed. The earlier work stays done.", id=id)
        else:
            title = _("The follow-up to %(id)s was stopped. The earlier work stays done.", id=id)
        kept = (_("The work so far is on %(branch)s.", branch=outcome.branch),) if outcome.branch else ()
        facts = (*_criteria(outcome.criteria, _), *kept)
        return self._with_footer(Text(headline=title, quote=outcome.reason, facts=facts), _)

    def _result(self, _: Translator) -> Text:
        ticket = self.ticket
        title = {
            "merge": _(
                "%(id)s is done, and merged into %(target)s as %(commit)s.",
                id=ticket.id,
                target=ticket.order.target,
                commit=(ticket.commit or "")[:7],
            ),
            "branch": _(
                "%(id)s is done on the branch %(branch)s, and not merged yet.", id=ticket.id, branch=ticket.branch
            ),
            "pr": _("%(id)s is done in a pull request, and not merged yet.", id=ticket.id),
            "report": _("%(id)s is done. Nothing was changed.", id=ticket.id),
        }[ticket.mandate.deliver]
        if ticket.mandate.read_only:
            return self._with_footer(Text(headline=title, quote=ticket.report or ""), _)
        facts = (*self._evidence(_), self._review_advice(_))
        links = (Link(label=_("Pull request"), url=ticket.pull_request.url),) if ticket.pull_request else ()
        text = Text(headline=title, quote=self._summary(), facts=facts, links=links, code="" if links else self._diff())
        return self._with_footer(text, _)

    def _evidence(self, _: Translator) -> Iterator[str]:
        ticket = self.ticket
        yield _("Changed: %(files)s", files=listed(ticket.files, 20))
        yield from _criteria(ticket.criteria, _)
        yield from (f"! {caveat.text}" for caveat in ticket.caveats)

    def _review_advice(self, _: Translator) -> str:
        mandate = self.ticket.mandate
        if mandate.deliver != "merge":
            return _("A person should review it before it is merged.")
        reasons = [] if self.ticket.criteria.verified.ok else [_("no check ran")]
        if mandate.actions:
            reasons.append(_("it was granted %(actions)s", actions=listed(mandate.actions)))
        if reasons:
            return _("A person should review it: %(why)s.", why="; ".join(reasons))
        return _("It needs no review beyond your usual one.")

    def _with_footer(self, text: Text, _: Translator) -> Text:
        """Adds where to find the evidence, and how to follow up."""
        id = self.ticket.id
        facts = (*text.facts, _("Evidence: remit show %(id)s", id=id))
        footer = _("Follow-ups in this thread go to %(id)s.", id=id)
        return text.model_copy(update={"facts": facts, "links": (*text.links, *self._page(_)), "footer": footer})

    def _page(self, _: Translator) -> tuple[Link, ...]:
        url = self.app.settings.intake.public_url
        return (Link(label=_("Evidence"), url=f"{url.rstrip('/')}/tickets/{self.ticket.id}"),) if url else ()

    def _diff(self) -> str:
        diff = self._record.diff
        if diff is None or not (path := self._record.blobs.path(diff.text)).exists():
            return ""
        with path.open(errors="replace", encoding="utf-8") as file:
            return file.read(_MAX_DIFF) + ("\n…" if file.read(1) else "")

    def _summary(self) -> str:
        claims = (event for event in self._record.current if isinstance(event, events.Finished))
        summaries = [claim.commit_text for claim in claims if claim.agent == EXECUTOR]
        return clipped(summaries[-1].strip(), 4_000) if summaries else ""

    @cached_property
    def _record(self) -> TicketRecord:
        return TicketRecord.read(self.app.store, self.ticket.id)


def _criteria(criteria: Criteria, _: Translator) -> Iterator[str]:
    for name, criterion in criteria:
        if name != "merged" and criterion.evidence:
            mark = {True: "✓", False: "✗", None: "–"}[criterion.ok]
            yield f"{mark} {labels(_).criteria[name].lower()}: {criterion.evidence}"


def _is_on_a_board(thread: str) -> bool:
    return channel_class(cast(Source, thread.partition(":")[0])).has_board
