"""What a drill says of a guess must agree with the figures on its screen."""

import itertools
import re

import pytest

from purgatory_lab import views
from purgatory_lab.oncall.drills import DRILLS
from purgatory_lab.oncall.incidents import incident
from purgatory_lab.oncall.signs import Cause, causes_in, figures_of
from purgatory_lab.views.drawing.shapes import Box


@pytest.mark.parametrize("drill", DRILLS, ids=lambda drill: drill.cause.name)
def test_a_drill_shows_the_sign_of_its_own_cause_and_of_no_other(drill):
    assert causes_in(figures_of(drill.run())) == [drill.cause]


@pytest.mark.parametrize(("number", "cause"), [(3, Cause.IDLE), (10, Cause.SLOW_FOLLOWER)])
def test_a_guess_that_is_true_as_far_as_it_goes_gets_no_flat_no(number, cause):
    film = views.drill(number).set(cause=cause.words)
    assert film.caption.startswith("Not the whole story") and film.hidden


@pytest.mark.parametrize("seed", range(12))
def test_an_incident_is_decided_by_its_screen_and_a_wrong_guess_is_answered_from_it(seed):
    player, cause = views.incident(seed), incident(seed)[0].cause
    film = player.film
    assert (
        film.still() == views.incident(seed).film.still() != views.incident(seed + 1).film.still()
    )
    assert player.set(cause=cause.words).caption.startswith("Yes")
    for guess in set(Cause) - {cause}:
        caption = player.set(cause=guess.words).caption
        if not caption.startswith("Not the whole story"):
            figure, value = re.fullmatch(r"No\. .* Here, (.*): (.*)\.", caption).groups()
            assert film.table.get(figure) == value or value in film.words()


@pytest.mark.slow
def test_incidents_have_every_cause_and_each_can_be_fixed():
    drills = [incident(seed)[0] for seed in range(45)]
    assert {drill.cause for drill in drills} == set(Cause)
    for drill in (drill for drill in drills if drill.goal):
        tries = reversed([*itertools.product(*drill.levers.values())])
        assert not drill.is_met(drill.run())
        assert any(drill.is_met(drill.run(dict(zip(drill.levers, t, strict=True)))) for t in tries)


def test_a_wait_of_a_few_milliseconds_is_a_short_bar():
    film = views.drill(9).film
    assert 1 < max(shape.width for shape in film.backdrop if isinstance(shape, Box)) < 70
