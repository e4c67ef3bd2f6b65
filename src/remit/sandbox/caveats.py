"""What a user should know about the sandbox that they got."""

from pathlib import Path

from remit.sandbox import venvs
from remit.sandbox.carry import source_of
from remit.sandbox.kinds import KINDS
from remit.sandbox.layout import Kind


def caveats(kind: Kind, checkout: Path, carry: tuple[str, ...]) -> list[str]:
    """Return warnings for `remit doctor` and the start of a run."""
    checkout = checkout.resolve()
    sources = {entry: source_of(checkout, entry) for entry in carry}
    notes = [
        f"{entry} is a link to {(checkout / entry).resolve()}, which is not carried. "
        "To show it, add that path to sandbox.read in your settings."
        for entry, source in sources.items()
        if source is None and (checkout / entry).exists()
    ]
    carried = {entry: source for entry, source in sources.items() if source}
    notes += KINDS[kind].caveats(carried.values())
    return notes if KINDS[kind].mounts else [*notes, *venvs.editable_caveats(checkout, carried)]
