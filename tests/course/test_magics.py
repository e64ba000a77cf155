"""The exercise cell, as a learner uses it."""

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.notebook import magics
from tests.course.answers import edited, save

WARM_UP = exercises()["warm_up"]
RIGHT, WRONG = edited("warm_up"), edited("warm_up", "max(data_at_ms, 0)", "data_at_ms")


class Kernel:
    def __init__(self, monkeypatch):
        self.widgets = []
        monkeypatch.setattr(magics, "display", self.widgets.append)
        self.restart()

    def restart(self):
        InteractiveShell.clear_instance()
        self.shell = InteractiveShell.instance()
        magics.register(self.shell)

    def run(self, cell, kind="text/plain", cell_id=None):
        with capture_output() as shown:
            self.shell.run_cell(cell, cell_id=cell_id)
        return shown.stdout + "\n".join(output.data[kind] for output in shown.outputs)

    def answer(self, text, cell_id=None):
        return self.run(f"%%exercise warm_up\n{text}", cell_id=cell_id)

    def press(self):
        """The newest button. Returns the film that takes its place."""
        self.widgets[-1].receive({"press": self.widgets[-1].label})
        return self.widgets[-1].player.film


@pytest.fixture
def kernel(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root / "notebooks")
    yield Kernel(monkeypatch)
    InteractiveShell.clear_instance()


def test_a_learners_text_stays_text(kernel, workspace):
    cell = "%%exercise warm_up\ndef wait_ms(a, b):\n    return '<img src=x>'"
    verdict = kernel.run(cell, "text/html")
    assert "failed" in verdict and "&lt;img" in verdict and "<img" not in verdict
    assert b"<img" in workspace.read(WARM_UP)
    drawn = str(kernel.press().as_data()["looks"])
    assert "&lt;img" in drawn and "<img" not in drawn


def test_a_missing_or_mistyped_name_is_named_and_a_bare_hint_is_for_the_last_exercise(kernel):
    assert "The nearest is warm_up." in kernel.run("%%exercise warmup\nx = 1")
    assert "Name the exercise" in kernel.run("%%exercise\nx = 1")
    assert "Name the exercise" in kernel.run("%hint")
    kernel.answer(WRONG)
    assert "Hints for warm_up: 1 of 2" in kernel.run("%hint")


def test_the_next_cell_has_the_version_that_was_just_run(kernel):
    for text, printed in (
        (RIGHT, "0"),
        (WRONG, "-40"),
        ("wait_ms = max", "500"),
        ("def wait_ms(", "NameError"),
    ):
        kernel.answer(text)
        assert printed in kernel.run("print(wait_ms(-40, 500))")


@pytest.mark.parametrize("above", ["", "# my try\n", "\n# my try\n\n"])
def test_line_numbers_are_the_cells_whatever_is_above_the_magic(kernel, above):
    verdict = kernel.run(f"{above}%%exercise warm_up\ndef wait_ms(a, b):\n    return 1 / 0")
    assert f"This cell, line {3 + above.count(chr(10))}\n    return 1 / 0" in verdict


def test_a_schedules_line_numbers_are_the_cells(kernel):
    cell = "%%exercise force_complete\n" + edited(
        "force_complete", "with self.flag_lock:", "if True:"
    )
    assert f"{cell.splitlines().index('        if True:') + 1}: if True:" in kernel.run(cell)


def test_a_print_in_an_endless_loop_adds_a_few_lines(kernel):
    verdict = kernel.answer("def wait_ms(a, b):\n    while True: print(1)")
    assert "… and more" in verdict and len(verdict.splitlines()) < 25


def test_a_cell_that_holds_the_starter_gets_the_saved_answer(kernel, workspace):
    save(workspace, "warm_up")
    assert "✓ warm_up: passed" in kernel.answer(WARM_UP.starter.read_text("utf-8"))
    assert kernel.shell.rl_next_input == f"%%exercise warm_up\n{RIGHT.rstrip()}"
    assert (workspace.read(WARM_UP), kernel.widgets) == (RIGHT.encode(), [])


def test_a_starter_with_a_note_in_it_is_left_and_the_answer_can_be_asked_for(kernel, workspace):
    save(workspace, "warm_up")
    assert "%answer warm_up" in kernel.answer(WARM_UP.starter.read_text("utf-8") + "# a thought")
    assert not getattr(kernel.shell, "rl_next_input", None)
    kernel.run("%answer warm_up")
    assert RIGHT.rstrip() in kernel.shell.rl_next_input


@pytest.mark.parametrize("edited_since", [False, True])
def test_an_old_answer_pasted_back_gets_its_own_verdict(kernel, workspace, edited_since):
    kernel.answer(RIGHT)
    kernel.answer(WRONG)
    kernel.restart()
    shown = kernel.answer(RIGHT)
    assert "This cell: passed.\nThe file, which later cells use: failed." in shown
    assert "✗" not in shown
    if edited_since:
        (workspace.root / WARM_UP.file).write_bytes(b"newer = 1")
    assert ("Nothing was saved" if edited_since else "This cell is saved") in kernel.press().caption
    assert workspace.read(WARM_UP) == (b"newer = 1" if edited_since else RIGHT.encode())


@pytest.mark.parametrize("ids", [("upper", "lower"), (None, None)])
@pytest.mark.parametrize(
    "lower", [WRONG, WARM_UP.starter.read_text("utf-8")], ids=["old", "starter"]
)
def test_run_all_does_not_put_a_second_cell_over_the_answer(kernel, workspace, ids, lower):
    kernel.answer(lower, ids[0])
    for _ in range(2):
        kernel.answer(RIGHT, ids[0])
        shown = kernel.answer(lower, ids[1])
        assert ("was not saved" if lower == WRONG else "saved answer is now in this cell") in shown
        assert workspace.read(WARM_UP) == RIGHT.encode()
        assert kernel.run("print(wait_ms(-40, 500))") == "0\n"


@pytest.mark.parametrize("by_button", [False, True])
def test_a_second_cell_that_fails_takes_over_only_when_asked(kernel, workspace, by_button):
    kernel.answer(RIGHT, "upper")
    assert "another cell has a warm_up that passes" in kernel.answer(WRONG, "lower")
    assert workspace.read(WARM_UP) == RIGHT.encode()
    if by_button:
        kernel.press()
    else:
        kernel.answer(WRONG + "# edited", "lower")
    assert workspace.read(WARM_UP).startswith(WRONG.encode())
    assert "it is older" in kernel.answer(RIGHT, "upper")


def test_a_second_cell_that_passes_is_saved_and_says_what_it_replaced(kernel, workspace):
    kernel.answer(RIGHT, "upper")
    assert "this replaced is kept" in kernel.answer(RIGHT + "# tidier\n", "lower")
    assert workspace.read(WARM_UP).endswith(b"# tidier\n")
