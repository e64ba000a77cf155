"""Data that is partial, repeated or not understood gives no "ok", and no invented event."""

import csv
import io
import json
from pathlib import Path

import pytest

from purgatory_lab.oncall.report import document
from purgatory_lab.oncall.snapshot import DumpError
from tests.oncall.dumps import FORMATS, read
from tests.oncall.schemes import line

CASES = Path(__file__).with_name("cases")
START_S = 1_767_607_200
REQUESTS = "kafka_network_requestmetrics"
REMOTE = f"{REQUESTS}_remotetimems"
EVENTS = ("restarted", "It has ended", "spells", "No Produce request", "No produce came")


def scrape(produces=1000, wait_ms=3, fetches=None, **own):
    """A broker with all that "ok" needs, as names, labels and values."""
    p99 = {"request": "Produce", "quantile": "0.99"}
    rows = [
        (f"{REQUESTS}_errors_total", {"request": "Produce", "error": "NONE"}, produces),
        (f"{REQUESTS}_requests_total", {"request": "Produce"}, produces),
        (f"{REQUESTS}_requests_total", {"request": "FetchFollower"}, fetches or produces),
        (f"{REQUESTS}_requestqueuetimems", p99, 1),
        (REMOTE, p99, wait_ms),
        (f"{REQUESTS}_totaltimems", p99, wait_ms + 2),
        ("kafka_server_replicamanager_underreplicatedpartitions", {}, 0),
        ("kafka_server_replicamanager_underminisrpartitioncount", {}, 0),
    ]
    return [(name, labels | own, value) for name, labels, value in rows]


def as_text(rows):
    return "".join(line(*row) for row in rows)


def _by_series(steps):
    series = {}
    for step, rows in steps.items():
        for name, labels, value in rows:
            pairs = ("__name__", name), *labels.items()
            series.setdefault(pairs, {})[START_S + 60 * step] = value
    return series


def _written(pairs):
    return "{" + ", ".join(f'{label}="{value}"' for label, value in pairs) + "}"


def as_api(steps, **envelope):
    result = [
        {"metric": dict(pairs), "values": [[at, str(value)] for at, value in points.items()]}
        for pairs, points in _by_series(steps).items()
    ]
    data = {"resultType": "matrix", "result": result}
    return json.dumps({"status": "success", "data": data} | envelope)


def as_promtool(steps):
    return "".join(
        f"{pairs[0][1]}{_written(pairs[1:])} =>\n"
        + "".join(f"{value} @[{at}]\n" for at, value in points.items())
        for pairs, points in _by_series(steps).items()
    )


def as_grafana(steps):
    series, file = _by_series(steps), io.StringIO()
    times = [START_S + 60 * step for step in steps]
    rows = ([at * 1000, *(points.get(at, "") for points in series.values())] for at in times)
    csv.writer(file).writerows([["Time", *map(_written, series)], *rows])
    return file.getvalue()


def as_federated(steps):
    return "".join(
        f"{line(*row).strip()} {(START_S + 60 * step) * 1000}\n"
        for step, rows in steps.items()
        for row in rows
    )


in_each_form = pytest.mark.parametrize("form", [as_api, as_promtool, as_grafana, as_federated])


def explained(text):
    """Each broker's verdicts, and all that was said."""
    report, verdicts = document([read(text)]), {}
    for source in report["sources"]:
        name = source["source"].partition(", sample")[0].removeprefix("dump").strip(" ()")
        verdicts.setdefault(name, set()).add(source["verdict"])
    notes = (note for source in report["sources"] for note in source["notes"])
    return verdicts, " ".join([*(finding["text"] for finding in report["findings"]), *notes])


def expect(text, verdicts, *phrases):
    found, said = explained(text)
    assert found == {name: {verdict} for name, verdict in verdicts.items()}
    assert [phrase for phrase in phrases if phrase not in said] == []
    assert [event for event in EVENTS if event in said] == []


@pytest.mark.parametrize("label", ["stat", "attribute", "aggregate"])
@pytest.mark.parametrize("value", ["99thPercentile", "p99", "P99", "99th"])
def test_a_statistic_is_read_from_whichever_label_holds_it(label, value):
    figures = {value: 2400, "Min": 0, "StdDev": 7, "Count": 1000}
    rows = [(REMOTE, {"request": "Produce", label: stat}, ms) for stat, ms in figures.items()]
    rows += [row for row in scrape() if row[0] != REMOTE]
    expect(as_text(rows), {"": "problem"}, "RemoteTimeMs p99 is 2,400")


@pytest.mark.parametrize(
    ("labels", "values", "verdict"),
    [
        ({}, (2400, 0), "unknown"),
        ({"quantile": "0.99"}, (4, 3), "unknown"),
        ({"quantile": "0.99"}, (2400, 3), "problem"),
    ],
)
def test_a_label_on_only_some_series_is_named_and_is_never_ok(labels, values, verdict):
    rows = [
        (REMOTE, {"request": "Produce", "shade": shade} | labels, value)
        for shade, value in zip("ab", values, strict=True)
    ]
    expect(as_text(scrape() + rows), {"": verdict}, 'shade="a"')
    expect(as_text(rows + scrape()), {"": verdict}, 'shade="a"')


def test_a_label_on_every_series_changes_nothing():
    expect(as_text(scrape(env="prod", job="kafka", topic="")), {"": "ok"})


@in_each_form
@pytest.mark.parametrize("label", ["node", "job", "prometheus_replica"])
def test_any_label_on_every_series_tells_brokers_apart(form, label):
    steps = {
        n: scrape(9000 + n, 900, **{label: "a"}) + scrape(50 + n, 800, **{label: "b"})
        for n in range(4)
    }
    expect(form(steps), {f'{label}="a"': "problem", f'{label}="b"': "problem"}, "samples 1 to 4")


def test_brokers_whose_long_names_start_alike_are_kept_apart():
    rows = scrape(9000, pod="k" * 300 + "1") + scrape(50, pod="k" * 300 + "2")
    expect(as_text(rows), {"k" * 200: "ok", "k" * 200 + " #2": "ok"})


def test_one_figure_under_two_names_is_one_sample():
    rows = [*scrape(), (f"{REQUESTS}_requestspersec", {"request": "Produce"}, 1000)]
    (snapshot,) = read(as_text(rows)).snapshots
    assert snapshot.get("RequestsPerSec", "Produce", "count") == 1000


def test_a_series_that_one_scrape_holds_twice_is_no_second_sample():
    rows = scrape()
    rows.insert(2, (*rows[1][:2], 5))
    expect(as_text(rows), {"": "unknown"}, "requests_total twice")


def test_a_count_of_no_requests_does_not_hide_a_slow_percentile():
    rows = [*scrape(wait_ms=2400), (f"{REQUESTS}_totaltimems", {"request": "Produce"}, 0)]
    expect(as_text(rows), {"": "problem"}, "2,400")


@pytest.mark.parametrize(
    ("envelope", "words"),
    [({"warnings": ["a store is down"]}, "a store is down"), ({"isPartial": True}, "isPartial")],
)
def test_a_partial_answer_is_unknown_at_best(envelope, words):
    expect(as_api({0: scrape()}, **envelope), {"": "unknown"}, words)
    expect(as_api({0: scrape(wait_ms=900)}, **envelope), {"": "problem"}, words)
    expect(as_api({0: scrape()}, warnings=[], isPartial=False, infos=["a hint"]), {"": "ok"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ((CASES / "range-error.json").read_text(), '"too many points: use a larger step"'),
        (as_api({0: scrape()}, status="error", error="timed out"), '"timed out"'),
        ("query error: bad_data: parse error\n", '"bad_data: parse error"'),
        (as_api({}, warnings=["a store is down"]), '"a store is down"'),
        (as_api({}), "empty answer from Prometheus.*range of time"),
        (as_api({0: scrape()}).replace("__name__", "a"), r"rate\(\)"),
    ],
    ids=["error", "error with data", "promtool", "only a warning", "empty", "no names"],
)
def test_an_answer_that_cannot_be_used_is_refused_with_its_own_cause(text, words):
    with pytest.raises(DumpError, match=words):
        read(text)


def test_an_exporter_or_an_agent_that_left_something_out_is_quoted():
    expect(f"jmx_scrape_error 0.0\n{as_text(scrape())}", {"": "ok"})
    expect(f"jmx_scrape_error 1.0\n{as_text(scrape())}", {"": "unknown"}, "jmx_scrape_error is 1")
    answer = json.loads(FORMATS["Jolokia pattern"])
    answer["value"]["kafka.server:type=ReplicaManager"] = "[Object limit exceeded]"
    expect(json.dumps(answer), {"": "unknown"}, "Object limit exceeded")


def test_the_broker_that_vanishes_from_a_range_is_named():
    text = (CASES / "range-broker-vanishes.json").read_text()
    expect(text, {"k1": "ok", "k2": "warning"}, "stopped reporting after 3 of 11 samples")


@in_each_form
@pytest.mark.parametrize(
    ("present", "verdict", "words"),
    [
        ([0], "warning", "after 1 of 6"),
        ([0, 1, 2, 3, 4], "warning", "after 5 of 6"),
        ([0, 1, 4, 5], "unknown", "between 2026-01-05 10:01:00 UTC and 2026-01-05 10:04:00"),
        ([0, 5], "unknown", "did not report between"),
        ([3, 4, 5], "ok", "normal range"),
    ],
)
def test_a_broker_that_misses_samples(form, present, verdict, words):
    steps = {
        n: scrape(1000 + n, pod="a") + scrape(1000 + n, pod="b") * (n in present) for n in range(6)
    }
    expect(form(steps), {"a": "ok", "b": verdict}, words)


def test_a_broker_that_misses_samples_with_no_times():
    rows = scrape(pod="a") + scrape(pod="b") + scrape(2000, pod="a")
    expect(as_text(rows), {"a": "ok", "b": "unknown"}, "only 1 of 2 samples")


def test_a_sample_that_was_read_a_row_at_a_time_is_whole():
    steps = {10 * n: [row] for n, row in enumerate(scrape())}
    expect(as_federated(steps), {"": "ok"})


@in_each_form
def test_a_target_that_is_down_is_named(form):
    rows = [*scrape(instance="a"), ("up", {"instance": "a"}, 1), ("up", {"instance": "b"}, 0)]
    expect(form({0: rows}), {"a": "ok", "b": "warning"}, "up is 0")


@in_each_form
@pytest.mark.parametrize("lost", ["remotetimems", "errors"])
def test_a_partial_sample_neither_passes_nor_ends_a_fault(form, lost):
    for wait_ms, verdict in (3, "unknown"), (900, "problem"):
        steps = {n: scrape(1000 + n, wait_ms) for n in range(8)}
        steps[4] = [row for row in steps[4] if lost not in row[0]]
        verdicts, said = explained(form(steps))
        assert verdict in verdicts[""] and "ok" not in verdicts[""]
        assert "partial" in said and not any(event in said for event in EVENTS)


@in_each_form
@pytest.mark.parametrize("repeats", [2, 4])
@pytest.mark.parametrize("phase", [0, 1])
def test_repeated_points_are_judged_as_their_scrape_was(form, repeats, phase):
    def history(wait_ms):
        return form({n: scrape(1000 + (n + phase) // repeats, wait_ms) for n in range(12)})

    expect(history(900), {"": "problem"}, "samples 1 to 12", "had not ended")
    expect(history(3), {"": "ok"})


@in_each_form
@pytest.mark.parametrize(("moves", "samples"), [(4, 9), (0, 20)])
def test_a_broker_whose_last_points_are_all_repeats_is_not_ok(form, moves, samples):
    steps = {n: scrape(1000 + min(n, moves)) for n in range(samples)}
    expect(form(steps), {"": "unknown"}, f"has changed since 2026-01-05 10:0{moves}:00")


def test_a_fault_does_not_end_because_produces_pause():
    steps = {n: scrape(1000 + n // 3, 900, fetches=5000 + n) for n in range(9)}
    verdicts, said = explained(as_api(steps))
    assert verdicts == {"": {"problem", "unknown"}}
    assert "samples 1 to 7" in said and "It has ended" not in said and "spells" not in said


def test_answers_that_overlap_or_run_backwards_give_no_restart():
    steps = {n: scrape(1000 + n, 900) for n in range(6)}
    early, late = ({n: steps[n] for n in part} for part in (range(4), range(2, 6)))
    backwards = dict(reversed(steps.items()))
    for text in as_api(late) + as_api(early), as_grafana(backwards):
        expect(text, {"": "problem"}, "Of 6 samples, this was so in samples 1 to 6")
    expect(as_federated(backwards), {"": "problem"}, "not in order of time")
