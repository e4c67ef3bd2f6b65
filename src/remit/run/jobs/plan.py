"""From a specification to draft tickets.

Planning is itself a ticket. The mandate that it is opened with is the most that any draft may do;
the one that it runs under is read-only.
"""

import asyncio
from collections.abc import Iterator, Sequence

from remit.agents.concurrency import run_with_background
from remit.agents.planner import Planner, has_code, map_code, refusal
from remit.agents.tools.shared_tools import SharedTools
from remit.app import App
from remit.domain import events
from remit.domain.board import Board
from remit.domain.check import Check
from remit.domain.errors import GaveUp, Pause, RemitError
from remit.domain.mandate import Mandate
from remit.domain.plan import Planned, audit, in_order, overlaps
from remit.domain.scope import EVERYTHING
from remit.domain.ticket import Ticket
from remit.domain.wording import PROSE_MARKS, bulleted, counted, headline, listed, visible
from remit.run.jobs.base import WorktreeJob
from remit.store import Stopped, StoreUnavailable, Superseded

_NOT_THE_AGENTS_FAULT = (Stopped, Superseded, StoreUnavailable)
_SHOWN_FAULTS = 20


def drafts_of(app: App, plan: str) -> list[Ticket]:
    return [ticket for ticket in app.store.tickets() if ticket.order.plan == plan]


class PlanJob(WorktreeJob):
    @property
    def _allowed(self) -> Mandate:
        return self.journal.all(events.Opened)[0].mandate

    async def perform(self) -> None:
        journal, id = self.journal, self.journal.ticket.id
        if not journal.ticket.mandate.version:
            read_only = self._allowed.locked(()).model_copy(update={"checks": (), "grants": (), "servers": ()})
            journal.record(events.Mandated(mandate=read_only))
        # An attempt that was killed may have opened the drafts, and not recorded that.
        drafts = drafts_of(self.app, id) or self._open_drafts(await self._plan())
        journal.record(events.Delivered(report=plan_report(id, drafts)))

    async def _plan(self) -> list[Planned]:
        self.journal.record(events.Entered(phase="preparing"))
        tools = await run_with_background(self.open_tools(), self.caller.models.warm("planner"))
        code_map = await self._map(tools) if has_code(tools.target) else ""
        self.journal.record(events.Entered(phase="planning"))
        return await self._until_valid(Planner(tools, self._allowed, code_map))

    async def _map(self, tools: SharedTools) -> str:
        """A map of the code, or nothing if that fails: a plan can be made from the list of files."""
        journal = self.journal
        if journal.all(events.Filled) and not any(returned.ok for returned in journal.all(events.Returned)):
            return ""
        journal.record(events.Entered(phase="mapping"))
        try:
            async with tools, asyncio.timeout(self.caller.limits.minutes * 60):
                outcome = await map_code(tools)
            if outcome.ok:
                return outcome.text
            cause = outcome.text
        except _NOT_THE_AGENTS_FAULT:
            raise
        except (RemitError, TimeoutError) as error:
            cause = str(error) or "the time limit was reached"
        journal.record(events.Noted(text=f"planning with no map of the code. {headline(cause, 300)}"))
        return ""

    async def _until_valid(self, planner: Planner) -> list[Planned]:
        """A plan with overlaps and no fault will do, if the Planner finds no better."""
        journal = self.journal
        # Stored plans cost nothing to go through again, and resuming after a failure buys new tries.
        failures = sum(ended.status == "failed" for ended in journal.all(events.Ended))
        tries = (self.caller.limits.rounds + 1) * (failures + 1)
        usable: list[Planned] = []
        refused = ""
        for number in range(tries):
            try:
                form = await planner.propose(number, refused)
            except RemitError as error:
                if not usable or isinstance(error, (Pause, *_NOT_THE_AGENTS_FAULT)):
                    raise
                break
            found = audit(plan := form.plan(), self._allowed)
            if not found.faults:
                if not found.overlaps or plan == usable:
                    return plan
                usable = plan
            refused = refusal(form, found)
            if len(journal.all(events.SentBack)) <= number < tries - 1:
                pairs = (f"{overlap.first!r} and {overlap.second!r} overlap" for overlap in found.overlaps)
                journal.record(events.SentBack(reason=listed((*found.faults, *pairs), 3)))
        if usable:
            return usable
        raise GaveUp(
            f"no sound plan after {counted(tries, 'try', 'tries')}, so no draft was made:\n"
            f"{bulleted(headline(fault, 500) for fault in found.faults[:_SHOWN_FAULTS])}\n"
            "Resume to try again, or change the specification or the options and plan anew."
        )

    def _open_drafts(self, plan: Sequence[Planned]) -> list[Ticket]:
        ordered = in_order(plan)

        def drafts(ids: Sequence[str]) -> list[events.Opened]:
            self.journal.confirm()
            id_of = {ticket.key: id for ticket, id in zip(ordered, ids, strict=True)}
            return [self._draft(ticket, tuple(id_of[key] for key in ticket.after)) for ticket in ordered]

        return self.app.store.open_all(len(ordered), drafts)

    def _draft(self, ticket: Planned, after: tuple[str, ...]) -> events.Opened:
        """A model wrote it, so it has no grant but those that the person gave."""
        plan = self.journal.ticket
        request = f"{ticket.title}\n\n{ticket.description}"
        details = {
            "mode": "manager",
            "title": ticket.title,
            "plan": plan.id,
            "review": plan.order.review or ticket.review,
        }
        order = plan.order.model_copy(update={"request": request, "scope_given": True, **details})
        mandate = self._allowed.for_draft(f"plan {plan.id}", self._allowed.requester, ticket.globs, ticket.acceptance)
        checks = (Check(command=command) for command in ticket.checks)
        return events.Opened(order=order, mandate=mandate.with_checks(checks), draft=True, after=after)


def plan_report(id: str, drafts: Sequence[Ticket]) -> str:
    """All that a person approves, uncut. As the ticket's report, `resume` and `show` print it too."""
    order, shared = drafts[0].order, drafts[0].mandate
    after = _after_each_other(drafts)
    board = Board({draft.id: draft.card._replace(after=after[draft.id]) for draft in drafts})
    critical = board.critical_path()
    summary = {
        "Critical path": " → ".join(critical) if len(critical) > 1 else "",
        "Denied": ", ".join(shared.deny),
        "Granted": ", ".join(f"{grant} (by {grant.by})" for grant in shared.grants),
        "Delivery": "each on a branch; a ticket waits until its blockers are merged" * (shared.deliver == "branch"),
        "Sandbox": "none: checks and commands can do all that you can" * (order.sandbox == "none"),
    }
    parts = [
        [f"Plan {id}: {counted(len(drafts), 'draft')} for {order.target} in {order.repo}"],
        *map(_draft_lines, drafts),
        [f"{label}: {value}" for label, value in summary.items() if value],
        list(_warnings(drafts)),
        [f"A model wrote these tickets and their checks. Read them, then run: remit approve --all {id}"],
    ]
    return "\n\n".join("\n".join(visible(line, PROSE_MARKS) for line in lines) for lines in parts if lines)


def _draft_lines(draft: Ticket) -> list[str]:
    mandate = draft.mandate
    rows = [
        ("after", ", ".join(draft.after)),
        ("paths", ", ".join(mandate.paths)),
        *(("accept", criterion) for criterion in mandate.acceptance),
        *(("check", visible(str(check))) for check in mandate.checks),
        ("review", draft.order.review),
    ]
    description = draft.order.request.removeprefix(draft.title).strip().expandtabs(4)
    return [
        f"{draft.id}  {draft.title}",
        # The bar marks every line as quoted, so that none can pass for the host's own.
        *(f"  │ {line}".rstrip() for line in description.split("\n") if description),
        *(f"  {label:<7} {value}" for label, value in rows if value),
    ]


def _after_each_other(drafts: Sequence[Ticket]) -> dict[str, tuple[str, ...]]:
    """A person may have put one after a ticket outside the plan."""
    ids = {draft.id for draft in drafts}
    return {draft.id: tuple(other for other in draft.after if other in ids) for draft in drafts}


def _warnings(drafts: Sequence[Ticket]) -> Iterator[str]:
    for overlap in overlaps(_after_each_other(drafts), {draft.id: draft.mandate.paths for draft in drafts}):
        then = "They may run together and conflict" if EVERYTHING in overlap.globs else "They will not run together"
        yield f"warning: the paths of {overlap.first} and {overlap.second} overlap ({listed(overlap.globs)}). {then}."
