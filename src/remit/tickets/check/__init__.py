"""`remit check`: the gate, for commits that Remit did not make. It opens no ticket, and changes no repository."""
