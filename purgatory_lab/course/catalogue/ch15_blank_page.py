"""Chapter 15. The blank pages' stages are in course/catalogue/contract/."""

from purgatory_lab.broker.delayed_fetch import DelayedFetch
from purgatory_lab.broker.delayed_produce import DelayedProduce
from purgatory_lab.course.catalogue import ch02_delayed_operation as ch02
from purgatory_lab.course.catalogue import ch03_watcher_keys as ch03
from purgatory_lab.course.catalogue import ch06_reaper as ch06
from purgatory_lab.course.catalogue.contract import operation, purgatory, requests, threads, wheel
from purgatory_lab.course.catalogue.twins import advances, cancels
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.exercise import BlankPage, exercise, whole
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.purgatory.purgatory import ClosedLists
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.purgatory.system_timer import SystemTimer
from purgatory_lab.purgatory.watchers import WatcherLists
from purgatory_lab.races.scenarios import park_against_event
from purgatory_lab.timers.wheel import Bucket, Entry, WheelTimer, describe_ring


@exercise(
    "A wheel, from a blank page",
    whole(WheelTimer),
    page=BlankPage(
        brief="Define WheelTimer here. The contract is in chapter 15.",
        module="purgatory_lab.timers.wheel",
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
        module="purgatory_lab.purgatory.purgatory",
        classes=(
            *(DelayedOperation, WatcherLists, ClosedLists),
            *(SystemTimer, Reaper, DelayedOperationPurgatory),
        ),
        may_import=[f"purgatory_lab.timers.{name}" for name in _TIMERS],
        edits={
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
        *(threads.races, threads.reaper, _earlier_chapters),
    )


def _earlier_chapters(judge: Judge) -> None:
    """the scenarios of chapters 2, 3 and 6, as far as the contract reaches."""
    for check in (
        *(ch02.check_force_complete, ch02.check_timeout_path),
        *(ch03.check_check_and_complete, ch06.check_advance_clock),
    ):
        check(judge)
    judge.race_twins("cancel", cancels)
    judge.race_twins("advance_clock", advances)
    ask = "Which call completed it? Only that one may say so."
    scenario = park_against_event(judge.parts().purgatory)
    judge.race("One handler parks a fetch while another appends its data.", scenario, ask)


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
        module="purgatory_lab.broker.delayed_requests",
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
