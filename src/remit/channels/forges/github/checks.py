"""CI results, as events.

GitHub Actions reports one red run three times: for the job, the suite and the workflow. The three share a key.
"""

from remit.channels.forges.github.api import Api
from remit.channels.forges.github.shapes import CheckRun, CheckSuite, Status, WorkflowRun
from remit.domain.trigger import Incoming, Kind
from remit.domain.wording import clipped

ACTIONS = "github-actions"
FAILURES = ("failure", "timed_out", "startup_failure", "error")
_OUTPUT = 8_000


def of_workflow_run(project: str, run: WorkflowRun) -> Incoming:
    name = f"suite/{run.check_suite_id}" if run.check_suite_id else f"workflow/{run.id}"
    return _result(project, f"{name}/{run.run_attempt}", run.conclusion, run.head_sha, run.name, "", run.html_url)


def of_check_run(project: str, run: CheckRun) -> Incoming:
    # Only a workflow run says which attempt it is, so later attempts are heard of from there.
    shared = run.app.slug == ACTIONS and run.check_suite.id and run.conclusion in FAILURES
    name = f"suite/{run.check_suite.id}/1" if shared else f"check/{run.id}"
    return _result(project, name, run.conclusion, run.head_sha, run.name, output(run), run.html_url)


def of_check_suite(project: str, suite: CheckSuite) -> Incoming:
    event = _result(project, f"suite/{suite.id}/1", suite.conclusion, suite.head_sha, suite.app.name, "", "")
    told_by_its_runs = suite.app.slug != ACTIONS and suite.latest_check_runs_count
    return event.model_copy(update={"kind": "other"}) if told_by_its_runs else event


def of_status(project: str, commit: str, status: Status) -> Incoming:
    name = f"status/{status.id or status.context}"
    return _result(project, name, status.state, commit, status.context, status.description, status.target_url)


def output(run: CheckRun) -> str:
    return clipped("\n\n".join(filter(None, [run.output.title, run.output.summary, run.output.text])), _OUTPUT)


async def results(api: Api, project: str, commit: str) -> list[Incoming]:
    """Everything that has finished on the commit, which may never have been pushed."""
    # Read before the workflows, so that each job's workflow is known.
    runs = await api.sparingly(CheckRun, f"/repos/{project}/commits/{commit}/check-runs", "check_runs")
    listed = await api.sparingly(WorkflowRun, f"/repos/{project}/actions/runs", "workflow_runs", head_sha=commit)
    statuses = await api.sparingly(Status, f"/repos/{project}/commits/{commit}/status", "statuses")
    workflows = [run for run in listed if run.head_sha == commit]
    suites = {run.check_suite_id for run in workflows if run.check_suite_id}
    checks = [run for run in runs if run.check_suite.id not in suites]
    return [
        *(of_workflow_run(project, run) for run in workflows if run.conclusion),
        *(of_check_run(project, run) for run in checks if run.conclusion),
        *(of_status(project, commit, status) for status in statuses if status.state != "pending"),
    ]


def _result(project: str, name: str, conclusion: str, commit: str, title: str, context: str, url: str) -> Incoming:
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
