"""Comparing a diff with a mandate."""

import os
import posixpath
from collections.abc import Sequence

from remit.domain.mandate import Mandate
from remit.domain.wording import printable
from remit.gate.moves import moves
from remit.git import Change, Repository, attributes
from remit.git.policy import git_policy_change
from remit.git.submodules import MissingSubmodule, source_of
from remit.projects import changes_dependencies, is_manifest
from remit.settings.devcontainer import FILES, changes_image
from remit.workspace.instructions.policy import Steering


async def out_of_scope(repo: Repository, mandate: Mandate, base: str, changes: Sequence[Change]) -> dict[Change, str]:
    """The changes to `base` that may not land, each with the reason."""
    refused = {change: reason for change in changes if (reason := await _refusal(repo, mandate, base, change))}
    refused = await _steering(repo, mandate, base, changes) | refused
    refused |= await _wrongly_stored(repo, base, [change for change in changes if change not in refused])
    return await with_other_halves(repo, base, changes, refused)


async def with_other_halves(
    repo: Repository, base: str, changes: Sequence[Change], refused: dict[Change, str]
) -> dict[Change, str]:
    """Add the other half of each move that is refused in part."""
    halves = {}
    for source, destination in await moves(repo, changes, refused):
        if destination in refused:
            halves[source] = f"it was moved to {printable(destination.path)}, which may not land"
        elif source in refused:
            halves[destination] = f"it was moved from {printable(source.path)}, which may not be removed"
    return halves | refused


async def imported_and_allowed(repo: Repository, base: str, changes: Sequence[Change]) -> list[str]:
    """Remarks for the Manager on the changes that steer later runs, and need no grant."""
    imported = Steering.of(await repo.trees.list(base)).pointed_out
    return [
        f"{printable(change.path)} is imported by the instructions for agents, so its text steers later runs"
        for change in changes
        if change.path in imported
    ]


async def _steering(repo: Repository, mandate: Mandate, base: str, changes: Sequence[Change]) -> dict[Change, str]:
    """The mandate lists the imports of the day when the ticket was opened, and the target may have more by now."""
    if mandate.allows("edit_policy") or not (mandate.guards_imports and changes):
        return {}
    steering = Steering.of(await repo.trees.list(base))
    reason = "the instructions for agents import it, so it needs edit_policy, which the mandate does not grant"
    return dict.fromkeys(filter(steering.is_changed_by, changes), reason)


async def _wrongly_stored(repo: Repository, base: str, changes: Sequence[Change]) -> dict[Change, str]:
    """Files are stored by the target's attributes, so one that is given a filter now would land unfiltered."""
    rules = {change.path: change.new for change in changes if posixpath.basename(change.path) == attributes.FILE}
    if not rules:
        return {}
    files = {change.path: change for change in changes if change.new and change.path not in rules}
    old, new = [await attributes.filters(repo, tree, files) for tree in (base, await repo.trees.replaced(base, rules))]
    reason = f"this change also alters its filter. The new {attributes.FILE} must land first"
    return {change: reason for path, change in files.items() if old.get(path) != new.get(path)}


async def _refusal(repo: Repository, mandate: Mandate, base: str, change: Change) -> str | None:
    content = repo.trees.content
    old, new = (content(change.old), content(change.new)) if is_manifest(change.path) else (None, None)
    if refusal := mandate.refusal(change.path, changes_dependencies(change.path, old, new)):
        return refusal
    if not mandate.allows("edit_policy") and (what := await git_policy_change(repo, base, change)):
        return f"it changes {what}, which needs edit_policy, and the mandate does not grant that"
    is_guarded = mandate.guards_imports and not mandate.allows("edit_policy") and change.path.casefold() in FILES
    if is_guarded and changes_image(change.path, content(change.old), content(change.new)):
        return "it changes the container's image, which needs edit_policy, and the mandate does not grant that"
    if change.new and change.new.is_link and _leads_out(change.path, content(change.new) or b""):
        return "it is a link that leads out of the repository"
    if (
        change.new
        and change.new.is_submodule
        and isinstance(await source_of(repo, base, change.path, change.new.id), MissingSubmodule)
    ):
        return "it points at a commit that the submodule's repository does not have"
    return None


def _leads_out(path: str, destination: bytes) -> bool:
    parts = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(destination))).split("/")
    return parts[0] in ("", "..") or ".git" in (part.casefold() for part in parts)
