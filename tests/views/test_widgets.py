"""Every control goes to both ends, and the data that was drawn must answer to it."""

from dataclasses import replace

import pytest
from matplotlib.colors import to_hex

from purgatory_lab import DelayedOperation, HeapTimer, views
from purgatory_lab.broker import Parts
from purgatory_lab.races.scenarios import event_against_timeout
from purgatory_lab.views.picture import BACKLOG, BLOCKED, COMPLETED, EXPIRED, QUEUED
from tests.races.test_races import Unlocked

WIDGETS = [
    views.handler_pool,
    views.wheel_stepper,
    views.purge_explorer,
    views.produce_explorer,
    views.fetch_explorer,
    views.dashboard,
    views.rebalance_explorer,
]


def move(live, **values):
    for name, value in values.items():
        live.controls[name].value = value
    return live.picture


def marks(axes, colour):
    lines = [line for line in axes.lines if line.get_transform() == axes.transData]
    return [tuple(xy) for line in lines if line.get_color() == colour for xy in line.get_xydata()]


def span_ms(axes, colour):
    return sum(
        path.get_extents().width
        for shapes in axes.collections
        if len(shapes.get_facecolor()) and to_hex(shapes.get_facecolor()[0]).upper() == colour
        for path in shapes.get_paths()
    )


@pytest.mark.parametrize("make", WIDGETS)
def test_a_redraw_over_kept_legends_has_the_pixels_of_a_whole_drawing(make):
    live = make()
    control = next(iter(live.controls.values()))
    control.index = 0 if control.index else 1
    canvas = live.picture.canvas
    quick = bytes(canvas.buffer_rgba())
    canvas.draw()
    assert quick == bytes(canvas.buffer_rgba())


@pytest.mark.parametrize("make", WIDGETS)
def test_each_control_changes_the_picture_and_coming_back_restores_it(make):
    live = make()
    if make is views.produce_explorer:
        move(live, follower_lag_ms=1500)  # so that the ISR shrinks, and its minimum matters
    first = bytes(live.image.value)
    for name, control in live.controls.items():
        start, pictures = control.index, []
        for end in (0, len(control.options) - 1):
            control.index = end
            assert "failed:" not in live.caption.value
            pictures.append(bytes(live.image.value))
            title = live.picture.figure.texts[0].get_window_extent()
            assert title.x1 <= live.picture.figure.bbox.x1, live.picture.title
        assert pictures[0] != pictures[1], name
        control.index = start
        assert bytes(live.image.value) == first, name
    assert {"image/png", "text/plain"} < set(live._repr_mimebundle_()[0])


def test_requests_queue_only_when_blocked_ones_fill_the_pool():
    live = views.handler_pool()
    for roomy in ({"clients": 1}, {"clients": 9, "handlers": 24}, {"handlers": 8, "mode": "park"}):
        assert span_ms(move(live, **roomy).clients, QUEUED) < 5
    assert span_ms(live.picture.handlers, BLOCKED) == 0
    assert span_ms(move(live, mode="block").clients, QUEUED) > 500
    assert span_ms(move(live, load="acks=all", mode="park").clients, QUEUED) < 5
    assert marks(move(live, mode="block", load="acks=all").clients, EXPIRED)


def test_a_timer_cascades_down_the_levels_and_fires_on_time():
    frames = views.wheel_frames(deadlines_ms=[150])
    assert [(f.now_ms, f.places.get(150), f.fired) for f in frames] == [
        (0, (2, 2), []),
        (128, (1, 2), []),
        (144, (0, 6), []),
        (150, None, [150]),
    ]
    assert move(views.wheel_stepper(), now_ms=128).title == "At 128 ms: timer 150 cascades"
    with pytest.raises(ValueError, match="from 1 to 511"):
        views.wheel_frames(deadlines_ms=[512])


def test_the_sawtooth_is_the_interval_times_the_quiet_partitions():
    live = views.purge_explorer()
    assert "reaches 50,050," in move(live, partitions=50).title
    assert "reaches 550," in move(live, purge_interval=10).title
    assert "reaches 10," in move(live, partitions=10, busy=10).title
    assert len(views.purge_history(purge_interval=1000).purges_s) == 2


def test_produces_wait_for_the_follower_until_it_is_dropped():
    live = views.produce_explorer()
    assert min(wait for _, wait in marks(move(live, follower_lag_ms=400).waits, COMPLETED)) > 400
    assert marks(move(live, follower_lag_ms=3000).waits, COMPLETED)[-1][1] < 5
    assert "NOT_ENOUGH_REPLICAS" in move(live, min_insync_replicas=3).caption
    assert {round(wait) for _, wait in marks(move(live, timeout_ms=50).waits, EXPIRED)} <= {49, 50}
    assert not marks(move(live, acks="0").waits, EXPIRED)


def test_each_fetch_ends_on_its_bytes_or_on_its_deadline():
    live = views.fetch_explorer()
    assert min(size for _, size in marks(live.picture.ends, COMPLETED)) == 5000
    assert max(size for _, size in marks(live.picture.ends, EXPIRED)) < 5000
    assert not marks(move(live, rate=50).ends, EXPIRED)
    assert not marks(move(live, min_bytes=100_000).ends, COMPLETED)
    assert {round(wait) for wait, _ in marks(move(live, max_wait_ms=10).ends, EXPIRED)} <= {9, 10}


def test_the_dashboards_sliders_move_the_bars_and_the_backlog():
    live = views.dashboard()

    def medians(**values):
        return [bar.get_width() for bar in move(live, **values).remote.patches]

    assert medians(min_bytes=100_000, max_wait_ms=1000, follower_lag_ms=0)[:2] == [2, 1000]
    assert medians(min_bytes=1)[1] < 100
    assert max(size for _, size in marks(live.picture.produce, BACKLOG)) == 0
    assert medians(follower_lag_ms=800)[0] > 800
    assert max(size for _, size in marks(live.picture.produce, BACKLOG)) > 20


def test_a_run_that_fails_says_so_under_the_picture():
    timers = [HeapTimer() for _ in range(3)]
    live = views.dashboard(replace(Parts(), timer=timers.pop))
    move(live, min_bytes=1)
    assert "This run failed: IndexError" in live.caption.value


def test_the_stepper_breaks_the_code_by_hand_or_finds_the_way():
    stepper = views.race_stepper(event_against_timeout(Unlocked), [Unlocked])
    while stepper.schedule.next_steps:
        for button in stepper.thread_buttons:
            if not button.disabled:
                button.click()
    assert "answered 2 times" in stepper.board.value
    stepper.back.click()
    assert "answered" not in stepper.board.value
    stepper.restart.click()
    assert stepper.schedule.steps == []
    stepper.finish.click()
    assert "ends well" in stepper.board.value
    stepper.search.click()
    assert "answered 2 times" in stepper.board.value


def test_the_stepper_never_calls_a_search_a_proof():
    stepper = views.race_stepper(event_against_timeout(DelayedOperation), [DelayedOperation])
    stepper.search.click()
    assert "at most 2 preemptions. That is evidence, not proof" in stepper.board.value


def test_a_prediction_is_drawn_beside_the_result():
    (axes,) = views.compare("It took", 5, 400, "ms").figure.axes
    assert [bar.get_width() for bar in axes.patches] == [5, 400]
    with pytest.raises(ValueError, match="a number of ms"):
        views.compare("It took", "5 ms", 400, "ms")
