"""Runs commands where they see the worktree and the toolchains, and nothing else of the user's."""

from remit.sandbox.caveats import caveats
from remit.sandbox.files import remove_tree
from remit.sandbox.kinds import choose
from remit.sandbox.layout import Kind, Layout, Limits
from remit.sandbox.sandbox import Sandbox

__all__ = ["Kind", "Layout", "Limits", "Sandbox", "caveats", "choose", "remove_tree"]
