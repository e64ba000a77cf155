"""An "ok" has to be earned, in whatever form the metrics come."""

import gzip
import itertools
import json
import re
from pathlib import Path

import pytest

from purgatory_lab.oncall.report import document, pages
from purgatory_lab.oncall.snapshot import DumpError
from purgatory_lab.views.paste_box import explanation_html
from tests.oncall import schemes
from tests.oncall.dumps import STOCK, log_line, read
from tests.oncall.scenarios import HEALTHY, SICK, exported

CASES = Path(__file__).with_name("cases")
QUIET = {"produce.rate": 2, "duration.ms": 30_000}
SLOW = "slow_follower", "p99 is 1,150"

# fmt: off
EXPECTED = {
    "auth-failures.log": ("problem", "failing_produces", "3 of 3 produces failed with TOPIC_AUTHORIZATION_FAILED"),
    "bitnami-under-min-isr.prom": ("problem", "under_min_isr", "Count is 12; UnderReplicatedPartitions is 37", "idle 4%"),
    "cluster-one-slow-broker.prom": ("problem", "suspect_broker", "The suspect is kafka-1", "victim of kafka-1"),
    "confluent-failing-produces.prom": ("problem", "failing_produces", "40,000 of 50,000 produces failed with KAFKA_STORAGE_ERROR"),
    "confluent-follower-min-bytes.prom": ("problem", "follower_min_bytes", "78 of 78"),
    "confluent-idle-nanoseconds.prom": ("problem", "starved_handlers", "idle share is not known"),
    "cp-helm.prom": ("problem", "under_min_isr", "Count is 12; UnderReplicatedPartitions is 37", "idle 4%"),
    "grafana.csv": ("problem", *SLOW, "sample 2 (2025-03-04 10:00:30)"),
    "isr-dip-mid-series.csv": ("problem", "under_min_isr", "samples 2 to 4", "It has ended"),
    "jmxterm.txt": ("problem", *SLOW),
    "jmxtool-other-mbeans.tsv": ("unknown", "undecided", "Collect"),
    "jmxtool-quoted-directory.csv": ("problem", *SLOW),
    "kraft-combined-idle.prom": ("problem", "starved_handlers", "idle share is not known"),
    "offset-commit-timeouts.log": ("problem", "slow_rebalance", "2 of 2 OffsetCommit", "298,000"),
    "otel-names.prom": ("warning", "under_replicated", "1,150", "2,650", "is 37"),
    "p999-tail.prom": ("warning", "slow_tail", "p99.9 is 8,990"),
    "produce-timeout-in-200.log.gz": ("warning", "failing_produces", "1 of 200", "REQUEST_TIMED_OUT", "30,001"),
    "prometheus-api.json": ("problem", *SLOW),
    "purgatory-never-falls.csv": ("warning", "purgatory_never_falls", "1,000,000 to 8,000,000 in 7 hours", "40 requests"),
    "range-repeats-points.json": ("problem", "slow_follower", "samples 1 to 22", "had not ended"),
    "range-with-a-warning.json": ("unknown", "incomplete", "one store did not answer in time"),
    "remote-fetch-purgatory.prom": ("warning", "tiered_reads_expire", "8,900 tiered", "of 9,000"),
    "request-log-csv-export.csv": ("problem", "slow_follower", "850 ms (of only 3 samples)", "Topics: orders (3). Clients: orders-api (3). acks: all (3)"),
    "request-log-jsonl.jsonl": ("problem", "slow_follower", "850 ms (of only 3 samples)"),
    "stat-in-a-label.prom": ("problem", "slow_follower", "RemoteTimeMs p99 is 2,400", '"source": "dump"'),
    "stat-in-a-label-ends-ok.prom": ("warning", "undecided", "TotalTimeMs p99 is 2,403", '"source": "dump"'),
    "two-brokers-one-log.log": ("problem", "slow_disk", "The suspect is kafka-1", "kafka-2 waits"),
    "two-scrapes-all-failing.prom": ("problem", "failing_produces", "60,000 of 60,000"),
}
# fmt: on


def judged(text):
    page = pages([read(text)])[-1]
    return page.verdict, {finding.code for finding in page.findings if finding.severity != "ok"}


@pytest.mark.parametrize("name", EXPECTED)
def test_an_input_that_was_once_misread(name):
    verdict, code, *phrases = EXPECTED[name]
    report = document([read((CASES / name).read_bytes())])
    verdicts = {source["verdict"] for source in report["sources"]}
    assert verdict in verdicts and "ok" not in verdicts
    assert code in {finding["code"] for finding in report["findings"]}
    text = json.dumps(report)
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert "damaged_input" not in text and "sawtooth is normal" not in text


def test_one_retry_at_start_up_is_ok():
    assert judged((CASES / "one-retry-at-start.prom").read_bytes()) == ("ok", set())


def test_the_first_line_is_the_worst_finding(cli):
    files = [CASES / "one-retry-at-start.prom", CASES / "two-scrapes-all-failing.prom"]
    first = cli("explain", *files).stdout.splitlines()[0]
    assert "sample 2 of 2: problem. 60,000 of 60,000 produces failed" in first
    dumps = [read(file.read_bytes()) for file in files]
    assert "60,000 of 60,000" in document(dumps)["findings"][0]["text"]
    assert explanation_html(dumps).startswith("<h4>dump, sample 2 of 2: problem")


def test_telegrafs_lines_are_named_with_what_to_run():
    with pytest.raises(ValueError, match=r"Telegraf.*jolokia"):
        read((CASES / "telegraf.lp").read_bytes())


@pytest.mark.parametrize("load", [{}, QUIET], ids=["busy", "quiet"])
@pytest.mark.parametrize("name", SICK)
def test_a_fault_is_named_under_each_naming_scheme_and_a_partial_one_never_says_ok(name, load):
    settings, code, _ = SICK[name]
    if name == "starved" and load:
        settings = settings | {"handler.ms": 40}
    for seed in range(3):
        text = exported(settings | load, seed)
        for scheme in schemes.COMPLETE:
            assert code in judged(schemes.renamed(text, scheme))[1], (seed, scheme)
        for scheme in schemes.PARTIAL:
            assert judged(schemes.renamed(text, scheme))[0] != "ok"


@pytest.mark.parametrize("name", HEALTHY)
def test_a_complete_dump_of_a_healthy_run_is_ok_and_a_partial_one_unknown(name):
    text = exported(HEALTHY[name][0])
    assert {judged(schemes.renamed(text, each))[0] for each in schemes.COMPLETE} == {"ok"}
    assert {judged(schemes.renamed(text, each))[0] for each in schemes.PARTIAL} <= {"ok", "unknown"}
    assert judged(schemes.renamed(text, schemes.otel))[0] == "unknown"


@pytest.mark.parametrize(
    "pair",
    [
        *itertools.combinations(("consumer's minimum", "slow disk", "slow follower"), 2),
        ("followers' minimum", "slow disk"),
        ("followers' minimum", "consumer's minimum"),
        ("starved", "consumer's minimum"),
        ("small ISR", "slow disk"),
    ],
    ids=" and ".join,
)
def test_two_faults_at_once_are_both_named(pair):
    first, second = (SICK[name] for name in pair)
    heavier = {"handler.ms": 40} if "starved" in pair else {}
    for seed in range(3):
        assert {first[1], second[1]} <= judged(exported(first[0] | second[0] | heavier, seed))[1]


def test_a_slow_request_among_a_few_does_not_starve_idle_handlers():
    text = exported({"produce.rate": 4, "fetch.min.bytes": 10**6})
    text = re.sub(r'(queuetimems\{quantile="0.99",request="Produce"\}) .*', r"\1 80.0", text)
    text += "kafka_network_socketserver_networkprocessoravgidlepercent 0.99\n"
    assert judged(text) == ("warning", {"unmet_min_bytes"})


def test_a_restart_between_samples_is_not_a_negative_count():
    first, _, second = (CASES / "two-scrapes-all-failing.prom").read_text().partition("3.0\n")
    report = json.dumps(document([read(f"{second}{first}3.0\n")]))
    assert "it was restarted" in report and "1,000 of 50,000,000" in report


def test_a_long_history_is_judged_whole_and_its_trend_stays_short():
    waits = ["900.0" if 700 <= n < 703 else "3.0" for n in range(1000)]
    *_, last = every = pages(
        [
            read(
                "".join(
                    STOCK.replace("31.75", w).replace("1200", str(1200 + n))
                    for n, w in enumerate(waits)
                )
            )
        ]
    )
    assert len(every) <= 4 and "samples 701 to 703. It has ended" in " ".join(last.remarks)
    (trend,) = last.trends.values()
    assert len(trend) <= 60 and max(trend) == 900


SERIES = 'kafka_network_requestmetrics_remotetimems{quantile="0.99", request="Produce"}'
LABELS = {"__name__": SERIES.partition("{")[0], "quantile": "0.99", "request": "Produce"}
COLUMN = '"{}"'.format(SERIES.replace('"', '""'))
MATRIX = [{"metric": LABELS, "values": [[1741082400, "4"], [1741082430, "1150"]]}]


@pytest.mark.parametrize(
    "text",
    [
        f"{SERIES} =>\n4 @[1741082400]\n1150 @[1741082430]\n",
        f"{SERIES} => 4 @[1741082400.1]\n{SERIES} => 1150 @[1741082430.1]\n",
        json.dumps({"status": "success", "data": {"resultType": "matrix", "result": MATRIX}}),
        json.dumps(MATRIX),
        f"Time,__name__,quantile,request,Value\n1741082400000,{','.join(LABELS.values())},4\n"
        f"1741082430000,{','.join(LABELS.values())},1150\n",
        f"Time ,{COLUMN}\n,ms\n1741082400000,4\n1741082430000,1 150\nTotal,1154\n",
    ],
    ids=["promtool range", "promtool instant", "API", "promtool JSON", "Grafana table", "totals"],
)
def test_history_from_prometheus(text):
    last = pages([read(text)])[-1]
    assert last.trends == {"Produce RemoteTimeMs p99": [4, 1150]}
    assert "2025-03-04 10:00:30 UTC" in last.findings[0].text
    assert "damaged_input" not in [finding.code for finding in last.findings]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"Time;{COLUMN}\n2025-03-04 10:00:30;1.150\n", "line 2: .* could separate thousands"),
        (f"Time,{COLUMN}\n45720.4170138889,1150\n", "line 2: .* count of days"),
        (f"{COLUMN},Time\n1150,2025-03-04 10:00:30\n", "Time column is not the first"),
    ],
)
def test_what_a_spreadsheet_made_of_an_export_is_refused_with_its_cause(text, cause):
    with pytest.raises(DumpError, match=cause):
        read(text)


LINE = log_line(remote=800).strip()
ENTRY = json.loads(LINE[LINE.index("{") : LINE.rindex("}") + 1])


@pytest.mark.parametrize(
    "text",
    [
        f"2026-01-05T10:00:00Z stdout F {LINE}",
        f"kafka-1  | {LINE}",
        json.dumps({"log": json.dumps({"message": LINE}), "stream": "stdout"}),
        json.dumps({"resultType": "streams", "result": [{"values": [["1", LINE]]}]}),
        json.dumps({"hits": [{"_source": {"kafka": ENTRY}}]}, sort_keys=True),
        json.dumps([ENTRY], indent=2),
        LINE.replace(json.dumps(ENTRY, separators=(",", ":")), json.dumps(ENTRY, indent=2)),
        '1;"' + LINE.replace('"', '""') + '";x',
    ],
    ids=["CRI", "compose", "twice", "Loki", "parsed", "jq", "indented", "CSV"],
)
def test_a_request_reads_the_same_however_it_was_wrapped(text):
    dump = read(text + "\n")
    assert (dump.snapshots[0].values, dump.damage) == (read(LINE).snapshots[0].values, [])


@pytest.mark.parametrize("form", ["original", "properties", "csv", "tsv"])
def test_a_whole_dump_of_a_real_broker_reads_in_each_of_jmx_tools_formats(form):
    data = Path(__file__).with_name("whole_dumps").joinpath(f"{form}.gz").read_bytes()
    assert b"logDirectory" in gzip.decompress(data)
    (page,) = pages([read(data)])
    assert (page.verdict, page.snapshot.get("UnderMinIsrPartitionCount")) == ("ok", 0)


def test_fail_on_exits_1_on_that_verdict_or_a_worse_one(cli):
    def status(name, *options):
        return cli("explain", CASES / name, *options).returncode

    assert status("auth-failures.log") == status("p999-tail.prom", "--fail-on=problem") == 0
    assert status("p999-tail.prom", "--fail-on=unknown") == 1
    assert status("jmxtool-other-mbeans.tsv", "--fail-on=unknown", "--json") == 1
    assert (
        "▁███▁  UnderMinIsrPartitionCount"
        in cli("explain", CASES / "isr-dip-mid-series.csv").stdout
    )
