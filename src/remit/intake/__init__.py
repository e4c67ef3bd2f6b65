"""Turns incoming events into tickets. The host's rules come first, and only then a model."""
