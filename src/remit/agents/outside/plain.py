"""A program that takes a prompt, changes files and exits. Each turn is a new run of it."""

import math
from pathlib import Path, PurePath

from remit.agents.outside.process import LaunchConfig, Process
from remit.agents.outside.transcript import Transcript
from remit.sandbox import files
from remit.sandbox.output import OUTPUT_CAP, Capture

_MAX_OUTPUT_CHARS = 100_000
_PROMPT_FILE = PurePath("remit-prompt.md")


class PlainSession:
    def __init__(self, launch: LaunchConfig) -> None:
        self._launch = launch

    async def open(self) -> bool:
        return False

    async def turn(self, text: str, transcript: Transcript) -> str | None:
        launch, process = self._launch, Process(self._launch)
        words = launch.program.argv
        file = self._prompt_file(text)
        argv = [word.replace("{prompt_file}", str(file)).replace("{prompt}", text.replace("\0", "")) for word in words]
        output = Capture(_MAX_OUTPUT_CHARS, None)
        try:
            await process.start(argv)
            if argv == words:
                process.write(text.encode(errors="replace"))
            process.end_input()
            # Many print nothing until the end, so by default only the time limit ends a wait.
            await process.wait(_read(process, output), lambda: launch.program.entry.silence_seconds or math.inf)
        finally:
            await process.close()
            transcript.add_text(output.finish(None, 0).excerpt)
        if process.exit_code != 0:
            raise process.error(f"ended with exit code {process.exit_code}")
        return None

    async def pause(self) -> None:
        """The process ends with each turn."""

    async def close(self) -> None:
        """The process ends with each turn."""

    def _prompt_file(self, text: str) -> Path:
        layout = self._launch.layout.resolved(self._launch.kind)
        layout.private.mkdir(mode=0o700, parents=True, exist_ok=True)
        layout.home.mkdir(exist_ok=True)
        files.write_file(layout.home, _PROMPT_FILE, text.encode(errors="replace"))
        return layout.home / _PROMPT_FILE


async def _read(process: Process, output: Capture) -> None:
    size = 0
    while chunk := await process.output.read(2**18):
        process.note_activity()
        output.add(chunk)
        if (size := size + len(chunk)) > OUTPUT_CAP:
            raise process.error(f"floods standard output: it wrote over {OUTPUT_CAP >> 20} MB there")
