"""Chapter 15's pages in designs unlike ours, in saved/right, each with one thing broken."""

from pathlib import Path

import pytest

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.isolation import check_file
from purgatory_lab.course.checker.verdict import Status

RIGHT = Path(__file__).with_name("saved") / "right"

# fmt: off
BREAKS = [  # the page, what the verdict says, and each old text with its new one
    ("blank_wheel--sharded", "Does a cancel search", {
        "defaultdict(dict)": "defaultdict(list)",
        "del bucket[handle]": "bucket.remove(handle)",
        "[entry] = None": ".append(entry)",
    }),
    ("blank_wheel--sharded", "share a bucket", {
        "[ms for ms in self._buckets if ms <= now_ms]": "sorted(filter(now_ms.__ge__, self._buckets))",
        "due.sort(": "sorted(due, ",
    }),
    ("blank_wheel--unlinking", "share a bucket", {"fired.sort(": "sorted(fired, "}),
    ("blank_wheel--unlinking", "due already", {"due_ms = self._now_ms\n": "due_ms = self._now_ms + 1\n"}),
    ("blank_purgatory--sharded", "who cancels", {"operation.is_completed:  # Perhaps": "False:  #"}),
    ("blank_purgatory--sharded", "…rest of self.size += 1", {
        "with self._lock:\n            self._lists.setdefault": "if True:\n            self._lists.setdefault",
    }),
    ("blank_purgatory--unlinking", "10 of 12 stages", {"operation.is_completed:  # The winner": "False:  #"}),
    ("blank_purgatory--unlinking", "wakes for an earlier one", {
        "deadline_ms < self._asleep_until_ms": "self._asleep_until_ms == math.inf",
    }),
    ("blank_requests--sharded", "the try to return False", {
        "start.offset == end.offset": "start.offset == end.offset and start.segment >= end.segment",
    }),
    ("blank_requests--sharded", "every pending partition", {
        "status.required_offset)\n": "status.required_offset)\n            if status.outcome is None:\n                break\n",
    }),
    ("blank_requests--unlinking", "every one of its partitions", {"waiting |= ": "waiting = "}),
    ("blank_requests--unlinking", "the try to return False", {
        "start.offset == end.offset": "start.offset == end.offset and start.segment >= end.segment",
    }),
]
# fmt: on


@pytest.mark.slow
@pytest.mark.parametrize(("page", "message", "edits"), BREAKS)
def test_a_broken_page_fails_for_its_own_reason(page, message, edits, tmp_path):
    text = (RIGHT / f"{page}.py").read_text(encoding="utf-8")
    for old, new in edits.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    (path := tmp_path / "page.py").write_text(text, encoding="utf-8")
    verdict = check_file(exercises()[page.partition("--")[0]], path)
    assert verdict.status is Status.FAILED and message in verdict.message
