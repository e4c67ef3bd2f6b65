"""Checks a model's path by its spelling alone."""

import re
import unicodedata

from remit.domain.errors import ToolError

_MAX_PATH = 1024
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


def split(path: str) -> list[str]:
    """The names in a relative path. The root has none."""
    if len(path) > _MAX_PATH:
        raise ToolError(f"The path is over {_MAX_PATH} characters long. Give only a path, such as src/app.py.")
    names = checked_names(path, path)
    if ".." in names:
        raise ToolError(f"{path} contains '..'. Give the path from the worktree's root, which you cannot leave.")
    return names


def checked_names(text: str, path: str) -> list[str]:
    """The names in `text`, which is the model's `path` or the target of a link on it."""
    if _UNPRINTABLE.search(text):
        raise ToolError(f"The path {path!a} has or leads to a control character or invalid Unicode. Use a plain name.")
    names = [name for name in text.split("/") if name not in ("", ".")]
    if any(map(is_git, names)):
        raise ToolError(
            f"{path} leads into .git, which file tools never touch. "
            "To see history, run git log, diff or show in the shell."
        )
    return names


def is_git(name: str) -> bool:
    """Whether some file system treats the name as `.git`. HFS+ ignores invisible marks, and NTFS trailing dots."""
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return visible.casefold().rstrip(". ") in (".git", "git~1")


def printable(name: str) -> str:
    """The name in a form that is safe to store and fits on one line."""
    return _UNPRINTABLE.sub("\ufffd", name)
