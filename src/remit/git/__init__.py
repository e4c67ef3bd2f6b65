"""Git as the host runs it. It never runs a hook, and never reads settings that an agent could write."""

from remit.git.clone import Clone
from remit.git.filters import Confinement
from remit.git.process import GitError, OutOfReach
from remit.git.repository import Repository
from remit.git.trees import Change, Entry, Tree, Trees
from remit.git.worktree import Worktree

__all__ = [
    "Change",
    "Clone",
    "Confinement",
    "Entry",
    "GitError",
    "OutOfReach",
    "Repository",
    "Tree",
    "Trees",
    "Worktree",
]
