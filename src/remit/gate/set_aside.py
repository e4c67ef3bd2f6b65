"""Which of the changes that were set aside are still out of the work."""

import re
from collections.abc import Sequence

from remit.domain import events
from remit.domain.deliveries import Delivery, deliveries_beside
from remit.domain.diff import Changes
from remit.domain.wording import printable
from remit.git.hunks import single_hunk_patches
from remit.git.trees import Trees
from remit.store import Journal


async def restored(
    journal: Journal, trees: Trees, base: str, tree: str, earlier: Sequence[Delivery]
) -> dict[str, tuple[str, ...]]:
    """By patch, the labels that came back in this change or in an earlier delivery.

    A file is back if the change touches it, and a hunk if the tree has its lines in their place.
    """
    found = dict(before.restored) if earlier and (before := earlier[-1].event.changes) else {}
    asides = journal.all(events.SetAside)
    changed = {printable(change.path) for change in await trees.changes(base, tree)} if asides else set()
    for aside in asides:
        back = {*found.get(aside.patch, ()), *(changed & aside.reasons.keys())}
        if (hunks := _hunks_by_path(aside, changed)) and (file := journal.store.blobs.path(aside.patch)).exists():
            patches = single_hunk_patches(file.read_bytes())
            for path, labels in hunks.items():
                present = [await trees.has_applied(tree, patch) for patch in patches.get(path, ())]
                if len(present) != len(labels):  # git drew the hunks differently without the rest of the change.
                    present = [bool(present) and all(present)] * len(labels)
                back |= {label for label, is_present in zip(labels, present, strict=True) if is_present}
        if back:
            found[aside.patch] = tuple(sorted(back))
    return found


def _hunks_by_path(aside: events.SetAside, changed: set[str]) -> dict[str, list[str]]:
    """The labels of hunks in the changed files, in the order of each file."""
    hunks: dict[str, list[str]] = {}
    for label in aside.reasons:
        if label not in changed and (found := re.fullmatch(r"(.+)#\d+", label, re.DOTALL)) and found[1] in changed:
            hunks.setdefault(found[1], []).append(label)
    return hunks


def still_aside(journal: Journal, changes: Changes | None) -> dict[str, str]:
    """The reason for each path or hunk that was taken out of this commit's work, and has not come back."""
    earlier = deliveries_beside(journal.events, on_top=bool(changes and changes.on_top))
    back = changes.restored if changes else {}
    return {
        label: why
        for event in journal.events[earlier[-1].position if earlier else 0 :]
        if isinstance(event, events.SetAside)
        for label, why in event.reasons.items()
        if label not in back.get(event.patch, ())
    }
