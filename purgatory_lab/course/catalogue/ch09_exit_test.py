"""The exit test. tests/course/test_exit_test.py works each answer out from a run."""

from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.exercise import exercise, on_its_own


class Review:
    """Each method returns a number. Work it out on paper."""

    def produce_waits_ms(self) -> int:
        """At 0 ms, eight long polls of 500 ms block all eight handlers. The produce that they are
        waiting for arrives at 100 ms. How long is it in the queue?"""
        return 500 - 100

    def tries(self) -> int:
        """A fetch that is never ready is parked on two keys. Each key is checked once, and then the
        fetch times out. How many times has its try_complete been called?"""
        return 2 + 2  # to park it, and by the checks. The timeout path does not try

    def bucket_due_ms(self) -> int:
        """A wheel has 20 slots on each level, and a tick of 1 ms on the lowest. At 0 ms, a timer is
        added for 450 ms. When does the bucket that it goes into come due?"""
        return 400  # level 1 reaches only as far as 399, and level 2 has ticks of 400 ms

    def purgatory_size(self) -> int:
        """A fetch is alone in a purgatory, on three keys. An event on one key completes it. What is
        PurgatorySize then?"""
        return 3 - 1  # only the key that was checked has been tidied

    def high_watermark(self) -> int:
        """A leader's log ends at 10. Its two followers are both in the ISR, and have fetched from 8
        and from 5. min.insync.replicas is 2. What is the high watermark?"""
        return min(10, 8, 5)

    def fetch_bytes(self) -> int:
        """At 0 ms a consumer asks for at least 300 bytes, and will wait 500 ms. 100 bytes are
        committed at each of 50, 200 and 600 ms. How many bytes are in its answer?"""
        return 100 + 100  # it expires at 500 ms, and takes what there is


class Readings:
    """Each method returns a number. Nothing takes any time unless the question says so."""

    def remote_time_ms(self) -> int:
        """A produce is read at 0 ms, and a handler takes it at 3. The handler is free again at 4.
        The response is ready at 54, and is written at 55. What is its RemoteTimeMs?"""
        return 54 - 4

    def produce_remote_ms(self) -> int:
        """At 0 ms the only follower asks for at least 1,000 bytes, and will wait 500 ms. At 120 ms
        an acks=all produce of 100 bytes arrives. What is the produce's RemoteTimeMs?"""
        return 500 - 120  # the follower sleeps on, and then collects and confirms at once

    def consumer_remote_ms(self) -> int:
        """At 0 ms a consumer asks for 1 byte. At 100 ms an acks=1 produce arrives, and the only
        follower collects it. The follower next fetches at 160 ms. What is the consumer's
        RemoteTimeMs?"""
        return 160  # acks=1 spares only the producer

    def records_read(self) -> int:
        """A log and its high watermark both end at 10. min.insync.replicas is 2, and the ISR
        shrinks to the leader alone. An acks=1 produce then adds 4 records. How many records does
        a consumer get from offset 7?"""
        return 10 - 7  # the high watermark stands still

    def idle_purgatory_size(self) -> int:
        """A broker has one client: a consumer of 4 idle partitions, whose fetches wait 500 ms. What
        is PurgatorySize just after its 201st fetch has parked?"""
        return 201 * 4  # nothing checks those keys, and a purge needs over 1,000 finished fetches


_REREAD = {
    "produce_waits_ms": (1, "Nine consumers", "What is the first thing that frees a handler?"),
    "tries": (3, "Parking", "How many tries does parking take? Does a timeout try?"),
    "bucket_due_ms": (4, "Many wheels", "How far does each level reach?"),
    "purgatory_size": (6, "Two gauges", "It counts dead entries too. Which list has been tidied?"),
    "high_watermark": (7, "The high watermark", "Does the minimum say how many to wait for?"),
    "fetch_bytes": (8, "The answer", "Which comes first, and is an expired fetch empty?"),
    "remote_time_ms": (9, "Where RemoteTimeMs comes from", "Which two moments bound it?"),
    "produce_remote_ms": (9, "Where RemoteTimeMs comes from", "What ends the follower's wait?"),
    "consumer_remote_ms": (7, "How the leader finds out", "When is the record committed?"),
    "records_read": (7, "The high watermark", "What does it do while the ISR is too small?"),
    "idle_purgatory_size": (6, "Two gauges", "Who tidies an idle key, and how often?"),
}
_HINTS = [
    "Draw a line for the time, and mark each event on it. The check names the section that has "
    "the answer.",
    "Each of these chapters has a mechanism to play with. Set the question up there.",
]


def _mark(judge: Judge, ours: object) -> None:
    names, wrong = [name for name in _REREAD if hasattr(ours, name)], []
    for name in names:
        judge.scenario(f"You are asked for {name}.")
        if (said := getattr(judge.answer(), name)()) != getattr(ours, name)():
            chapter, section, ask = _REREAD[name]
            wrong.append(f'{name} is not {repr(said)[:40]}. {ask} Chapter {chapter}, "{section}".')
    judge.scenario("Your answers are marked.")
    judge.require(not wrong, f"{len(names)} right", f"{len(names) - len(wrong)}", "\n".join(wrong))


@exercise("The exit test: the machine", on_its_own(Review), hints=_HINTS)
def check_review(judge: Judge) -> None:
    _mark(judge, Review())


@exercise("The exit test: its readings", on_its_own(Readings), hints=_HINTS)
def check_readings(judge: Judge) -> None:
    _mark(judge, Readings())
