"""Driving the browser edition."""

import contextlib
import http.server
import re
import threading
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import expect

from purgatory_lab.course.catalogue import chapters
from tests.browser import run_menu, type_exercise


@dataclass
class Host:
    folder: Path
    url: str = ""
    sent: dict = field(default_factory=dict)  # the size of each file that was asked for

    def link(self, chapter):
        return f"{self.url}/lab/index.html?path={chapters()[chapter]}"


@contextlib.contextmanager
def hosted(folder):
    """A static host with no special headers, which has the edition under a path."""
    made = Host(folder)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            self.directory = str(made.folder)
            return super().translate_path(path.removeprefix("/some/path"))

        def copyfile(self, source, target):
            made.sent[self.path.partition("?")[0]] = len(data := source.read())
            with contextlib.suppress(ConnectionError):
                target.write(data)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        made.url = f"http://127.0.0.1:{server.server_port}/some/path"
        yield made
        server.shutdown()


def open_chapter(page, host, chapter):
    page.goto(host.link(chapter))
    expect(page.get_by_role("heading", level=1, name=re.compile(rf"^{chapter}\. "))).to_be_visible()


def answer(page, name, text, verdict):
    type_exercise(page, name, text)
    page.keyboard.press("ControlOrMeta+Enter")
    expect(page.get_by_text(f"{name}: {verdict}")).to_be_visible()


def run_new_cell(page, source):
    """At the end of the notebook that is in view."""
    page.get_by_role("button", name="Click to add a cell.").locator("visible=true").click()
    cell = page.locator(".jp-CodeCell:visible").last
    cell.locator(".cm-content").click()
    page.keyboard.insert_text(source)
    page.keyboard.press("ControlOrMeta+Enter")
    expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\d"))
    return cell


def run_all(page):
    """Until a cell after all the others has run, or one has failed."""
    if not page.get_by_text("print('the', 'end')").count():
        run_new_cell(page, "print('the', 'end')")
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    run_menu(page, "Run All Cells")
    errors = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
    expect(page.get_by_text("the end", exact=True).or_(errors).first).to_be_attached(
        timeout=240_000
    )
    assert errors.all_inner_texts() == []


def save(page):
    page.evaluate("jupyterapp.commands.execute('docmanager:save-all')")
