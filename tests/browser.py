"""Headless Chromium, for tests that need to see a page."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.programs import kill_family, need, run

PATIENCE_MS = 120_000  # only a bound on a hang
expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def new_page(*switches, **options):
    program = os.environ.get("CHROMIUM") or need("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=switches)
        context = browser.new_context(**{"viewport": {"width": 1400, "height": 1000}, **options})
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()
        browser.close()


@contextlib.contextmanager
def jupyterlab(root, home):
    """Runs `start`, and gives the link that it prints."""
    places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    command = [sys.executable, "-m", "purgatory_lab", "start", root, "--no-browser", "--port", "0"]
    environment = os.environ | {name: str(home / name) for name in places}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            links = (
                re.search(r"http://127\.0\.0\.1:\d+/\S*token=\w+", line) for line in server.stderr
            )
            link = next(filter(None, links))[0]
            threading.Thread(target=server.stderr.read, daemon=True).start()
            while server.poll() is None and not _is_listening(urlsplit(link).port):
                time.sleep(0.05)  # Jupyter prints its link just before it opens the port
            yield link
        finally:
            kill_family(server)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run_menu(page, item):
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()


def type_exercise(page, name, answer):
    page.locator(".jp-CodeCell .cm-content:visible", has_text=f"%%exercise {name}").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(f"%%exercise {name}\n{answer}")


def accessibility_faults(page, folder):
    """What axe-core finds in the page's pictures."""
    script = folder / "node_modules" / "axe-core" / "axe.min.js"
    if not script.exists():
        run(need("npm"), "install", "--prefix", folder, "axe-core@4")
    page.evaluate(script.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run('.pl')")["violations"]
    return [(fault["id"], node["html"][:200]) for fault in found for node in fault["nodes"]]
