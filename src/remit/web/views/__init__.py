"""The data that pages show, read from the store. Nothing here depends on HTTP."""
