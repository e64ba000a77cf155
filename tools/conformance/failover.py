"""Plays chapter 16's main stories on three real brokers, and on the model."""

import contextlib
import tempfile
from pathlib import Path

from purgatory_lab.failover import History, play
from purgatory_lab.failover.settings import Settings
from tools.conformance.brokers import Brokers
from tools.conformance.page import write_table

_CUT_OFF = "Send, Wait 30 ms, Cut 0-1, Cut 0-2, Send, Send, Crash 0"
_TWO_COPIES = "Send, Wait 30 ms, Pause 2, Wait 1000 ms, Send, Wait 30 ms"
_LAST_DISK = f"{_TWO_COPIES}, Pause 1, Wait 1000 ms, Wipe 0, Wait 1000 ms, Restart 0"
_STALE_ONE = f"{_TWO_COPIES}, Pause 1, Wait 1000 ms, Pause 0, Wait 1000 ms, Resume 2"
STORIES = {
    "The leader is cut off, takes two more records, and crashes; `acks=1`": (
        _CUT_OFF,
        Settings(acks=1),
    ),
    "The same, with `acks=all`": (_CUT_OFF, Settings()),
    "A produce is parked at a leader that is cut off, paused and replaced": (
        "Cut 0-1, Cut 0-2, Send, Pause 0, Wait 1000 ms, Resume 0, Wait 1000 ms",
        Settings(),
    ),
    "Both followers crash, and then a record is sent": (
        "Crash 2, Crash 1, Wait 1000 ms, Send",
        Settings(),
    ),
    "The leader and its successor crash, just after a commit": (
        "Send, Wait 30 ms, Crash 0, Wait 30 ms, Crash 1",
        Settings(),
    ),
    "The ISR's last member loses its disk, and is the first back": (_LAST_DISK, Settings()),
    "The same, with `min.insync.replicas=1`": (_LAST_DISK, Settings(min_insync_replicas=1)),
    "All three stop, and the one that missed record 2 is the first back": (_STALE_ONE, Settings()),
    "The same, with unclean elections": (_STALE_ONE, Settings(unclean_leader_election_enable=True)),
    "Both brokers that have record 2 lose their disks": (
        "Send, Wait 30 ms, Crash 2, Wait 1000 ms, Send, Wait 30 ms, Wipe 0, Wipe 1",
        Settings(),
    ),
}


def on_the_model(name: str) -> History:
    steps, settings = STORIES[name]
    return play(steps.split(", "), settings)


def outcome(history: History) -> str:
    told = ", ".join(error.name for _, error in sorted(history.told.items()))
    return f"{told}; the log has {history.log}; lost: {sorted(history.lost)}"


def main() -> bool:
    rows = []
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        brokers = Brokers(Path(folder), stack)
        for name in STORIES:
            ours = on_the_model(name)
            theirs = brokers.play([*ours.steps, *ours.ending], ours.settings)
            rows.append((name, outcome(theirs), outcome(ours)))
            print(*rows[-1], sep="\n    ", flush=True)
    return write_table("Story", rows)
