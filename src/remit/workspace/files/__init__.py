"""The agents' file tools."""

from remit.workspace.files.operations import Files, Guard

__all__ = ["Files", "Guard"]
