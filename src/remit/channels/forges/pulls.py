"""Opens or updates the one pull request of a branch."""

from remit.app import App
from remit.channels.channel import ApiError
from remit.channels.forges import markdown
from remit.channels.forges.client import ForgeClient
from remit.channels.forges.payloads import Issue
from remit.channels.forges.posts import Thread
from remit.channels.forges.pushing import push_from_checkout, push_from_clone
from remit.credentials import login_for
from remit.domain.errors import ServiceRefused
from remit.domain.notice import PullRequest
from remit.git import Clone
from remit.git.remote import Remote


async def publish(app: App, client: ForgeClient, request: PullRequest) -> Issue:
    if request.branch == request.target:
        raise ServiceRefused(f"a pull request cannot go from {request.branch} into itself.")
    pull = await _find_pull(client, request)
    if pull and pull.state == "closed":
        if _is_for(pull, request):
            return pull
        advice = "Ask for the rest in a new ticket." if pull.merged_at else "Reopen it, and then ask again."
        raise ServiceRefused(f"{pull.html_url} is closed, so it does not have the new commit.\n{advice}")
    if isinstance(repo := await app.repository(request.repo), Clone):
        await push_from_clone(repo, request)
    else:
        await push_from_checkout(await Remote.of(repo, request.project, login_for(client.api.table)), request)

    body = client.api.redact(markdown.description(request))
    if not pull:
        try:
            title = client.api.redact(markdown.title(request.title) or request.ticket)
            return await client.open_pull(request, title, body)
        except ApiError as error:
            # An earlier try, whose response was lost, may have appeared in the list only now.
            if error.code not in (409, 422) or not (pull := await _find_pull(client, request)):
                raise
    if pull.body != body:  # The title stays: it is what people know it by, and they may have changed it.
        await client.describe_pull(Thread.of(request.project, pull), body)
    return pull


async def _find_pull(client: ForgeClient, request: PullRequest) -> Issue | None:
    pulls = [
        pull
        for pull in await client.pulls_from(request.project, request.branch)
        if (not pull.branches or (pull.branches.head == request.branch and not pull.branches.is_fork))
        # Ticket numbers restart with each state folder, so a closed one may belong to another ticket.
        and (pull.state == "open" or request.replaces or _is_for(pull, request))
    ]
    return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)


def _is_for(pull: Issue, request: PullRequest) -> bool:
    return pull.body.startswith(markdown.marker(request.key)) or bool(pull.head and pull.head.sha == request.commit)
