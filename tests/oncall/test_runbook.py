"""The runbook's own command and steps, against a real Prometheus."""

import contextlib
import csv
import gzip
import io
import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from purgatory_lab.oncall import errors
from purgatory_lab.oncall.readers.names import series_for
from purgatory_lab.oncall.recordings import RECORDED_BROKERS, recorded_dump
from purgatory_lab.oncall.report import pages
from tests.oncall import schemes
from tests.oncall.dumps import read
from tests.oncall.scenarios import SICK, exported
from tests.programs import need, run

RUNBOOK = (Path(__file__).parents[2] / "docs" / "runbook.md").read_text(encoding="utf-8")
PAUSED = """\
kafka_network_requestmetrics_responsequeuetimems{request="Produce",quantile="0.99"} 80.0
kafka_network_socketserver_networkprocessoravgidlepercent 0.95
"""


def failing(kind):
    labels = {"request": kind, "error": "UNKNOWN_SERVER_ERROR"}
    return schemes.line("kafka_network_requestmetrics_errors_total", labels, 100)


@pytest.fixture(scope="module")
def scrapes():
    healthy, sick = exported({}), exported(SICK["small ISR"][0])
    return {
        **{
            f"real {name}": gzip.decompress(recorded_dump(f"{name}.prom")).decode()
            for name in RECORDED_BROKERS
        },
        **{name: exported(SICK[name][0]) for name in ("followers' minimum", "starved")},
        **{
            scheme.__name__: schemes.renamed(sick, scheme)
            for scheme in (schemes.confluent, *schemes.PARTIAL)
        },
        "healthy": healthy,
        "paused": PAUSED,
        "offline": "kafka_controller_kafkacontroller_offlinepartitionscount 2.0\n",
        "failing": "".join(map(failing, errors._JUDGED)),
        "half scraped": f"{healthy}jmx_scrape_error 1.0\n",
    }


def history(text, instance, minutes, now_s):
    """A scrape each minute, in which counts grow as they had, and all else stays."""
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            labels = sample.labels | {"instance": instance, "job": "kafka"}
            series = sample.name + schemes.line("", labels, 0).replace(",} 0.0\n", "}")
            known = series_for(sample.name, labels)
            grows = known and known.key.stat == "count"
            for n, minute in enumerate(minutes, 1):
                yield f"{series} {sample.value * (n if grows else 1)} {now_s - 60 * minute}\n"


@contextlib.contextmanager
def prometheus(folder, lines):
    promtool, server = need("promtool"), need("prometheus")
    (folder / "history").write_text("".join([*lines, "# EOF\n"]), encoding="utf-8", newline="\n")
    (folder / "empty.yml").touch()
    run(promtool, "tsdb", "create-blocks-from", "openmetrics", "history", "data", cwd=folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = ["--config.file=empty.yml", "--storage.tsdb.path=data"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([server, *options, f"--web.listen-address={address}"], cwd=folder) as own:
        try:
            for _ in range(1200):
                assert own.poll() is None
                with contextlib.suppress(OSError), direct.open(f"http://{address}/-/ready"):
                    break
                time.sleep(0.1)
            yield address
        finally:
            own.kill()


def ask(address, folder, step_s=60):
    """Runs the command as it is printed. Gives explain's output, and the answer that it read."""
    need("curl")
    (command,) = re.findall(r"```sh\n(curl [^`]*PROMETHEUS[^`]*)```", RUNBOOK)
    command = command.replace("PROMETHEUS:9090", address).replace(" | purg", " | tee answer | purg")
    command = command.replace("step=60", f"step={step_s}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
    output = run(need("sh"), "-c", command, cwd=folder, env=environment)
    return output, (folder / "answer").read_text(encoding="utf-8")


def as_grafana_saves(answer):
    """With a verbose legend, the series joined by time, and no formatting."""
    columns = {
        "{" + ", ".join(f'{k}="{v}"' for k, v in each["metric"].items()) + "}": dict(each["values"])
        for each in json.loads(answer)["data"]["result"]
    }
    times = sorted({at for points in columns.values() for at in points})
    rows = ([at * 1000, *(points.get(at, "") for points in columns.values())] for at in times)
    file = io.StringIO()
    csv.writer(file).writerows([["Time", *columns], *rows])
    return file.getvalue()


def conclusions(text):
    """Each broker's last verdict and its faults, apart from how it compares with the others."""
    return {
        page.snapshot.broker: (
            page.verdict,
            sorted(
                f.code for f in page.findings if f.severity != "ok" and "suspect_" not in f.code
            ),
        )
        for page in pages([read(text)])
        if page.is_latest
    }


def test_the_query_gives_each_broker_the_verdict_of_its_own_scrape(scrapes, tmp_path):
    now_s = int(time.time())
    expected = {name: conclusions(text)[""] for name, text in scrapes.items()}
    minutes = range(3, -4, -1)  # it goes on past now, so a slow machine sees the same
    lines = [each for name in scrapes for each in history(scrapes[name], name, minutes, now_s)]
    lines += history("up 0.0\n", "down", minutes, now_s)
    lines += history(scrapes["healthy"], "gone", range(30, 20, -1), now_s)
    expected |= dict.fromkeys(("down", "gone"), ("warning", ["stopped_reporting"]))
    with prometheus(tmp_path, lines) as address:
        output, answer = ask(address, tmp_path)
    assert ": problem. " in output.splitlines()[0]
    assert conclusions(answer) == conclusions(as_grafana_saves(answer)) == expected


def test_a_step_shorter_than_the_scrape_interval_gives_one_spell(scrapes, tmp_path):
    lines = history(scrapes["real slow_follower"], "k1", range(3, -4, -1), int(time.time()))
    with prometheus(tmp_path, lines) as address:
        output, _ = ask(address, tmp_path, step_s=15)
    assert re.search(r"Of (\d\d) samples, this was so in samples 1 to \1 ", output.splitlines()[0])
    assert "has ended" not in output


def test_the_query_shows_that_the_only_broker_has_gone(scrapes, tmp_path):
    lines = history(scrapes["healthy"], "only", range(30, 20, -1), int(time.time()))
    with prometheus(tmp_path, lines) as address:
        output, _ = ask(address, tmp_path)
    assert ": warning. It stopped reporting" in output.splitlines()[0]
