"""The `git` that agents find first on PATH, which explains why a write failed."""

import shlex
import shutil
from importlib import resources
from pathlib import Path


def install_git_advice(folder: Path) -> Path:
    """Writes the program into the folder, and returns the folder."""
    script = resources.files(__package__).joinpath("git_advice.sh").read_text("utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / ".draft"  # Another agent may be running the old one.
    draft.write_text(script.replace("@GIT@", shlex.quote(shutil.which("git") or "")), "utf-8")
    draft.chmod(0o755)
    draft.replace(folder / "git")
    return folder
