"""New files that an ignore rule keeps out of the commit."""

from remit.git import Worktree


async def ignored_files(worktree: Worktree) -> list[str]:
    """Call it just after a snapshot, when all that is still untracked is ignored."""
    return [path for path in await worktree.untracked() if path.endswith(".local")]
