"""Lets commands in a sandbox call the user's MCP servers, which run outside it."""
