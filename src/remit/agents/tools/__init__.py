"""The tools. To add one, subclass `Tool` and put it in a role's list."""
