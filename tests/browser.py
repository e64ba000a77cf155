"""Headless Chromium, for tests that need to see a page."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

PATIENCE_MS = 120_000  # only a bound on a hang


@contextlib.contextmanager
def new_page(**options):
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the browser test needs chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 1000}, **options})
        page.set_default_timeout(PATIENCE_MS)
        yield page
        browser.close()
