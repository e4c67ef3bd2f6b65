"""The process that keeps Chromium open between calls."""

import asyncio
import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error, async_playwright

from .session import Session
from .usage import COMMAND_SECONDS, SOCKET, CommandError, setting
from .video import HEIGHT, WIDTH

_MAX_TEMPORARY_PATH = 50  # Chromium puts a socket below it
_MAX_REQUEST = 2**22


async def serve() -> None:
    async with async_playwright() as playwright:
        short = {"TMPDIR": "/tmp"} if len(str(Path.cwd())) > _MAX_TEMPORARY_PATH else {}
        browser = await playwright.chromium.launch(
            executable_path=setting("CHROMIUM"),
            chromium_sandbox=False,  # It cannot nest in Remit's.
            env={**os.environ, **(short if os.access("/tmp", os.W_OK) else {})},
        )
        session = Session(await browser.new_context(viewport={"width": WIDTH, "height": HEIGHT}))
        closed = asyncio.Event()
        browser.on("disconnected", lambda _: closed.set())

        async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            command, *arguments = json.loads(await reader.readline())
            if command == "close":
                listener.close()
                closed.set()
            reply = (True, "") if command == "close" else await _attempt(session, command, arguments)
            writer.write(json.dumps(reply).encode() + b"\n")
            writer.close()

        listener = await asyncio.start_unix_server(answer, SOCKET, limit=_MAX_REQUEST)
        await closed.wait()
        listener.close()
        await browser.close()


async def _attempt(session: Session, command: str, arguments: list[str]) -> tuple[bool, str]:
    try:
        async with asyncio.timeout(COMMAND_SECONDS):
            ok, text = True, await session.perform(command, arguments)
    except TimeoutError:
        ok, text = False, f"{command} did not end in {COMMAND_SECONDS} s."
    except Error as error:
        ok, text = False, _summarize(error)
    except (CommandError, OSError) as error:
        ok, text = False, str(error)
    if not ok and await session.is_stuck():
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(session.close_pages(), 10)
        text = "the page froze or crashed, and was closed. Open it again."
    return ok, "\n".join(filter(None, (text, session.log.take_unseen())))


def _summarize(error: Error) -> str:
    """Playwright's message without its log of retries, but for the line that says what was in the way."""
    head, _, log = error.message.partition("Call log:")
    lines = re.sub(r"^\w+\.\w+: (Error: )?", "", head).strip().split("\n")
    obstacles = re.findall(r"- (element is not \w+|.* intercepts pointer events|did not find some options)", log)
    return "\n".join([*(line[:200] for line in lines[:6] if not line.startswith("    at ")), *obstacles[-1:]])


if __name__ == "__main__":
    try:
        asyncio.run(serve())
    except Error as error:
        sys.exit(error.message.partition("Call log:")[0])
