"""A ticket's history. The terminal, resume and audit all read these same events.

They are stored, so a field may be added with a default, but never renamed or removed.
"""

# Every name imported here is for use as `events.Name`.
# mypy: implicit-reexport
# ruff: noqa: F401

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
    """An event, with its ticket, sequence number and time."""

    ticket: str
    seq: int
    at: datetime
    event: Event
