"""`remit doctor` and `remit init`."""
