"""The agents' file tools."""
