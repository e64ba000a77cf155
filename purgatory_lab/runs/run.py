"""What a broker did, in virtual or in real time, and the figures that come out of it."""

import math
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from purgatory_lab.runs.metrics import TIMINGS, Summary, summarise
from purgatory_lab.runs.settings import Settings
from purgatory_lab.runs.trace import Gauge, Kind, Totals, Trace


@dataclass(frozen=True, repr=False)
class Run:
    settings: Settings
    trace: Trace

    def timing(self, kind: str, name: str) -> Summary:
        """One of Kafka's request timings, such as `timing("Produce", "RemoteTimeMs")`."""
        if name not in TIMINGS:
            raise ValueError(f"no timing is called {name!r}. There are {', '.join(TIMINGS)}.")
        return summarise(map(TIMINGS[name], self.trace.finished(kind)))

    def per_second(self, kind: str) -> float:
        """Requests of one kind answered per second."""
        return len(self.trace.finished(kind)) * 1000 / self.settings.duration_ms

    def delivery(self) -> Summary:
        """From a producer's wish to send a batch until a consumer has it."""
        return summarise(self.trace.delivery_ms)

    def acknowledgement(self) -> Summary:
        """From a producer's wish to send a batch until it has the answer, backlog included."""
        answered = [r for r in self.trace.finished(Kind.PRODUCE) if not math.isnan(r.received_ms)]
        return summarise(request.received_ms - request.created_ms for request in answered)

    def handler_idle(self) -> float:
        """The fraction of handler time spent with no request: RequestHandlerAvgIdlePercent."""
        capacity_ms = self.settings.duration_ms * self.settings.num_io_threads
        return max(0, round(1 - self.totals().busy_ms / capacity_ms, 4))

    def totals(self) -> Totals:
        if self.trace.totals:
            return self.trace.totals
        totals, end_ms = Totals(), self.settings.duration_ms
        for request in self.trace.requests:
            if request.finished:
                totals.add(request)
            if request.handler >= 0:
                handled_ms = end_ms if math.isnan(request.handled_ms) else request.handled_ms
                totals.busy_ms += handled_ms - request.taken_ms
        return totals

    def partitions_with_isr_below(self, size: int) -> int:
        """At the end of the run. As in Kafka, `size` counts for no more than the replicas."""
        sizes = {change.partition: len(change.isr) for change in self.trace.isr_changes}
        return sum(found < min(size, self.settings.replication_factor) for found in sizes.values())

    def report(self) -> dict[str, Any]:
        """Everything that `simulate --json` says about the run."""
        trace = self.trace
        return {
            "requests": {kind: self._report_kind(kind) for kind in (*map(str, Kind), "Fetch")},
            "purgatories": {
                name: {
                    "PurgatorySize": _report_gauge(gauges.watched),
                    "NumDelayedOperations": _report_gauge(gauges.num_delayed),
                    "expired": gauges.expired,
                }
                for name, gauges in trace.purgatories.items()
            },
            "isr_changes": [asdict(change) for change in trace.isr_changes],
            "group_events": [asdict(event) for event in trace.group_events],
            "deletions": [asdict(deletion) for deletion in trace.deletions],
            "handlers": {
                "RequestHandlerAvgIdlePercent": self.handler_idle(),
                "RequestQueueSize": _report_gauge(trace.request_queue),
            },
            "clients": {
                "produce_backlog": _report_gauge(trace.client_backlog),
                "acknowledgement_ms": asdict(self.acknowledgement()),
                "delivery_ms": asdict(self.delivery()),
            },
            "settings": self.settings.as_dict(),
        }

    def _report_kind(self, kind: str) -> dict[str, Any]:
        requests = self.trace.finished(kind)
        return {
            "count": len(requests),
            "errors": dict(Counter(request.error.name for request in requests)),
            "released": dict(Counter(r.release.name.lower() for r in requests if r.release)),
            **{name: asdict(summarise(map(of, requests))) for name, of in TIMINGS.items()},
        }

    def __repr__(self) -> str:
        return f"<Run of {self.settings.duration_ms:,} ms, {len(self.trace.requests):,} requests>"


def _report_gauge(gauge: Gauge) -> dict[str, int]:
    return {"last": gauge.last, "max": gauge.max}
