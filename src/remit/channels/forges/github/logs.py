"""Fetches why a CI run failed: the failed checks' output, their annotations and the end of their logs."""

import asyncio
import re

import httpx2

from remit.channels.channel import ApiError
from remit.channels.forges.github import checks
from remit.channels.forges.github.api import GitHubApi
from remit.channels.forges.github.payloads import Annotation, App, CheckRun, WorkflowRun
from remit.channels.forges.posts import CI_FAILURES
from remit.domain.trigger import Incoming
from remit.domain.wording import clipped, printable
from remit.sandbox.output import without_escapes

_MAX_CHECKS, _MAX_ANNOTATIONS = 3, 20
_MAX_LOG_BYTES, _TAIL_LENGTH = 500_000, 6_000
_TIMEOUT_SECONDS = 30
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


async def add_failure_details(api: GitHubApi, event: Incoming) -> Incoming:
    if not (event.commit and (found := re.search(r"@\w+/(suite|check)/(\d+)/", event.key))):
        return event
    of_suite, id = found[1] == "suite", int(found[2])
    path = f"/repos/{event.project}/commits/{event.commit}/check-runs"
    listed = await api.list_optional(CheckRun, path, "check_runs")
    runs = [run for run in listed if id == (run.check_suite.id if of_suite else run.id)]
    if of_suite and not runs:
        runs = await _jobs(api, event.project, id)
    failed = [run for run in runs if run.conclusion in CI_FAILURES]
    reports = [await _report(api, event.project, run) for run in failed[:_MAX_CHECKS]]
    reports += (f"{run.name} failed too." for run in failed[_MAX_CHECKS:])
    return event.model_copy(update={"context": api.redact("\n\n".join(reports))}) if reports else event


async def _jobs(api: GitHubApi, project: str, suite: int) -> list[CheckRun]:
    """A fine-grained token may not read checks, but may read the same jobs through Actions."""
    path, jobs = f"/repos/{project}/actions/runs", []
    for run in await api.list_optional(WorkflowRun, path, "workflow_runs", check_suite_id=str(suite)):
        jobs += await api.list_optional(CheckRun, f"{path}/{run.id}/jobs", "jobs")
    return [job.model_copy(update={"app": App(slug=checks.ACTIONS)}) for job in jobs]


async def _report(api: GitHubApi, project: str, run: CheckRun) -> str:
    annotations = await api.list_optional(Annotation, f"/repos/{project}/check-runs/{run.id}/annotations")
    failures = [note for note in annotations if note.annotation_level == "failure"][:_MAX_ANNOTATIONS]
    log = await _log(api, project, run.id) if run.app.slug == checks.ACTIONS else ""
    parts = [
        f"{run.name} failed.",
        checks.output(run),
        *(f"{note.path}:{note.start_line}: {clipped(note.message, 500)}" for note in failures),
        log and f"The end of its log:\n{log}",
    ]
    return printable("\n".join(filter(None, parts)))


async def _log(api: GitHubApi, project: str, job: int) -> str:
    try:
        response = await api.raw(also_ok=302, path=f"/repos/{project}/actions/jobs/{job}/logs")
        text = await _download(response) if response.has_redirect_location else response.text
    except (ApiError, httpx2.HTTPError, httpx2.InvalidURL, TimeoutError):
        return ""
    text = without_escapes(_TIMESTAMP.sub("", api.redact(text)))
    # What follows the last error is the runner cleaning up.
    before, error, after = text.rpartition("##[error]")
    return (before + error + after.partition("\n")[0] if error else text)[-_TAIL_LENGTH:]


async def _download(redirect: httpx2.Response) -> str:
    """The URL is signed and on another host, so the token is not sent."""
    url = redirect.url.join(redirect.headers["location"])
    if url.scheme not in ("https", redirect.url.scheme):
        return ""
    kept = b""
    async with asyncio.timeout(_TIMEOUT_SECONDS), httpx2.AsyncClient() as client, client.stream("GET", url) as response:
        async for chunk in response.raise_for_status().aiter_bytes():
            kept = (kept + chunk)[-_MAX_LOG_BYTES:]
    return kept.decode(errors="replace")
