"""What `make bench` measured on the authors' machine, for chapter 14 to show."""

import json
from pathlib import Path

RECORDING = Path(__file__).with_name("recorded.json")


def recorded_ns(waiting: int) -> dict[str, int]:
    """The cost of a wait, with 1 or 10 waiting on each key."""
    figures = json.loads(RECORDING.read_text(encoding="utf-8"))
    found = figures[{1: "one", 10: "ten"}[waiting]]
    return {
        f"Kafka {figures['kafka']}, recorded": found["kafka"],
        "the library's chains, recorded": found["ours"],
    }
