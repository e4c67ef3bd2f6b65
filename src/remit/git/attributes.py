"""Finds which filter applies to a path, from a tree's `.gitattributes` files and the user's own."""

from collections.abc import Collection
from pathlib import Path

from remit.git.process import nul_joined, nul_split
from remit.git.repository import Repository
from remit.git.trees import Entry
from remit.sandbox import nofollow

FILE = ".gitattributes"


async def filters(repo: Repository, tree: str, paths: Collection[str], near: Path | None = None) -> dict[str, str]:
    """Returns the filter's name for each path that has one. Files in the checkout `near` save reads from git."""
    if not paths:
        return {}
    if tree not in repo.uses_filters:
        entries = (await repo.trees.list(tree)).entries
        files = (_read(repo, near, path, entry) for path, entry in entries.items() if path.endswith(FILE))
        repo.uses_filters[tree] = any(b"filter=" in content for content in (user_attributes(repo), *files))
    if not repo.uses_filters[tree]:
        return {}
    # In a sparse checkout, git would pass over the attributes of other folders.
    whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
    with repo.git.temporary_index() as git:
        await git(*whole, "read-tree", tree)
        answer = nul_split(
            await git(*whole, "check-attr", "--cached", "-z", "--stdin", "filter", input=nul_joined(paths))
        )
    named = zip(answer[::3], answer[2::3], strict=True)
    return {path: name for path, name in named if name not in ("unspecified", "unset", "set")}


def user_attributes(repo: Repository) -> bytes:
    return repo.user_rules("core.attributesfile", "attributes", "info/attributes", Path("/etc/gitattributes"))


def _read(repo: Repository, near: Path | None, path: str, entry: Entry) -> bytes:
    file = nofollow.read(near, path) if near else None
    return file.content if file and repo.blob_id(file.content) == entry.id else repo.trees.content(entry) or b""
