"""The Python API. It calls the same operations as the command and the web."""

from remit.api.client import AsyncRemit, Remit
from remit.api.results import Event, Ticket

__all__ = ["AsyncRemit", "Event", "Remit", "Ticket"]
