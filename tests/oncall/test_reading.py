import contextlib
import gzip
import io
import json
import random
import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from purgatory_lab.oncall.readers import text as text_module
from purgatory_lab.oncall.readers.formats import read_dump
from purgatory_lab.oncall.report import document, timing_rows
from purgatory_lab.oncall.snapshot import DumpError
from tests.oncall.dumps import EXPECTED, FORMATS, OLD_REQUESTS, STOCK, log_line, old_line, read

PROGRESS = (
    '$ curl -d \'{"mbean":"x"}\' b:9404\n  % Total  % Received\n\r  0  0 --:--:--\r100  512k\n'
)
SAVED = {
    "clean": str.encode,
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "gzipped": lambda text: gzip.compress(text.encode("utf-16")),
    "under a prompt": lambda text: f"{PROGRESS}{text}\nme@host:~$ ".encode(),
    "Latin-1": lambda text: f"# café\n{text}".encode("latin-1"),
    "truncated in use": lambda text: bytes(5000) + text.encode(),
    "indented": lambda text: re.sub("(?m)^", "    ", text).encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("text", FORMATS.values(), ids=FORMATS)
def test_every_format_reads_the_same_however_it_was_saved(text, save):
    dump = read(save(text))
    assert ([snapshot.values for snapshot in dump.snapshots], dump.damage) == ([EXPECTED], [])


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_log_reads_the_same_however_it_was_saved(save):
    log = "[2026-01-05 10:00:00,001] INFO Rolled a segment\n" + log_line() + "\tat a.b.C(D)\n"
    (snapshot,) = read(save(log * 2)).snapshots
    assert snapshot.values == read(log_line() * 2).snapshots[0].values
    assert (
        snapshot.get("RemoteTimeMs", "Produce", "p99"),
        snapshot.get("ThrottleTimeMs", "Produce", "max"),
    ) == (2.5, 0)


@pytest.mark.parametrize("above", ["", STOCK, "# padding\n" * 30_000 + STOCK], ids=len)
@pytest.mark.parametrize("encoding", ["utf-32", "utf-32-be", "utf-16-le", "utf-16-be"])
def test_text_in_another_wide_encoding_is_refused_with_the_fix(encoding, above):
    with pytest.raises(DumpError, match="Save it as UTF-8"):
        read(above.encode() + STOCK.encode(encoding))


def test_a_letter_that_is_not_utf_8_is_marked_and_does_not_split_its_word():
    line = log_line(client="caf_s").replace("caf_s", "cafés")
    assert '"cafés"' in read(line).snapshots[0].remarks[0]
    assert '"caf\ufffds"' in read(line.encode("latin-1")).snapshots[0].remarks[0]


def test_a_nul_in_one_client_id_does_not_spoil_the_log():
    line = old_line(next(iter(OLD_REQUESTS))).replace("shop", "shop\0")
    assert read(line * 2).snapshots[0].get("TotalTimeMs", "Produce", "count") == 2


def test_the_names_that_need_a_recent_prometheus_client_are_read():
    quoted = '{"kafka.request.time.99p", type="produce", "host.name"="k1"} 1150.0\n'
    (snapshot,) = read(quoted).snapshots
    assert (snapshot.broker, snapshot.values) == ("k1", {("TotalTimeMs", "Produce", "p99"): 1150})
    column = '{AZ=""a"", __name__=""kafka_server_replicamanager_underreplicatedpartitions""}'
    (snapshot,) = read(f'"Time","{column}"\n1741082400000,3\n').snapshots
    assert snapshot.get("UnderReplicatedPartitions") == 3


@pytest.mark.parametrize("name", FORMATS)
def test_a_decimal_comma_reads_the_same_or_is_named(name):
    text = FORMATS[name].replace("31.75", "31,75")
    if "Jolokia" in name or "original" in name:
        with pytest.raises(DumpError, match="decimal comma"):
            read(text)
    else:
        assert read(text).snapshots[0].values == EXPECTED


def test_a_comma_that_could_separate_thousands_is_refused():
    with pytest.raises(DumpError, match="line 5: in 10,996"):
        read(STOCK.replace("481.0", "10,996"))


@pytest.mark.parametrize(("description", "kind"), OLD_REQUESTS.items())
def test_the_older_log_text_is_read_in_each_of_its_forms(description, kind):
    for remote in ("2.5", "2,500"):
        assert (
            read(old_line(description, remote)).snapshots[0].get("RemoteTimeMs", kind, "max") == 2.5
        )


def test_a_follower_is_told_by_its_replica_id_in_either_place():
    requests = (
        {"replicaId": 0},
        {"replicaState": {"replicaId": 2}},
        {"replicaId": -1},
        {"minBytes": 1},
    )
    (snapshot,) = read(
        "".join(log_line("FETCH", request=request) for request in requests)
    ).snapshots
    counts = [
        snapshot.get("TotalTimeMs", kind, "count")
        for kind in ("FetchFollower", "FetchConsumer", "Fetch")
    ]
    assert counts == [2, 2, None]


def test_a_log_that_is_itself_json_is_read():
    assert (
        read(json.dumps({"message": log_line()})).snapshots[0].values
        == read(log_line()).snapshots[0].values
    )


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        (STOCK, 3),
        (STOCK, 14),
        (STOCK, 70),
        (FORMATS["JmxTool csv"], 3),
        (FORMATS["JmxTool tsv"], 12),
        (FORMATS["Jolokia bulk"], 20),
    ],
    ids=["value", "label", "name", "csv", "tsv", "json"],
)
def test_a_cut_off_last_line_is_reported_and_the_rest_is_used(text, cut):
    dump = read(text[:-cut])
    assert dump.snapshots[0].values == {
        key: value for key, value in EXPECTED.items() if value != 481
    }
    assert "cut off" in dump.damage[0]


@pytest.mark.parametrize(
    "line", [log_line(), old_line(next(iter(OLD_REQUESTS)))], ids=["json", "text"]
)
def test_a_cut_off_log_keeps_its_whole_entries(line):
    dump = read((line * 3)[:-90])
    assert (
        dump.snapshots[0].get("TotalTimeMs", "Produce", "count"),
        "cut off" in dump.damage[0],
    ) == (2, True)
    packed = gzip.compress("".join(line.replace("shop", str(n**9)) for n in range(500)).encode())
    dump = read(packed[: len(packed) // 2])
    assert 100 < dump.snapshots[0].get("TotalTimeMs", "Produce", "count") < 400
    assert "gzip file is cut off" in dump.damage[-1]


def test_brokers_and_moments_in_one_file_are_kept_apart():
    brokers = "".join(STOCK.replace("{", f'{{instance="{name}",') for name in "ab")
    assert [(s.source, s.values) for s in read(brokers).snapshots] == [
        ("dump (a)", EXPECTED),
        ("dump (b)", EXPECTED),
    ]
    waits = enumerate((1, 900, 3, 4, 5, 6, 7), 1)
    moments = read(
        "".join(STOCK.replace("31.75", f"{ms}.0").replace("1200", f"{n}00") for n, ms in waits)
    )
    assert [(s.source, s.get("RemoteTimeMs", "Produce", "p99")) for s in moments.snapshots] == [
        ("dump, sample 2 of 7", 900),
        ("dump, sample 7 of 7", 7),
    ]


def test_versions_of_a_request_are_added_and_topics_are_not():
    text = (
        'kafka_network_requestmetrics_requests_total{request="Produce",version="8"} 1.0\n'
        'kafka_network_requestmetrics_requests_total{request="Produce",version="9"} 2.0\n'
        "kafka_server_delayedproducemetrics_expires_total 5.0\n"
        'kafka_server_delayedproducemetrics_expires_total{topic="a}\\"",partition="0"} 5.0\n'
    )
    assert [list(s.values.values()) for s in read(text).snapshots] == [[3, 5]]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("", "it is empty"),
        ("<!DOCTYPE html><p>Not found", "a web page"),
        ("node_load1 0.5\n", "some other program"),
        ("RemoteTimeMs 500\nPurgatorySize 50000\n", "short name"),
        ('kafka_consumergroup_lag{topic="a"} 5\n', "kafka_exporter"),
        ("kafka_log_log_size 5.0\n", "rules leave them out"),
        ("[2026-01-05 10:00:00,001] INFO started\n", "kafka.request.logger"),
        ("num.io.threads=8\n", ".properties"),
        ('{"request": {"mbean": "x"}, "status": 404}', "answered with an error"),
        (b"PK\x03\x04", "zip archive"),
        (bytes(range(200)), "not text"),
        (b"\x1f\x8b\x08" + bytes(50), "gzip file is damaged"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_file_with_no_metrics_says_what_it_looks_like(data, words):
    with pytest.raises(DumpError, match=re.escape(words)):
        read(data)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: gzip.compress(b"x" * (2**24 + 2)), "line 1 is over the limit"),
        (lambda: gzip.compress(b"\n" * 10_000_001), "10,000,000 lines"),
        (lambda: '{"request": {"mbean": 1}, "value":' + "[" * 100_000, "nested deeper"),
        (lambda: 'Completed request:{"a":' + "[" * 100_000, "nested deeper"),
        (
            lambda: "".join(STOCK.replace("{", f'{{instance="{n}",') for n in range(201)),
            "200 brokers",
        ),
        (lambda: "".join(log_line(f"API{n}") for n in range(201)), "200 kinds"),
    ],
)
def test_input_past_a_limit_is_refused(make, words):
    with pytest.raises(DumpError, match=words):
        read(make())


def test_the_size_limit_applies_after_decompression(monkeypatch):
    monkeypatch.setattr(text_module, "MAX_BYTES", 10**6)
    with pytest.raises(DumpError, match="unpacked"):
        read(gzip.compress(b"# padding\n" * 200_000))


@pytest.mark.slow
def test_a_log_ten_times_as_long_takes_no_more_memory_and_its_percentiles_hold():
    dice, peaks = random.Random(0), []
    for count in (2000, 20_000):
        waits = [round(dice.lognormvariate(2, 1), 3) for _ in range(count)]
        stream = io.BytesIO("".join(log_line(remote=wait) for wait in waits).encode())
        tracemalloc.start()
        (snapshot,) = read_dump(stream, "log").snapshots
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert snapshot.get("RemoteTimeMs", "Produce", "p99") == pytest.approx(
            sorted(waits)[count * 99 // 100 - 1], rel=0.011
        )
    assert peaks[1] < 1.3 * peaks[0]


@given(
    text=st.sampled_from([*FORMATS.values(), log_line(), old_line(next(iter(OLD_REQUESTS)))]),
    start=st.integers(0, 700),
    length=st.integers(0, 30),
    junk=st.text('{}[]",:=\\\n 0e-.nul', max_size=6),
)
def test_damage_gives_a_reading_or_a_message_and_never_a_crash(text, start, length, junk):
    with contextlib.suppress(DumpError):
        dump = read(text[:start] + junk + text[start + length :])
        assert json.loads(json.dumps(document([dump]), allow_nan=False))["findings"]
        assert all(len(row) == 6 for row in timing_rows(dump.snapshots[0]))
