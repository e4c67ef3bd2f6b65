"""What the evidence does not show."""

from remit.domain.frozen import Frozen


class Caveat(Frozen):
    kind: str
    """Such as `unread_results`. Any string is allowed, so that a receipt with a newer kind can still be read."""
    text: str

    @property
    def only_informs(self) -> bool:
        """Whether it is no gap in the proof, and so never holds work."""
        return self.kind in ("unpriced", "agent_note")
