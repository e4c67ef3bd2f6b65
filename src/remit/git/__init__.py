"""Git as the host runs it. It never runs a hook, and never reads settings that an agent could write."""

# mypy: implicit-reexport
# ruff: noqa: F401

from remit.git.clone import Clone
from remit.git.filters import FilterSandbox
from remit.git.process import GitError, RepositoryUnreachable
from remit.git.repository import Repository
from remit.git.trees import Change, Entry, Tree, Trees
from remit.git.worktree import Worktree
