"""A ticket's history. The terminal, resume and audit all read these same events.

They are stored, so a field may be added with a default, but never renamed or removed.
"""

# Every class of these modules is for use as `events.Name`.
# ruff: noqa: F403, F405

from datetime import datetime
from typing import Annotated

from pydantic import Field

from remit.domain.events.agents import *
from remit.domain.events.board import *
from remit.domain.events.contest import *
from remit.domain.events.gate import *
from remit.domain.events.life import *
from remit.domain.events.panels import *
from remit.domain.events.threads import *
from remit.domain.frozen import Frozen

Event = Annotated[
    Opened | Approved | Claimed | Mandated | Asked | Answered | StopRequested | Ended | FollowedUp | MemoryProposed
    | Resumed | Undone | Entered | Noted
    | Prioritised | Assigned | Reordered | Commented | Rated | MarkedDone | Merged
    | Edited | Dropped | Restored
    | Heard | Published | TargetMerged
    | Spawned | Returned | Prompted | Replied | Retrying | ToolStarted | ToolEnded | Filled | Folded | Summarised
    | Finished | Worked
    | Installing | SetUpProven
    | Pending | Kept | SetAside | Conflicted | CheckRan | Probed | Judged | Reviewed | Measured | SentBack | Landing
    | Delivered | FilesUpdated | BaselineReused | Batched | TargetBusy
    | Contended | ContenderChanged
    | Convened | RoundOpened | Speaking | Stated | Interjected | Concluded,
    Field(discriminator="kind"),
]  # fmt: skip
Contended.model_rebuild()


class Entry(Frozen):
    """An event, with its ticket, sequence number and time."""

    ticket: str
    seq: int
    at: datetime
    event: Event
