"""Chapter 15's pages in designs unlike ours, in saved/right, each with one thing broken."""

from pathlib import Path

import pytest

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.isolation import check_file
from purgatory_lab.course.checker.verdict import Status
from tests.course.answers import edited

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
    ("blank_purgatory--sharded", "Who tidies it?", {"operation.is_completed:  # Perhaps": "False:  #"}),
    ("blank_purgatory--sharded", "…rest of self.size += 1", {
        "with self._lock:\n            self._lists.setdefault": "if True:\n            self._lists.setdefault",
    }),
    ("blank_purgatory--unlinking", "Who tidies it?", {"operation.is_completed:  # The winner": "False:  #"}),
    ("blank_purgatory--unlinking", "wakes for an earlier one", {
        "deadline_ms < self._asleep_until_ms": "self._asleep_until_ms == math.inf",
    }),
    *(("blank_purgatory--unlink-on-completion", message, edits) for message, edits in [
        ("few quiet keys in memory", {"list(self._lists.get(key, {})": "list(self._lists.setdefault(key, {})"}),
        ("misses the notify", {"while True:": "while not self._closed:", "if self._closed:": "if False:"}),
        ("Wait for the reaper to end", {".join()": ".join(1)"}),
        ("A is still held", {"if operation.is_completed:\n            self.cancel(": "if False:\n            self.cancel("}),
        ("Both timeouts came due", {"self.expired += len(due)": "self.expired += len(due) > 0"}),
        ("inside the timer at once", {"with self._cv:\n            return len(": "if True:\n            return len("}),
        ("only once", {"now_ms + operation.timeout_ms)": "now_ms) + math.ceil(operation.timeout_ms)"}),
        ("Catch only Exception", {"Exception:\n            if": "BaseException:\n            if"}),
    ]),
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


WAKE = "                wake_ms = self.timer.next_wake_ms()"
WAIT = "            with self.timer.wakeup:\n                if self.stopping"
# What a step's check rejects, made on the page that replaces that step.
STEPS_MISTAKES = [
    ("timed_by.cancel(self)\n", "timed_by.cancel(self)\n            self.timed_by = None\n"),
    ("            self.estimate = pending\n", ""),
    ("self.estimate = pending", "self.estimate = 0"),
    ("self.thread.join()", "self.thread.join(5)"),
    (f"{WAKE}\n", "", WAIT, f"{WAKE[4:]}\n{WAIT}"),
    ("        deadline_ms = math", "        operation.timed_by = self\n        deadline_ms = math"),
    (
        "return operation.try_complete()",
        "return operation.try_complete() or operation.is_completed",
    ),
]
STEPS_VERDICTS = (
    *("call cancel at once", "to no effect", "200 that stay", "Wait for the reaper to end"),
    *("slept through", "yet to set the handle", "Did this call complete b?"),
)


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "message"), [*zip(STEPS_MISTAKES, STEPS_VERDICTS, strict=True)])
def test_a_page_is_held_to_what_its_steps_are(edit, message, tmp_path):
    (path := tmp_path / "page.py").write_text(edited("blank_purgatory", *edit), encoding="utf-8")
    assert message in check_file(exercises()["blank_purgatory"], path).message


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
