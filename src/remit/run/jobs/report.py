"""A report, or an answer in a chat. It changes nothing, so the gate gives it only a verdict."""

from remit.domain import events
from remit.domain.proof import Findings
from remit.gate import evidence
from remit.gate.gaps import Gap
from remit.gate.verdict import Judges
from remit.run.jobs.executor import ExecutorJob


class ReportJob(ExecutorJob):
    async def deliver(self, judges: Judges) -> None:
        await deliver_report(judges, self.work.base)


async def deliver_report(judges: Judges, base: str) -> None:
    journal, report = judges.caller.journal, judges.claim.summary
    if not report.strip():
        raise Gap("implemented", "the report is empty: it belongs in the summary of `finish`")
    if journal.ticket.order.panel:
        journal.record(events.Noted(text="a report changes no code, so it gets no review panel"))
    judgement = await judges.ask_manager(base, base, (), (), Findings())
    if judgement.objection:
        raise judgement.objection
    approval = judges.approve(judgement, (), await judges.ask_reviewer(base, base, ()))
    journal.require_no_new_request()
    in_scope = evidence.in_scope(journal.ticket.mandate, (), journal.ticket.id)
    journal.record(approval, events.Measured(name="in_scope", criterion=in_scope), events.Delivered(report=report))
