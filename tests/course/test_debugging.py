"""A failing answer can be run, stepped through and debugged, and cannot hang anything."""

import pytest

from purgatory_lab.course import my_answer, my_parts, open_failure
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker import recording
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.workspace import progress
from purgatory_lab.races import step_limit
from purgatory_lab.races.step_limit import StepLimitError
from purgatory_lab.sim import simulate
from purgatory_lab.timers.wheel import Bucket, Entry
from purgatory_lab.views import wheel_frames
from tests.course.answers import save

UNLOCKED = ("force_complete", "with self.flag_lock:", "if True:")
BROKEN_RING = ("wheel_cancel", "entry.prev.next = entry.next", "entry.prev.next = entry.prev")


@pytest.fixture(autouse=True)
def _in_the_workspace(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    for module in (step_limit, recording):
        monkeypatch.setattr(module, "MAX_STEPS", 50_000)


def test_a_draft_is_what_the_picture_shows(workspace, capsys):
    save(workspace, "wheel_slot", "ticks % self.slots", "0")
    assert wheel_frames(my_parts(4).timer, [3])[0].places == {3: (0, 3)}
    assert wheel_frames(my_parts(4, draft=True).timer, [3])[0].places == {3: (0, 0)}
    assert "Your drafts, which fail their checks: wheel_slot." in capsys.readouterr().out


def test_the_librarys_walk_round_a_drafts_broken_ring_is_stopped(workspace):
    save(workspace, *BROKEN_RING)
    wheel = my_parts(4, draft=True).timer()
    wheel.add(5, "a")
    wheel.cancel(wheel.add(5, "b"))
    assert "round again (broken)" in repr(wheel.bucket(0, 5))
    for walk in (lambda: wheel.advance(5), lambda: list(wheel.bucket(0, 5))):
        with pytest.raises(StepLimitError, match="a ring that does not close"):
            walk()


def test_a_draft_kernel_is_not_compiled_and_nor_are_those_beside_it(workspace):
    save(workspace, "kernel_place", "if deadline_of(wheel, bucket) != ticks * tick_ms:", "if True:")
    timer = my_parts(5, draft=True).timer()
    for _ in range(2):
        timer.add(5, "queues its bucket twice")
    with pytest.raises(StepLimitError):
        timer.advance(5)


def test_a_draft_cannot_catch_the_step_limit(workspace):
    loop = "    if data_at_ms == 7:\n        while True:\n            try: len('x')\n            except Exception: pass\n    return 0"
    save(workspace, "warm_up", "    if data_at_ms is None…", loop)
    draft = my_answer("warm_up", draft=True)
    assert draft(120, 500) == 0
    with pytest.raises(StepLimitError):
        draft(7, 500)


def test_a_draft_timer_that_never_moves_on_ends_the_simulation(workspace):
    save(workspace, "wheel_buckets", "if self.due.next is not self.due:", "if True:")
    with pytest.raises(RuntimeError, match="keeps asking to be woken"):
        simulate({"duration.ms": 1000}, my_parts(timer="wheel", draft=True))


def test_a_failing_race_opens_at_its_failing_schedule(workspace):
    save(workspace, *UNLOCKED)
    film = open_failure("force_complete").film
    assert "The request was answered 2 times." in film.says
    assert "".join(film.words()).count("self.completed_flag = True") == 2


def test_any_other_failure_opens_line_by_line_with_its_variables(workspace):
    save(workspace, *BROKEN_RING)
    film = open_failure("wheel_cancel").film
    assert "a, b and c, and b is cancelled" in film.title
    assert "broken" not in "".join(film.words(0))
    assert "cancel gives back True" in film.frames[-1].says
    assert "(broken)" in "".join(film.words(-1))


def test_a_kernels_compiled_helper_is_stepped_into(workspace):
    helper = "@njit\ndef one():\n    return 2\n@njit\n"
    save(workspace, "kernel_place", "@njit\n", helper, "level += 1", "level += one()")
    film = open_failure("kernel_place").film
    assert any("one gives back 2" in frame.says for frame in film.frames)
    assert "enqueue(wheel" in "".join(film.words(-1))


def test_an_endless_loop_opens_too_and_a_right_answer_has_nothing_to_open(workspace):
    save(
        workspace,
        "wheel_add",
        "tick_ms *= self.slots",
        "tick_ms *= 1\n            assert level < 10**5",
    )
    assert "the first 300 steps" in open_failure("wheel_add").film.title
    save(workspace, "warm_up")
    with pytest.raises(CourseError, match="no failure"):
        open_failure("warm_up")


def test_pdb_stops_in_the_failing_scenario_and_then_at_a_breakpoint(workspace, cli):
    save(
        workspace,
        "warm_up",
        "    return min(max(data_at_ms, 0)",
        "    breakpoint()\n    return min((data_at_ms)",
    )
    done = cli(
        "check", "warm_up", "--pdb", input="p 'saw', data_at_ms\nc\np 'again', data_at_ms\nc\n"
    )
    assert done.returncode == 1
    assert "breakpoint() was passed over" in done.stdout
    assert f"{workspace.root / exercises()['warm_up'].file}(7)wait_ms()" in done.stdout
    assert "('saw', -40)" in done.stdout and "('again', -40)" in done.stdout


def test_pdb_steps_through_the_failing_schedule_of_a_race(workspace, cli):
    save(workspace, *UNLOCKED)
    done = cli("check", "force_complete", "--pdb", input="n\n" * 30)
    assert done.stdout.count("-> self.completed_flag = True") == 2


def test_pdb_needs_one_exercise_and_says_when_nothing_fails(workspace, cli):
    save(workspace, "warm_up")
    assert cli("check", "--pdb").returncode == 2
    done = cli("check", "warm_up", "--pdb", input="")
    assert (done.returncode, "no failing line" in done.stdout) == (0, True)


def test_a_breakpoint_in_a_right_answer_is_passed_over_unless_it_runs_as_a_draft(
    workspace, monkeypatch
):
    save(
        workspace,
        "warm_up",
        "    if data_at_ms is None",
        "    breakpoint()\n    if data_at_ms is None",
    )
    stops = []
    monkeypatch.setattr("sys.breakpointhook", lambda: stops.append(1))
    assert (my_answer("warm_up")(5, 9), stops) == (5, [])
    assert (my_answer("warm_up", draft=True)(5, 9), stops) == (5, [1])


def test_what_a_racing_answer_printed_is_from_the_failing_schedule(workspace):
    save(
        workspace,
        *UNLOCKED,
        "if self.completed_flag:",
        "if print(self.completed_flag) or self.completed_flag:",
    )
    message = progress.check(workspace, exercises()["force_complete"]).message
    assert message.endswith("printed:\nFalse\nFalse")


def test_a_ring_prints_as_its_links_really_are():
    bucket, a, b = Bucket(), Entry(5, "a"), Entry(5, "b")
    bucket.append(a)
    bucket.append(b)
    assert repr(a) == "<Entry: 'a', due at 5 ms>"
    assert repr(bucket).endswith("bucket ⇄ 'a' ⇄ 'b' ⇄ bucket>")
    b.prev = b.next = None
    assert repr(bucket).endswith("'a' → 'b' (whose prev does not point back) → None (broken)>")
