"""The limits that end a run."""

from remit.domain.errors import RemitError


class GaveUp(RemitError):
    """An agent cannot go on. Its work is kept."""


class LimitReached(GaveUp):
    def __init__(self, what: str, setting: str) -> None:
        super().__init__(f"{what}.\nTo go on, raise `limits.{setting}` in config.toml, then resume.")
