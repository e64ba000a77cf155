"""What a run's requests are called in a picture, and what is said of them."""

import math
from collections import Counter

from purgatory_lab.broker import Error
from purgatory_lab.runs.trace import Kind, LogState, Release, RequestTrace
from purgatory_lab.sim import Run
from purgatory_lab.views.drawing.shapes import number

_PLURALS = {
    Kind.PRODUCE: "Produces",
    Kind.CONSUMER: "Consumer fetches",
    Kind.FOLLOWER: "Follower fetches",
}


class Cast:
    """A produce has a number of its own, and a fetch has its client's."""

    def __init__(self, run: Run) -> None:
        self.labels: dict[RequestTrace, str] = {}
        consumers: dict[str, int] = {}
        produces, is_alone = 0, run.settings.consumers == 1
        for r in run.trace.requests:
            if r.kind is Kind.PRODUCE:
                produces += 1
                # In real time, the oldest requests drop out, and a count would keep changing.
                label = f"P{(max(0, r.offset) if run.trace.totals else produces) % 1000}"
            elif r.kind is Kind.FOLLOWER:
                label = f"F{r.client.split()[-1]}"
            else:
                count = consumers.setdefault(r.client, len(consumers) + 1)
                label = "C" if is_alone and count == 1 else f"C{count % 1000}"
            self.labels[r] = label

    def name(self, r: RequestTrace) -> str:
        """No two requests have the same one."""
        return f"{self.labels[r]} {r.created_ms:.3f}"

    def cause(self, r: RequestTrace) -> str:
        by = self.labels.get(r.released_by) if r.released_by else None
        if r.release is Release.APPEND:
            return f"The append of {by}" if by else "An append"
        if r.release is Release.HIGH_WATERMARK:
            return f"The fetch from {by}" if by else "A follower's fetch"
        return "The shrinking of the ISR"

    def note(self, r: RequestTrace) -> str:
        who = f"{'Produce' if r.kind is Kind.PRODUCE else 'Fetch'} {self.labels[r]}"
        if is_refused(r):
            return f"{who} is refused: {r.error.name}."
        if r.release is Release.AT_ONCE:
            return f"{who} has no need to wait. Its RemoteTimeMs is 0."
        if math.isnan(r.waiting_ms):
            return f"{who} has not been handled yet."
        if r.kind is Kind.PRODUCE:
            wish = "the followers to copy its records"
        else:
            wish = f"{r.min_bytes:,} {'committed ' * (r.kind is Kind.CONSUMER)}byte"
            wish += "s" * (r.min_bytes != 1)
        waits = f"{who} waits for {wish}, for up to {r.timeout_ms:,} ms."
        if r.release is None:
            return waits
        ends = "It expires" if r.release is Release.DEADLINE else f"{self.cause(r)} releases it"
        remote_ms = number(round(max(0, r.remote_ms), 1 if r.remote_ms < 9.5 else 0))
        return f"{waits} {ends} at {r.answered_ms:,.0f} ms, with a RemoteTimeMs of {remote_ms}."


def is_refused(r: RequestTrace) -> bool:
    return r.release is Release.AT_ONCE and r.error is not Error.NONE


def outcome(r: RequestTrace) -> str:
    """The state in which a wait ended."""
    return "expired" if r.release is Release.DEADLINE else "released"


def progress(r: RequestTrace, log: LogState | None) -> str:
    """How far a waiting request has to go, while the log is as given."""
    if log is None or r.offset < 0 or r.keys != (log.key,):
        return ""
    if r.kind is Kind.PRODUCE:
        return f"It needs a high watermark of {r.offset:,}, which is now {log.high_watermark:,}."
    readable = log.bytes_committed if r.kind is Kind.CONSUMER else log.bytes_written
    return f"So far it has {max(0, readable - r.byte):,} of {r.min_bytes:,}."


def releases(run: Run, *kinds: Kind) -> str:
    """For each kind of request, how many were answered in each way."""
    sentences = []
    for kind in kinds:
        counts = Counter(
            "refused" if is_refused(r) else r.release for r in run.trace.finished(kind)
        )
        ways = ", ".join(f"{count:,} {way}" for way, count in counts.most_common())
        sentences.append(f"{_PLURALS[kind]}: {ways or 'none answered'}.")
    return " ".join(sentences)


def deliveries(run: Run) -> str:
    sent = sum(request.kind is Kind.PRODUCE for request in run.trace.requests)
    wanted = (sent + run.trace.client_backlog.last) * run.settings.consumers
    median = "" if (p50 := run.delivery().p50) is None else f", after a median of {p50:,} ms"
    return f"Consumers got {len(run.trace.delivery_ms):,} of {wanted:,} batches{median}."
