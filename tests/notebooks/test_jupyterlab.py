import contextlib
import os
import re
import subprocess
import sys
import threading

from playwright.sync_api import expect

from purgatory_lab.course.catalogue import exercises
from tests.browser import PATIENCE_MS, new_page
from tests.programs import kill_family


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
            yield link
        finally:
            kill_family(server)


def run_menu(page, item):
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()


def type_exercise(page, name, answer):
    page.locator(".jp-CodeCell .cm-content", has_text=f"%%exercise {name}").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(f"%%exercise {name}\n{answer}")


def test_a_learner_solves_an_exercise_and_moves_the_three_sliders(solved, tmp_path):
    exercise = exercises()["wake_ups"]
    for each in exercises().values():
        if each is exercise or each.chapter > 9:
            solved.save(each, each.starter.read_bytes())
    answer = exercise.solution.read_text(encoding="utf-8") + "# typed in the cell\n"
    expect.set_options(timeout=PATIENCE_MS)
    with new_page() as page, jupyterlab(solved.root, tmp_path) as link:
        page.goto(link)
        expect(page.get_by_role("heading", name="9. The broker")).to_be_visible()
        expect(page.get_by_text(re.compile(r"\| Idle"))).to_be_visible()
        type_exercise(page, "wake_ups", answer)
        run_menu(page, "Run All Cells")
        expect(page.get_by_text("✓ wake_ups: passed")).to_be_attached()
        assert solved.read(exercise).decode() == answer

        cell = page.locator(".jp-CodeCell", has_text="dashboard(parts)")
        expect(cell).to_contain_text(
            re.compile(r"delayed_produce.*wake_ups\..*The library's: none", re.S)
        )
        expect(page.get_by_text("Using your tuning.")).to_be_attached()
        picture = cell.locator("img.widget-image")
        for label in ("fetch.min.bytes", "fetch.max.wait.ms", "follower lag"):
            before = picture.screenshot()
            source = picture.get_attribute("src")
            cell.locator(".widget-slider", has_text=label).get_by_role("slider").press("ArrowLeft")
            expect(picture).not_to_have_attribute("src", source)
            assert picture.screenshot() != before
        expect(page.get_by_text("Jupyter news")).to_have_count(0)

        # Run All has put the saved answer in a cell that held the starter.
        expect(page.locator(".cm-content", has_text="%%exercise tuning")).to_contain_text("20_000")
        solved.save(exercise, exercise.starter.read_bytes())  # as an editor might
        cell.get_by_role("slider").first.press("ArrowRight")
        expect(cell).to_contain_text("Out of date: you have changed wake_ups")
        expect(cell).not_to_contain_text("Yours")
