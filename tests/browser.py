"""Headless Chromium, for tests that need to see a page."""

import contextlib
import os

from playwright.sync_api import sync_playwright

from tests.programs import need

PATIENCE_MS = 120_000  # only a bound on a hang


@contextlib.contextmanager
def new_page(**options):
    program = os.environ.get("CHROMIUM") or need("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 1000}, **options})
        page.set_default_timeout(PATIENCE_MS)
        yield page
        browser.close()
