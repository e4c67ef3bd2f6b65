"""Tickets and their events in SQL, and large outputs in files."""

from remit.store.database import StoreUnavailable
from remit.store.journal import Journal
from remit.store.store import NewRequest, PolicyChanged, Stopped, Store, Superseded

__all__ = ["Journal", "NewRequest", "PolicyChanged", "Stopped", "Store", "StoreUnavailable", "Superseded"]
