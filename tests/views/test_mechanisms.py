"""Each mechanism shows what its chapter says, and a wrong draft looks wrong."""

import random

import pytest

from purgatory_lab import DelayedOperation, views
from purgatory_lab.course import my_answer, my_parts
from purgatory_lab.races import step_limit
from purgatory_lab.races.scenarios import event_against_timeout
from purgatory_lab.timers.kernels import uncompiled_kernels
from purgatory_lab.views.drawing.offer import Offer
from tests.course.answers import save
from tests.races.test_races import Unlocked

NEXT = "Advance to the next bucket"


def blocking_log():
    return views.handler_queue(my_answer("long_poll", draft=True, for_races=True))


def told(film):
    return " ".join(frame.says for frame in film.frames)


@pytest.fixture(autouse=True)
def _in_the_workspace(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)
    monkeypatch.setattr(step_limit, "MAX_STEPS", 50_000)


@pytest.mark.parametrize(
    "make",
    [
        views.one_consumer,
        blocking_log,
        views.lists_and_timer,
        views.wheel_stepper,
        views.node_array,
        views.reaper_at_work,
        views.three_logs,
        views.bytes_or_deadline,
        views.wiring,
        views.list_and_ring,
        views.faults,
    ],
)
def test_any_presses_can_be_drawn_and_undone(make):
    player, dice = make(), random.Random(1)
    opening = player.film.still()
    stills = []
    while len(stills) < 25 and (labels := [n for n, is_on in player.film.buttons[:-2] if is_on]):
        stills.append(player.film.still())
        assert not player.press(dice.choice(labels)).problem
    assert len(stills) > 10 and player.press("Undo").still() == stills[-1]
    assert player.press("Start again").still() == opening


def test_a_record_releases_the_one_consumers_fetch():
    player = views.one_consumer()
    assert "The append of P1 releases fetch C" in told(player.press("Produce a record"))
    assert "expires" in told(player.press(*["Wait 200 ms"] * 3))


def test_eight_polls_shut_the_produce_out_unless_the_draft_does_not_wait(workspace):
    presses = "Four poll", "Four poll", "A producer sends"
    assert blocking_log().press(*presses).caption.endswith("would wake them is shut out")
    save(workspace, "long_poll", "max_wait_ms / 1000", "0")
    assert blocking_log().press(*presses).caption == "Blocked handlers: 0 of 8"


def test_an_event_leaves_dead_entries_on_the_other_lists(workspace):
    def left():
        player = views.lists_and_timer(my_parts(3, draft=True, for_races=True))
        return player.press("Park on all", "Append to orders-1").says

    assert left().endswith("Dead entries are left on orders-0 and orders-2.")
    save(workspace, "check_and_complete", "self.watchers.drop_completed(key)", "pass")
    assert left().endswith("on orders-0, orders-1 and orders-2.")


def test_a_timer_cascades_down_the_levels_and_fires_on_time():
    frames = views.wheel_frames(deadlines_ms=[150])
    assert [(f.now_ms, f.places.get(150), f.fired) for f in frames] == [
        (0, (2, 2), []),
        (128, (1, 2), []),
        (144, (0, 6), []),
        (150, None, [150]),
    ]
    film = views.wheel_stepper(deadlines_ms=[150]).press(NEXT)
    assert film.says == "Timer 150 cascades from level 2 to level 1."
    for unfit in 512, 2.5, "3":
        with pytest.raises(ValueError, match="a whole number from 1 to 511"):
            views.wheel_stepper(deadlines_ms=[unfit])


def test_a_drafts_broken_ring_is_drawn_and_cannot_hang_the_picture(workspace):
    assert "not closed" not in views.wheel_stepper().press("Cancel 21").words()
    save(workspace, "wheel_cancel", "entry.prev.next = entry.next", "entry.prev.next = None")
    player = views.wheel_stepper(my_parts(4, draft=True).timer)
    assert "not closed" in player.press("Cancel 21").words()
    save(workspace, "wheel_cancel", "entry.next.prev = entry.prev", "pass")
    assert (
        "left broken" in views.wheel_stepper(my_parts(4, draft=True).timer).press("Cancel 21").says
    )


def test_a_picture_says_why_it_takes_no_more_presses():
    film = views.three_logs().press(*["Follower 1 fetches"] * 40)
    assert [label for label, enabled in film.buttons if enabled] == ["Undo", "Start again"]
    assert "holds 40 presses" in film.notices[0]


def test_the_second_click_of_a_double_click_is_dropped():
    offer = Offer("Step", lambda: views.race_stepper(event_against_timeout(Unlocked), [Unlocked]))
    for _ in range(2):
        offer.receive({"press": "Step"})
    assert offer.player.presses == [] and offer.player.film.notices == []


def test_a_freed_row_is_used_again_and_its_old_handle_is_stale(workspace):
    presses = "Add, due in 7 ms", "Cancel A", "Add, due in 7 ms", "Cancel A"
    assert views.node_array().press(*presses).says == "Handle A is stale, and nothing changes."
    save(workspace, "kernel_cancel", "handle_of(wheel, node) == handle", "True")
    kernels = uncompiled_kernels()._replace(cancel=my_answer("kernel_cancel", draft=True))
    assert "nothing changes" not in views.node_array(kernels).press(*presses).says


def test_the_reaper_is_woken_only_for_a_nearer_deadline_and_then_purges():
    player = views.reaper_at_work()
    assert player.press("Park for 50 ms").says == "The reaper goes to sleep until 50 ms."
    assert player.press("Park for 500 ms").says == "B is parked, and the reaper is left to sleep."
    assert "purges" not in told(player.press("Wait 100 ms"))
    assert "purges" in told(player.press(*["Park for 50 ms"] * 5, "Wait 100 ms"))


def test_a_produce_waits_for_both_followers_unless_the_draft_takes_the_fastest(workspace):
    presses = "Append", "Follower 1 fetches", "Follower 1 fetches"
    player = views.three_logs(my_parts(7, draft=True))
    assert "high watermark 0" in player.press(*presses).words()
    assert "P1 is success" in player.press(*["Follower 2 fetches"] * 2).says
    save(workspace, "high_watermark", "min(lowest, follower.end_offset)", "lowest")
    assert "high watermark 1" in views.three_logs(my_parts(7, draft=True)).press(*presses).words()


def test_bytes_race_the_deadline():
    fetch, append, wait = "The consumer fetches", "Append 400 bytes", "Wait 100 ms"
    assert "its minimum" in views.bytes_or_deadline().press(fetch, *[append] * 3).says
    late = views.bytes_or_deadline().press(fetch, append, *[wait] * 5)
    assert "Its deadline has come, so the fetch is answered, with 400 bytes" in late.says


def test_a_cut_wire_leaves_a_fetch_to_its_deadline():
    assert "deadline" not in told(views.wiring().press("Send a record"))
    assert "so the deadline does" in told(views.wiring().press("Cut wire 1", "Send a record"))


def test_the_stepper_breaks_the_code_by_hand_or_finds_the_way():
    stepper = views.race_stepper(event_against_timeout(Unlocked), [Unlocked])
    assert {"Shared variables", "Locks"} <= set(stepper.film.words())
    while stepper.film.buttons[2].enabled:
        for thread in range(2):
            if (button := stepper.film.buttons[thread]).enabled:
                stepper.press(button.label)
    assert "answered 2 times" in stepper.film.says
    assert "answered" not in stepper.press("Back").says
    assert "ends well" in stepper.press("Start again", "Run to the end").says
    assert "answered 2 times" in stepper.press("Find a failing schedule").says


def test_the_stepper_shows_who_holds_a_lock_and_never_calls_a_search_a_proof():
    stepper = views.race_stepper(event_against_timeout(DelayedOperation), [DelayedOperation])
    film = stepper.press("Run to the end")
    assert any("held by" in word for n in range(len(film.frames)) for word in film.words(n))
    remark = stepper.press("Find a failing schedule").says
    assert "at most 2 preemptions. That is evidence, not proof" in remark


def test_an_event_tries_every_wait_on_the_list_and_two_on_the_ring(workspace):
    presses = *["Park four more"] * 3, "The watermark rises by 1"
    still = views.list_and_ring().press(*presses).still()
    assert "Looked at: 12" in still and "Looked at: 2<" in still
    save(workspace, "offset_release", "<= offsets[i]", "< offsets[i]")
    player = views.list_and_ring(release=my_answer("offset_release", draft=True))
    assert "The ring releases nothing" in told(player.press(*presses))
