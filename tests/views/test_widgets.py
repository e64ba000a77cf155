"""Every control goes to both ends, and the data that was drawn must answer to it."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from purgatory_lab import HeapTimer, views
from purgatory_lab.broker import Parts
from purgatory_lab.course.exercise import material
from purgatory_lab.course.workspace.saving import drop_unseen_widgets
from purgatory_lab.views.drawing.player import WIDGET_TYPE
from purgatory_lab.views.drawing.shapes import WIDTH, Box, Text, ungrouped
from purgatory_lab.views.produce import produce_run
from purgatory_lab.views.purge import purge_history

WIDGETS = [
    views.handler_pool,
    views.purge_explorer,
    views.produce_explorer,
    views.fetch_explorer,
    views.dashboard,
    views.rebalance_explorer,
]


def boxes(film, fill):
    return [s for s in ungrouped(film.backdrop) if isinstance(s, Box) and s.fill == fill]


def width_of(film, fill):
    return sum(box.width for box in boxes(film, fill))


@pytest.mark.parametrize("make", WIDGETS)
def test_each_control_changes_the_picture_and_coming_back_restores_it(make):
    player = make()
    if make is views.produce_explorer:
        player.set(follower_lag_ms=1500)  # so that the ISR shrinks, and its minimum matters
    first = player.film.still()
    for name, control in player.controls.items():
        start, pictures = control.value, []
        for end in control.options[0], control.options[-1]:
            film = player.set(**{name: end})
            pictures.append(film.still())
            ElementTree.fromstring(pictures[-1])
            texts = [s for s in ungrouped(film.backdrop) if isinstance(s, Text)]
            assert all(0 <= s.x <= WIDTH and 0 <= s.y <= film.height for s in texts)
        assert pictures[0] != pictures[1], name
        assert player.set(**{name: start}).still() == first, name
    assert {"image/svg+xml", "text/plain"} < set(player._repr_mimebundle_())


def test_requests_queue_only_when_blocked_ones_fill_the_pool():
    player = views.handler_pool()
    for roomy in ({"clients": 1}, {"clients": 9, "handlers": 24}, {"handlers": 8, "mode": "park"}):
        assert re.search(r"longest wait for a handler is [01] ms", player.set(**roomy).title)
    assert len(boxes(player.film, "blocked")) == 1  # in the key
    assert width_of(player.set(mode="block"), "queued") > 300
    assert re.match(r"Produces: \d+ expired", player.set(load="acks=all").caption)


def test_the_sawtooth_is_the_interval_times_the_quiet_partitions():
    player = views.purge_explorer()
    assert "reaches 20,020," in player.set(partitions=20).title
    assert "reaches 220," in player.set(purge_interval=10).title
    assert "reaches 10," in player.set(partitions=10, busy="all").title
    assert len(purge_history(purge_interval=1000).purges_s) == 2


def test_every_produce_is_counted_in_the_title_and_a_refused_one_is_called_that():
    player = views.produce_explorer()
    film = player.set(follower_lag_ms=3000, min_insync_replicas=3)
    total, *fates = map(int, re.findall(r"\d+", film.title.partition(".")[0]))
    assert total == sum(fates) and "refused" in film.title
    assert any("is refused: NOT_ENOUGH_REPLICAS" in note for note in film.notes.values())
    assert "still waiting" in player.set(follower_lag_ms=400).title
    assert "timed out" in player.set(timeout_ms=50).title
    assert "timed out" not in player.set(acks="0").title


def test_each_stretch_of_the_isr_has_a_band_of_its_own():
    run = produce_run(follower_lag_ms=1500)
    film = views.produce_explorer().set(follower_lag_ms=1500)
    bands = [note for name, note in film.notes.items() if name.startswith("ISR")]
    assert len(bands) == len(run.trace.isr_changes) + 1 > 1


def test_each_fetch_ends_on_its_bytes_or_on_its_deadline():
    player = views.fetch_explorer()
    assert "expired" not in player.set(rate=50).caption
    assert re.fullmatch(r"Consumer fetches: \d+ expired\.", player.set(min_bytes=100_000).caption)
    assert player.set(rate=0).title.startswith("1.8 consumer fetches a second")


def test_a_rate_is_the_count_over_the_whole_run():
    film = views.fetch_explorer().set(min_bytes=1)
    count = sum(map(int, re.findall(r"\d+", film.caption)))
    assert float(film.title.split()[0]) == pytest.approx(count / 5, abs=0.5)


@pytest.mark.parametrize("timeout_ms", [50, 100])
def test_no_timeout_is_shown_as_early(timeout_ms):
    film = views.produce_explorer().set(timeout_ms=timeout_ms, follower_lag_ms=400)
    waits = {
        note.split()[-1] for note in film.notes.values() if "copy" in note and "expires" in note
    }
    assert waits == {f"{timeout_ms}."} and film.title.endswith(f": {timeout_ms}")


def test_the_consumers_settings_move_only_the_consumers_bar():
    player = views.dashboard()

    def bars(**values):
        film = player.set(**values)
        return [round(box.width) for box in boxes(film, "parked") if box.x > 700]

    produce, consumer, follower = bars(min_bytes=100_000, max_wait_ms=1000)
    assert "1,000" in player.film.words()
    after = bars(max_wait_ms=100)
    assert (after[0], after[2]) == (produce, follower) and after[1] < consumer / 5
    assert bars(follower_lag_ms=800)[0] > 4 * produce


def test_a_request_travels_through_the_machine_and_a_click_tells_its_story():
    film = views.dashboard().film
    name = next(name for name in film.tracks if name.startswith("P5 "))
    stops = [sprite for _, sprite in film.tracks[name] if sprite]
    states = [*dict.fromkeys(sprite.look[0].fill for sprite in stops)]
    assert states == ["paper", "ink", "parked", "released"]
    assert any(s.note.startswith("It needs a high watermark of 5,") for s in stops)
    assert re.search(r"The fetch from F\d releases it .* RemoteTimeMs of \d+", film.notes[name])


@pytest.mark.parametrize("at_ms", [0, 700, 2200])
def test_a_glimpse_has_the_requests_that_the_whole_film_has_then(at_ms):
    def requests(film, frame):
        return {name for name in film.sprites(frame) if re.match(r"(P\d+|F\d|C) ", name)}

    player = views.dashboard()
    whole = player.set(follower_lag_ms=200)
    frame = max(n for n, each in enumerate(whole.frames) if each.at_ms <= at_ms)
    assert requests(player.set(at_ms), -1) == requests(whole, frame) != set()


def test_a_run_that_fails_says_so_and_keeps_its_controls():
    timers = [HeapTimer() for _ in range(3)]
    player = views.dashboard(replace(Parts(), timer=timers.pop))
    player.receive({"places": {"min_bytes": 0}})
    after = player.as_data()
    assert "IndexError" in after["film"]["notice"] and after["controls"][0]["at"] == 0


def test_a_prediction_keeps_its_result_out_of_sight():
    still = views.predict("It <took>", 400, "ms").still()
    assert "400" not in still["text/plain"]
    summary, _, folded = still["text/html"].partition("</summary>")
    assert (
        "400" not in summary
        and "details open" not in summary
        and "It &lt;took&gt; 400 ms" in folded
    )


def test_a_chart_takes_its_ink_from_the_theme_and_has_words():
    film = views.bars("Sizes", {"one": 1, "two": 2}, "bytes").as_data()["film"]
    assert "var(--pl-ink" in film["backdrop"] and "two" in film["alt"]


def test_the_readmes_picture_is_the_dashboard():
    shipped = (material() / "docs" / "machine.svg").read_text(encoding="utf-8")
    assert shipped == views.dashboard().film.still(), "run `make notebooks`"


def test_a_notebook_is_saved_with_only_the_widgets_that_it_shows():
    state = {"box": {"children": ["IPY_MODEL_inner"]}, "inner": {"a": 1}, "stale": {"a": 2}}
    widgets = {"application/vnd.jupyter.widget-state+json": {"state": state}}
    outputs = [
        {"data": {WIDGET_TYPE: {"model_id": name}, "image/png": ""}} for name in ("box", "lost")
    ]
    notebook = {"cells": [{"outputs": outputs}], "metadata": {"widgets": widgets}}
    drop_unseen_widgets({"type": "notebook", "content": notebook})
    assert "inner" in json.dumps(notebook) and "stale" not in json.dumps(notebook)
    assert [WIDGET_TYPE in output["data"] for output in outputs] == [True, False]
