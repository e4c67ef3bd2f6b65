"""The ticket's status and reason for each way in which an attempt can end."""

import itertools
import traceback
from datetime import UTC, datetime, timedelta

from remit.domain import events
from remit.domain.errors import CannotStart, Pause, RemitError
from remit.domain.question import NeedsAnswer
from remit.domain.wording import printable
from remit.models import ModelUnavailable
from remit.settings.user import Limits
from remit.store import Journal, PolicyChanged, Stopped

_LONGEST_WAIT = 3600


class HandedBack(RemitError):
    def __init__(self, cause: str = "its worker shut down") -> None:
        super().__init__(cause)


def ending_for(error: Exception | None, journal: Journal, limits: Limits, seconds: float) -> list[events.Event]:
    ended = _ended(error, journal, limits).model_copy(update={"seconds": seconds})
    return [events.Asked(question=error.question), ended] if isinstance(error, NeedsAnswer) else [ended]


def _ended(error: Exception | None, journal: Journal, limits: Limits) -> events.Ended:
    reason = printable(str(error))
    match error:
        case None:
            return events.Ended(status="done")
        case Stopped():
            return events.Ended(status="stopped", reason=reason)
        case HandedBack() | PolicyChanged():
            stopping = journal.store.ticket(journal.ticket.id).stop_reason
            return events.Ended(status="stopped" if stopping else "todo", reason=stopping or reason)
        case NeedsAnswer():
            return events.Ended(status="waiting", reason=reason)
        case CannotStart():
            # A daemon must not take up, behind their back, a run that a person was told did not start.
            if journal.ticket.foreground and not journal.all(events.Worked):
                return events.Ended(status="failed", reason=reason, cannot_start=True)
            return events.Ended(status="waiting", reason=reason, retry_at=_next_try(journal, limits), cannot_start=True)
        case Pause() | OSError():
            reset = error.retry_at if isinstance(error, ModelUnavailable) else None
            advice = ".\nClear the cause, then resume." if isinstance(error, OSError) else ""
            return events.Ended(status="waiting", reason=reason + advice, retry_at=reset or _next_try(journal, limits))
        case RemitError():
            return events.Ended(status="failed", reason=reason)
    blobs = journal.store.blobs
    trace = blobs.path(blobs.put("".join(traceback.format_exception(error)).encode(errors="replace")))
    reason = f"a fault in Remit: {type(error).__name__}: {reason}.\nPlease report it, with {trace}."
    return events.Ended(status="failed", reason=reason)


def _next_try(journal: Journal, limits: Limits) -> datetime:
    """When a daemon looks again. The wait goes on doubling from where a model call's retries left off."""
    in_a_row = sum(1 for _ in itertools.takewhile(lambda ended: ended.retry_at, reversed(journal.all(events.Ended))))
    seconds = max(1, limits.retry_seconds * 8) * 2 ** min(in_a_row, 12)
    return datetime.now(UTC) + timedelta(seconds=min(seconds, _LONGEST_WAIT))
