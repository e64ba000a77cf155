"""The course in JupyterLab, used as a learner uses it."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.exercise import material
from tests.browser import accessibility_faults, jupyterlab, new_page, run_menu, type_exercise
from tests.oncall.dumps import STOCK

NO_KERNEL = "These controls have no kernel behind them"


def open_with_cells(page, link):
    page.goto(link)
    expect(page.get_by_text(re.compile(r"\| Idle"))).to_be_visible()
    run_menu(page, "Run All Cells")


def open_with_late_timers(page, link):
    """The page oversleeps while its kernel comes up, as a busy or hidden tab does."""

    def doze_when_a_kernel_is_asked_for(route):
        if route.request.method == "POST":
            page.evaluate("""() => {
                const onTime = window.setTimeout;
                const woken = new Promise((resolve) => (window.wake = () => {
                    window.setTimeout = onTime;
                    onTime(resolve, 2000);
                }));
                window.setTimeout = (then, ms, ...rest) =>
                    onTime(ms >= 100 ? () => woken.then(() => then(...rest)) : then, ms, ...rest);
            }""")
        route.continue_()

    page.route("**/api/sessions?*", doze_when_a_kernel_is_asked_for)
    page.goto(link)
    # A picture's style comes with its saved state, whether or not the picture is then drawn.
    page.locator("//style[contains(., '.pl-stage')]").first.wait_for(state="attached")
    page.evaluate("wake()")


def write_cells(workspace, *sources):
    notebook = nbformat.read(material() / chapters()[0], 4)
    notebook.cells = [*map(nbformat.v4.new_code_cell, sources)]
    nbformat.write(notebook, workspace.root / chapters()[0])


def test_a_learner_solves_an_exercise_and_moves_the_three_sliders(solved, tmp_path):
    exercise = exercises()["wake_ups"]
    for each in exercises().values():
        if each is exercise or each.chapter > 9:
            solved.save(each, each.starter.read_bytes())
    answer = exercise.solution.read_text(encoding="utf-8") + "# typed in the cell\n"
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
        title = cell.locator(".pl-title")
        for label in ("fetch.max.wait.ms", "fetch.min.bytes", "follower lag"):
            before = title.inner_text()
            cell.get_by_role("slider", name=label).press("Home")
            expect(title).not_to_have_text(before)
        expect(page.get_by_text("Jupyter news")).to_have_count(0)

        # Run All has put the saved answer in a cell that held the starter.
        expect(page.locator(".cm-content", has_text="%%exercise tuning")).to_contain_text("20_000")
        solved.save(exercise, exercise.starter.read_bytes())  # as an editor might
        cell.get_by_role("slider").first.press("ArrowRight")
        expect(cell).to_contain_text("Out of date: you have changed wake_ups")
        expect(cell).not_to_contain_text("Yours")


@pytest.mark.slow
def test_run_all_keeps_the_answer_when_a_duplicate_cell_holds_an_old_attempt(workspace, tmp_path):
    exercise = exercises()["warm_up"]
    right = exercise.solution.read_text(encoding="utf-8")
    write_cells(workspace, "%%exercise warm_up\ndef wait_ms(a, b):\n    return 0")
    with new_page() as page, jupyterlab(workspace.root, tmp_path) as link:
        open_with_cells(page, link)
        upper, lower = (page.locator(".jp-CodeCell").nth(n) for n in range(2))
        expect(upper).to_contain_text("✗ warm_up: failed")
        upper.locator(".cm-content").click()
        upper.get_by_role("button", name="Create a duplicate").click()
        expect(lower).to_contain_text("return 0")
        for answer in (right, right + "# a second thought\n", right):
            upper.locator(".cm-content").click()
            page.keyboard.press("ControlOrMeta+a")
            page.keyboard.insert_text(f"%%exercise warm_up\n{answer}")
            count = int(re.search(r"\d+", upper.locator(".jp-InputPrompt").inner_text())[0])
            run_menu(page, "Run All Cells")
            expect(lower.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\d"))
            expect(upper.locator(".jp-InputPrompt")).not_to_have_text(f"[{count}]:")
            expect(page.get_by_text(re.compile(r"\| Idle"))).to_be_visible()
            expect(upper).to_contain_text("✓ warm_up: passed")
            expect(lower).to_contain_text("This cell was not saved: it is older")
            assert workspace.read(exercise).decode() == answer
        lower.get_by_role("button", name="Use this cell instead").click()
        expect(lower).to_contain_text("This cell is saved")
        assert workspace.read(exercise).endswith(b"return 0\n")


@pytest.mark.slow
def test_a_picture_plays_answers_clicks_and_keeps_its_keys(workspace, tmp_path):
    write_cells(
        workspace,
        "from purgatory_lab.views import *\none_consumer()",
        "predict('It takes', 437, 'ms')",
        "produce_explorer()",
        "drill(2)",
    )
    tall = {"width": 1280, "height": 2400}
    with new_page(viewport=tall) as page, jupyterlab(workspace.root, tmp_path) as link:
        open_with_cells(page, link)
        machine, guess, produces, drill = (page.locator(".pl").nth(n) for n in range(4))
        clock = machine.locator(".pl-clock")
        machine.get_by_role("button", name="Produce a record").click()
        machine.get_by_label("Speed").select_option("16×")
        expect(clock).to_have_text("20 ms")
        machine.get_by_role("slider", name="Event").press("Home")
        machine.get_by_role("button", name="Next event").click()
        expect(machine.locator(".pl-says")).to_have_text("A handler takes fetch C.")
        machine.locator(".pl-sprite[data-note]").click()
        expect(machine.locator(".pl-note")).to_contain_text("The append of P1 releases it")
        machine.get_by_role("button", name="Play").click()
        expect(clock).to_have_text("20 ms")

        assert "437" not in guess.inner_html()
        guess.get_by_role("textbox").fill("soon")
        guess.get_by_role("textbox").press("Enter")
        expect(guess).to_contain_text("Type one number")
        guess.get_by_role("textbox").fill("1,500 ms")
        guess.get_by_role("textbox").press("Enter")
        expect(guess).to_have_text("It takes 437 ms. You said 1,500.")

        produces.get_by_role("radio", name="all").press("ArrowLeft")
        expect(produces.locator(".pl-title")).to_contain_text("Median RemoteTimeMs: 0")
        for key in "ArrowDown", "a", "b":
            drill.get_by_role("combobox", name="The cause").press(key)
        expect(drill.locator(".pl-caption")).to_contain_text(re.compile("^(No|Yes)"))
        expect(drill.get_by_role("combobox", name="The cause")).to_be_focused()
        expect(page.locator(".jp-CodeCell")).to_have_count(4)

        page.emulate_media(reduced_motion="reduce")
        machine.get_by_role("button", name="Wait 200 ms").click()
        expect(clock).to_have_text("220 ms")
        expect(machine.locator(".pl-sprite").first).to_have_css("transition-duration", "0s")
        assert accessibility_faults(page, tmp_path) == []


@pytest.mark.slow
def test_after_a_restart_and_the_next_day_it_says_what_to_run(workspace, tmp_path):
    exercise = exercises()["warm_up"]
    write_cells(
        workspace,
        "%load_ext purgatory_lab.course\nfrom purgatory_lab.views import *",
        "predict('It takes', 437, 'ms')",
        "purge_explorer()",
        f"%%exercise warm_up\n{exercise.starter.read_text(encoding='utf-8')}",
    )
    with new_page(viewport={"width": 1280, "height": 1600}) as page:
        picture = page.locator(".pl").nth(1)
        slider = picture.get_by_role("slider", name="partitions")
        with jupyterlab(workspace.root, tmp_path) as link:
            open_with_cells(page, link)
            page.get_by_role("button", name="Skip").click()
            slider.press("End")
            expect(picture).to_contain_text("reaches 20,020")
            with page.expect_response(
                lambda response: response.request.method == "PUT" and ".ipynb" in response.url
            ):
                page.keyboard.press("ControlOrMeta+s")
            page.get_by_role("button", name=re.compile("^Restart the kernel( \\(|$)")).click()
            page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
            expect(picture).to_contain_text(NO_KERNEL)
            expect(slider).to_be_disabled()
            page.goto("about:blank")
        with jupyterlab(workspace.root, tmp_path) as link:
            open_with_late_timers(page, link)
            expect(picture).to_contain_text(NO_KERNEL)
            expect(picture).to_contain_text("reaches 20,020")
            expect(page.get_by_text("It takes 437 ms.")).to_be_visible()
            expect(page.get_by_text("Error displaying widget")).to_have_count(0)

            type_exercise(page, "warm_up", exercise.solution.read_text(encoding="utf-8"))
            page.keyboard.press("ControlOrMeta+Enter")
            expect(page.get_by_text("✓ warm_up: passed")).to_be_visible()
            page.locator(".cm-content", has_text="purge_explorer").press("ControlOrMeta+Enter")
            expect(page.get_by_text("Run All Above Selected Cell")).to_be_visible()
            run_menu(page, "Run All Cells")
            expect(picture).to_contain_text("reaches 10,010")
            expect(slider).to_be_enabled()


@pytest.mark.slow
def test_the_box_takes_a_large_file_and_never_leaves_an_old_verdict(workspace, tmp_path):
    write_cells(workspace, "from purgatory_lab.views import dump_box\ndump_box()")
    path = tmp_path / "metrics.txt"
    with new_page() as page, jupyterlab(workspace.root, tmp_path) as link:
        open_with_cells(page, link)
        box = page.locator(".pl")
        box.get_by_role("textbox").fill(STOCK.rstrip())
        box.get_by_role("button", name="Explain").click()
        expect(box).to_contain_text("What you pasted: unknown")
        expect(box).not_to_contain_text("line break")
        for wait_ms in "900", "800":
            path.write_text(f"# {'x' * 998}\n" * 13_000 + STOCK.replace("31.75", f"{wait_ms}.0"))
            box.get_by_label("Or upload").set_input_files(path)
            expect(box).to_contain_text(f"p99 is {wait_ms} ms")
            expect(box).not_to_contain_text("What you pasted")
        box.get_by_role("button", name="Explain").click()
        expect(box).to_contain_text(re.compile("Paste some metrics first.*metrics.txt: problem"))
