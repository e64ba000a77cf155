"""Chapter 15. The blank pages' stages are in course/contract/."""

from purgatory_lab import DelayedOperation, DelayedOperationPurgatory, WheelTimer
from purgatory_lab.broker.delayed_fetch import DelayedFetch
from purgatory_lab.broker.delayed_produce import DelayedProduce
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.contract import operation, purgatory, requests, threads, wheel
from purgatory_lab.course.exercise import BlankPage, exercise, on_its_own, whole
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.purgatory.system_timer import SystemTimer
from purgatory_lab.purgatory.watchers import WatcherLists
from purgatory_lab.timers.wheel import Bucket, Entry, describe_ring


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


_NUDGES = {
    "produce_waits_ms": "Chapter 1: what is the first thing that frees a handler?",
    "tries": "Chapters 2 and 3: how many tries does parking take? Does a timeout try?",
    "bucket_due_ms": "Chapter 4: how far does each level reach, and when does that tick start?",
    "purgatory_size": "Chapter 6: it counts entries, dead ones too. Which list has been tidied?",
    "high_watermark": "Chapter 7: does the minimum say how many to wait for?",
    "fetch_bytes": "Chapter 8: which comes first, and is an expired fetch empty?",
}


@exercise(
    "Six questions on Part I",
    on_its_own(Review),
    hints=[
        "Draw a line for the time, and mark each event on it. The check names the chapter that "
        "has the answer.",
        "Each of these chapters has a mechanism to play with. Set the question up there.",
    ],
)
def check_review(judge: Judge) -> None:
    wrong = []
    for name, nudge in _NUDGES.items():
        judge.scenario(f"You are asked for {name}.")
        if (said := getattr(judge.answer(), name)()) != getattr(Review(), name)():
            wrong.append(f"{name} is not {repr(said)[:40]}. {nudge}")
    judge.scenario("Your answers are marked.")
    count = len(_NUDGES)
    judge.require(not wrong, f"{count} right", f"{count - len(wrong)}", "\n".join(wrong))


@exercise(
    "A wheel, from a blank page",
    whole(WheelTimer),
    page=BlankPage(
        brief="Define WheelTimer here. The contract is in chapter 15.",
        classes=(Entry, Bucket, WheelTimer, describe_ring),
        may_import=("purgatory_lab.timers.timer.Task",),
    ),
    hints=[
        "The first two stages need only a dictionary. Get those to pass, and let each later stage "
        "tell you what is missing.",
        "What must a handle be, for a cancel to find its timer with no search? A bucket need not "
        "be a ring: a dictionary also keeps its order, and drops one item in one step.",
        "Chapter 4's design: a timer goes into the finest bucket that reaches it, the buckets wait "
        "in a heap by expiry, and a due bucket's timers are placed again.",
    ],
)
def check_blank_wheel(judge: Judge) -> None:
    judge.stages(
        *(wheel.near, wheel.cancels, wheel.far, wheel.wakes),
        *(wheel.no_needless_work, wheel.nothing_piles_up, wheel.any_day),
    )


_TIMERS = ("Clock", "MonotonicClock", "Timer", "HeapTimer", "WheelTimer", "NumbaWheelTimer")


@exercise(
    "A purgatory, from a blank page",
    whole(DelayedOperation),
    whole(DelayedOperationPurgatory),
    page=BlankPage(
        brief="Define DelayedOperation and DelayedOperationPurgatory here. The contract is in "
        "chapter 15.",
        classes=(DelayedOperation, WatcherLists, SystemTimer, Reaper, DelayedOperationPurgatory),
        may_import=[f"purgatory_lab.timers.{name}" for name in _TIMERS],
        edits={
            "    __slots__ = …\n    )\n": "",
            "    def cancel_for_key…self.timer)]\n": "",
            "    def __del__…wind_down(self)\n": "",
            " A `purge_ratio`…of 0.": "",
            "        purge_ratio: float = 0,\n": "",
            "        self.purge_ratio = purge_ratio\n": "",
            "start_reaper(self)": 'self.reaper.start(f"ExpirationReaper-{name}")',
            "ClassVar[OperationLock]": "ClassVar[Any]",
            "OperationLock | None": "Any",
            "self.lock: OperationLock": "self.lock",
            "Timeouts | None": "Any",
            "OperationTimer | Callable[[], OperationTimer]": "Callable[[], Timer[Any]]",
            "timer() if callable(timer) else timer": "timer()",
            "a timer class, or an unused timer": "a function that returns a new timer",
            "class Reaper:": "MAX_SLEEP_MS = 200\n\n\nclass Reaper:",
            "logger.error": 'logging.getLogger("purgatory_lab").error',
        },
    ),
    hints=[
        "The first three stages need only the operation. Then get one thread right, with the "
        "simplest structures that will do, before you think of races.",
        "Write down each lock, what it guards, and which may be taken while another is held. "
        "Which of them may be held while a request's code runs?",
        "Parking has two gaps. An event can come between the try and the watch. A completion can "
        "come between the watch and the start of the timeout. What closes each?",
        "The reaper must look at the timer and begin to wait in one step, as far as a thread that "
        "adds an earlier deadline can tell. Which lock does its Condition use?",
    ],
)
def check_blank_purgatory(judge: Judge) -> None:
    judge.stages(
        *(operation.completes_once, operation.times_out, operation.one_winner),
        *(purgatory.events, purgatory.timeouts, purgatory.gauges, purgatory.callbacks),
        *(purgatory.nothing_piles_up, purgatory.no_needless_work, purgatory.any_day),
        *(threads.races, threads.reaper),
    )


_MESSAGES = (
    *("Error", "PartitionError", "TopicPartition", "ProduceResult", "ProduceResponse"),
    *("FetchPartition", "FetchRequest", "FetchResponse"),
)


@exercise(
    "The two requests, from a blank page",
    whole(DelayedProduce),
    whole(DelayedFetch),
    page=BlankPage(
        brief="Define DelayedProduce and DelayedFetch here. The contract is in chapter 15.",
        classes=(DelayedProduce, DelayedFetch),
        may_import=(
            "purgatory_lab.DelayedOperation",
            "purgatory_lab.broker.log.Position",
            *(f"purgatory_lab.broker.messages.{name}" for name in _MESSAGES),
            *(f"purgatory_lab.broker.delayed_produce.Produce{end}" for end in ("Status", "Broker")),
            *(f"purgatory_lab.broker.delayed_fetch.Fetch{end}" for end in ("Status", "Broker")),
        ),
    ),
    hints=[
        "For each class, ask three things. What does it wait for? When is waiting pointless? What "
        "does it answer if the timeout comes first?",
        "try_complete is called any number of times. A produce has to remember what it has learnt. "
        "Does a fetch?",
    ],
)
def check_blank_requests(judge: Judge) -> None:
    judge.stages(
        *(requests.produce_waits, requests.produce_fails),
        *(requests.fetch_waits, requests.fetch_expires, requests.fetch_gives_up, requests.any_day),
    )
