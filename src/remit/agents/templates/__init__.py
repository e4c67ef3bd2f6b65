"""Templates: acceptance criteria, checks and guidance for one kind of task. The shipped ones are in this folder."""

from remit.agents.templates.template import Template, load_template

__all__ = ["Template", "load_template"]
