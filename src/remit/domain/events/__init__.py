"""A ticket's history. The terminal, resume and audit all read these same events.

They are stored, so a field may be added with a default, but never renamed or removed.
"""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from remit.domain.events.agents import (
    AgentEvent,
    Filled,
    Finished,
    Folded,
    Prompted,
    Replied,
    Retrying,
    Returned,
    Spawned,
    Summarised,
    ToolEnded,
    ToolStarted,
    Worked,
)
from remit.domain.events.board import Assigned, Commented, MarkedDone, Merged, Prioritised, Rated, Reordered
from remit.domain.events.gate import (
    Attachment,
    CheckRan,
    Conflicted,
    Delivered,
    Installing,
    Judged,
    Kept,
    Landing,
    Measured,
    Pending,
    Reviewed,
    SentBack,
    SetAside,
    SetUpProven,
)
from remit.domain.events.life import (
    Answered,
    Approved,
    Asked,
    Claimed,
    Ended,
    Entered,
    FollowedUp,
    Mandated,
    MemoryProposed,
    Noted,
    Opened,
    StopRequested,
    Undone,
)
from remit.domain.events.panels import (
    Concluded,
    Convened,
    Ending,
    Interjected,
    PanelEvent,
    RoundOpened,
    Speaking,
    Stated,
)
from remit.domain.events.threads import Heard, Published, Standing
from remit.domain.frozen import Frozen

__all__ = [
    "AgentEvent",
    "Answered",
    "Approved",
    "Asked",
    "Assigned",
    "Attachment",
    "CheckRan",
    "Claimed",
    "Commented",
    "Concluded",
    "Conflicted",
    "Convened",
    "Delivered",
    "Ended",
    "Ending",
    "Entered",
    "Entry",
    "Event",
    "Filled",
    "Finished",
    "Folded",
    "FollowedUp",
    "Heard",
    "Installing",
    "Interjected",
    "Judged",
    "Kept",
    "Landing",
    "Mandated",
    "MarkedDone",
    "Measured",
    "MemoryProposed",
    "Merged",
    "Noted",
    "Opened",
    "PanelEvent",
    "Pending",
    "Prioritised",
    "Prompted",
    "Published",
    "Rated",
    "Reordered",
    "Replied",
    "Retrying",
    "Returned",
    "Reviewed",
    "RoundOpened",
    "SentBack",
    "SetAside",
    "SetUpProven",
    "Spawned",
    "Speaking",
    "Standing",
    "Stated",
    "StopRequested",
    "Summarised",
    "ToolEnded",
    "ToolStarted",
    "Undone",
    "Worked",
]  # fmt: skip

Event = Annotated[
    Opened | Approved | Claimed | Mandated | Asked | Answered | StopRequested | Ended | FollowedUp | MemoryProposed
    | Undone | Entered | Noted
    | Prioritised | Assigned | Reordered | Commented | Rated | MarkedDone | Merged
    | Heard | Published
    | Spawned | Returned | Prompted | Replied | Retrying | ToolStarted | ToolEnded | Filled | Folded | Summarised
    | Finished | Worked
    | Installing | SetUpProven
    | Pending | Kept | SetAside | Conflicted | CheckRan | Judged | Reviewed | Measured | SentBack | Landing
    | Delivered
    | Convened | RoundOpened | Speaking | Stated | Interjected | Concluded,
    Field(discriminator="kind"),
]  # fmt: skip


class Entry(Frozen):
    """An event in its place."""

    ticket: str
    seq: int
    at: datetime
    event: Event
