"""Comparing a diff with a mandate."""

import os
import posixpath
from collections.abc import Sequence

from remit.domain.mandate import Mandate
from remit.domain.manifests import is_manifest
from remit.git import Change, Repository
from remit.git.worktree import submodule_with


async def out_of_scope(repo: Repository, mandate: Mandate, changes: Sequence[Change]) -> dict[Change, str]:
    """The changes that may not land, each with the reason."""
    refused = {change: reason for change in changes if (reason := await _refusal(repo, mandate, change))}
    # Filters do not run on an agent's files, so one meant to be encrypted would land as plain text.
    filters = await repo.filters(change.path for change in changes if change.new and change not in refused)
    return refused | {it: f"git's {filters[it.path]} filter must store it" for it in changes if it.path in filters}


async def _refusal(repo: Repository, mandate: Mandate, change: Change) -> str | None:
    content = repo.trees.content
    old, new = (content(change.old), content(change.new)) if is_manifest(change.path) else (None, None)
    if refusal := mandate.refusal(change.path, old, new):
        return refusal
    if change.new and change.new.is_link and _leads_out(change.path, content(change.new) or b""):
        return "it is a link that leads out of the repository"
    if change.new and change.new.is_submodule and not await submodule_with(repo, change.path, change.new.id):
        return "it points at a commit that the submodule's repository does not have"
    return None


def _leads_out(path: str, destination: bytes) -> bool:
    parts = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(destination))).split("/")
    return parts[0] in ("", "..") or ".git" in (part.casefold() for part in parts)
