"""Which events the terminal prints, and how it lays them out."""

from rich.text import Text

from remit.cli.views.terminal import lines, text
from remit.display.events import describe_event
from remit.domain import events
from remit.domain.wording import headline

_WIDTH = 320
_STYLES = {"neutral": "", "info": "cyan", "success": "green", "warning": "yellow", "failure": "red"}
_NEVER_PRINTED = (
    *(events.Claimed, events.Entered, events.Worked, events.Pending, events.Kept, events.Measured, events.Landing),
    *(events.Prompted, events.Filled, events.Finished, events.Returned, events.Asked, events.Convened, events.Speaking),
)
_NOTABLE = (
    *(events.Mandated, events.SetUpProven, events.SetAside, events.SentBack, events.Reviewed),
    *(events.Retrying, events.MemoryProposed, events.Noted, events.ContenderChanged),
)


def event_line(event: events.Event) -> Text | None:
    """Returns None for an event that is not worth printing."""
    if not _is_printed(event):
        return None
    label, summary = label_and_summary(event)
    heading = text(f"{label:<9} ", _STYLES[describe_event(event).tone])
    if isinstance(event, events.SetUpProven):
        return lines(*(heading + text(step) for step in summary.split("\n")))
    return heading + text(summary if isinstance(event, events.Noted) else headline(summary, _WIDTH))


def notable_line(event: events.Event) -> Text | None:
    """Returns a line only for the events that stay on screen above the live view."""
    is_review_panel = isinstance(event, events.Concluded | events.Stated) and event.panel
    return event_line(event) if is_review_panel or isinstance(event, _NOTABLE) else None


def label_and_summary(event: events.Event) -> tuple[str, str]:
    """Splits an event's description into two columns, and adds the agent or person behind it."""
    if isinstance(event, events.Contended):
        return f"#{event.contender}", " ".join(label_and_summary(event.event))
    description = describe_event(event)
    title, summary = description.title.lower(), description.text.strip()
    if isinstance(event, events.AgentEvent):
        return event.agent, f"{title} {summary}"
    if person := getattr(event, "by", None):
        return title, f"by {person}: {summary}" if summary else f"by {person}"
    return title, summary


def _is_printed(event: events.Event) -> bool:
    match event:
        case events.Contended():
            return _is_printed(event.event)
        case events.Probed():
            return bool(event.probes.tried)
        case events.Replied():
            return bool(event.reply.text.strip())
        case events.ToolEnded():
            return not event.result.ok
        case events.SetUpProven():
            return bool(event.added or event.left_out)
        case events.Stated():
            return event.ending != "whole"
        case events.Interjected():
            return event.action != "go"
    return not isinstance(event, _NEVER_PRINTED)
