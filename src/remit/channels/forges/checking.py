"""Runs `remit check` on a pull request. No model is called, and no command's output is posted."""

from remit.app import App
from remit.channels.forges import check_summary
from remit.domain.errors import Pause, RemitError, ServiceBusy, ServiceRefused
from remit.domain.notice import CHECK_STATUS, CommitStatus, PullCheck
from remit.git import Clone
from remit.store import StoreUnavailable
from remit.tickets.check.checker import Checker
from remit.tickets.check.result import shown
from remit.tickets.task import Requester, Task


async def check_pull_request(app: App, request: PullCheck, ref: str) -> tuple[str, CommitStatus] | None:
    """Returns the summary and the status. None if a later commit has taken this one's place."""
    repo = await app.repository(request.repo)
    source = repo if isinstance(repo, Clone) else await app.forge_remote(repo)
    if source is None:
        raise ServiceRefused(f"[repos.{request.repo}] names no project any more.")
    if (head := await source.fetch(ref)) != request.commit:
        if head is None:
            raise ServiceBusy(f"the forge has no {ref} yet.")
        return None
    if not (target := await source.fetch(f"refs/heads/{request.base}")):
        return None
    task = Task(request="", repo=request.repo, target=target, checks=request.checks)
    checker = Checker(app, task, Requester(request.author, request.source), untrusted=request.untrusted)
    try:
        checked = await checker.check(request.commit)
    except (StoreUnavailable, Pause):
        raise
    except RemitError as error:
        status = CommitStatus(commit=request.commit, name=CHECK_STATUS, ok=False, words="The check could not start")
        return check_summary.not_started(shown(str(error))), status
    status = CommitStatus(commit=request.commit, name=CHECK_STATUS, ok=checked.ok, words=f"It {checked.outcome}")
    return check_summary.summary(checked.model_copy(update={"target": request.base})), status
