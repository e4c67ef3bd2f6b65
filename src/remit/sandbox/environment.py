"""The variables and the home folder that commands start with. Host variables are passed in only by name."""

import os
import threading
from pathlib import PurePath

from remit.sandbox import files
from remit.sandbox.access import Access, from_host
from remit.sandbox.kinds.base import SandboxKind
from remit.sandbox.layout import Layout

_UNATTENDED = {
    "TERM": "dumb",
    "CI": "true",  # test runners do not go into watch mode
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "DEBIAN_FRONTEND": "noninteractive",
}
_GITCONFIG = "[safe]\n\tdirectory = *\n[user]\n\tname = Remit\n\temail = remit@localhost\n"
_seeding = threading.Lock()  # sandboxes that share a cache often start together


def variables(layout: Layout, access: Access, kind: SandboxKind) -> dict[str, str]:
    search_path = (*layout.programs, *access.programs)
    return {
        "LANG": kind.locale,
        **from_host(*kind.inherited),
        **_UNATTENDED,
        "XDG_CACHE_HOME": str(layout.cache / "xdg"),
        **access.env,
        "HOME": str(layout.home),
        "TMPDIR": "/tmp" if layout.mounted else str(layout.scratch),
        "PATH": ":".join(dict.fromkeys(map(str, search_path))),
        **from_host(*layout.env),
    }


def prepare_home_and_cache(layout: Layout, access: Access) -> None:
    """Write the settings files that tools expect to find, and start a new cache from the user's downloads."""
    for name, text in {".gitconfig": _GITCONFIG, **access.home_files}.items():
        files.write_file(layout.home, PurePath(name), text)
    if layout.environment:
        return
    with _seeding:
        for name, seed in access.seeds.items():
            if not os.path.lexists(layout.cache / name):
                staged = layout.private / "seed"
                files.remove_tree(staged)
                staged.mkdir()
                seed(staged)
                files.move_into(layout.cache, PurePath(name), staged)
