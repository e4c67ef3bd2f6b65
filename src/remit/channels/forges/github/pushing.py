"""Pushes a ticket's commit and its receipt, and nothing else."""

from contextlib import suppress

from remit.channels.channel import ServiceRefused
from remit.channels.forges.github.api import Api
from remit.channels.forges.github.remote import Remote
from remit.domain.errors import RemitError
from remit.domain.notice import PullRequest
from remit.domain.wording import counted, listed, printable
from remit.git import Clone, Repository
from remit.git.repository import NOTES
from remit.git.trees import REMIT_IDENTITY

_NOTE_TRIES = 3


async def push_from_clone(clone: Clone, request: PullRequest) -> None:
    """A clone's branches and receipts are already on its remote, which it reaches with its own credentials."""
    if (tip := await clone.tip(request.branch)) == request.commit:
        return
    if tip not in (None, request.replaces) or not await clone.move(request.branch, request.commit, tip, "publish"):
        raise _foreign_commit_error(request)


async def push_from_checkout(api: Api, repo: Repository, request: PullRequest) -> None:
    remote = await Remote.of(repo, request.project, api)
    branch, target = f"refs/heads/{request.branch}", f"refs/heads/{request.target}"
    tips = await remote.tips(branch, target)
    if (tip := tips.get(branch)) != request.commit:
        if tip and tip != request.replaces and not await repo.is_ancestor(tip, request.commit):
            raise _foreign_commit_error(request)
        if target not in tips:
            raise ServiceRefused(
                f"{request.project} has no branch {request.target} for a pull request to go into.\n"
                f"Push it: git push {remote.name} {request.target}"
            )
        await _require_published_base(repo, remote, request)
    # The receipt goes first, so that the CI run which the branch starts can verify it.
    await _push_receipt(repo, remote, request.commit)
    if tip != request.commit:
        await remote.upload_lfs(repo, request.commit)
        await remote.push(request.commit, branch, tip)


def _foreign_commit_error(request: PullRequest) -> ServiceRefused:
    return ServiceRefused(
        f"{request.branch} in {request.project} has a commit that Remit did not push, and will not overwrite.\n"
        f"Bring {request.commit[:12]} into that branch yourself, or rename the branch."
    )


async def _require_published_base(repo: Repository, remote: Remote, request: PullRequest) -> None:
    target = f"refs/heads/{request.target}"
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


async def _push_receipt(repo: Repository, remote: Remote, commit: str) -> None:
    """Adds only this receipt to the remote's notes. A failure does not stop the pull request."""
    if not (note := await repo.git.maybe("notes", f"--ref={NOTES}", "list", commit)):
        return
    git = repo.git.with_env(**REMIT_IDENTITY)
    for _ in range(_NOTE_TRIES):  # Another machine may be quicker.
        with suppress(RemitError):
            async with remote.temporary_ref(NOTES if NOTES in await remote.tips(NOTES) else None) as draft:
                if await git.maybe("notes", f"--ref={draft}", "list", commit) != note:
                    theirs = await git.maybe("rev-parse", "-q", "--verify", draft)
                    await git("notes", f"--ref={draft}", "add", "-f", "-C", note, commit)
                    await remote.push(draft, NOTES, theirs)
            return
