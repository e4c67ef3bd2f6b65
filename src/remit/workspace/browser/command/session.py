"""What each command does to the page."""

import asyncio
import json
import re
import time
from contextlib import suppress

from playwright.async_api import BrowserContext, Error, Locator, Page
from playwright.async_api import TimeoutError as TimedOut

from .log import Log
from .usage import NO_CHINESE_FONT, CommandError, captures
from .video import HEIGHT, WIDTH, Recorder

_ACTION_MS, _WAIT_MS, _LOAD_MS, _MARK_MS = 4_000, 10_000, 15_000, 700
_SERVER_SECONDS, _SETTLE_SECONDS, _MAX_WAIT = 5, 2, 20
_MAX_TEXT = 8_000
_REF = re.compile(r"\[?(?:ref=|@)?((?:f\d+)?e\d+)\]?")
# Without a font for them, two different characters are drawn as the same box.
_LACKS_CHINESE_FONT = """() => new Set([..."的我"].map((character) => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 32, height: 32 });
  const pen = Object.assign(canvas.getContext("2d"), { font: `24px ${getComputedStyle(document.body).fontFamily}` });
  pen.fillText(character, 0, 24);
  return canvas.toDataURL();
})).size === 1"""


class Session:
    """Each `_do_` method is a command. If it returns None, the reply is a snapshot of the page."""

    def __init__(self, context: BrowserContext) -> None:
        self.log = Log(context)
        self._context = context
        self._recorder = Recorder()
        self._recorded_page: Page | None = None
        self._last_snapshot = ""
        self._requests: set[object] = set()
        context.set_default_timeout(_ACTION_MS)
        context.set_default_navigation_timeout(_LOAD_MS)
        context.on("request", lambda request: self._requests.add(request))
        context.on("requestfinished", lambda request: self._requests.discard(request))
        context.on("requestfailed", lambda request: self._requests.discard(request))

    async def perform(self, command: str, arguments: list[str]) -> str:
        if command == "console":
            return self.log.take_all()
        if command == "open" and not self._context.pages:
            await self._context.new_page()
        await self._record_newest_tab()
        self._requests.clear()
        with self._recorder.recording():
            answer: str | None = await getattr(self, f"_do_{command}")(*arguments)
            if answer is None:
                await self._settle()
                await self._record_newest_tab()
        with suppress(Error):  # A frame is not worth failing the command for.
            self._recorder.add_still(await self._page.screenshot(type="jpeg", quality=80, caret="initial"))
        if answer is not None:
            return answer
        before = self._last_snapshot
        now = await self._do_snapshot()
        return "The page did not change." if now == before and command != "open" else now

    async def is_stuck(self) -> bool:
        """Whether the page has crashed, or a script of its own never returns."""
        try:
            for page in self._context.pages[-1:]:
                await asyncio.wait_for(page.evaluate("0"), _SETTLE_SECONDS)
        except TimeoutError:
            return True
        except Error as error:
            return "crashed" in error.message
        return False

    async def close_pages(self) -> None:
        await asyncio.gather(*(page.close() for page in self._context.pages))

    async def _do_open(self, url: str) -> None:
        deadline = time.monotonic() + _SERVER_SECONDS
        while True:
            try:
                await self._page.goto(url)
                return
            except Error as error:
                if "ERR_CONNECTION_REFUSED" not in error.message:
                    raise
            self.log.take_unseen()  # A server that was still starting is no fault of the page.
            if time.monotonic() > deadline:
                raise CommandError(f"nothing answers at {url}. Start the server with &, and look at its output.")
            await asyncio.sleep(0.3)

    async def _do_snapshot(self, target: str = "") -> str:
        page = self._page
        if target:
            part = await (await self._find(target)).aria_snapshot(mode="ai")
            await page.aria_snapshot(mode="ai")  # Only the latest snapshot's refs work.
            return _truncated(part)
        tree = (await page.aria_snapshot(mode="ai")).replace(" [cursor=pointer]", "")
        self._last_snapshot = _truncated(
            f"{page.url} {json.dumps(await page.title(), ensure_ascii=False)}\n{tree or '(empty)'}"
        )
        if re.search("[\u4e00-\u9fff]", tree) and await page.evaluate(_LACKS_CHINESE_FONT):
            (captures() / NO_CHINESE_FONT).touch()
        return self._last_snapshot

    async def _do_click(self, target: str) -> None:
        await (await self._find(target)).click()

    async def _do_hover(self, target: str) -> None:
        await (await self._find(target)).hover()

    async def _do_fill(self, target: str, text: str) -> None:
        await (await self._find(target)).fill(text)

    async def _do_select(self, target: str, option: str) -> None:
        await (await self._find(target)).select_option(option)

    async def _do_press(self, key: str, target: str = "") -> None:
        await (await self._find(target) if target else self._page.keyboard).press(key)

    async def _do_wait(self, what: str) -> None:
        if not re.fullmatch(r"\d+(\.\d+)?", what):
            await self._find(what, "visible", _WAIT_MS)
        elif float(what) > _MAX_WAIT:
            raise CommandError(f"wait takes seconds, {_MAX_WAIT} at most.")
        else:
            await asyncio.sleep(float(what))

    async def _do_back(self) -> None:
        page, url = self._page, self._page.url
        if not await page.go_back() and page.url == url and len(self._context.pages) > 1:
            await page.close()  # Back from a new tab is the one that opened it.

    async def _do_reload(self) -> None:
        await self._page.reload()

    async def _do_eval(self, script: str) -> str:
        value = await self._page.evaluate(script)
        try:
            return json.dumps(value, ensure_ascii=False, default=str)[:_MAX_TEXT]
        except ValueError:
            raise CommandError("the value refers to itself. Ask for a part of it.") from None

    async def _do_viewport(self, width: str, height: str) -> None:
        if not all(size.isdecimal() and 100 <= int(size[:9]) <= 4000 for size in (width, height)):
            raise CommandError("the width and the height are pixels, from 100 to 4000.")
        await self._page.set_viewport_size({"width": int(width), "height": int(height)})

    async def _do_screenshot(self, name: str, target: str = "") -> str:
        if not re.fullmatch(r"\w[\w -]{0,59}", stem := name.removesuffix(".png")):
            raise CommandError("a screenshot's name is a few plain words, such as empty-cart.")
        path = captures() / f"{stem}.png"
        await (await self._find(target) if target else self._page).screenshot(path=path, timeout=_WAIT_MS)
        return f"Saved {path}"

    @property
    def _page(self) -> Page:
        if not self._context.pages:
            raise CommandError("no page is open. Start with `remit-browser open URL`.")
        return self._context.pages[-1]

    async def _record_newest_tab(self) -> None:
        if (page := self._page) is self._recorded_page:
            return
        if self._recorded_page:
            with suppress(Error):
                await self._recorded_page.screencast.stop()
        self._recorded_page = page
        await page.screencast.start(
            on_frame=lambda frame: self._recorder.add(frame["data"]),
            quality=80,
            size={"width": WIDTH, "height": HEIGHT},
        )
        await page.screencast.show_actions(duration=_MARK_MS)

    async def _find(self, target: str, state: str = "present", timeout_ms: int = _ACTION_MS) -> Locator:
        locator = self._page.locator(target)
        if ref := _REF.fullmatch(target):
            # The video's caption says what the element is.
            named = re.search(rf"- '?(.*?)(?: \[\S+\])* \[ref={ref[1]}\]", self._last_snapshot)
            locator = self._page.locator(f"aria-ref={ref[1]}").describe(named[1] if named else ref[1])
            if not await locator.count():
                raise CommandError(f"{ref[1]} is not on the page. Take fresh refs from `remit-browser snapshot`.")
        try:
            await locator.first.wait_for(state="visible" if state == "visible" else "attached", timeout=timeout_ms)
        except TimedOut:
            raise CommandError(f"{target[:100]} is not {state}. See `remit-browser snapshot` for what is.") from None
        return locator

    async def _settle(self) -> None:
        """Waits briefly for the requests that the action started. A stream or a long poll may never end."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        await asyncio.sleep(0.1)
        while self._requests and time.monotonic() < deadline:
            await asyncio.sleep(0.1)


def _truncated(text: str) -> str:
    if len(text) <= _MAX_TEXT:
        return text
    return f"{text[:_MAX_TEXT]}\n[{len(text) - _MAX_TEXT} more characters. See a part with `snapshot TARGET`.]"
