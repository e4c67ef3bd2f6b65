"""Errors whose message is written for the reader: what happened, then what to do next."""


class RemitError(Exception):
    """Shown to the user as it stands, with no traceback."""


class Failed(RemitError):
    """The command did start, and some of its work went wrong."""


class ToolError(Exception):
    """Shown to the model as a tool's result. The run goes on."""


class Pause(RemitError):
    """The ticket waits, with its work kept, until the cause is gone."""


class CannotStart(RemitError):
    """The project's set-up does not work here. That is the environment's fault, and never the work's."""


class GaveUp(RemitError):
    """An agent cannot go on. Its work is kept."""


class LimitReached(GaveUp):
    def __init__(self, what: str, setting: str) -> None:
        super().__init__(f"{what}.\nTo go on, raise `limits.{setting}` in config.toml, then resume.")


class ServiceBusy(RemitError):
    """The service is rate-limiting, down or unreachable. The same call may work later."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds
        """How long the service asked Remit to wait. 0 for a rate limit that names no time."""


class ServiceRefused(RemitError):
    """The call will keep failing until a person fixes what the message names."""
