"""Turns the results of GitHub's checks into events.

GitHub Actions reports one failed run three times: for the job, the suite and the workflow. The three share a key.
"""

from remit.channels.forges.deliveries import Delivery, status_events
from remit.channels.forges.github.api import GitHubApi
from remit.channels.forges.github.payloads import CheckRun, CheckSuite, WorkflowRun
from remit.channels.forges.payloads import Status
from remit.channels.forges.posts import CI_FAILURES, ci_event
from remit.domain.trigger import Incoming
from remit.domain.wording import clipped
from remit.settings.forges import ForgeTable

ACTIONS = "github-actions"
_MAX_OUTPUT_LENGTH = 8_000


def delivered(delivery: Delivery) -> list[Incoming]:
    """None while the check is still running, and none for a delivery that is not about a check."""
    table, name = delivery.table, delivery.name
    if name == "status":
        return delivery.status()
    if name == "check_run" and (check := delivery.parse(CheckRun, name)).conclusion:
        return [_check_run_event(table, delivery.project, check)]
    if name == "check_suite" and (suite := delivery.parse(CheckSuite, name)).conclusion:
        return [_check_suite_event(table, delivery.project, suite)]
    if name == "workflow_run" and (run := delivery.parse(WorkflowRun, name)).conclusion:
        return [_workflow_run_event(table, delivery.project, run)]
    return []


async def results(api: GitHubApi, project: str, commit: str) -> list[Incoming]:
    """Returns an event for each finished check on the commit, which may never have been pushed."""
    root = f"/repos/{project}"
    # Read before the workflows, so that each job's workflow is known.
    runs = await api.list_with_backoff(CheckRun, f"{root}/commits/{commit}/check-runs", "check_runs")
    listed = await api.list_with_backoff(WorkflowRun, f"{root}/actions/runs", "workflow_runs", head_sha=commit)
    statuses = await api.list_with_backoff(Status, f"{root}/commits/{commit}/status", "statuses")
    workflows = [run for run in listed if run.head_sha == commit]
    suites = {run.check_suite_id for run in workflows if run.check_suite_id}
    checks = [run for run in runs if run.check_suite.id not in suites]
    return [
        *(_workflow_run_event(api.table, project, run) for run in workflows if run.conclusion),
        *(_check_run_event(api.table, project, run) for run in checks if run.conclusion),
        *status_events(api.table, project, commit, statuses),
    ]


def output(run: CheckRun) -> str:
    parts = [run.output.title, run.output.summary, run.output.text]
    return clipped("\n\n".join(filter(None, parts)), _MAX_OUTPUT_LENGTH)


def _workflow_run_event(table: ForgeTable, project: str, run: WorkflowRun) -> Incoming:
    name = f"suite/{run.check_suite_id}" if run.check_suite_id else f"workflow/{run.id}"
    return ci_event(
        table, project, run.head_sha, f"{name}/{run.run_attempt}", run.conclusion, run.name, "", run.html_url
    )


def _check_run_event(table: ForgeTable, project: str, run: CheckRun) -> Incoming:
    # Only a workflow run has an attempt number, so later attempts are reported through it.
    shared = run.app.slug == ACTIONS and run.check_suite.id and run.conclusion in CI_FAILURES
    name = f"suite/{run.check_suite.id}/1" if shared else f"check/{run.id}"
    return ci_event(table, project, run.head_sha, name, run.conclusion, run.name, output(run), run.html_url)


def _check_suite_event(table: ForgeTable, project: str, suite: CheckSuite) -> Incoming:
    event = ci_event(table, project, suite.head_sha, f"suite/{suite.id}/1", suite.conclusion, suite.app.name, "", "")
    reported_by_runs = suite.app.slug != ACTIONS and suite.latest_check_runs_count
    return event.model_copy(update={"kind": "other"}) if reported_by_runs else event
