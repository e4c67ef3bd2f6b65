"""The host's side of `remit-browser`: what a sandbox needs for it, and what is left at the end."""

import shlex
from pathlib import Path

from remit.domain.wording import headline, listed
from remit.sandbox import Sandbox, remove_tree
from remit.sandbox.toolchains import runner_python
from remit.workspace.browser.captures import Capture, collect
from remit.workspace.browser.parts import find_parts

_CLOSING_SECONDS = 300


class Browser:
    def __init__(self, folder: Path, captures: Path, checkout: Path) -> None:
        """Installs the command in `folder`. The session and its `captures` are the sandbox's to write."""
        parts = find_parts()
        self.works = parts.has_browser
        self.missing = parts.missing
        self.captures = captures
        self.programs = folder / "bin"
        self._launcher = self.programs / "remit-browser"

        remove_tree(folder)
        for it in (self.programs, library := folder / "lib", captures):
            it.mkdir(parents=True, exist_ok=True)
        # Links, since Remit's own environment may be in the checkout, which the sandbox covers with the work.
        packages = {"remit_browser": Path(__file__).with_name("command"), **parts.packages}
        for name, path in packages.items():
            (library / name).symlink_to(path)
        programs = filter(None, (parts.chromium, parts.ffmpeg))
        self.shown = (*(library / name for name in packages), *(path for it in programs for path in it.shown))
        """To show read-only."""

        settings = {
            "PYTHONPATH": library,
            "REMIT_BROWSER_CAPTURES": captures,
            "REMIT_BROWSER_CHROMIUM": parts.chromium.path if parts.chromium else "",
            "REMIT_BROWSER_FFMPEG": parts.ffmpeg.path if parts.ffmpeg else "",
            "REMIT_BROWSER_MISSING": "" if self.works else self.missing,
        }
        exports = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in settings.items())
        python = shlex.quote(str(runner_python(checkout)))
        script = f'#!/bin/sh\n{exports}exec {python} -P -S -B -X utf8 -m remit_browser "$@"\n'
        self._launcher.write_bytes(script.encode(errors="surrogateescape"))
        self._launcher.chmod(0o755)

    async def finish(self, sandbox: Sandbox) -> tuple[list[Capture], list[str]]:
        """Make the video and close the sandbox. Returns the captures, and what a person should be told."""
        problems = []
        if self.works:
            output = await sandbox.run(f"{shlex.quote(str(self._launcher))} close", timeout=_CLOSING_SECONDS)
            if output.exit_code != 0:
                cause = output.excerpt.removeprefix("error: ") or "it took too long"
                problems.append(f"there is no video: {headline(cause, 200)}")
        await sandbox.close()
        captures, left_out = collect(self.captures)
        return captures, [*problems, *([f"not attached: {listed(left_out)}"] if left_out else [])]
