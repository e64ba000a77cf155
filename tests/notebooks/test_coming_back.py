"""A learner passes, breaks, reloads, restarts, saves and reopens, in any order, in Chromium."""

import contextlib
import random
import re

import pytest
from playwright.sync_api import expect

from purgatory_lab.course.catalogue import chapters, exercises
from tests.browser import jupyterlab, new_page, run_menu, type_exercise
from tests.course.answers import edited
from tests.notebooks.test_jupyterlab import NO_KERNEL, open_with_cells, write_cells

pytestmark = pytest.mark.slow

NAME = "timeout_path"
TEXTS = {"passed": edited(NAME), "failed": edited(NAME, "self.on_expiration()", "pass")}
PICTURE = "one_consumer(my_parts(2))"
IDLE = re.compile(r"\| Idle")


class Learner:
    """It does one thing at a time, and knows what the page should then say."""

    def __init__(self, page, workspace, home):
        self.page, self.workspace, self.home = page, workspace, home
        self.server = contextlib.ExitStack()
        self.picture = page.locator(".jp-CodeCell", has_text=PICTURE)
        self.changes = self.changes_when_drawn = 0  # an even number leaves it passing
        self.has_kernel = True
        open_with_cells(page, self.start())
        page.get_by_placeholder("your guess").fill("12")
        page.keyboard.press("Shift+Enter")

    def start(self):
        link = self.server.enter_context(jupyterlab(self.workspace.root, self.home))
        return re.sub(r"notebooks/\w+\.ipynb", chapters()[0], link)

    def change(self):
        self.changes += 1
        verdict = "failed" if self.changes % 2 else "passed"
        type_exercise(self.page, NAME, f"{TEXTS[verdict]}# change {self.changes}")
        self.page.keyboard.press("ControlOrMeta+Enter")
        expect(self.page.get_by_text(f"{NAME}: {verdict}")).to_be_visible()

    def run_all(self):
        self.page.evaluate("document.querySelectorAll('.pl').forEach(e => e.classList.add('old'))")
        run_menu(self.page, "Run All Cells")
        expect(self.page.locator(".pl.old")).to_have_count(0)
        self.changes_when_drawn, self.has_kernel = self.changes, True

    def save(self):
        expect(self.page.get_by_text(IDLE)).to_be_visible()
        with self.page.expect_response(lambda r: r.request.method == "PUT" and ".ipynb" in r.url):
            self.page.keyboard.press("ControlOrMeta+s")

    def reload(self):
        self.save()
        self.page.reload()

    def restart(self):
        self.page.get_by_role("button", name=re.compile(r"^Restart the kernel( \(|$)")).click()
        self.page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
        self.has_kernel = False

    def reopen(self):
        self.save()
        self.page.goto("about:blank")
        self.server.close()
        self.page.goto(self.start())
        self.has_kernel = False

    def look(self):
        page, credit = self.page, self.picture.locator(".pl-credit")
        expect(self.picture.locator(".pl-title")).to_contain_text("A fetch waits")
        expect(page.get_by_text("It takes 437 ms. You said 12.")).to_be_visible()
        expect(page.get_by_text("Error displaying widget")).to_have_count(0)
        expect(page.get_by_text(IDLE)).to_be_visible()
        if not self.has_kernel:
            expect(credit.get_by_text("When this cell last ran:")).to_be_visible()
            expect(self.picture).to_contain_text(NO_KERNEL)
            return
        expect(credit.get_by_text("When this cell last ran:")).to_be_hidden()
        expect(credit).to_contain_text(
            {
                (False, False): f"Yours: {NAME}",
                (False, True): f"Out of date: you have changed {NAME}",
                (True, False): "because yours fails",
                (True, True): f"This ran before your latest {NAME}",
            }[self.changes_when_drawn % 2 == 1, self.changes > self.changes_when_drawn]
        )


def orders():
    yield [
        "reload",
        "change",
        "run_all",
        "reload",
        "change",
        "restart",
        "reopen",
        "change",
        "reopen",
    ]
    for seed in range(2):
        steps = ["change", "change", "run_all", "run_all", "reload", "restart", "reopen", "save"]
        yield random.Random(seed).sample(steps, len(steps))


@pytest.mark.parametrize("steps", [*orders()], ids=" ".join)
def test_pictures_guesses_and_credit_stay_true(workspace, tmp_path, steps):
    workspace.save(exercises()[NAME], TEXTS["passed"].encode())
    write_cells(
        workspace,
        "from purgatory_lab.course import my_parts\nfrom purgatory_lab.views import *",
        f"%%exercise {NAME}\n{TEXTS['passed']}",
        "predict('It takes', 437, 'ms')",
        PICTURE,
    )
    with new_page(viewport={"width": 1280, "height": 2000}) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        learner = Learner(page, workspace, tmp_path)
        with learner.server:
            learner.look()
            for step in steps:
                getattr(learner, step)()
                learner.look()


def test_the_keyboard_reaches_every_bar_in_the_order_in_which_they_are_seen(workspace, tmp_path):
    write_cells(
        workspace,
        "from purgatory_lab.views import *\nproduce_explorer()",
        "from ipywidgets.widgets.widget import _instances\nprint(len(_instances), 'widgets')",
    )
    with new_page() as page, jupyterlab(workspace.root, tmp_path) as link:
        open_with_cells(page, link)
        title = page.locator(".pl-title")
        page.get_by_role("slider", name="request.timeout.ms").press("Home")
        expect(title).to_contain_text("timed out")
        page.keyboard.press("Tab")
        expect(page.locator(".pl-note")).to_contain_text("The arrow keys")
        places = []
        for _ in range(page.evaluate(f"new Set({NOTED}.map(e => e.dataset.note)).size")):
            page.keyboard.press("ArrowRight")
            places.append(page.evaluate(PLACE))
        assert places == sorted(places) and len({name for *_, name in places}) == len(places) > 50

        expect(page.get_by_text("Scroll sideways")).to_be_hidden()
        expect(page.locator(".jp-OutputArea", has_text="2 widgets")).to_be_visible()
        run_menu(page, "Run All Cells")
        expect(page.locator(".jp-InputPrompt", has_text="[4]")).to_be_visible()
        expect(page.locator(".jp-OutputArea", has_text="2 widgets")).to_be_visible()
        page.set_viewport_size({"width": 700, "height": 900})
        expect(page.get_by_text("Scroll sideways")).to_be_visible()


NOTED = "[...document.querySelectorAll('.pl [data-note]')].filter(e => e.children.length)"
PLACE = """() => {
    const { x, y, height } = document.activeElement.getBoundingClientRect();
    return [Math.round((y + height / 2) / 4), x, document.activeElement.dataset.note];
}"""
