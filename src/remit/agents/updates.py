"""What changed around the Executor while it was not running, in words for it."""

from collections.abc import Sequence
from typing import TypeGuard

from remit.agents.prompting import describe, prompt, sections
from remit.domain import events
from remit.domain.mandate import Mandate
from remit.domain.wording import bulleted, listed

Update = events.FilesUpdated | events.SetAside | events.Resumed

_MAX_PATHS = 50


def is_update(event: events.Event) -> TypeGuard[Update]:
    return event.changes_mandate if isinstance(event, events.Resumed) else isinstance(event, Update)


def describe_updates(updates: Sequence[Update], mandate: Mandate) -> str:
    files = sorted({path for update in updates if isinstance(update, events.FilesUpdated) for path in update.paths})
    set_aside = {
        label: why for update in updates if isinstance(update, events.SetAside) for label, why in update.reasons.items()
    }
    changes = bulleted(f"{label}: {why}" for label, why in list(set_aside.items())[:_MAX_PATHS])
    is_mandate_new = any(isinstance(update, events.Resumed) for update in updates)
    return sections(
        prompt("files_updated", paths=listed(files, _MAX_PATHS)) if files else "",
        prompt("set_aside", changes=changes) if changes else "",
        f"The user changed the mandate. From now on:\n{describe(mandate)}" if is_mandate_new else "",
    )
