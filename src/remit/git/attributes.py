"""Which filter a path has, by a tree's `.gitattributes` files and the user's own."""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from remit.git.process import fields, joined
from remit.git.repository import Repository
from remit.git.trees import Entry
from remit.sandbox import nofollow

FILE = ".gitattributes"


async def filters(repo: Repository, tree: str, paths: Collection[str], near: Path | None = None) -> dict[str, str]:
    """The paths that have a filter, each with its name. `near` is a checkout that may spare reading from git."""
    if not paths:
        return {}
    if tree not in repo.names_filters:
        entries = (await repo.trees.list(tree)).entries
        files = (_read(repo, near, path, entry) for path, entry in entries.items() if path.endswith(FILE))
        repo.names_filters[tree] = any(b"filter=" in content for content in (users_attributes(repo), *files))
    if not repo.names_filters[tree]:
        return {}
    # In a sparse checkout, git would pass over the attributes of other folders.
    whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
    with tempfile.TemporaryDirectory(prefix="remit-") as folder:
        git = repo.git.with_env(GIT_INDEX_FILE=str(Path(folder, "index")))
        await git(*whole, "read-tree", tree)
        answer = fields(await git(*whole, "check-attr", "--cached", "-z", "--stdin", "filter", input=joined(paths)))
    named = zip(answer[::3], answer[2::3], strict=True)
    return {path: name for path, name in named if name not in ("unspecified", "unset", "set")}


def users_attributes(repo: Repository) -> bytes:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/attributes")
    own = Path(repo.config.get("core.attributesfile", usual)).expanduser()
    files = (Path("/etc/gitattributes"), repo.root / own, repo.users_dir / "info/attributes")
    return b"\n".join(file.read_bytes() for file in files if file.is_file())


def _read(repo: Repository, near: Path | None, path: str, entry: Entry) -> bytes:
    file = nofollow.read(near, path) if near else None
    return file.content if file and repo.blob_id(file.content) == entry.id else repo.trees.content(entry) or b""
