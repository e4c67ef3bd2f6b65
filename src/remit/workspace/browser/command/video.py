"""The session as a video. Frames go to disk at once, so that they outlive a browser that dies."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from .usage import CommandError, captures, setting

WIDTH, HEIGHT = 1280, 720

_RATE = 10  # frames a second
_HOLD_SECONDS = 1.2  # how long the result of a command stays, and the most that any frame does
_MAX_MOTION_FRAMES, _MAX_FRAMES = 2_000, 3_000  # past the first, only the results of commands are kept
_FIT = f"scale={WIDTH}:{HEIGHT}:force_original_aspect_ratio=decrease,pad={WIDTH}:{HEIGHT}:(ow-iw)/2:(oh-ih)/2:gray"
# Playwright's own ffmpeg has only the first, and some others only the second.
_ENCODERS = {
    "webm": "-c:v libvpx -crf 10 -b:v 1M -deadline realtime -cpu-used 8 -f webm",
    "mp4": "-c:v libx264 -preset veryfast -f mp4",
}


class Recorder:
    """Each frame is a file named for its position and its duration in ticks."""

    def __init__(self) -> None:
        _folder().mkdir(exist_ok=True)
        self._count = len(_frames())
        self._pending: list[tuple[float, bytes]] | None = None
        self._last_frame = b""

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Time passes in the video only while a command runs, and only if it succeeds."""
        pending = self._pending = []
        try:
            yield
        finally:
            self._pending = None
        for (since, jpeg), (until, _) in pairwise(pending):
            self._write(jpeg, until - since)
            self._last_frame = jpeg

    def add(self, jpeg: bytes) -> None:
        if self._pending is None or not self._last_frame or self._count >= _MAX_MOTION_FRAMES:
            return  # The video starts at the first page that loaded.
        if self._pending and time.monotonic() - self._pending[-1][0] < 1 / _RATE:
            self._pending[-1] = self._pending[-1][0], jpeg
        else:
            self._pending.append((time.monotonic(), jpeg))

    def add_still(self, jpeg: bytes) -> None:
        if jpeg != self._last_frame:
            self._write(jpeg, _HOLD_SECONDS)
            self._last_frame = jpeg

    def _write(self, jpeg: bytes, seconds: float) -> None:
        if self._count < _MAX_FRAMES:
            self._count += 1
            (_folder() / f"{self._count:05}.{round(min(seconds, _HOLD_SECONDS) * _RATE)}.jpg").write_bytes(jpeg)


def make_video() -> str:
    if not (_frames() and setting("FFMPEG")):
        return "Closed, with no video."
    draft = _folder() / "draft"
    for suffix, encoder in _ENCODERS.items():
        if _encode(encoder, draft):
            return f"Closed. The video is {draft.replace(captures() / f'session.{suffix}')}"
    raise CommandError(
        f"{setting('FFMPEG')} could write neither WebM nor MP4. Install an ffmpeg with libvpx or libx264."
    )


def _encode(encoder: str, output: Path) -> bool:
    options = f"-y -f image2pipe -framerate {_RATE} -c:v mjpeg -i pipe:0 -vf {_FIT} -pix_fmt yuv420p -fs 45M {encoder}"
    command = [setting("FFMPEG"), *options.split(), str(output)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0) as ffmpeg:
        assert ffmpeg.stdin
        with suppress(BrokenPipeError):  # It failed, or reached the size limit: its status says which.
            for frame in _frames():
                ffmpeg.stdin.write(frame.read_bytes() * int(frame.name.split(".")[1]))
    return ffmpeg.returncode == 0


def _folder() -> Path:
    return captures() / ".frames"


def _frames() -> list[Path]:
    return sorted(_folder().glob("*.[0-9]*.jpg"))
