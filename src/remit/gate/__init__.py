"""The host code between "the agent finished" and "done"."""
