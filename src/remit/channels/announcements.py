"""What a ticket's state calls for in its thread: a result, a decision or a failure, and nothing while it works.

Each notice is keyed by that state, so working them out again after a restart sends nothing twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from remit.app import App
from remit.channels import phrases
from remit.domain import events
from remit.domain.notice import Link, Notice, PullRequest, Text
from remit.domain.ticket import EXECUTOR, Ticket
from remit.domain.wording import clipped, headline, listed

_MOST_DIFF = 20_000


@dataclass(frozen=True)
class Announcer:
    app: App
    ticket: Ticket

    def pull_request(self) -> PullRequest | None:
        ticket, before = self.ticket, self.ticket.pull_request
        project = self.app.github_project(ticket.order.repo)
        wanted = ticket.status == "done" and ticket.mandate.deliver == "pr"
        if not (wanted and project and ticket.commit and ticket.delivered_on) or (
            before and before.commit == ticket.commit
        ):
            return None
        text = self._result()
        asked = f"{ticket.mandate.requester} ({ticket.mandate.origin}): {headline(ticket.order.request, 500)}"
        return PullRequest(
            key=f"{ticket.mark}:pull:{ticket.commit}",
            ticket=ticket.id,
            repo=ticket.order.repo,
            project=project,
            branch=ticket.delivered_on,
            commit=ticket.commit,
            replaces=before.commit if before and before.branch == ticket.delivered_on else None,
            target=ticket.order.target,
            title=headline(self._summary or ticket.title, 72),
            text=text.model_copy(update={"headline": f"{ticket.id} · {asked}", "code": ""}),
        )

    def notices(self) -> Iterator[Notice]:
        ticket = self.ticket
        board = next((thread for thread in ticket.threads if thread.startswith("jira:")), None)
        if board and ticket.attempt:
            yield Notice.to(board, f"{ticket.mark}:started:{ticket.follow_ups}", progress="started")
        if ticket.reply_to and (text := self._text()):
            reviews = [it for it in self._history if isinstance(it, events.Reviewed)]
            shown = reviews[-1].attachments if reviews and ticket.status == "done" else ()
            key = f"{ticket.mark}:{ticket.attempt}:{ticket.status}"
            yield Notice.to(ticket.reply_to, key, text=text, attachments=shown)
        if board and ticket.card.finished:
            yield Notice.to(board, f"{ticket.mark}:finished:{ticket.follow_ups}", progress="finished")

    def _text(self) -> Text | None:
        ticket = self.ticket
        if ticket.question:
            return self._question()
        if ticket.status in ("failed", "stopped"):
            kept = (self._say("kept", branch=ticket.branch),) if ticket.branch else ()
            return self._with_trail(Text(headline=self._say(ticket.status), quote=ticket.reason, facts=kept))
        # A result waits for its pull request, to link to it.
        return self._result() if ticket.delivered and ticket.status == "done" and not self.pull_request() else None

    def _question(self) -> Text:
        question = self.ticket.question
        assert question
        granted = listed((*question.paths, *map(str, question.grants)), 50)
        return Text(
            headline=self._say("asks"),
            quote=question.text,
            facts=(self._say("grants", what=granted),) if granted else (),
            code=clipped(question.detail, _MOST_DIFF),
            footer=self._say("choose", choices=" / ".join(question.choices))
            if question.choices
            else self._say("reply"),
        )

    def _result(self) -> Text:
        ticket = self.ticket
        place = {"target": ticket.order.target, "commit": (ticket.commit or "")[:7], "branch": ticket.branch}
        lead = self._say("merged" if ticket.mandate.deliver == "merge" else ticket.mandate.deliver, **place)
        if ticket.mandate.read_only:
            return self._with_trail(Text(headline=lead, quote=ticket.report or ""))
        criteria = [
            f"{'✓' if it.ok else '–'} {self._say(name)}: {it.evidence}"
            for name, it in ticket.criteria
            if name != "merged"
        ]
        caveats = [f"! {caveat.text}" for caveat in ticket.caveats]
        facts = (self._say("changed", files=listed(ticket.files, 20)), *criteria, *caveats, self._advice())
        links = (Link(label=self._say("pull_request"), url=ticket.pull_request.url),) if ticket.pull_request else ()
        text = Text(headline=lead, quote=self._summary, facts=facts, links=links, code="" if links else self._diff())
        return self._with_trail(text)

    def _advice(self) -> str:
        ticket = self.ticket
        if ticket.mandate.deliver != "merge":
            return self._say("review")
        reasons = [self._say("unchecked")] if not ticket.criteria.verified.ok else []
        reasons += [self._say("granted", actions=listed(ticket.mandate.actions))] if ticket.mandate.actions else []
        return self._say("second_look", why="; ".join(reasons)) if reasons else self._say("no_review")

    def _with_trail(self, text: Text) -> Text:
        address = self.app.settings.intake.public_url
        page = (
            (Link(label=self._say("evidence_link"), url=f"{address.rstrip('/')}/tickets/{self.ticket.id}"),)
            if address
            else ()
        )
        trail = {"facts": (*text.facts, self._say("evidence")), "links": (*text.links, *page)}
        return text.model_copy(update={**trail, "footer": self._say("follow_up")})

    def _diff(self) -> str:
        kept = next((it for it in reversed(self._history) if isinstance(it, events.Kept)), None)
        if kept is None or not (path := self.app.store.blobs.path(kept.diff)).exists():
            return ""
        with path.open(errors="replace", encoding="utf-8") as file:
            return file.read(_MOST_DIFF) + ("\n…" if file.read(1) else "")

    @cached_property
    def _summary(self) -> str:
        claims = (it for it in reversed(self._history) if isinstance(it, events.Finished) and it.agent == EXECUTOR)
        return clipped(next((it.summary for it in claims), "").strip(), 4_000)

    @cached_property
    def _history(self) -> list[events.Event]:
        return [entry.event for entry in self.app.store.entries(self.ticket.id)]

    def _say(self, phrase: str, **values: object) -> str:
        return phrases.say(phrase, self.ticket.order.request, id=self.ticket.id, **values)
