"""A ticket's worktrees and installed environments, and the file, language-server, MCP and browser tools in them."""
