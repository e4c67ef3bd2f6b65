"""Pushes a ticket's commit and its receipt, and nothing else."""

from remit.domain.errors import ServiceRefused
from remit.domain.notice import PullRequest
from remit.domain.wording import counted, listed, printable
from remit.git import Clone
from remit.git.remote import Remote


async def push_from_clone(clone: Clone, request: PullRequest) -> None:
    """A clone's branches and receipts are already on its remote."""
    if (tip := await clone.tip(request.branch)) and await clone.is_ancestor(request.commit, tip):
        return
    if tip not in (None, request.replaces) or not await clone.move(request.branch, request.commit, tip, "publish"):
        raise _foreign_commit_error(request)


async def push_from_checkout(remote: Remote, request: PullRequest) -> None:
    repo, tip = remote.repo, await remote.fetch(f"refs/heads/{request.branch}")
    if tip and await repo.is_ancestor(request.commit, tip):
        await remote.push_receipt(request.commit)
        return
    if tip and tip != request.replaces and not await repo.is_ancestor(tip, request.commit):
        raise _foreign_commit_error(request)
    if not await remote.tips(f"refs/heads/{request.target}"):
        raise ServiceRefused(
            f"{request.project} has no branch {request.target} for a pull request to go into.\n"
            f"Push it: git push {remote.name} {request.target}"
        )
    await _require_published_base(remote, request)
    await remote.push_work(request.commit, request.branch, tip)


def _foreign_commit_error(request: PullRequest) -> ServiceRefused:
    return ServiceRefused(
        f"{request.branch} in {request.project} has a commit that Remit did not push, and will not overwrite.\n"
        f"Bring {request.commit[:12]} into that branch yourself, or rename the branch."
    )


async def _require_published_base(remote: Remote, request: PullRequest) -> None:
    repo, target = remote.repo, f"refs/heads/{request.target}"
    # The fork point is found in the reflog, so it holds even if the user has since amended or dropped those commits.
    base = await repo.git.maybe("merge-base", "--fork-point", target, request.commit)
    base = base or await repo.git.maybe("merge-base", target, request.commit) or f"{request.commit}^"
    async with remote.temporary_ref(target) as published:
        own = await repo.git.line("log", "--no-show-signature", "--format=%h", base, f"^{published}", "--")
    if commits := printable(own).split():
        raise ServiceRefused(
            f"pushing {request.branch} would also publish {counted(len(commits), 'commit')} of yours "
            f"that {request.target} on {remote.name} does not have: {listed(commits, 5)}.\n"
            f"If that is what you want, push first: git push {remote.name} {request.target}"
        )
