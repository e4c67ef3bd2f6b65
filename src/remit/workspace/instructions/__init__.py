"""What steers agents in a repository: its instruction files, what they import, and skills."""
