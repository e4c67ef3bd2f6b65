"""Hand a coding task to AI agents and get back only what you asked for, proven.

The Python API is what `__all__` lists. Every submodule is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from remit.domain.errors import RemitError

if TYPE_CHECKING:
    from remit.api.client import AsyncRemit, Remit
    from remit.api.results import Checked, Event, Ticket

__version__ = "0.2.0"
__all__ = ["AsyncRemit", "Checked", "Event", "Remit", "RemitError", "Ticket", "__version__"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Loads the API on first use, so that `import remit` and `remit --help` stay quick."""
        if name in __all__:
            return getattr(import_module("remit.api.client"), name)
        raise AttributeError(f"module 'remit' has no attribute {name!r}")
