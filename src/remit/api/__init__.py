"""The Python API. It calls the same operations as the command and the web."""
