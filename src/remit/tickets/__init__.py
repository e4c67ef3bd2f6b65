"""All that a person or a rule can do to a ticket."""
