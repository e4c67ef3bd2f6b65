"""The notices for a ticket's thread: a result, a question, a pause or a failure.

On a forge the ticket has one status comment, which becomes its result. An edit notifies nobody, so whatever needs a
person is a comment of its own.

Each notice's key comes from the ticket's state, so building them again after a restart sends nothing twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from remit.app import App
from remit.channels.channel import Channel
from remit.channels.evidence import criteria_lines, gate_status, page_links, summaries
from remit.channels.pull_requests import is_due
from remit.channels.registry import channel_class
from remit.display.translation import Translator, translator_for
from remit.domain import events
from remit.domain.notice import Link, Notice, Text
from remit.domain.question import Held, Question
from remit.domain.ticket import Ticket
from remit.domain.wording import clipped, headline, listed
from remit.settings import remotes
from remit.store.record import TicketRecord

_MAX_DIFF = 20_000


@dataclass(frozen=True)
class Announcer:
    app: App
    ticket: Ticket

    def notices(self) -> Iterator[Notice]:
        ticket, _ = self.ticket, translator_for(self.ticket.order.request)
        board_issue = next((thread for thread in ticket.threads if _channel_of(thread).has_board), None)
        if board_issue and ticket.attempt:
            yield Notice.to(board_issue, f"{ticket.global_id}:started:{ticket.follow_ups}", progress="started")
        if ticket.reply_to:
            yield from self._in_thread(ticket.reply_to, _)
        if board_issue and ticket.card.finished:
            yield Notice.to(board_issue, f"{ticket.global_id}:finished:{ticket.follow_ups}", progress="finished")

    def _in_thread(self, thread: str, _: Translator) -> Iterator[Notice]:
        ticket, text, status = self.ticket, self._text(_), self.ticket.latest.status
        key = f"{ticket.global_id}:{ticket.attempt}:{status}"
        outbox, prefix = self.app.store.outbox, f"{ticket.global_id}:status:"
        # A ticket whose ending was posted by a release with no status comments gets none afterwards.
        has_status_comment = _channel_of(thread).can_edit and (
            not (self._is_report or outbox.has(key)) or outbox.has_any(prefix)
        )
        is_result = has_status_comment and status == "done" and not self._is_report
        if has_status_comment and (state := text if is_result else self._progress(_)):
            version = f"{prefix}{ticket.attempt}:{status}:{ticket.follow_ups}:{ticket.card.finished}"
            pushed = gate_status(self.app, ticket) if is_result and ticket.order.in_pull_request else None
            # The first thread is told of the result too, where a later request came in another.
            for each in dict.fromkeys([thread, *([ticket.thread] if is_result and ticket.thread else [])]):
                if _channel_of(each).can_edit:
                    yield Notice.to(each, f"{version}:{each}", text=state, edits=self._status_comment, status=pushed)
        if text and not is_result:
            review = self._record.last(events.Reviewed) if status == "done" else None
            choices = ticket.question.choices if ticket.question else ()
            yield Notice.to(thread, key, text=text, attachments=review.attachments if review else (), choices=choices)
        if status == "waiting" and not ticket.question:
            yield Notice.to(thread, f"{ticket.global_id}:paused:{ticket.follow_ups}", text=self._paused(_))
        if text and not ticket.is_live:
            yield from self._inline_replies(_)

    def _progress(self, _: Translator) -> Text | None:
        ticket, id = self.ticket, self.ticket.id
        if ticket.latest.status in ("failed", "stopped"):
            words = _("%(id)s has ended unfinished. The reason is below.", id=id)
        elif ticket.status == "done":
            words = _("%(id)s is done. Nothing was changed.", id=id)
        elif ticket.question:
            words = _("%(id)s waits for an answer, below.", id=id)
        elif ticket.status in ("todo", "running"):
            cause = next(
                (each.standing for each in reversed(self._record.all(events.Heard)) if each.standing != "context"), ""
            )
            words = {
                "ci": _("%(id)s is working on the failure in CI.", id=id),
                "conflict": _("%(id)s is resolving a conflict with %(target)s.", id=id, target=ticket.order.target),
            }.get(cause) or _("%(id)s is working on this. Mention me with stop to end it.", id=id)
        else:
            return None
        return Text(headline=words, links=(*self._pull_request_link(_), *page_links(self.app, ticket, _)))

    def _paused(self, _: Translator) -> Text:
        """Only the first line of the reason: a command's output may follow it."""
        ticket = self.ticket
        return Text(
            headline=_("%(id)s has paused, with its work kept. I will keep trying.", id=ticket.id),
            quote=headline(ticket.reason, 500),
            footer=_("An operator can see more: remit show %(id)s", id=ticket.id),
        )

    def _inline_replies(self, _: Translator) -> Iterator[Notice]:
        """Each comment on a line is told of the first commit that passed the gate after it."""
        commit = None
        for entry in reversed(self._record.milestones):
            if isinstance(event := entry.event, events.Delivered):
                commit = event.commit
            elif isinstance(event, events.Heard) and event.thread:
                words = _("Addressed in %(commit)s.", commit=commit[:10]) if commit else _("I could not finish this.")
                for post in event.inline:
                    key = f"{self.ticket.global_id}:{event.trigger}:{post.id}:{bool(commit)}"
                    yield Notice.to(event.thread, key, text=Text(headline=words), inline=post)

    def _pull_request_link(self, _: Translator) -> tuple[Link, ...]:
        published = self.ticket.pull_request
        return (Link(label=_("Pull request"), url=published.url),) if published else ()

    @property
    def _status_comment(self) -> str:
        """With no pull request to sum them up, each follow-up has its own."""
        ticket = self.ticket
        is_one = ticket.pull_request or ticket.mandate.deliver == "pr" or ticket.order.in_pull_request
        return ticket.global_id if is_one else f"{ticket.global_id}:{ticket.follow_ups}"

    @property
    def _is_report(self) -> bool:
        return self.ticket.mandate.deliver == "report" or self.ticket.report is not None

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
        has_result = ticket.delivered and ticket.status == "done" and not is_due(self.app, ticket)
        return self._result(_) if has_result else None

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
            links=page_links(self.app, self.ticket, _),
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
        facts = (*criteria_lines(outcome.criteria, _), *kept)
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
        }["merge" if ticket.card.finished and not ticket.mandate.read_only else ticket.mandate.deliver]
        if ticket.mandate.read_only:
            return self._with_footer(Text(headline=title, quote=ticket.report or ""), _)
        links, facts = self._pull_request_link(_), tuple(self._evidence(_))
        if ticket.order.in_pull_request:
            title = _("%(id)s is done, and pushed here as %(commit)s.", id=ticket.id, commit=(ticket.commit or "")[:7])
        elif not (links and ticket.card.finished):
            facts += (self._review_advice(_),)
        if not (links or ticket.order.in_pull_request or remotes.is_url(ticket.order.repo)):
            facts += (_("The commit is in the checkout on Remit's machine. Nothing was pushed."),)
        text = Text(
            headline=title,
            quote=self._summary(),
            facts=facts,
            links=links,
            code="" if links else self._diff(),
        )
        return self._with_footer(text, _)

    def _evidence(self, _: Translator) -> Iterator[str]:
        ticket = self.ticket
        yield _("Changed: %(files)s", files=listed(ticket.files, 20))
        yield from criteria_lines(ticket.criteria, _)
        yield from (f"! {caveat.text}" for caveat in ticket.caveats)

    def _review_advice(self, _: Translator) -> str:
        mandate = self.ticket.mandate
        if mandate.deliver != "merge":
            return _("A person should review it before it is merged.")
        reasons = [] if self.ticket.criteria.verified.ok else [_("no check ran")]
        if mandate.actions:
            reasons.append(_("it was granted %(actions)s", actions=listed(mandate.actions)))
        if not all(caveat.only_informs for caveat in self.ticket.caveats):
            reasons.append(_("it has a caveat"))
        if reasons:
            return _("A person should review it: %(why)s.", why="; ".join(reasons))
        return _("It needs no review beyond your usual one.")

    def _with_footer(self, text: Text, _: Translator) -> Text:
        """Adds where to find the evidence, and how to follow up."""
        id = self.ticket.id
        facts = (*text.facts, _("Evidence: remit show %(id)s", id=id))
        footer = _("Follow-ups in this thread go to %(id)s.", id=id)
        return text.model_copy(
            update={"facts": facts, "links": (*text.links, *page_links(self.app, self.ticket, _)), "footer": footer}
        )

    def _summary(self) -> str:
        """A pull request is all of its deliveries. Elsewhere, the earlier ones have had their own notice."""
        every = summaries(self._record)
        return "\n\n".join(dict.fromkeys(every if self.ticket.pull_request else every[-1:]))

    def _diff(self) -> str:
        diff = self._record.diff
        if diff is None or not (path := self._record.blobs.path(diff.text)).exists():
            return ""
        with path.open(errors="replace", encoding="utf-8") as file:
            return file.read(_MAX_DIFF) + ("\n…" if file.read(1) else "")

    @cached_property
    def _record(self) -> TicketRecord:
        return TicketRecord.read(self.app.store, self.ticket.id)


def _channel_of(thread: str) -> type[Channel]:
    return channel_class(thread.partition(":")[0])
