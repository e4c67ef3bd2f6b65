"""Python that runs inside a check, never in Remit."""
