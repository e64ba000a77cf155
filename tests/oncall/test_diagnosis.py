import base64
import gzip
import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from purgatory_lab import views
from purgatory_lab.course.exercise import material
from purgatory_lab.oncall.diagnosis import diagnose, missing
from purgatory_lab.oncall.drills import DRILLS
from purgatory_lab.oncall.report import document, pages
from purgatory_lab.oncall.signs import Cause
from tests.oncall.dumps import STOCK, log_line, read
from tests.oncall.scenarios import DEAD, HEALTHY, SECONDS, SICK, exported
from tests.programs import need, run

SEEDS = range(20)
GAUGE = "kafka_server_delayedoperationpurgatory"
LOCAL = "kafka_network_requestmetrics_localtimems"


def findings(text):
    return diagnose(read(text).snapshots[0])


def alarms(text):
    return [finding.code for finding in findings(text) if finding.severity != "ok"]


def without(text, *words):
    return "".join(
        line for line in text.splitlines(True) if not any(word in line for word in words)
    )


@pytest.mark.parametrize("name", SICK)
def test_each_injected_fault_is_named_and_no_other(name):
    settings, code, _ = SICK[name]
    assert [alarms(exported(settings, seed)) for seed in SEEDS] == [[code]] * len(SEEDS)


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_broker_raises_no_alarm(name):
    for seed in SEEDS:
        found = findings(exported(HEALTHY[name][0], seed))
        assert {finding.severity for finding in found} == {"ok"}, seed
        assert HEALTHY[name][1] in [finding.code for finding in found], seed


@pytest.mark.parametrize(
    ("settings", "first", "second"),
    [
        ({"disk.stall.ms": 900, "num.io.threads": 2}, "slow_disk", "starved_handlers"),
        (
            {"num.io.threads": 1, "handler.ms": 15, "consumers": 4},
            "starved_handlers",
            "produces_wait_for_handlers",
        ),
        (
            {"handler.mode": "block", "consumers": 9, "produce.rate": 0},
            "blocking_handlers",
            "starved_handlers",
        ),
        (DEAD, "slow_follower", "under_replicated"),
    ],
)
def test_a_cause_comes_before_what_it_causes(settings, first, second):
    assert alarms(exported(settings))[:2] == [first, second]


HELD = {"follower.lag.ms": 800, "producers": 8, "duration.ms": 20_000}


@pytest.mark.parametrize(
    ("settings", "verdict", "code"),
    [
        (HELD, "problem", "held_behind_watermark"),
        (HELD | {"acks": 1}, "unknown", "undecided"),
        (HELD | {"acks": 0}, "unknown", "undecided"),
        (SICK["followers' minimum"][0], "problem", "held_behind_watermark"),
        (SICK["small ISR"][0], "problem", "held_behind_watermark"),
        ({"acks": 1}, "ok", "early_long_polls"),
        ({"acks": 1, "produce.rate": 0.5}, "ok", "idle_long_polls"),
    ],
)
def test_consumers_that_wait_for_followers_are_not_called_normal(settings, verdict, code):
    (page,) = pages([read(exported(settings))])
    (found,) = (each for each in page.findings if "FetchConsumer" in each.text)
    assert (page.verdict, found.code) == (verdict, code)


@pytest.mark.parametrize(
    ("kind", "error", "failed", "succeeded", "is_alarm"),
    [
        ("InitProducerId", "COORDINATOR_LOAD_IN_PROGRESS", 1, 0, False),
        ("InitProducerId", "COORDINATOR_LOAD_IN_PROGRESS", 9, 1, False),
        ("JoinGroup", "NOT_COORDINATOR", 4, 1, False),
        ("Produce", "NOT_LEADER_OR_FOLLOWER", 2, 1, False),
        ("InitProducerId", "COORDINATOR_LOAD_IN_PROGRESS", 9, 0, True),
        ("InitProducerId", "COORDINATOR_NOT_AVAILABLE", 500, 1, True),
        ("InitProducerId", "CLUSTER_AUTHORIZATION_FAILED", 1, 1, True),
        ("Produce", "NOT_LEADER_OR_FOLLOWER", 9, 1, True),
    ],
)
def test_a_few_retries_at_start_up_are_no_alarm(kind, error, failed, succeeded, is_alarm):
    for stat, each in ("count", 1), ("oneminuterate", 1 / 60):
        text = "".join(
            f'kafka_network_requestmetrics_{name}{{name="ErrorsPerSec",request="{kind}",'
            f'error="{code}"}} {count * scale:f}\n'
            for code, count in ((error, failed), ("NONE", succeeded))
            for name, scale in {"count": 1, stat: each}.items()
        )
        assert bool(alarms(text)) == is_alarm


def test_network_threads_are_not_blamed_without_their_idle_share():
    queue = 'kafka_network_requestmetrics_responsequeuetimems{request="Produce",quantile="0.99"}'
    idle = "kafka_network_socketserver_networkprocessoravgidlepercent"
    assert "raise" not in findings(f"{queue} 80.0\n")[0].text
    assert "raise num.network.threads" in findings(f"{queue} 80.0\n{idle} 0.1\n")[0].text


def test_where_the_data_cannot_decide_it_says_so():
    for text in (
        without(exported({"fetch.min.bytes": 10**6}), "bytesout"),
        without(exported({"follower.lag.ms": 200}), "remotetimems"),
        STOCK,
    ):
        assert any("cannot decide" in finding.text for finding in findings(text))


def test_a_missing_metric_or_an_empty_histogram_is_never_a_zero():
    dump = read(
        without(
            exported({"produce.rate": 0}),
            "localtimems",
            'remotetimems{quantile="0.99",request="FetchF',
        )
    )
    readings = [row for row in document([dump])["readings"] if row["metric"].endswith("TimeMs")]
    assert {row["stat"] for row in readings if row["of"] == "Produce"} == {"count"}
    assert missing(dump.snapshots[0]) == ["LocalTimeMs"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"{STOCK}kafka_controller_kafkacontroller_offlinepartitionscount 2.0\n",
            ["offline_partitions"],
        ),
        (
            f'{GAUGE}_numdelayedoperations{{delayedOperation="Produce"}} 45000.0\n',
            ["many_parked_produces"],
        ),
        (
            STOCK.replace("31.75", "4000.0")
            + f'{LOCAL}{{request="Produce",quantile="0.99"}} 55.0\n',
            ["slow_follower", "slow_disk"],
        ),
    ],
    ids=["offline", "parked", "longest first"],
)
def test_what_a_simulation_cannot_show_is_named_too(text, expected):
    assert alarms(text) == expected


def test_two_samples_with_no_produce_between_them_are_noted():
    assert (
        "No produce came between"
        in pages([read(STOCK + STOCK.replace("481", "482"))])[-1].remarks[0]
    )
    assert pages([read(STOCK + STOCK.replace("1200", "1300"))])[-1].remarks == []


def test_a_percentile_left_over_from_earlier_traffic_is_no_alarm():
    slow = STOCK.replace("31.75", "900.0")
    rate = 'kafka_network_requestmetrics_oneminuterate{name="RequestsPerSec",request="Produce"} '
    assert (alarms(f"{slow}{rate}5.0\n"), alarms(f"{slow}{rate}1e-20\n")) == (["slow_follower"], [])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            log_line(
                "FETCH",
                500,
                request={"minBytes": 9999, "maxWaitMs": 500},
                partition={"recordsSizeInBytes": 0},
            ),
            [],
        ),
        (
            log_line(
                "FETCH",
                500,
                request={"minBytes": 9999, "maxWaitMs": 500},
                partition={"recordsSizeInBytes": 70},
            ),
            ["unmet_min_bytes"],
        ),
        (log_line(partition={"errorCode": 19}), ["under_min_isr"]),
        (log_line(remote=800), ["slow_follower"]),
        (log_line(partition={"errorCode": 56}), ["failing_produces"]),
    ],
    ids=["idle", "minimum", "ISR", "follower", "errors"],
)
def test_a_request_log_tells_the_same_causes_apart(line, expected):
    assert alarms(line * 5) == expected


def test_the_command_keeps_files_apart_and_reads_standard_input(tmp_path, cli):
    cli(
        "simulate",
        "--set",
        "follower.lag.ms=200",
        "--set",
        "duration.ms=3000",
        "--metrics",
        "a.prom",
        cwd=tmp_path,
    )
    (tmp_path / "b.gz").write_bytes(gzip.compress(exported({}).encode()))
    done = cli("explain", "a.prom", "b.gz", "-", "--json", cwd=tmp_path, input=STOCK)
    report = json.loads(done.stdout)
    assert {row["source"] for row in report["findings"] if row["severity"] == "problem"} == {
        "a.prom"
    }
    assert {
        "metric": "RemoteTimeMs",
        "of": "Produce",
        "stat": "p99",
        "value": 31.75,
        "source": "standard input",
    } in report["readings"]
    assert [bool(source["missing"]) for source in report["sources"]] == [False, False, True]
    for name, words in ("nowhere", "nowhere"), ("-", "it is empty"):
        failed = cli("explain", name, "--json", cwd=tmp_path, input="")
        assert (failed.returncode, failed.stdout, words in failed.stderr) == (2, "", True)


def test_a_client_id_stays_text_in_the_terminal_and_in_html(cli):
    line = log_line(client="[red]<img src=x>\x1b]0;title\x07")
    output = cli("explain", input=line).stdout
    assert "[red]<img src=x>" in output and "\x1b" not in output
    box, piece = views.dump_box(), base64.b64encode(gzip.compress(line.encode())).decode()
    box.receive({"begin": True, "name": "<b>.gz", "piece": piece, "end": True})
    assert "&lt;img src=x&gt;" in box.result and "<img" not in box.result
    assert "&lt;b&gt;.gz" in box.result


@pytest.mark.parametrize("kind", ["log", "label", "error"])
def test_no_character_of_a_name_can_reorder_or_add_a_line(cli, kind):
    unsafe = "\u202e\u202a\u2066\u2069\u200f\u061c\u2028\u2029\x85\x9b\r\n\U000e0041"
    name = f"Zoë 東京 می\u200cشود{unsafe}end"
    series = {"__name__": f"{GAUGE}_purgatorysize", "delayedOperation": "Fetch", "pod": name}
    text = {
        "log": log_line(client=name),
        "label": json.dumps([{"metric": series, "value": [1, "2"]}]),
        "error": json.dumps({"status": "error", "errorType": "execution", "error": name}),
    }[kind]
    done, box = cli("explain", input=text), views.dump_box()
    box.receive({"name": "a", "piece": base64.b64encode(text.encode()).decode(), "end": True})
    for output in done.stdout + done.stderr, box.result:
        assert f"Zoë 東京 می\u200cشود{'?' * len(unsafe)}end" in output


@pytest.mark.parametrize("number", range(1, len(DRILLS) + 1))
def test_a_drill_shows_its_sliders_and_trace_only_after_the_cause_is_named(number):
    drill, player = DRILLS[number - 1], views.drill(number)
    wrong = player.set(cause=next(c for c in Cause if c is not drill.cause).words)
    assert set(wrong.hidden) == {"view", *drill.levers} and wrong.caption.startswith("No")
    assert "really happening" not in player.set(view="the trace").title
    film = player.set(cause=drill.cause.words)
    assert not film.hidden and "really happening" in film.title
    is_healthy = number in (1, 3)
    assert ("Nothing needs fixing" if is_healthy else "not met yet") in film.caption
    outcomes = []
    for name, values in drill.levers.items():
        film = player.set(**{name: values[-1]})
        outcomes.append(film.caption.startswith("Goal met"))
        player.set(**{name: values[0]})
    assert set(outcomes) == ({False} if is_healthy else {True, False})


@pytest.mark.slow
def test_alerts_fire_on_the_sick_brokers_and_stay_quiet_on_the_healthy(tmp_path):
    promtool = need("promtool")
    expected = {name: (row[0], row[2]) for name, row in SICK.items()}
    expected |= {name: (row[0], []) for name, row in HEALTHY.items()}
    cases = []
    for name, (settings, alerts) in expected.items():
        for stopped in (False, True):  # when traffic stops, the percentiles stay as they were
            series = []
            for family in text_string_to_metric_families(exported(settings)):
                for sample in family.samples:
                    labels = ",".join(
                        f'{key}="{value}"'
                        for key, value in (sample.labels | {"instance": "b"}).items()
                    )
                    grows = sample.name.endswith(("_total", "_count")) and not stopped
                    values = f"{sample.value}+{sample.value * 60 / SECONDS * grows}x20"
                    series.append({"series": f"{sample.name}{{{labels}}}", "values": values})
            firing = [alert for alert in alerts if not stopped or alert == "KafkaUnderMinIsr"]
            test = {
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": "20m",
                "exp_samples": [
                    {"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in firing
                ],
            }
            cases.append(
                {"name": name, "interval": "1m", "input_series": series, "promql_expr_test": [test]}
            )
    suite = {"rule_files": [str(material() / "deploy" / "kafka-alerts.yml")], "tests": cases}
    (tmp_path / "suite.yml").write_text(json.dumps(suite))
    assert "SUCCESS" in run(promtool, "test", "rules", tmp_path / "suite.yml")
