"""Creates git folders that read another repository's objects through alternates, and store none themselves."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from remit.git.process import Git

_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "0"}


def private_git(source: Path, tree: Path, git_dir: Path) -> Git:
    """Returns a git with none of the user's settings, which reads and writes the objects of the git folder `source`."""
    return Git(tree, git_dir, {**_NO_CONFIG, "GIT_OBJECT_DIRECTORY": str(source / "objects"), "GIT_INDEX_VERSION": "2"})


def object_stores(git_dir: Path) -> list[Path]:
    """Returns a repository's object store and its alternates, as after `git clone --reference`."""
    stores = [git_dir / "objects"]
    for store in stores:
        alternates = store / "info/alternates"
        lines = os.fsdecode(alternates.read_bytes()).splitlines() if alternates.exists() else []
        borrowed = ((store / line).resolve() for line in lines if line and not line.startswith("#"))
        stores += [path for path in borrowed if path.is_dir() and path not in stores]
    return stores


def write_git_dir(git_dir: Path, source: Path, config: Mapping[str, str], stores: Iterable[Path], head: str) -> None:
    """Creates the folder. It takes only the object format and shallow list from `source` and its `config`."""
    for folder in ("objects/info", "refs", "info"):
        (git_dir / folder).mkdir(parents=True)
    (git_dir / "objects/info/alternates").write_bytes(b"".join(os.fsencode(store) + b"\n" for store in stores))
    (git_dir / "HEAD").write_bytes(os.fsencode(head) + b"\n")
    settings = "[core]\nbare = false\nfilemode = true\nprecomposeunicode = true\n"
    if format := config.get("extensions.objectformat"):
        settings += f"repositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n"
    (git_dir / "config").write_text(settings)
    if (source / "shallow").exists():
        shutil.copy(source / "shallow", git_dir)


def add_settings(git_dir: Path, settings: Mapping[str, str]) -> None:
    """Appends to the folder's config, without starting `git config` for each key."""
    lines = []
    for key, value in settings.items():
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        header = f"{section} {_quoted(subsection)}" if subsection else section
        lines.append(f"[{header}]\n{name} = {_quoted(value)}\n")
    with (git_dir / "config").open("ab") as file:
        file.write(os.fsencode("".join(lines)))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
