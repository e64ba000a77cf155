"""The course from a link, as a learner with only a browser takes it."""

import io
import json
import shutil
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.exercise import material
from purgatory_lab.course.workspace import packs, progress
from tests.browser import new_page
from tests.course.answers import edited
from tests.edition.pages import answer, open_chapter, run_all, run_new_cell, save
from tests.programs import need

pytestmark = pytest.mark.slow

LOCKED = edited("force_complete")
UNLOCKED = edited("force_complete", "with self.flag_lock:", "if True:")


def test_a_learner_finds_a_race_fixes_it_and_comes_back_to_their_work(host):
    with new_page() as page:
        hosts = set()
        page.context.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
        open_chapter(page, host, 2)
        answer(page, "force_complete", UNLOCKED, "failed")  # at once, before the kernel is ready
        assert sum(host.sent.values()) <= 35_000_000
        expect(page.get_by_text("The request was answered 2 times.")).to_be_visible()
        page.get_by_role("button", name="Step through this failure").click()
        expect(page.locator(".pl-says")).to_contain_text("answered 2 times")
        answer(page, "force_complete", LOCKED, "passed")
        save(page)

        open_chapter(page, host, 9)
        cell = run_new_cell(
            page,
            "from purgatory_lab import course, views\n"
            "views.dashboard(course.my_parts(timer='numba'))",
        )
        expect(cell).to_contain_text("Yours: force_complete.")
        for label in ("fetch.max.wait.ms", "fetch.min.bytes", "follower lag"):
            before = cell.locator(".pl-title").inner_text()
            cell.get_by_role("slider", name=label).press("Home")
            expect(cell.locator(".pl-title")).not_to_have_text(before)
        save(page)

        for come_back in page.reload, lambda: open_chapter(page, host, 9):
            come_back()
            expect(cell).to_contain_text("When this cell last ran")
            expect(cell.locator(".pl-title")).to_contain_text("Produces park for")
            save(page)
        expect(run_new_cell(page, "%lab status")).to_contain_text("1 passed, 0 failed")
        assert hosts <= {urlsplit(host.url).netloc, ""}


@pytest.mark.parametrize("chapter", chapters())
def test_run_all_reaches_the_end_and_draws_every_picture(host, chapter):
    cells = json.loads((material() / chapters()[chapter]).read_bytes())["cells"]
    stored = [cell for cell in cells if "desktop-only" in cell["metadata"].get("tags", ())]
    pictures = sum(
        bool({"image/svg+xml", "image/png"} & {*output.get("data", ())})
        for cell in cells
        for output in cell.get("outputs", ())
    )
    with new_page() as page:
        open_chapter(page, host, chapter)
        run_all(page)
        expect(page.get_by_text("A stored run", exact=True)).to_have_count(len(stored))
        expect(page.locator(".pl-title, .jp-OutputArea img")).to_have_count(pictures)
        expect(page.get_by_text("The picture stops here")).to_have_count(0)


def test_a_guess_outlasts_run_all_and_an_experiment_follows_its_slider(host):
    cells = json.loads((material() / chapters()[9]).read_bytes())["cells"]
    (text,) = (t for t in ("".join(c["source"]) for c in cells) if "has no matplotlib" in t)
    with new_page() as page:
        open_chapter(page, host, 9)
        run_all(page)
        page.get_by_placeholder("your guess").first.fill("77")
        page.keyboard.press("Enter")
        run_all(page)
        expect(page.get_by_text("You said 77.")).to_be_attached()
        cell = run_new_cell(page, text.split("```")[1].removeprefix("python"))
        expect(cell).to_contain_text("My experiment")
        before = cell.locator(".pl svg").inner_html()
        cell.get_by_role("slider").press("ArrowRight")
        expect(cell.locator(".pl svg")).not_to_have_js_property("innerHTML", before)


def test_a_second_tab_and_a_new_version_keep_the_work(host, edition, tmp_path):
    with new_page() as first:
        open_chapter(first, host, 0)
        run_new_cell(first, "1")
        second = first.context.new_page()
        open_chapter(second, host, 2)
        answer(second, "force_complete", LOCKED, "passed")
        save(second)
        second.close()
        expect(run_new_cell(first, "%lab status")).to_contain_text("1 passed")
        save(first)

        host.folder = shutil.copytree(edition, tmp_path / "newer")
        publish_a_new_lesson(host.folder)
        open_chapter(first, host, 2)
        expect(first.locator("p", has_text="A sentence that is new.")).to_be_visible()
        expect(first.locator("#pl-work")).to_contain_text("It has your work on force_complete.")
        cell = first.locator(".cm-content:visible", has_text="%%exercise force_complete")
        expect(cell).to_contain_text("with self.flag_lock:")
        # numpy is fetched late, so a kernel of the old version would not find it.
        expect(run_new_cell(first, "import numpy; numpy.arange(9).sum()")).to_contain_text("(36)")


def publish_a_new_lesson(folder):
    (old,) = folder.glob("course-*")
    new = old.rename(folder / "course-newer")
    config = folder / "jupyter-lite.json"
    config.write_text(config.read_text("utf-8").replace(old.name, new.name), "utf-8")
    with zipfile.ZipFile(new / "course.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    name = f"purgatory_lab/_material/{chapters()[2]}"
    files[name] = files[name].replace(b"## Exactly once\\n", b"A sentence that is new.\\n")
    with zipfile.ZipFile(new / "course.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def test_a_save_that_comes_during_another_is_no_conflict_and_keeps_the_newer_text(host):
    with new_page() as page:
        open_chapter(page, host, 0)
        run_new_cell(page, "1")
        assert page.evaluate(SAVE_DURING_A_SAVE) == "typed meanwhile"


SAVE_DURING_A_SAVE = """async () => {
    const { context } = jupyterapp.shell.currentWidget;
    const { contents } = jupyterapp.serviceManager;
    const { promise, resolve } = Promise.withResolvers();
    const write = contents.save;
    await context.save();
    context.lastModifiedCheckMargin = 0;
    contents.save = async (...given) => {
        contents.save = write;
        const written = await contents.save(...given);
        context.model.sharedModel.addCell({ cell_type: "raw", source: "typed meanwhile" });
        context.save().then(() => contents.get(context.path, { content: true }))
            .then(({ content }) => resolve(content.cells.at(-1).source));
        // Reads are answered in order, so by then the second save could have seen this one.
        for (const _ of "123") await contents.get(context.path);
        if (document.querySelector(".jp-Dialog")) resolve("a dialog");
        return written;
    };
    context.save();
    return promise;
}"""


def test_work_goes_both_ways_in_a_pack_and_leaves_as_a_project(host, workspace, tmp_path):
    warm_up = exercises()["warm_up"]
    workspace.save(warm_up, warm_up.solution.read_bytes())
    (tmp_path / "desktop.zip").write_bytes(packs.pack(workspace))
    (tmp_path / "cut.zip").write_bytes(packs.pack(workspace)[:-100])
    with new_page() as page:
        open_chapter(page, host, 2)
        answer(page, "force_complete", LOCKED, "passed")
        page.locator("#pl-work input").set_input_files(tmp_path / "cut.zip")
        expect(page.locator("#pl-work")).to_contain_text("That file is damaged")
        page.locator("#pl-work input").set_input_files(tmp_path / "desktop.zip")
        expect(page.locator("#pl-work")).to_contain_text("desktop.zip is open.")
        expect(run_new_cell(page, "%lab status")).to_contain_text("2 passed")

        with page.expect_download() as download:
            run_new_cell(page, "%lab export").get_by_role("link").click()
        with zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())) as project:
            assert b"force_complete" in project.read("my-purgatory/README.md")

        with page.expect_download() as download:
            page.get_by_role("button", name="Save my work to a file").click()
        packs.merge(packs.read(download.value.path()), workspace)
    verdict, is_current = progress.stored(workspace, exercises()["force_complete"])
    assert (verdict.status, is_current) == ("passed", True)


def test_a_browser_that_cannot_switch_stacks_is_told_at_once(host):
    with new_page() as page:
        page.add_init_script("delete WebAssembly.Suspending")
        page.goto(host.link(0))
        expect(page.get_by_role("link", name="read every chapter")).to_be_visible()
        assert not [name for name in host.sent if name.endswith((".wasm", ".zip"))]


def test_it_works_for_a_room_on_plain_http(host):
    host.url = host.url.replace("127.0.0.1", "room.test")
    with new_page("--host-resolver-rules=MAP room.test 127.0.0.1", "--no-proxy-server") as page:
        open_chapter(page, host, 2)
        assert not page.evaluate("isSecureContext")
        answer(page, "force_complete", LOCKED, "passed")
        open_chapter(page, host, 0)
        expect(run_new_cell(page, "%lab status")).to_contain_text("1 passed")


def test_the_first_path_in_firefox(host):
    from selenium import webdriver
    from selenium.webdriver.support.wait import WebDriverWait

    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = str(Path(need("firefox")).resolve())  # it may be a link
    service = webdriver.FirefoxService(need("geckodriver"))
    with webdriver.Firefox(options, service) as browser:

        def wait_for(script, *given):
            WebDriverWait(browser, 180).until(lambda _: browser.execute_script(script, *given))

        def run(source, words):
            wait_for("return window.jupyterapp?.shell.currentWidget?.context?.isReady")
            browser.execute_script(RUN_AT_THE_END, source)
            wait_for(SEE_AT_THE_END, words)

        browser.get(host.link(2))
        run(f"%%exercise force_complete\n{UNLOCKED}", "The request was answered 2 times.")
        run(f"%%exercise force_complete\n{LOCKED}", "force_complete: passed")
        dashboard = "from purgatory_lab import course, views\nviews.dashboard(course.my_parts())"
        run(dashboard, "Produces park for 139 ms")
        least_bytes, longest_wait, lag = browser.find_elements("css selector", ".pl-controls input")
        for slider in longest_wait, least_bytes, lag:
            before = browser.execute_script(LAST_TITLE)
            slider.send_keys(webdriver.Keys.HOME)
            wait_for(f"{LAST_TITLE} != arguments[0]", before)
        browser.get(host.link(2))
        run("%lab status", "1 passed")


LAST_TITLE = "return [...document.querySelectorAll('.pl-title')].at(-1).innerText"
RUN_AT_THE_END = """
    const notebook = jupyterapp.shell.currentWidget.content;
    notebook.model.sharedModel.addCell({ cell_type: "code", source: arguments[0] });
    notebook.activeCellIndex = notebook.widgets.length - 1;
    jupyterapp.commands.execute("notebook:run-cell");"""
SEE_AT_THE_END = """
    const cell = jupyterapp.shell.currentWidget.content.widgets.at(-1);
    return cell.outputArea.node.textContent.includes(arguments[0]);"""
