"""The ways in which a model call ends without a reply."""

from datetime import datetime

from remit.domain.errors import GaveUp, Pause, RemitError


class ModelRefused(RemitError):
    """The provider will never take this request. The message names the setting to fix."""


class ModelUnavailable(Pause):
    """A usage limit, or an outage that outlasted the retries."""

    def __init__(self, message: str, retry_at: datetime | None = None) -> None:
        super().__init__(message)
        self.retry_at = retry_at


class ContextTooLong(Exception):
    """The request must shrink before it is sent again."""

    def __init__(self, message: str, limit: int | None, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice
        """How to give a server of the user's own more room."""
        self.limit = limit
        """The model's limit in tokens, if the provider names it."""

    def explained(self, what: str, advice: str) -> GaveUp:
        """The ending, for when the request cannot shrink."""
        return GaveUp(f"{what}\n{self}\n{self.advice or advice}")
