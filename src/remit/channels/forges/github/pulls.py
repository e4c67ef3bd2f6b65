"""Opens or updates the one pull request of a branch."""

from remit.channels.channel import ApiError, ServiceRefused
from remit.channels.forges.github import markdown
from remit.channels.forges.github.api import Api
from remit.channels.forges.github.payloads import Issue
from remit.channels.forges.github.pushing import push_from_checkout, push_from_clone
from remit.domain.notice import PullRequest
from remit.git import Clone, Repository


async def publish(api: Api, repo: Repository, request: PullRequest) -> Issue:
    if request.branch == request.target:
        raise ServiceRefused(f"a pull request cannot go from {request.branch} into itself.")
    pull = await _find_pull(api, request)
    if pull and pull.state == "closed":
        if _is_for(pull, request):
            return pull
        advice = "Ask for the rest in a new ticket." if pull.merged_at else "Reopen it, and then ask again."
        raise ServiceRefused(f"{pull.html_url} is closed, so the new commit was not pushed.\n{advice}")
    if isinstance(repo, Clone):
        await push_from_clone(repo, request)
    else:
        await push_from_checkout(api, repo, request)

    path = f"/repos/{request.project}/pulls"
    title = api.redact(markdown.title(request.title) or request.ticket)
    body = api.redact(markdown.body(request.key, request.text))
    if not pull:
        try:
            return await api.write(
                Issue, "POST", path, title=title, body=body, head=request.branch, base=request.target
            )
        except ApiError as error:
            # An earlier try, whose response was lost, may have appeared in the list only now.
            if error.code != 422 or not (pull := await _find_pull(api, request)):
                raise
    if (pull.title, pull.body) != (title, body):
        await api.write(Issue, "PATCH", f"{path}/{pull.number}", title=title, body=body)
    return pull


async def _find_pull(api: Api, request: PullRequest) -> Issue | None:
    # Without the owner, GitHub ignores the filter.
    query = {"head": f"{request.project.partition('/')[0]}:{request.branch}", "state": "all"}
    pulls = [
        pull
        for pull in await api.list_all(Issue, f"/repos/{request.project}/pulls", query=query, cached=False)
        if (not pull.head or pull.head.ref == request.branch)
        # Ticket numbers restart with each state folder, so a closed one may belong to another ticket.
        and (pull.state == "open" or request.replaces or _is_for(pull, request))
    ]
    return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)


def _is_for(pull: Issue, request: PullRequest) -> bool:
    return pull.body.startswith(markdown.marker(request.key)) or bool(pull.head and pull.head.sha == request.commit)
