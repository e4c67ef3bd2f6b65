"""Finds Playwright, Chromium and ffmpeg on the host, wherever the user has them."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

_PACKAGES = ("playwright", "greenlet", "pyee", "typing_extensions")
_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_CHROMIUM_DOWNLOADS = (
    "chromium_headless_shell-*/*/chrome-headless-shell",
    "chromium_headless_shell-*/*/headless_shell",
    "chromium-*/*/chrome",
    "chromium-*/*/*.app/Contents/MacOS/*",
)
# The distributions' launch scripts read these.
_LAUNCH_SETTINGS = (Path("/etc/chromium.d"), Path("/etc/chromium/chromium.conf"))


@dataclass(frozen=True)
class Program:
    path: Path
    shown: tuple[Path, ...]
    """What a sandbox must show for it, besides the usual toolchains."""


class Installation:
    def __init__(self) -> None:
        self.packages = dict(_packages())
        self.chromium = next(chain(_downloaded(*_CHROMIUM_DOWNLOADS), _on_path(*_CHROMIUM_NAMES)), None)
        self.ffmpeg = next(chain(_on_path("ffmpeg"), _downloaded("ffmpeg-*/ffmpeg-*")), None)
        self.has_browser = "playwright" in self.packages and self.chromium is not None

    @property
    def missing(self) -> str:
        """A message that names what is missing, and the command that installs it."""
        install = f"{shlex.quote(sys.executable)} -m playwright install"
        if "playwright" not in self.packages:
            return (
                "there is no browser: Playwright is not installed.\n"
                'Run `pip install ".[browser]"` in Remit\'s checkout (with pipx: `pipx inject remit playwright`)'
                + ("." if self.chromium else f", then `{install} --with-deps chromium`.")
            )
        if not self.chromium:
            return (
                "there is no browser: Chromium was not found (a snap cannot run in the sandbox).\n"
                f"Run `{install} --with-deps chromium`, or on Debian `sudo apt-get install chromium ffmpeg`."
            )
        if not self.ffmpeg:
            return f"there is no video: ffmpeg was not found.\nRun `{install} ffmpeg` or `sudo apt-get install ffmpeg`."
        return ""


def _packages() -> Iterator[tuple[str, Path]]:
    """Each package's file name and path. The sandbox sees nothing else of Remit's environment."""
    for name in _PACKAGES:
        if (spec := find_spec(name)) and spec.origin:
            path = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            yield path.name, path


def _downloaded(*patterns: str) -> Iterator[Program]:
    """What `playwright install` has fetched, the newest first."""
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache") / "ms-playwright"
    root = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or usual).resolve()
    for pattern in patterns:
        for path in sorted(root.glob(pattern), reverse=True):
            if os.access(path, os.X_OK):
                yield Program(path, (root / path.relative_to(root).parts[0],))


def _on_path(*names: str) -> Iterator[Program]:
    for found in filter(None, map(shutil.which, names)):
        path = Path(found).resolve()
        if not _is_snap(path):
            own_folder = (path.parent,) if (path.parent / "resources.pak").exists() else (path,)
            yield Program(path, (*own_folder, *_LAUNCH_SETTINGS))


def _is_snap(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(4096)
    return path.name == "snap" or (head.startswith(b"#!") and b"/snap/bin/" in head)
