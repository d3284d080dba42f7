"""A real Chromium."""

import shutil
from contextlib import contextmanager

from support.tools import require

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def open_page(**options):
    """A page that lists its script errors in `errors`, and the URLs it asked for in `requested`."""
    # The headless shell is the same engine, and starts with a fifth of the CPU time.
    chromium = shutil.which("chromium-headless-shell") or require("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(**options)
        page.errors, page.requested = [], []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: page.requested.append(request.url))
        try:
            yield page
        finally:
            browser.close()
