"""Definitions, references, renames and diagnostics, from language servers that run in the sandbox."""
