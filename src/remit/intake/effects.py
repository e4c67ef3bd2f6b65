"""Applies intake's decisions to the board. Each method returns the id of the ticket concerned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from remit.app import App
from remit.channels.registry import channel_class
from remit.display.translation import translator_for
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.notice import Notice, PullCheck, Text
from remit.domain.question import commit_message_in
from remit.domain.ticket import Ticket
from remit.domain.trigger import Incoming, Kind
from remit.domain.wording import clipped, listed, printable
from remit.settings.intake import Rule
from remit.store import StoreUnavailable
from remit.tickets import answers, review

_MAX_CONTEXT_MESSAGES = 30  # for each ticket, so that a busy thread cannot fill its context or run up its cost
_MAX_CONTEXT_LENGTH = 4_000
_STANDINGS: dict[Kind, events.Standing] = {"ci_failed": "ci", "conflicted": "conflict"}


@dataclass(frozen=True)
class Effects:
    app: App
    trigger: str
    event: Incoming

    @property
    def author(self) -> str:
        return f"{self.event.author or 'someone'} ({self.event.source})"

    def open(self, opened: events.Opened) -> str:
        self._react()
        return self.app.store.open(opened).id

    def follow_up(self, id: str) -> str:
        """Adds the request to the ticket. One that has ended goes back on the board, with the same mandate."""
        self._react()
        heard = self._heard(_STANDINGS.get(self.event.kind, "request"))
        return self.app.store.change(id, lambda ticket: ticket.events_for_request(heard))[0].id

    def add_context(self, ticket: Ticket) -> str:
        if ticket.is_live and self.event.kind in ("message", "edit") and self.event.text.strip():
            heard = self._heard("context")
            self.app.store.change(ticket.id, lambda current: [heard] if current.heard < _MAX_CONTEXT_MESSAGES else [])
        return ticket.id

    def answer(self, ticket: Ticket) -> str:
        question, event = ticket.question, self.event
        assert question
        self._react()
        choice = question.choice(event.own_words)
        if question.held and choice == "yes":
            # The message comes from the whole text, as the author's own words leave out what is in backticks.
            message = commit_message_in(event.own_words) and commit_message_in(event.text)
            self._or_reply(lambda: review.approve_landing(self.app, ticket.id, self.author, message, question))
        elif question.held and not choice:
            self._or_reply(lambda: review.send_back(self.app, ticket.id, self._heard("request"), question))
        else:
            answers.answer(self.app, ticket.id, event.own_words if choice else event.text, self.author, to=question)
        return ticket.id

    def refuse_approval(self, ticket: Ticket) -> str:
        _ = translator_for(ticket.order.request)
        headline = _(
            "Your rule may not deliver this work, so you cannot approve it. An operator can: remit land %(id)s",
            id=ticket.id,
        )
        self.reply(Text(headline=headline))
        return ticket.id

    def refuse_answer(self, ticket: Ticket, disallowed: Sequence[str]) -> str:
        _ = translator_for(ticket.order.request)
        headline = _(
            "Your rule cannot grant %(what)s. Reply no or defer, or have an operator run: remit answer %(id)s yes",
            id=ticket.id,
            what=listed(disallowed),
        )
        self.reply(Text(headline=headline))
        return ticket.id

    def stop(self, ticket: Ticket | None, refusal: str | None) -> str | None:
        """Earlier requests in the thread that are still undecided are stopped too."""
        store = self.app.store
        for earlier in store.triggers.pending(within=float("inf")):
            if earlier.event.conversation == self.event.conversation and int(earlier.id[2:]) < int(self.trigger[2:]):
                store.triggers.settle(earlier.model_copy(update={"decision": "stop", "reason": f"by {self.trigger}"}))
        if ticket:
            reason = f"stopped by {self.author}" + (f": {refusal}" if refusal else "")
            store.change(ticket.id, lambda current: current.events_to_stop(self.author, reason))
        elif refusal:
            _ = translator_for(self.event.text)
            self.reply(Text(headline=_("I have not started this."), quote=refusal))
        return ticket.id if ticket else None

    def merged(self, ticket: Ticket) -> str:
        merged = events.Merged(commit=self.event.commit)
        self.app.store.change(ticket.id, lambda current: [merged] if current.delivered_on else [])
        return ticket.id

    def give_up_on_ci(self, ticket: Ticket) -> str:
        if ticket.reply_to:
            _ = translator_for(ticket.order.request)
            text = Text(
                headline=_("CI is still red on %(id)s, and I will not retry again. A person should look.", id=ticket.id)
            )
            self.app.store.outbox.add(Notice.to(ticket.reply_to, f"{ticket.global_id}:ci:{ticket.commit}", text=text))
        return ticket.id

    def leave_conflict(self, ticket: Ticket, outside: Sequence[str]) -> str:
        _ = translator_for(ticket.order.request)
        headline = _(
            "This conflicts with %(target)s in %(files)s, which I may not change. A person should resolve that.",
            target=ticket.order.target,
            files=listed(outside),
        )
        self.reply(Text(headline=headline))
        return ticket.id

    def refuse_fork(self) -> None:
        _ = translator_for(self.event.text)
        self.reply(Text(headline=_("I cannot push to a fork. Push its branch to this repository, and ask me there.")))

    def check(self, rule: Rule, is_trusted: bool) -> None:
        event = self.event
        assert event.commit and event.pull
        request = PullCheck(
            key=f"check:{event.source}:{event.key}",
            source=event.source,
            thread=event.thread,
            repo=rule.repo,
            commit=event.commit,
            base=event.pull.base,
            author=event.author,
            checks=tuple(rule.checks),
            untrusted=not is_trusted,
        )
        self.app.store.outbox.add(request)

    def reply(self, text: Text, occasion: str = "reply") -> None:
        if self.event.thread and channel_class(self.event.source).can_reply:
            key = f"{occasion}:{self.event.source}:{self.event.key}"
            self.app.store.outbox.add(Notice.to(self.event.conversation, key, text=text))

    def _react(self) -> None:
        if (event := self.event).post:
            key = f"react:{event.source}:{event.key}"
            self.app.store.outbox.add(Notice.to(event.conversation, key, reacts_to=event.post))

    def _or_reply(self, decide: Callable[[], Ticket]) -> None:
        """An answer that cannot be used would fail at every retry, so its author is told instead."""
        try:
            decide()
        except StoreUnavailable:
            raise
        except RemitError as error:
            _ = translator_for(self.event.text)
            self.reply(Text(headline=_("I could not use this answer."), quote=str(error)))

    def _heard(self, standing: events.Standing) -> events.Heard:
        event = self.event
        by, text = {
            "ci": ("CI", f"{event.title or 'A check'} failed on {event.commit}. {event.url}"),
            "conflict": ("git", f"Resolve the conflicts with the target in {listed(event.paths, 50)}."),
        }.get(standing, (self.author, event.text))
        return events.Heard(
            by=by,
            standing=standing,
            text=printable(clipped(text, _MAX_CONTEXT_LENGTH) if standing == "context" else text),
            context="" if standing == "context" else printable(clipped(event.context, _MAX_CONTEXT_LENGTH * 3)),
            thread=event.conversation if standing == "request" else None,
            trigger=self.trigger,
            inline=event.inline if standing == "request" else (),
        )
