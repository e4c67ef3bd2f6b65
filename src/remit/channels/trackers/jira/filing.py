"""A plan's drafts as issues. They are filed without Remit's label: a person's labelling is the approval."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager
from itertools import count

from pydantic import JsonValue

from remit.app import App
from remit.channels.channel import ServiceBusy, ServiceRefused
from remit.channels.trackers.jira.blocks import Block
from remit.channels.trackers.jira.shapes import Issue, Project
from remit.channels.trackers.jira.site import Site
from remit.channels.trackers.jira.text import as_markdown, digest, fits
from remit.domain import events
from remit.domain.errors import RemitError
from remit.domain.ticket import Ticket
from remit.domain.wording import headline, listed, printable
from remit.run.jobs.plan import drafts_of
from remit.store.locks import file_lock

_FILED = "filed in Jira as "
_PERMISSIONS = {"CREATE_ISSUES": "Create Issues", "LINK_ISSUES": "Link Issues"}
_FIELDS = ("description", "creator")
_TRIES = 4
_LONGEST_WAIT = 60
_GAP = 10
"""How many keys in a row may be missing, from the index or from the project, before there are taken to be no more."""


def issue_of(draft: Ticket) -> str | None:
    return draft.reason.removeprefix(_FILED) if draft.status == "stopped" and draft.reason.startswith(_FILED) else None


def earlier_plan(app: App, opened: events.Opened) -> str | None:
    """The latest plan for this very request, if its drafts are all either untouched or filed."""
    for plan in reversed(app.store.tickets()):
        if plan.status == "done" and plan.order == opened.order:
            first = app.store.entries(plan.id)[0].event
            same = isinstance(first, events.Opened) and first.mandate == opened.mandate
            if same and all(it.status == "draft" or issue_of(it) for it in drafts_of(app, plan.id)):
                return plan.id
    return None


@asynccontextmanager
async def filing_for(app: App, repo: str) -> AsyncIterator["Filing"]:
    """Finds what would go wrong before a model is paid."""
    if (table := app.settings.jira) is None:
        raise RemitError(f"--jira needs a [jira] table.\nAdd one to {app.home.config}, or leave out --jira.")
    if app.settings.repos[table.repo].name != repo:
        raise RemitError(f"the issues of {table.project} are worked in another repository.\nPass --repo {table.repo}.")
    with file_lock(app.home.make_state() / "jira-plan.lock", wait=False) as held:
        if not held:
            raise RemitError("another `remit plan --jira` is running.\nTry again when it has ended.")
        async with aclosing(Site(table)) as site:
            me, project = await site.myself(), await site.project()
            if lacking := await site.lacking(_PERMISSIONS):
                raise ServiceRefused(
                    f"Remit's account lacks {listed(_PERMISSIONS[it] for it in lacking)} in {table.project}.\n"
                    "Grant that in the project's permissions, or leave out --jira."
                )
            yield Filing(app, site, me.id, _issue_type(project, table.issue_type))


class Filing:
    def __init__(self, app: App, site: Site, me: str, issue_type: dict[str, JsonValue]) -> None:
        self._app = app
        self._site = site
        self._me = me
        self._issue_type = issue_type

    async def file(self, id: str, *, is_new: bool) -> str:
        """Returns the list of the plan's issues, and what to do with them."""
        plan, table = self._app.store.ticket(id), self._site.table
        await self._persist(plan, in_doubt=not is_new)
        filed = ((it, issue_of(it)) for it in drafts_of(self._app, id))
        return "\n".join(
            [
                *(f"{it.id} is now {self._site.page_of(key)}  {it.title}" for it, key in filed if key),
                f"A model wrote these issues. Read them, then approve each in Jira with the label {table.label}.",
                f"This search finds them: labels = {_label(plan)}",
            ]
        )

    async def _persist(self, plan: Ticket, in_doubt: bool) -> None:
        for tried in count():
            try:
                await self._file_the_rest(plan, in_doubt or tried > 0)
                return
            except ServiceBusy as busy:
                wait = self._app.settings.limits.retry_seconds * 2**tried if busy.seconds is None else busy.seconds
                if tried == _TRIES - 1 or wait > _LONGEST_WAIT:
                    raise
                await asyncio.sleep(wait)

    async def _file_the_rest(self, plan: Ticket, in_doubt: bool) -> None:
        """A draft is stopped last, so one that names its issue needs nothing more. Blockers come first in a plan."""
        label, drafts = _label(plan), drafts_of(self._app, plan.id)
        keys = {it.id: key for it in drafts if (key := issue_of(it))}
        wanted = {it.id: self._fields(it, label) for it in drafts if it.status == "draft"}
        existing = await self._existing(label) if wanted and in_doubt else {}
        for draft in (it for it in drafts if it.id in wanted):
            key = keys[draft.id] = existing.get(_mark(draft, label)) or await self._site.create(wanted[draft.id])
            await self._link(key, [keys[it] for it in draft.after if it in keys])
            self._app.store.append(draft.id, events.Ended(status="stopped", reason=_FILED + key))

    def _fields(self, draft: Ticket, label: str) -> dict[str, JsonValue]:
        description = self._site.body([Block(it.kind, printable(it.text)) for it in _blocks(draft, label)])
        if not fits(description):
            raise RemitError(f"{draft.id} is longer than a Jira issue can be.\nAsk for smaller tickets, and plan anew.")
        return {
            "project": {"key": self._site.table.project},
            "issuetype": self._issue_type,
            # Jira takes 255 units of UTF-16.
            "summary": printable(headline(draft.title, 255 if max(draft.title) <= "\uffff" else 127)),
            "description": description,
            "labels": [label],
        }

    async def _link(self, key: str, blockers: Sequence[str]) -> None:
        issue = await self._site.issue(key, ["issuelinks"]) if blockers else None
        linked = {it.key for it in issue.fields.blockers(self._site.table.link_type)} if issue else set()
        for blocker in blockers:
            if blocker not in linked:
                await self._site.link(blocker, key)

    async def _existing(self, label: str) -> dict[str, str]:
        """The keys of Remit's issues by their last line, among them any whose creation went unanswered."""
        project = self._site.table.project
        issues = await self._site.search(f'project = "{project}" AND labels = "{label}" ORDER BY created ASC', _FIELDS)
        own = (it for it in (*await self._newest(), *issues) if it.fields.creator.id == self._me)
        return {as_markdown(it.fields.description, self._me).rpartition("\n")[2]: it.key for it in own}

    async def _newest(self) -> list[Issue]:
        """The search may not have these yet. Keys are given out in order, and a read by key never lags."""
        project, issues = self._site.table.project, []
        indexed = await self._site.last_number()
        number, last = max(indexed - _GAP, 0), indexed
        while (number := number + 1) <= last + _GAP:
            if issue := await self._site.issue(f"{project}-{number}", _FIELDS):
                issues.append(issue)
                last = max(last, number)
        return issues


def _issue_type(project: Project, wanted: str | None) -> dict[str, JsonValue]:
    types = [it for it in project.issue_types if not it.subtask and it.hierarchy_level == 0]
    named = [it for it in types if it.name.casefold() == (wanted or "task").casefold()]
    if wanted and types and not named:
        raise ServiceRefused(
            f"the project has no issue type {wanted}.\n"
            f"Set `jira.issue_type` to one of: {listed(it.name for it in types)}."
        )
    return {"id": (named or types)[0].id} if types else {"name": wanted or "Task"}


def _label(plan: Ticket) -> str:
    """What a plan's issues share. Ticket ids alone repeat from one installation to the next."""
    return f"plan-{digest(f'{plan.id} {plan.opened_at.timestamp()}')[:8]}"


def _mark(draft: Ticket, label: str) -> str:
    return f"remit {digest(f'{label} {draft.id}')}"


def _blocks(draft: Ticket, label: str) -> Iterator[Block]:
    mandate = draft.mandate
    yield Block("paragraph", draft.order.request.removeprefix(draft.title).strip())
    if mandate.acceptance:
        yield Block("heading", "Acceptance criteria")
        yield from (Block("item", it) for it in mandate.acceptance)
    for heading, lines in ("Paths", mandate.paths), ("Off limits", mandate.deny), ("Checks", mandate.checks):
        if lines:
            yield Block("heading", heading)
            yield Block("code", "\n".join(map(str, lines)))
    yield Block("paragraph", _mark(draft, label))
