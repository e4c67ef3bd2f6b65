"""Runs commands where they see the worktree and the toolchains, and nothing else of the user's."""

from remit.sandbox.caveats import caveats
from remit.sandbox.files import remove_tree
from remit.sandbox.kinds import choose
from remit.sandbox.layout import Installed, Kind, Layout
from remit.sandbox.output import OUTPUT_CAP, Output
from remit.sandbox.sandbox import Sandbox

__all__ = [
    "OUTPUT_CAP",
    "Installed",
    "Kind",
    "Layout",
    "Output",
    "Sandbox",
    "caveats",
    "choose",
    "remove_tree",
]
