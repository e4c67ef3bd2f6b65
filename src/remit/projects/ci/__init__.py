"""Reads a repository's CI. Nothing in it is ever run as it is written."""
