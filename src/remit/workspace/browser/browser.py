"""The host's side of `remit-browser`: installs it for a sandbox, and collects its captures."""

import os
import shlex
from pathlib import Path

from remit.domain.wording import headline, listed
from remit.sandbox import Sandbox, remove_tree
from remit.sandbox.toolchains import script_python
from remit.workspace.browser.captures import Capture, collect
from remit.workspace.browser.command.usage import NO_CHINESE_FONT
from remit.workspace.browser.installation import Installation

_CLOSING_SECONDS = 300


class Browser:
    def __init__(self, folder: Path, captures: Path, checkout: Path, *, in_container: bool = False) -> None:
        """Installs the command in `folder`. The sandbox writes screenshots and video to `captures`."""
        installation = Installation()
        self.works = installation.has_browser and not in_container
        self.missing = "there is no browser in a container." if in_container else installation.missing
        self.captures = captures
        self.programs = folder / "bin"
        self._launcher = self.programs / "remit-browser"

        remove_tree(folder)
        library = folder / "lib"
        for path in (self.programs, library, captures):
            path.mkdir(parents=True, exist_ok=True)
        # Links, since Remit's own environment may be in the checkout, where the sandbox mounts the worktree.
        packages = {"remit_browser": Path(__file__).with_name("command"), **installation.packages}
        for name, path in packages.items():
            (library / name).symlink_to(path)
        programs = filter(None, (installation.chromium, installation.ffmpeg))
        self.shown = (*(library / name for name in packages), *(path for program in programs for path in program.shown))
        """The paths that the sandbox must mount read-only."""

        settings = {
            "PYTHONPATH": library,
            "REMIT_BROWSER_CAPTURES": captures,
            "REMIT_BROWSER_CHROMIUM": installation.chromium.path if installation.chromium else "",
            "REMIT_BROWSER_FFMPEG": installation.ffmpeg.path if installation.ffmpeg else "",
            "REMIT_BROWSER_MISSING": "" if self.works else self.missing,
        }
        exports = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in settings.items())
        python = shlex.quote(str(script_python(checkout)))
        script = f'#!/bin/sh\n{exports}exec {python} -P -S -B -X utf8 -m remit_browser "$@"\n'
        self._launcher.write_bytes(script.encode(errors="surrogateescape"))
        self._launcher.chmod(0o755)

    async def finish(self, sandbox: Sandbox) -> tuple[list[Capture], list[str]]:
        """Make the video and close the sandbox. Returns the captures, and any problems to report."""
        problems = []
        if self.works:
            output = await sandbox.run(f"{shlex.quote(str(self._launcher))} close", timeout=_CLOSING_SECONDS)
            if output.exit_code != 0:
                cause = output.excerpt.removeprefix("error: ") or "it took too long"
                problems.append(f"there is no video: {headline(cause, 200)}")
        await sandbox.close()
        captures, skipped = collect(self.captures)
        if os.path.lexists(self.captures / NO_CHINESE_FONT):
            problems.append(
                "Chinese text shows as empty boxes, as this machine has no font for it.\n"
                "Run `sudo apt-get install fonts-noto-cjk`, or on Fedora `sudo dnf install google-noto-sans-cjk-fonts`."
            )
        if skipped:
            problems.append(f"not attached: {listed(skipped)}")
        return captures, problems
