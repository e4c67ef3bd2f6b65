"""Temporal as the engine. The server sees only ticket ids and attempt numbers."""
