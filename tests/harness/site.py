"""A real `remit serve`, and a real Chromium on its pages."""

import json
import os
import re
from contextlib import contextmanager

import pytest

from harness.parts import need
from harness.scene import ended
from remit.display.translation import translator
from remit.domain import events
from remit.domain.mandate import Mandate
from remit.domain.order import Order
from remit.store import Store

# A third of Chromium's time goes on spare processes and its own toolbar. This list replaces Playwright's.
_UNWANTED = (
    *("RenderDocument", "SpareRendererForSitePerProcess", "PreloadTopChromeWebUI", "WebUIOmniboxPopup"),
    *("WebUIOmniboxAimPopup", "DialMediaRouteProvider", "MediaRouter", "OptimizationHints", "Translate"),
    *("HttpsUpgrades", "LensOverlay", "PaintHolding"),
)
_THRIFT = ["--disable-gpu", "--disable-software-rasterizer", f"--disable-features={','.join(_UNWANTED)}"]


@contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=60_000)
    program = need("chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_THRIFT)


class Reader:
    """Someone at a page, who looks for its controls by their words in their own language."""

    def __init__(self, site, language, width):
        self.words = translator(language)
        self.language = language
        self.width = width
        self._folder = site.scene.folder
        self.page = site.visit(locale=language, viewport={"width": width, "height": 900})

    def button(self, name, inside=None):
        return self.page.locator(inside or "body").get_by_role("button", name=self.words(name), exact=True)

    def field(self, label, inside=None):
        return self.page.locator(inside or "body").get_by_label(re.compile(rf"^\s*{re.escape(self.words(label))}"))

    def looks(self, name):
        """Saves a screenshot. Nothing may be wider than the window."""
        self.page.screenshot(path=self._folder / f"{name}.png", full_page=True)
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.width


class Site:
    def __init__(self, scene, browser=None):
        self.scene = scene
        self.store = Store(scene.home)
        self.url = self.link = None
        self.complaints = []
        """Errors that a page threw, and violations of its content security policy."""
        self._browser = browser
        self._contexts = []
        self._log = scene.folder / "serve.log"
        self.configure()

    def configure(self, toml="", **limits):
        self.scene.configure(f'[repos.shop]\npath = "{self.scene.repo.path}"\n{toml}', **limits)

    def start(self, port=0):
        own = os.environ | {"REMIT_HOME": str(self.scene.home)}
        with self._log.open("a") as log:
            self.process = self.scene.spawn("serve", "--port", port, "--json", stderr=log, env=own)
        printed = json.loads(self.process.stdout.readline())
        self.url, self.link = printed["url"], printed["sign_in"]
        return self

    def remit(self, *args):
        """In a process of its own, since Playwright holds this one's event loop."""
        return ended(self.scene.spawn(*args))

    def visit(self, link=None, **options):
        """Opens a page in a new browser context, signed in by the link that the server printed."""
        # Without a GPU, each spinner would keep a core busy.
        self._contexts.append(self._browser.new_context(base_url=self.url, reduced_motion="reduce", **options))
        page = self._contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.complaints.append(line.text))
        page.goto(link or self.link)
        return page

    def opened(self, request, *, repo=None, mode="manager", origin="cli", **place):
        order = Order(request=request, repo=str(repo or self.scene.repo.path), target="main", mode=mode)
        deliver = "report" if mode == "chat" else "merge"
        mandate = Mandate(origin=origin, requester="someone", policy_version="1", deliver=deliver)
        return events.Opened(order=order, mandate=mandate, **place)

    def add(self, request, *history, **options):
        """Makes a ticket that has these events. No daemon sees it before they are stored."""
        with self.store.transaction():
            id = self.store.open(self.opened(request, **options)).id
            self.store.append(id, *history)
        return id

    def close(self):
        for context in self._contexts:
            context.close()
        self.store.close()
        assert self.complaints == []
        assert "Traceback" not in (self._log.read_text() if self._log.exists() else "")
