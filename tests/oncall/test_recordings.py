"""Ours against what a real Kafka did. `make conformance` made the recordings."""

import pytest

from purgatory_lab import views
from purgatory_lab.oncall.diagnosis import diagnose
from purgatory_lab.oncall.recordings import (
    RECORDED_BROKERS,
    SWEEPS,
    model_median,
    recorded_dump,
    recorded_sweeps,
)
from tests.oncall.dumps import read


@pytest.mark.parametrize("ending", ["prom", "tsv", "log"])
@pytest.mark.parametrize("name", RECORDED_BROKERS)
def test_explain_names_what_was_wrong_with_each_real_broker(name, ending):
    dump = read(recorded_dump(f"{name}.{ending}"))
    (snapshot,) = dump.snapshots
    alarms = [finding.code for finding in diagnose(snapshot) if finding.severity != "ok"]
    assert (alarms, dump.damage) == ([] if name == "healthy" else [name], [])


def test_consumers_behind_a_real_slow_follower_are_not_called_idle():
    (snapshot,) = read(recorded_dump("slow_follower.prom")).snapshots
    codes = {finding.text.split()[0]: finding.code for finding in diagnose(snapshot)}
    assert codes["FetchConsumer"] == "held_behind_watermark"
    assert codes["FetchFollower"] == "idle_long_polls"


def test_the_simulations_median_is_near_kafkas_at_nine_points_in_ten():
    near = [
        abs(model_median(name, row["value"]) - row["RemoteTimeMs"])
        <= max(5, row["RemoteTimeMs"] / 10)
        for name in SWEEPS
        for row in recorded_sweeps()[name]
    ]
    assert sum(near) >= 0.9 * len(near) > 0


@pytest.mark.parametrize("name", [*SWEEPS, "PurgatorySize"])
def test_every_recorded_point_is_drawn_hit_or_miss(name):
    _, *marks = views.against_kafka(name).figure.axes[0].lines
    recorded = recorded_sweeps()["idle polls" if name == "PurgatorySize" else name]
    assert sum(len(line.get_xdata()) for line in marks) == len(recorded)
