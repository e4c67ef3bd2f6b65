"""What pages report: console messages, uncaught errors, failed requests and dialogs."""

from collections import deque
from contextlib import suppress

from playwright.async_api import BrowserContext, ConsoleMessage, Dialog, Error, Request, Response

_MAX_KEPT, _MAX_UNSEEN, _WIDTH = 100, 10, 300


class Log:
    def __init__(self, context: BrowserContext) -> None:
        self._lines: deque[str] = deque(maxlen=_MAX_KEPT)
        self._unseen: deque[str] = deque(maxlen=_MAX_UNSEEN)
        context.on("console", self._console)
        context.on("weberror", lambda event: self._page_error(event.error))
        context.on("requestfailed", lambda request: self._request_failed(request, request.failure))
        context.on("response", self._response)
        context.on("dialog", self._dialog)

    def add(self, kind: str, text: str, *, notable: bool = True) -> None:
        line = f"[{kind}] {text[:_WIDTH]}"
        self._lines.append(line)
        if notable:
            self._unseen.append(line)

    def take_unseen(self) -> str:
        """The notable lines that have not been shown yet."""
        text = "\n".join(dict.fromkeys(self._unseen))
        self._unseen.clear()
        return text

    def take_all(self) -> str:
        self._unseen.clear()
        return "\n".join(self._lines) or "No messages, errors or failed requests."

    def _console(self, message: ConsoleMessage) -> None:
        if not message.text.startswith("Failed to load resource"):  # The request's own line says more.
            self.add(f"console {message.type}", message.text, notable=message.type == "error")

    def _page_error(self, error: Error) -> None:
        self.add("page error", " ".join((error.stack or error.message).split()))

    def _request_failed(self, request: Request, cause: object) -> None:
        self.add("request failed", f"{request.method} {request.url}: {cause}")

    def _response(self, response: Response) -> None:
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            self._request_failed(response.request, response.status)

    async def _dialog(self, dialog: Dialog) -> None:
        self.add(f"{dialog.type} accepted", dialog.message)
        with suppress(Error):
            await dialog.accept(dialog.default_value)
