"""Finding in a change the files and hunks that the Manager's verdict calls unrequested."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from remit.domain.secrets import redacted
from remit.domain.wording import headline, listed, printable
from remit.gate.scope import with_other_halves
from remit.git import Change, Repository
from remit.git.hunks import Hunk, hunks, without

UNREQUESTED = "the request does not call for it"


@dataclass(frozen=True, slots=True)
class PartOfFile(Change):
    """Some hunks of a file. `old` is the file with those undone."""

    labels: tuple[str, ...]


def labels_of(change: Change) -> tuple[str, ...]:
    return change.labels if isinstance(change, PartOfFile) else (printable(change.path),)


async def find_unrequested(
    repo: Repository, base: str, tree: str, names: Sequence[str], already_out: Collection[str]
) -> tuple[dict[Change, str], list[str]]:
    """Returns the changes that the names stand for, and the names that stand for none.

    A name is a path, a folder or a hunk's label.
    """
    trees, changes = repo.trees, await repo.trees.changes(base, tree)
    left = dict.fromkeys(filter(None, (name.strip().removeprefix("./").rstrip("/") for name in names)))
    files: dict[Change, str] = {}
    for name in list(left):
        named = [change for change in changes if f"{printable(change.path)}/".startswith(f"{name}/")]
        files |= dict.fromkeys(named, UNREQUESTED)
        if named or (name in already_out and "#" not in name):
            del left[name]

    by_path = await hunks(trees, base, tree) if left else {}
    parts: dict[Change, str] = {}
    for change in changes if left else ():
        every = by_path.get(change.path, [])
        labels = [hunk.label for hunk in every] or [f"{printable(change.path)}#1"]
        if not (chosen := tuple(label for label in labels if label in left)):
            continue
        is_edit = bool(change.old) or any(hunk.old_lines for hunk in every)  # It may be renamed too.
        if not is_edit or not change.new or (change.old and len(chosen) == len(labels)):
            files[change] = UNREQUESTED
        elif (content := trees.blob(change.new)) == trees.content(change.new):
            undone = [hunk for hunk in every if hunk.label in chosen]
            rest = await trees.store(without(content, undone), change.new)
            parts[PartOfFile(change.path, rest, change.new, chosen)] = f"{UNREQUESTED}: {listed(map(_gist, undone))}"
        else:
            continue  # Git LFS stores whole files.
        for label in chosen:
            del left[label]

    files = await with_other_halves(repo, base, changes, files)
    whole = {change.path for change in files}
    return files | {part: why for part, why in parts.items() if part.path not in whole}, list(left)


def _gist(hunk: Hunk) -> str:
    """The Executor never saw the labels, so a line of the hunk says which it is."""
    changed = [line for line in redacted(hunk.body).split("\n") if line.startswith(("+", "-")) and line[1:].strip()]
    first = next((line for line in changed if line.startswith("+")), changed[0] if changed else "blank lines")
    return f"`{printable(headline(first, 80))}`"
