"""One pull request for a branch, however often it is asked for."""

from remit.channels.channel import ServiceRefused
from remit.channels.forges.github import writing
from remit.channels.forges.github.api import Api, Refused
from remit.channels.forges.github.pushing import push
from remit.channels.forges.github.shapes import Issue
from remit.domain.notice import PullRequest
from remit.git import Repository


async def publish(api: Api, repo: Repository, request: PullRequest) -> Issue:
    if request.branch == request.target:
        raise ServiceRefused(f"a pull request cannot go from {request.branch} into itself.")
    pull = await _existing(api, request)
    if pull and pull.state == "closed":
        if _shows(pull, request):
            return pull
        way_on = "Ask for the rest in a new ticket." if pull.merged_at else "Reopen it, and then ask again."
        raise ServiceRefused(f"{pull.html_url} is closed, so the new commit was not pushed.\n{way_on}")
    await push(api, repo, request)

    path = f"/repos/{request.project}/pulls"
    title = api.scrubbed(writing.title(request.title) or request.ticket)
    body = api.scrubbed(writing.body(request.key, request.text))
    if not pull:
        try:
            return await api.write(
                Issue, "POST", path, title=title, body=body, head=request.branch, base=request.target
            )
        except Refused as refused:
            # An earlier try, whose answer was lost, may only now show in the list.
            if refused.status != 422 or not (pull := await _existing(api, request)):
                raise
    if (pull.title, pull.body) != (title, body):
        await api.write(Issue, "PATCH", f"{path}/{pull.number}", title=title, body=body)
    return pull


async def _existing(api: Api, request: PullRequest) -> Issue | None:
    # Without the owner, GitHub ignores the filter.
    head = f"{request.project.partition('/')[0]}:{request.branch}"
    pulls = [
        pull
        for pull in await api.afresh(Issue, f"/repos/{request.project}/pulls", head=head, state="all")
        if (not pull.head or pull.head.ref == request.branch)
        # Ticket numbers start again with each state folder, so a closed one may be a namesake's.
        and (pull.state == "open" or request.replaces or _shows(pull, request))
    ]
    return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)


def _shows(pull: Issue, request: PullRequest) -> bool:
    return pull.body.startswith(writing.marker(request.key)) or bool(pull.head and pull.head.sha == request.commit)
