"""Turns CI results into events.

GitHub Actions reports one failed run three times: for the job, the suite and the workflow. The three share a key.
"""

from remit.channels.forges.github.api import Api
from remit.channels.forges.github.payloads import CheckRun, CheckSuite, Status, WorkflowRun
from remit.domain.trigger import Incoming, Kind
from remit.domain.wording import clipped

ACTIONS = "github-actions"
FAILURES = ("failure", "timed_out", "startup_failure", "error")
_MAX_OUTPUT_LENGTH = 8_000


def workflow_run_event(project: str, run: WorkflowRun) -> Incoming:
    name = f"suite/{run.check_suite_id}" if run.check_suite_id else f"workflow/{run.id}"
    return _event(project, f"{name}/{run.run_attempt}", run.conclusion, run.head_sha, run.name, "", run.html_url)


def check_run_event(project: str, run: CheckRun) -> Incoming:
    # Only a workflow run has an attempt number, so later attempts are reported through it.
    shared = run.app.slug == ACTIONS and run.check_suite.id and run.conclusion in FAILURES
    name = f"suite/{run.check_suite.id}/1" if shared else f"check/{run.id}"
    return _event(project, name, run.conclusion, run.head_sha, run.name, output(run), run.html_url)


def check_suite_event(project: str, suite: CheckSuite) -> Incoming:
    event = _event(project, f"suite/{suite.id}/1", suite.conclusion, suite.head_sha, suite.app.name, "", "")
    reported_by_runs = suite.app.slug != ACTIONS and suite.latest_check_runs_count
    return event.model_copy(update={"kind": "other"}) if reported_by_runs else event


def status_event(project: str, commit: str, status: Status) -> Incoming:
    name = f"status/{status.id or status.context}"
    return _event(project, name, status.state, commit, status.context, status.description, status.target_url)


def output(run: CheckRun) -> str:
    parts = [run.output.title, run.output.summary, run.output.text]
    return clipped("\n\n".join(filter(None, parts)), _MAX_OUTPUT_LENGTH)


async def results(api: Api, project: str, commit: str) -> list[Incoming]:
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
        *(workflow_run_event(project, run) for run in workflows if run.conclusion),
        *(check_run_event(project, run) for run in checks if run.conclusion),
        *(status_event(project, commit, status) for status in statuses if status.state != "pending"),
    ]


def _event(project: str, name: str, conclusion: str, commit: str, title: str, context: str, url: str) -> Incoming:
    kind: Kind = "ci_failed" if conclusion in FAILURES else "ci_passed" if conclusion == "success" else "other"
    return Incoming(
        source="github",
        key=f"{project}@{commit}/{name}/{kind}",
        kind=kind,
        project=project,
        commit=commit,
        title=title,
        text=f"{title or 'CI'}: {conclusion.replace('_', ' ')}",
        context=context,
        url=url,
    )
