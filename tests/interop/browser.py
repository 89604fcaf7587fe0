"""Headless Chromium, driven by Playwright. conftest.py hands out the fixtures."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import ROOT

LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 844}
AXE = ROOT / "web/node_modules/axe-core/axe.min.js"
PATIENCE_MS = 60_000
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in this thread while it is open, so it lasts no longer than a module."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("no Chromium on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=FLAGS) as running,
    ):
        yield running


@pytest.fixture
def page(browser):
    """A page of a laptop's size. It must throw nothing, break no content policy, and ask no other host."""
    faults = []

    def on_request(request):
        address = urlsplit(request.url)
        if address.scheme not in ("file", "data", "blob") and address.hostname not in (
            "127.0.0.1",
            "localhost",
        ):
            faults.append(f"requested {request.url}")

    def on_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with browser.new_context(viewport=LAPTOP) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", on_request)
        context.on("console", on_console)
        context.on("weberror", lambda thrown: faults.append(thrown.error.stack))
        yield context.new_page()
    assert faults == []


def accessibility_faults(page):
    """What axe-core finds on the page as it stands, as the rule and the elements that break it."""
    page.evaluate(f"() => {{ {AXE.read_text()} }}")
    found = page.evaluate("() => axe.run({preload: false, resultTypes: ['violations']})")["violations"]
    return [(rule["id"], [node["html"] for node in rule["nodes"][:3]]) for rule in found]


def overflows(page):
    """Whether the page as a whole scrolls sideways."""
    return page.evaluate("() => document.documentElement.scrollWidth > document.documentElement.clientWidth")
