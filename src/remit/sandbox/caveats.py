"""What a user should know about the sandbox that they got."""

from pathlib import Path

from remit.sandbox import bubblewrap, venvs
from remit.sandbox.carry import source_of
from remit.sandbox.layout import Kind


def caveats(kind: Kind, checkout: Path, carry: tuple[str, ...]) -> list[str]:
    """Plain sentences, for `remit doctor` and the start of a run."""
    checkout = checkout.resolve()
    sources = {entry: source_of(checkout, entry) for entry in carry}
    notes = [
        f"{entry} is a link to {(checkout / entry).resolve()}, which is not carried. "
        "To show it, add that path to sandbox.read in your settings."
        for entry, source in sources.items()
        if source is None and (checkout / entry).exists()
    ]
    if kind == "bubblewrap":
        if not bubblewrap.has_overlay() and any(source and source.is_dir() for source in sources.values()):
            notes.append("Carried folders are copied, which is slow. Bubblewrap 0.11 and later need no copy.")
        return notes

    if kind == "none":
        notes.append("There is no sandbox: commands can read and change all that you can, and use the network.")
    else:
        notes.append("The macOS sandbox is untested, and its commands can reach servers on localhost.")
    for entry, source in sources.items():
        if source and venvs.is_venv(source) and venvs.installs_editable(source, checkout):
            notes.append(
                f"An editable install in {entry} points at the checkout, and the worktree cannot be mounted "
                "there. The carried copy is repointed at the worktree; paths in compiled files are not."
            )
    active = venvs.active()
    if active and active not in sources.values() and venvs.installs_editable(active, checkout):
        notes.append(
            f"An editable install in {active} points at the checkout, and the worktree cannot be mounted "
            "there, so checks would not test the changed code. Use a .venv inside the checkout."
        )
    return notes
