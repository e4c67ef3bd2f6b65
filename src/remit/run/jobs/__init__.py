"""What an attempt can run: a change, a report, a plan or a panel."""

from remit.app import App
from remit.domain.ticket import Ticket
from remit.run.jobs.base import Job
from remit.run.jobs.change import ChangeJob
from remit.run.jobs.plan import PlanJob
from remit.run.jobs.report import ReportJob

__all__ = ["Job", "job_for"]


def job_for(app: App, ticket: Ticket) -> Job:
    if ticket.order.mode == "panel":
        from remit.run.jobs.panel import PanelJob  # Most runs are no panel, and start faster without it.

        return PanelJob(app, ticket)
    if ticket.order.mode == "plan":
        return PlanJob(app, ticket)
    if ticket.order.contenders:
        from remit.run.jobs.contest import ContestJob

        return ContestJob(app, ticket)
    return ReportJob(app, ticket) if ticket.mandate.read_only else ChangeJob(app, ticket)
