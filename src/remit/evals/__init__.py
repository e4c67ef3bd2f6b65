"""Compares models and agents, on past tickets and on suites of tasks with hidden checks."""
