"""Files a plan's drafts as Jira issues. They get no Remit label: a person approves one by adding it."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager
from itertools import count

from pydantic import JsonValue

from remit.app import App
from remit.channels.trackers.jira.api import Api
from remit.channels.trackers.jira.blocks import Block
from remit.channels.trackers.jira.payloads import Issue, Project
from remit.channels.trackers.jira.text import as_markdown, digest, fits
from remit.domain import events
from remit.domain.errors import RemitError, ServiceBusy, ServiceRefused
from remit.domain.ticket import Ticket
from remit.domain.wording import headline, listed, printable
from remit.run.jobs.plan import drafts_of
from remit.store.locks import file_lock

_FILED_PREFIX = "filed in Jira as "
_PERMISSIONS = {"CREATE_ISSUES": "Create Issues", "LINK_ISSUES": "Link Issues"}
_FIELDS = ("description", "creator")
_MAX_TRIES = 4
_MAX_WAIT_SECONDS = 60
_MAX_KEY_GAP = 10
"""The scan for new issues ends after this many missing keys in a row."""


def issue_of(draft: Ticket) -> str | None:
    is_filed = draft.status == "stopped" and draft.reason.startswith(_FILED_PREFIX)
    return draft.reason.removeprefix(_FILED_PREFIX) if is_filed else None


def earlier_plan(app: App, opened: events.Opened) -> str | None:
    """Returns the latest plan for the same request, if each of its drafts is either untouched or filed."""
    for plan in reversed(app.store.tickets()):
        if plan.status == "done" and plan.order == opened.order:
            first = app.store.entries(plan.id)[0].event
            same = isinstance(first, events.Opened) and first.mandate == opened.mandate
            if same and all(draft.status == "draft" or issue_of(draft) for draft in drafts_of(app, plan.id)):
                return plan.id
    return None


@asynccontextmanager
async def filing_for(app: App, repo: str) -> AsyncIterator["Filing"]:
    """Checks the settings and permissions first, so that no model is paid for a plan that cannot be filed."""
    if (table := app.settings.jira) is None:
        raise RemitError(f"--jira needs a [jira] table.\nAdd one to {app.home.config}, or leave out --jira.")
    if app.settings.repos[table.repo].name != repo:
        raise RemitError(f"the issues of {table.project} are worked in another repository.\nPass --repo {table.repo}.")
    with file_lock(app.home.make_state() / "jira-plan.lock", wait=False) as held:
        if not held:
            raise RemitError("another `remit plan --jira` is running.\nTry again when it has ended.")
        async with aclosing(Api(table)) as api:
            me, project = await api.myself(), await api.project()
            if missing := await api.missing_permissions(_PERMISSIONS):
                raise ServiceRefused(
                    f"Remit's account lacks {listed(_PERMISSIONS[name] for name in missing)} in {table.project}.\n"
                    "Grant that in the project's permissions, or leave out --jira."
                )
            yield Filing(app, api, me.id, _issue_type(project, table.issue_type))


class Filing:
    def __init__(self, app: App, api: Api, me: str, issue_type: dict[str, JsonValue]) -> None:
        self._app = app
        self._api = api
        self._me = me
        self._issue_type = issue_type

    async def file(self, id: str, *, is_new: bool) -> str:
        """Files the plan's drafts. Returns a list of the issues and the next step, for the user."""
        plan, table = self._app.store.ticket(id), self._api.table
        await self._file_with_retries(plan, may_exist=not is_new)
        filed = ((draft, issue_of(draft)) for draft in drafts_of(self._app, id))
        return "\n".join(
            [
                *(f"{draft.id} is now {self._api.issue_url(key)}  {draft.title}" for draft, key in filed if key),
                f"A model wrote these issues. Read them, then approve each in Jira with the label {table.label}.",
                f"This search finds them: labels = {_label(plan)}",
            ]
        )

    async def _file_with_retries(self, plan: Ticket, may_exist: bool) -> None:
        for tried in count():
            try:
                await self._file_remaining(plan, may_exist or tried > 0)
                return
            except ServiceBusy as busy:
                wait = self._app.settings.limits.retry_seconds * 2**tried if busy.seconds is None else busy.seconds
                if tried == _MAX_TRIES - 1 or wait > _MAX_WAIT_SECONDS:
                    raise
                await asyncio.sleep(wait)

    async def _file_remaining(self, plan: Ticket, may_exist: bool) -> None:
        """A draft is stopped only once it is filed and linked. A plan lists blockers first."""
        label, drafts = _label(plan), drafts_of(self._app, plan.id)
        keys = {draft.id: key for draft in drafts if (key := issue_of(draft))}
        wanted = {draft.id: self._fields(draft, label) for draft in drafts if draft.status == "draft"}
        existing = await self._existing(label) if wanted and may_exist else {}
        for draft in (draft for draft in drafts if draft.id in wanted):
            key = keys[draft.id] = existing.get(_marker(draft, label)) or await self._api.create(wanted[draft.id])
            await self._link(key, [keys[id] for id in draft.after if id in keys])
            self._app.store.append(draft.id, events.Ended(status="stopped", reason=_FILED_PREFIX + key))

    def _fields(self, draft: Ticket, label: str) -> dict[str, JsonValue]:
        description = self._api.body([Block(block.kind, printable(block.text)) for block in _blocks(draft, label)])
        if not fits(description):
            raise RemitError(f"{draft.id} is longer than a Jira issue can be.\nAsk for smaller tickets, and plan anew.")
        return {
            "project": {"key": self._api.table.project},
            "issuetype": self._issue_type,
            # Jira takes 255 units of UTF-16.
            "summary": printable(headline(draft.title, 255 if max(draft.title) <= "\uffff" else 127)),
            "description": description,
            "labels": [label],
        }

    async def _link(self, key: str, blockers: Sequence[str]) -> None:
        issue = await self._api.issue(key, ["issuelinks"]) if blockers else None
        linked = {blocker.key for blocker in issue.fields.blockers(self._api.table.link_type)} if issue else set()
        for blocker in blockers:
            if blocker not in linked:
                await self._api.link(blocker, key)

    async def _existing(self, label: str) -> dict[str, str]:
        """Returns the keys of Remit's issues by their marker, including any whose creation got no response."""
        project = self._api.table.project
        issues = await self._api.search(f'project = "{project}" AND labels = "{label}" ORDER BY created ASC', _FIELDS)
        own = (issue for issue in (*await self._newest(), *issues) if issue.fields.creator.id == self._me)
        return {as_markdown(issue.fields.description, self._me).rpartition("\n")[2]: issue.key for issue in own}

    async def _newest(self) -> list[Issue]:
        """Reads the latest issues by key, since the search may not have indexed them yet."""
        project, issues = self._api.table.project, []
        indexed = await self._api.last_number()
        number, last = max(indexed - _MAX_KEY_GAP, 0), indexed
        while (number := number + 1) <= last + _MAX_KEY_GAP:
            if issue := await self._api.issue(f"{project}-{number}", _FIELDS):
                issues.append(issue)
                last = max(last, number)
        return issues


def _issue_type(project: Project, wanted: str | None) -> dict[str, JsonValue]:
    types = [kind for kind in project.issue_types if not kind.subtask and kind.hierarchy_level == 0]
    named = [kind for kind in types if kind.name.casefold() == (wanted or "task").casefold()]
    if wanted and types and not named:
        raise ServiceRefused(
            f"the project has no issue type {wanted}.\n"
            f"Set `jira.issue_type` to one of: {listed(kind.name for kind in types)}."
        )
    return {"id": (named or types)[0].id} if types else {"name": wanted or "Task"}


def _label(plan: Ticket) -> str:
    """The label that a plan's issues share. Ticket ids alone repeat between installations."""
    return f"plan-{digest(f'{plan.id} {plan.opened_at.timestamp()}')[:8]}"


def _marker(draft: Ticket, label: str) -> str:
    return f"remit {digest(f'{label} {draft.id}')}"


def _blocks(draft: Ticket, label: str) -> Iterator[Block]:
    mandate = draft.mandate
    yield Block("paragraph", draft.order.request.removeprefix(draft.title).strip())
    if mandate.acceptance:
        yield Block("heading", "Acceptance criteria")
        yield from (Block("item", criterion) for criterion in mandate.acceptance)
    for heading, lines in ("Paths", mandate.paths), ("Off limits", mandate.deny), ("Checks", mandate.checks):
        if lines:
            yield Block("heading", heading)
            yield Block("code", "\n".join(map(str, lines)))
    yield Block("paragraph", _marker(draft, label))
