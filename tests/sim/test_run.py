import re

import pytest

from purgatory_lab import HeapTimer, WheelTimer
from purgatory_lab.broker import Parts
from purgatory_lab.broker.delayed_fetch import DelayedFetch
from purgatory_lab.broker.delayed_produce import DelayedProduce
from purgatory_lab.course.exercise import material
from purgatory_lab.runs.metrics import TIMINGS
from purgatory_lab.runs.settings import RULES, Settings
from purgatory_lab.runs.settings_reader import SettingsReader
from purgatory_lab.sim import SettingsError, simulate

SHORT = {"duration.ms": 3000}


def test_a_seed_fixes_the_run_whichever_timer_is_used():
    reports = [simulate(SHORT, Parts(timer=timer)).report() for timer in (HeapTimer, WheelTimer)]
    assert reports == [simulate(SHORT).report()] * 2
    assert simulate(SHORT | {"seed": 1}).report()["requests"] != reports[0]["requests"]


def test_the_stages_add_up_to_the_total():
    stages = [of for name, of in TIMINGS.items() if name != "TotalTimeMs"]
    requests = simulate(SHORT | {"num.io.threads": 1, "handler.ms": 3}).trace.finished("Fetch")
    totals = [TIMINGS["TotalTimeMs"](request) for request in requests]
    assert [sum(of(request) for of in stages) for request in requests] == pytest.approx(totals)


def test_blocking_handlers_stall_a_load_that_parking_ones_do_not_notice():
    load = SHORT | {"consumers": 9, "acks": 1, "produce.rate": 2}
    parked, blocked = simulate(load), simulate(load | {"handler.mode": "block"})
    assert parked.timing("Produce", "RequestQueueTimeMs").max == 0
    assert blocked.timing("Produce", "RequestQueueTimeMs").max > 200
    assert blocked.handler_idle() < 0.05 < 0.99 < parked.handler_idle()


def test_a_dead_follower_leaves_the_isr_at_the_first_check_after_thirty_seconds():
    report = simulate({"follower.lag.ms": 100_000, "produce.rate": 5}).report()
    assert report["isr_changes"] == [{"at_ms": 45_000, "partition": 0, "isr": [0, 1]}]
    assert report["requests"]["Produce"]["errors"]["REQUEST_TIMED_OUT"] == 16
    assert report["clients"]["produce_backlog"]["max"] > 100


def test_a_full_request_queue_stalls_the_network_and_refuses_nothing():
    load = {"queued.max.requests": 2, "num.io.threads": 1, "handler.ms": 10, "acks": 1}
    run = simulate(SHORT | load)
    assert run.trace.request_queue.max == 2
    assert run.timing("Produce", "ResponseQueueTimeMs").max > 0
    assert list(run.report()["requests"]["Produce"]["errors"]) == ["NONE"]


def test_a_callback_that_raises_fails_the_run(monkeypatch):
    monkeypatch.setattr(DelayedFetch, "on_complete", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        simulate(SHORT)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fetch.min.byte": 1}, "nearest known name is fetch.min.bytes"),
        ({"num.io.threads": 0}, "from 1 to 2147483647"),
        ({"log.segment.bytes": 2**20 - 1}, "from 1048576 to"),
        ({"fetch.wait.max.ms": 1, "fetch.max.wait.ms": 2}, "one setting, with two values"),
        ({"acks": 2}, "one of all, -1, 0, 1"),
        ({"handler.ms": 0}, "above 0"),
        ({"produce.rate": "nan"}, "a number from 0"),
        ({"partitions": 1.5}, "a whole number"),
        ({"replica.fetch.wait.max.ms": 40_000}, "at most replica.lag.time.max.ms"),
        ({"duration.ms": 2**31 - 1}, "the limit is 2,000,000"),
        ({"fetch.max.wait.ms": 0, "network.delay.ms": 0, "handler.ms": 1e-6}, "the limit is"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(settings, message):
    with pytest.raises(SettingsError, match=message):
        simulate(settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_properties_file_is_read_as_people_save_it(tmp_path, encoding):
    text = (
        "fetch.min.bytes : 10\\\n   00\n# café\n! old style\nfetch.wait.max.ms=250  \n"
        "sasl.jaas.config=Module required \\\n  password='hunter2';\nacks 1\n"
    )
    path = tmp_path / "consumer.properties"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    reader = SettingsReader()
    reader.read_file(path)
    assert reader.settings() == Settings(fetch_min_bytes=1000, fetch_max_wait_ms=250, acks=1)
    assert reader.ignored == {"sasl.jaas.config": None}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"#" * (2**20 + 1), "over the limit"),
        (b"\x89PNG\0\0", "not a text"),
        (b"hello", "no Kafka"),
    ],
    ids=["huge", "binary", "prose"],
)
def test_a_file_that_is_something_else_is_named(tmp_path, data, message):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(SettingsError, match=message):
        SettingsReader().read_file(tmp_path / "file")


def test_the_reference_lists_every_setting_with_its_default():
    page = (material() / "docs" / "settings.md").read_text(encoding="utf-8")
    assert all(
        rule.meaning[1:].replace("`", "") in page.replace("`", "") for rule in RULES.values()
    )
    listed = dict(re.findall(r"^\| `([\w.]+)` \| (\S+) \|", page, re.MULTILINE))
    assert listed == {name: str(Settings().as_dict()[name]) for name in RULES}


BEHIND = {"producers": 100_000, "produce.rate": 2000, "produce.bytes": 10**6, "consumers": 0}


@pytest.mark.parametrize("timeout_ms", [30_000, 100])
def test_a_backlog_filed_in_runs_gives_the_same_run(monkeypatch, timeout_ms):
    settings = BEHIND | {"duration.ms": 400, "request.timeout.ms": timeout_ms, "partitions": 2}
    reports = []
    for length in 4, 10**9:
        monkeypatch.setattr("purgatory_lab.sim.backlog.RUN_LENGTH", length)
        run = simulate(settings)
        reports.append((run.report(), run.trace.purgatories))
    assert reports[0] == reports[1]
    assert reports[0][1]["Produce"].num_delayed.max > 100


def test_the_work_grows_in_line_with_the_run_when_followers_fall_behind(monkeypatch):
    tries, try_complete = [], DelayedProduce.try_complete
    monkeypatch.setattr(
        DelayedProduce, "try_complete", lambda op: tries.append(0) or try_complete(op)
    )
    counts = []
    for duration_ms in 500, 2000:
        tries.clear()
        simulate(BEHIND | {"duration.ms": duration_ms})
        counts.append(len(tries))
    assert counts[1] < 5 * counts[0]


def test_an_ordinary_cluster_is_not_refused():
    class Begun(Exception):
        pass

    def stop(at_ms):
        raise Begun

    with pytest.raises(Begun):
        simulate({"partitions": 200, "produce.rate": 500, "consumers": 3}, on_progress=stop)
