"""Answers that a learner might give, as edits to the solution.

`wrong(message, old, new, ...)` must be rejected with that message. `right(old, new, ...)` must
pass. An `old` that ends in "…" runs to the end of the file.
"""

from pathlib import Path

from purgatory_lab.course.catalogue import exercises

ANSWERS = []
# Whole files. The last line of a wrong one has words from its verdict.
SAVED = sorted(Path(__file__).with_name("saved").glob("*/*.py"))
_exercise = None


def exercise(name):
    global _exercise
    _exercise = name


def wrong(message, *edits):
    ANSWERS.append((_exercise, message, edits))


def right(*edits):
    ANSWERS.append((_exercise, None, edits))


# fmt: off
LOOKS_FIRST = "and not self.is_completed and (self.force_complete() or True)"

exercise("warm_up")
wrong("Can a wait be negative?", "max(data_at_ms, 0)", "data_at_ms")
wrong("Is 0 the same as None?", "if data_at_ms is None", "if not data_at_ms")
wrong("Which comes first", "min(max(data_at_ms, 0), max_wait_ms)", "max(data_at_ms, 0)")
right("    if data_at_ms is None…", "    return max_wait_ms if data_at_ms is None else sorted([0, data_at_ms, max_wait_ms])[1]")

exercise("long_poll")
WAIT = "self.changed.wait_for(lambda: len(self.records) > offset, max_wait_ms / 1000)"
wrong("How many waiters", "notify_all()", "notify()")
wrong("counts in seconds", "max_wait_ms / 1000", "max_wait_ms")
wrong("A wake-up is not your record", WAIT, "len(self.records) > offset or self.changed.wait(max_wait_ms / 1000)")
wrong("how much time is left", WAIT, "while len(self.records) <= offset and self.changed.wait(max_wait_ms / 1000): pass")
wrong("That is polling", "self.changed.notify_all()", "pass", WAIT, "any(self.changed.wait_for(lambda: self.records[offset:], 0.01) for _ in range(max_wait_ms // 10))")
wrong("Lost wake-up", "        with self.changed:\n            self.changed.wait_for…", """\
        import time
        end = time.monotonic() + max_wait_ms / 1000
        while len(self.records) <= offset and time.monotonic() < end:
            with self.changed:
                self.changed.wait(end - time.monotonic())
        return self.records[offset:]""")
right("import threading", "import threading\nfrom time import monotonic", WAIT, """end = monotonic() + max_wait_ms / 1000
            while not self.records[offset:] and (left := end - monotonic()) > 0:
                self.changed.wait(left)""")

exercise("threads_needed")
wrong("What unit", " / 1000", "")
wrong("Is a thread free while it works?", "wait_ms + work_ms", "wait_ms")
wrong("Can one thread keep up?", "math.ceil", "round")
right("    held_ms = wait…", "    return int(-(-requests_per_s * (wait_ms + work_ms) // 1000))")

exercise("force_complete")
wrong("answered 2 times", "with self.flag_lock:", "if True:")
wrong("…rest of", "        with self.flag_lock:…", "        lost, self.completed_flag = self.completed_flag, True\n        if lost: return False\n        self.cancel(); self.on_complete(); return True")
wrong("answered 2 times", "with self.flag_lock:", "with __import__('threading').Lock():")
wrong("Who cancels it?", "        self.cancel()\n", "")
wrong("Deadlock", "        self.cancel()\n        self.on_complete()", "            self.cancel()\n            self.on_complete()")
wrong("must define force_complete", "class Force", "from purgatory_lab import DelayedOperation\nclass ForceComplete(DelayedOperation): pass\nclass OtherForce")
wrong("RecursionError", "        with self.flag_lock:…", "        import purgatory_lab\n        return purgatory_lab.DelayedOperation.force_complete(self)")
right("class Force", "import threading\nMINE = threading.Lock()\nclass Force", "with self.flag_lock:", "with MINE:")
right("with self.flag_lock:", "with self.lock:")

exercise("timeout_path")
RUN = "        with self.lock:…"
wrong("Did this request expire?", "if has_won:", "if True:")
wrong("it comes first", RUN, "        self.on_expiration()\n        self.force_complete()")
wrong("yet on_expiration ran too", RUN, "        if not self.is_completed:\n            self.force_complete()\n            self.on_expiration()")
wrong("does not look at the condition", "= self.force_complete()", "= not self.try_complete() and self.force_complete()")
right(RUN, "        if self.is_completed or not self.force_complete():\n            return\n        self.on_expiration()")
wrong("calls run only once", "        with self.lock:", "        if not self.lock.acquire(blocking=False): return\n        self.lock.release()\n        with self.lock:")
right(RUN, "        if self.force_complete():\n            self.on_expiration()")

exercise("try_complete")
wrong("Does every follower have it?", "if all(", "if any(")
wrong("At or past it", "offset >= self", "offset == self")
wrong("Who sets the flag?", "return self.force_complete()", "self.on_complete()\n            return True")
wrong("force_complete knows", "return self.force_complete()", "self.force_complete()\n            return True")
wrong("runs on a timeout too", "self.respond(missing)", "self.respond([])")
right("all(offset >= self.required_offset for offset in self.offsets.values())", "min(self.offsets.values(), default=10**9) >= self.required_offset")
wrong("may be told True", "return self.force_complete()", "return True " + LOOKS_FIRST)

exercise("watcher_lists")
wrong("Is it a copy?", "list(self.lists.get(key, ()))", "self.lists.get(key, [])")
wrong("would leave a key behind", "list(self.lists.get(key, ()))", "list(self.lists.setdefault(key, []))")
wrong("is a leak too", "if waiting:", "if key in self.lists:")
wrong("is on no list", "with self.lock:\n            self.lists.setdefault", "if True:\n            self.lists.setdefault")
right("self.lists.setdefault(key, []).append(operation)", "self.lists[key] = [*self.lists.get(key, []), operation]")
wrong("KeyError", "    def drop_completed…", "    def drop_completed(self, key):\n        if key not in self.lists: return\n        with self.lock:\n            self.lists[key] = [op for op in self.lists[key] if not op.is_completed]\n            if not self.lists[key]: del self.lists[key]")

exercise("check_and_complete")
wrong("inside `with operation.lock:`", "with operation.lock:", "if True:")
wrong("Who tidies up?", "        self.watchers.drop_completed(key)\n", "")
wrong("Why try one that has been answered?", "if not operation.is_completed:", "if True:", "not operation.is_completed and ", "")
wrong("ConnectionError", "self.attempt(operation)", "operation.try_complete()")
wrong("Did this call complete b?", "not operation.is_completed and self.attempt(operation):", "self.attempt(operation) or operation.is_completed:")
right("        completed = 0…", """\
        def tried(op):
            with op.lock:
                return not op.is_completed and self.attempt(op)
        results = [tried(op) for op in self.watchers.snapshot(key)]
        self.watchers.drop_completed(key)
        return results.count(True)""")

exercise("try_complete_else_watch")
SECOND_TRY = "Look again.\n            if self.attempt(operation):\n                return True\n"
FIRST_TRY = "lock:\n            if self.attempt(operation):\n                return True\n"
wrong("Who looks again?", SECOND_TRY, "\n")
wrong("Try before you watch", FIRST_TRY, "lock:\n")
wrong("still in the timer", "            if operation.is_completed:\n                operation.cancel()\n", "")
wrong("Only the one that did", "operation.cancel()\n", "operation.cancel()\n                return True\n")
right("        with operation.lock:", "        if not keys:\n            raise ValueError(keys)\n        with operation.lock:")
right("        if not operation.is_completed:…", "            self.timer.add(operation)\n        return False")

exercise("wheel_slot")
wrong("counting the one that now is in", "< self.now_ms", "<= self.now_ms")
wrong("not at now", "deadline_ms // tick_ms < self.now_ms // tick_ms + self.slots", "deadline_ms - self.now_ms < tick_ms * self.slots")
wrong("when its tick starts", "ticks * tick_ms", "deadline_ms")
right("deadline_ms // tick_ms < self.now_ms // tick_ms + self.slots", "deadline_ms < self.now_ms - self.now_ms % tick_ms + tick_ms * self.slots")

exercise("wheel_add")
wrong("exactly now is due", "<= self.now_ms", "< self.now_ms")
wrong("queued once", "if bucket.expiry_ms != expiry_ms:", "if True:")
wrong("Was it queued again?", "!= expiry_ms:", "== -1:")
wrong("even if cancels empty it", "if bucket.expiry_ms != expiry_ms:", "if len(list(bucket)) == 1:")
wrong("self.slots times", "*= self.slots", "*= 20")
right("level += 1\n            tick_ms *= self.slots", "level, tick_ms = level + 1, self.slots ** (level + 1)")

exercise("wheel_cancel")
wrong("Two links pointed at the entry", "        entry.next.prev = entry.prev\n", "")
wrong("in no bucket?", "        entry.prev = entry.next = None\n", "")
wrong("Who counts it?", "        self.size -= 1\n", "")
wrong("knows its neighbours", "        entry.prev.next =", "        [e for level in self.levels for bucket in level for e in bucket if e is entry]\n        entry.prev.next =")
right("entry.next is None", "not entry.prev", "        entry.prev.next = entry.next\n        entry.next.prev = entry.prev", "        entry.prev.next, entry.next.prev = entry.next, entry.prev")
wrong("Leave it alone", "        entry.prev.next = entry.next", "        if entry.prev is entry.next: entry.prev.expiry_ms = -1\n        entry.prev.next = entry.next")

exercise("wheel_advance")
wrong("Place them again", "self.place(entry)\n", "self.due.append(entry)\n")
wrong("What is self.now_ms", "self.now_ms = bucket.expiry_ms", "self.now_ms = now_ms")
wrong("past the last bucket", "        self.now_ms = now_ms\n", "")
wrong("no need to visit the ticks", "        while (bucket := self.pop_bucket(now_ms)) is not None:", "        for bucket in (b for t in range(self.now_ms, now_ms + 1) for b in iter(lambda: self.pop_bucket(t), None)):")
right("self.now_ms = bucket.expiry_ms", "self.now_ms = now_ms", "fired = self.due.take_all()", "fired = sorted(self.due.take_all(), key=lambda e: e.deadline_ms)")
wrong("cannot be compared", "    def advance", "    def advance(self, now_ms):\n        return sorted(self.step(now_ms))\n\n    def step")

exercise("kernel_reserve")
wrong("does the head move on", "        set_first_free(wheel, next_of(wheel, node))\n", "")
wrong("makes a handle from a node", "= handle_of(wheel, node)", "= node")
wrong("Does every element get a handle", "range(len(handles))", "range(1)")
right("    for i in range…", "    node = first_free(wheel)\n    for i in range(handles.size):\n        handles[i] = handle_of(wheel, node)\n        node = next_of(wheel, node)\n    set_first_free(wheel, node)")

exercise("kernel_cancel")
wrong("somebody else's now", "handle_of(wheel, node) == handle", "True")
wrong("already released", "unlink(wheel, node)\n            release(wheel, node)", "release(wheel, node)\n            unlink(wheel, node)")
wrong("is a leak", "            release(wheel, node)\n", "")
wrong("not a handle", "release(wheel, node)\n            cancelled", "release(wheel, handle)\n            cancelled")
wrong("not a handle", "unlink(wheel, node)\n            release", "unlink(wheel, handle)\n            release")
wrong("without `:=`", "def cancel", "def same(x):\n    return x\ndef cancel", "node = node_of(handle)", "same(node := node_of(handle))")
right("def cancel", "import numba\n@numba.njit\ndef cancel", "if handle_of(wheel, node) == handle:", "if handle_of(wheel, node) != handle:\n            continue\n        else:")

exercise("kernel_advance")
wrong("not Python's None", "bucket == NONE", "bucket is None")
wrong("before its node is released", "fired[count] = handle_of(wheel, node)\n            release(wheel, node)", "release(wheel, node)\n            fired[count] = handle_of(wheel, node)")
wrong("What is the wheel's time", "set_time(wheel, deadline_of(wheel, bucket))", "set_time(wheel, now_ms)")
wrong("is a leak", "            release(wheel, node)\n", "")
right("if bucket == NONE:", "if not bucket:")

exercise("advance_clock")
wrong("whole of the timeout path", "operation.run()", "operation.force_complete()")
wrong("Who else will answer it?", "self.report(operation, error)\n", "self.report(operation, error)\n                break\n")
wrong("nobody sees", "self.report(operation, error)\n", "pass\n")
wrong("when no timeout is", "for operation in self.timer.take_due():", "for operation in (due := self.timer.take_due()):", "self.purge_if_due()\n", "due and self.purge_if_due()\n")
right("for operation in self.timer.take_due():", "due = self.timer.take_due()\n        while due:\n            operation = due.pop(0)")
wrong("yet on_expiration ran too", "operation.run()", "if not operation.is_completed:\n                    operation.force_complete()\n                    operation.on_expiration()")

exercise("reaper_loop")
wrong("a handful of wake-ups", "min(sleep_ms, MAX_SLEEP_MS) / 1000", "0.001")
wrong("sleep until next_wake_ms", "min(sleep_ms, MAX_SLEEP_MS) / 1000", "0.2")
wrong("A purge can fall due", "min(sleep_ms, MAX_SLEEP_MS)", "sleep_ms")
wrong("hold wakeup around advance_clock", "            self.advance_clock()\n            with self.timer.wakeup:", "            with self.timer.wakeup:\n                self.advance_clock()")
wrong("slept through", "                wake_ms = self.timer.next_wake_ms()\n", "", "            with self.timer.wakeup:", "            wake_ms = self.timer.next_wake_ms()\n            with self.timer.wakeup:")
right("        while True:…", """\
        while not self.stopping:
            with self.timer.wakeup:
                wake = self.timer.next_wake_ms()
                left = 200 if wake is None else max(0, min(200, wake - self.clock.now_ms))
                self.timer.wakeup.wait(left * 0.001)
            self.advance_clock()""")
wrong("the same as None", "wake_ms is None", "not wake_ms")

exercise("gauges")
wrong("on each of its keys", "sum(self.watchers.sizes().values())", "len(self.watchers.sizes())")
wrong("on each of its keys", "return len(self.timer)", "return self.watched")
wrong("they are still there", "return len(self.timer)", "return self.estimate")
wrong("changed size during iteration", "sum(self.watchers.sizes().values())", "sum(len(ops) for ops in self.watchers.lists.values())")
right("sum(self.watchers.sizes().values())", "sum(size for _, size in self.watchers.sizes().items())")

exercise("purge_rule")
wrong("more than the interval have finished", "> self.purge", ">= self.purge")
wrong("Count operations, not entries", "self.estimate - pending >", "self.watched >")
wrong("lower the estimate", "            self.estimate = pending\n", "")
wrong("What should the estimate be?", "self.estimate = pending", "self.estimate = 0")
right("        pending = self…", "        if self.estimate <= self.num_delayed + self.purge_interval:\n            return\n        list(map(self.watchers.drop_completed, self.watchers.sizes()))\n        self.estimate = self.num_delayed")
wrong("still a sweep", "            self.estimate = pending\n", "", "                self.watchers.drop", "                self.estimate = pending\n                self.watchers.drop")

exercise("high_watermark")
wrong("Can it fall?", "max(lowest, self.high_watermark.offset)", "lowest")
wrong("about to rejoin", " or self.is_caught_up(follower, now_ms)", "")
wrong("Why wait?", "replica_id in self.isr or", "True or")
wrong("while the ISR is too small", "len(self.isr) < self.min_isr", "False")
right("        lowest = self.log…", "        ends = [f.end_offset for i, f in self.followers.items() if self.is_caught_up(f, now_ms) or i in self.isr]\n        return max(self.high_watermark.offset, min([self.log.end.offset, *ends]))")

exercise("produce_outcome")
wrong("already one past", "< required_offset", "<= required_offset")
wrong("may yet come back", "offset < required_offset:", "offset < required_offset and len(self.isr) >= self.min_isr:")
wrong("Only the leader can vouch", "if not self.is_leader:", "if not self.is_leader and self.high_watermark.offset < required_offset:")
right("        if self.high_watermark…", "        if required_offset <= self.high_watermark.offset:\n            return Error.NONE if len(self.isr) >= self.min_isr else Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND")

exercise("delayed_produce")
ASK = "status.outcome = self.broker.produce_outcome(status.key, status.required_offset)\n"
wrong("waits for every partition", "if any(", "if all(")
wrong("never changes", "if status.outcome is None:\n                " + ASK, "if True:\n                " + ASK)
wrong("Is the second asked", ASK, ASK + "                if status.outcome is None:\n                    return False\n")
wrong("Count the pending partitions only", "error = Error.REQ", "error = status.outcome = Error.REQ")
right("        response = {}", "        return self.respond({s.key: ProduceResult(s.outcome or Error.REQUEST_TIMED_OUT, s.base_offset) for s in self.statuses})")
wrong("may be told True", "return self.force_complete()", "return True " + LOOKS_FIRST)
wrong("Only a try asks", "    def on_complete(self) -> None:", "    def on_complete(self):\n        for status in self.statuses:\n            status.outcome = status.outcome or self.broker.produce_outcome(status.key, status.required_offset)\n        self.answer()\n\n    def answer(self):")

exercise("fetch_bytes")
wrong("not records", "end.byte - start.byte", "end.offset - start.offset")
wrong("How much can the response carry?", "min(end.byte - start.byte, max_bytes)", "end.byte - start.byte")
wrong("named from two segments", "start.offset == end.offset", "start == end")
right("start.offset == end.offset", "start.segment != end.segment")

exercise("fetch_exits")
wrong("Add up all the partitions", "total += ", "total = ")
wrong("Exactly the minimum", "total >= ", "total > ")
wrong("who is asking", "status.wanted, self.request.replica_id)\n            except", "status.wanted, None)\n            except")
wrong("whatever the segments say", "start.offset < end.offset and start.segment < end.segment", "start.segment != end.segment")
wrong("whatever the segments say", "start.offset < end.offset and ", "")
wrong("find the new leader", "PartitionError:\n                return self.force_complete()", "PartitionError:\n                continue")
right("        return total >=…", "            if total >= self.request.min_bytes:\n                return self.force_complete()\n        return False")
wrong("may be told True", "and self.force_complete()", LOOKS_FIRST)

exercise("fetch_reread")
wrong("a follower's can be 0", "self.request.replica_id is not None", "bool(self.request.replica_id)")
wrong("and only it", "        self.broker.count_exp", "        self.respond({})\n        self.broker.count_exp")
wrong("on_complete is what answers", "self.respond(self.broker.read(self.request))", "self.broker.read(self.request)")
right("self.request.replica_id is not None", "from_follower=isinstance(self.request.replica_id, int)")

exercise("wake_ups")
ROSE = "self.produce_purgatory.check_and_complete(key)\n        self.fetch_purgatory.check_and_complete(key)\n\n    def after_high"
wrong("Which event does it wait for?", ROSE, ROSE.replace("\n        self.fetch", "\n            self.fetch"))
wrong("Each needless check costs", "if high_watermark_rose:", "if True:")
wrong("Who checked its purgatory?", 'records."""\n        self.fetch_purgatory.check_and_complete(key)', 'records."""')
right("if high_watermark_rose:\n            self.produce_purgatory.check_and_complete(key)", "if high_watermark_rose:\n            return self.after_high_watermark_rose(key)")

exercise("tuning")
wrong("at most 25 fetches", "20_000", "1")
wrong("at most 100 ms", "20_000", "1_000_000")
wrong("at most 300 ms", ": 250", ": 500")
wrong("Only the consumer is yours", ": 250", ': 250, "produce.rate": 1')
right("20_000", "17_000", ": 250", ": 220")

exercise("delayed_delete")
wrong("waits for every partition", "return all(", "return any(")
wrong("never changes", " - self.results.keys()", "")
wrong("An error settles", "self.results[key] = DeleteResult(failure.error)", "continue")
right("all(key in self.results for key in self.targets)", "not set(self.targets) - set(self.results)")
wrong("may be told True", "and self.force_complete()", LOOKS_FIRST)

exercise("initial_join")
wrong("Why wait again?", "self.group.arrivals > self.arrivals and ", "")
wrong("cut to the budget", "min(self.delay_ms, self.budget_ms)", "self.delay_ms")
wrong("Take the new wait", "self.budget_ms - delay_ms", "self.budget_ms - self.delay_ms")
wrong("between your look and that call", "with self.group.lock:", "if True:")
right("self.group.arrivals > self.arrivals and self.budget_ms > 0", "self.budget_ms and self.arrivals != self.group.arrivals")

exercise("delayed_heartbeat")
wrong("Nobody will ever beat", "(heard or gone)", "heard")
wrong("while its join is parked", " and not self.member.awaits_reply", "")
wrong("was then evicted", "if silent and", "if")
wrong("was then evicted", "with self.group.lock:", "if True:")
right("with self.group.lock:", "with self.lock:", "silent = self.member.heartbeats ==", "silent = self.member.heartbeats <=")
wrong("may be told True", "and self.force_complete()", LOOKS_FIRST)

exercise("chat_poll")
wrong("may be told True", "and self.force_complete()", LOOKS_FIRST)
wrong("the room's own list", "Poll(self.rooms.setdefault(room, [])", "Poll(self.rooms.get(room, [])")
wrong("has not seen", "self.messages[self.after :]", "self.messages[:]")
wrong("nothing to say yet", "> self.after", ">= self.after")
right("len(self.messages) > self.after", "bool(self.messages[self.after :])", "[room])", "[('room', room)])", "check_and_complete(room)", "check_and_complete(('room', room))")

exercise("async_bridge")
wrong("that is polling", "await done.wait()", "while not wait.is_completed: await asyncio.sleep(0)")
wrong("end its sleep", "await done.wait()", "while not wait.is_completed: await asyncio.sleep(1e-6)")
wrong("thread for each wait", "await done.wait()", "await asyncio.to_thread(int)")
wrong("thread-safe wake-up", "lambda: loop.call_soon_threadsafe(done.set)", "done.set")
wrong("Who completes the operation", "wait.force_complete()", "pass")
wrong("only stops its timeout", "wait.force_complete()", "wait.cancel()")
wrong("how its wait ended", "return wait.result()", "return bool(condition())")
wrong("go on its way", "    finally:", "    except asyncio.CancelledError:")
wrong("must do no harm", "asyncio.Event()", "asyncio.Future()", "done.set)", "done.set_result, None)", "done.wait()", "done")
right("        if not purgatory.try_complete_else_watch(wait, keys):\n            await", "        purgatory.try_complete_else_watch(wait, keys)\n        await", "    finally:\n        wait.force_complete()", "    except asyncio.CancelledError:\n        wait.force_complete()\n        raise")

exercise("bug_stranded_claim")
wrong("So does force_complete", "return super()", "super()")
wrong("the late try", "is_completed:\n            return False", "is_completed:\n            return True")
wrong("never be released", "        if self.is_completed:\n            return False\n", "")
wrong("never be released", "with self.lock:", "if True:")
wrong("after on_complete has run", "        if self.is_completed:\n            return False\n", "", "with self.lock:", "if True:", "        self.respond(self.partition.read() if self.has_claim else [])\n        self.give_back()", "        with self.lock:\n            self.respond(self.partition.read() if self.has_claim else [])\n            self.give_back()")
wrong("claims held while it is parked", "        self.give_back()\n        return False", "        return False")
right("    def force_complete(self) -> bool:\n        with self.lock:\n            return super().force_complete()", "    def run(self):\n        with self.lock:\n            super().run()")

exercise("review")
wrong("produce_waits_ms is not 500", "500 - 100", "500")
wrong("Does a timeout try", "2 + 2", "5")
wrong('how many to wait for? Chapter 7, "The high watermark"', "min(10, 8, 5)", "8")
right("500 - 100", "400.0")

exercise("readings")
wrong("remote_time_ms is not 51", "54 - 4", "54 - 3")
wrong("When is the record committed?", "return 160", "return 100")
wrong('Chapter 6, "Two gauges"', "201 * 4", "4")
right("10 - 7", "3")

exercise("find_a_race")
wrong("none does", 'office.refund("row A")', 'office.buy("row B")')
wrong("false alarm", "office.free + len(office.holders) == 1", "office.free == 0")
wrong("Would your verdict see", "office.free + len(office.holders) == 1", "not office.holders")
wrong("What must be true", 'assert office.free + len(office.holders) == 1, f"{office.free} seats are free, of 1"', "return office.free == 1")
wrong("made with `kind`", "kind(1)", "BoxOffice(1)")
wrong("Do not call it yourself", '"second click": click', '"second click": click()')
right("    def verdict() -> None:…", """\
    paid = []
    threads = {str(n): lambda: paid.append(office.refund("row A")) for n in range(3)}
    return Race(threads, lambda: "paid twice" if sum(paid) > 1 else None)""")

exercise("blank_wheel")
wrong("cannot import WheelTimer", "import heapq…", "from purgatory_lab import WheelTimer")
wrong("1 of 7 stages pass", "        if entry.next is None:\n            return False\n", "")
wrong("search for its timer", "        if entry.next is None:", "        if not any(entry in list(b) for b in (self.due, *itertools.chain(*self.levels))):")
wrong("frees nothing", "        entry.prev.next = entry.next", "        vars(self).setdefault('dead', []).append(entry)\n        entry.prev.next = entry.next")
right("slots: int = 20", "slots: int = 64")

exercise("blank_purgatory")
wrong("2 of 13 stages pass", "with self.flag_lock:", "if True:")
wrong("3 of 13 stages pass", "class DelayedOperationPurgatory:…", "")
wrong("Lost wake-up", "Look again.\n            if self.attempt(operation):", "Look again.\n            if False:")
wrong("who cancels", "            if operation.is_completed:\n                operation.cancel()", "")
wrong("Who tidies it", "        self.purge_if_due()\n", "")
wrong("look at other keys", "        self.watchers.drop_completed(key)\n        return completed", "        for each in self.watchers.sizes():\n            self.watchers.drop_completed(each)\n        return completed")
wrong("inside the timer at once", "        with self.lock:\n            self.wheel.cancel", "        if True:\n            self.wheel.cancel")
wrong("11 of 13 stages pass", "self.promised_wake_ms = deadline_ms\n                self.wakeup.notify()", "pass")
wrong("still running", "            self.thread.join()", "            pass")
right("        with self.flag_lock:", "        with self.lock:")

exercise("blank_requests")
wrong("once known, stands", "            if status.outcome is None:\n                status.outcome =", "            if True:\n                status.outcome =")
wrong("4 of 6 stages pass", "start.offset < end.offset and start.segment < end.segment", "False")
wrong("that it may be sent", "min(end.byte - start.byte, max_bytes)", "end.byte - start.byte")
right("any(status.outcome is None for status in self.statuses)", "None in [status.outcome for status in self.statuses]")

exercise("offset_chain")
wrong("From which end", "        while earlier", "        if offset_of(chains, earlier) == offsets[i]:\n            earlier = after(chains, head)\n            while after(chains, earlier) != head: earlier = after(chains, earlier)\n        while earlier", "import before", "import after, before")
wrong("pass an equal offset", "> offsets[i]", ">= offsets[i]")
wrong("How far back", "while earlier", "if earlier")
wrong("Is each offset stored", "        set_offset(chains, node, offsets[i])\n", "")
wrong("From which end", "        earlier = before(chains, head)…", "        earlier = head\n        while after(chains, earlier) != head and offset_of(chains, after(chains, earlier)) <= offsets[i]:\n            earlier = after(chains, earlier)\n        insert_after(chains, earlier, node)", "def chain_waits", "from purgatory_lab.offsets.chains import after\ndef chain_waits")
right("earlier != head and ", "")

exercise("offset_release")
wrong("over at exactly 5", "<= offsets[i]", "< offsets[i]")
wrong("go back", "max(offset_of(chains, head), offsets[i])", "offsets[i]")
wrong("not a node's number", "handle_of(wheel, node)\n", "node\n")
wrong("One count", "        head = head_of(keys[i])", "        head, count = head_of(keys[i]), 0")
right("<= offsets[i]", "<= offset_of(chains, head)")

exercise("bug_growing_heap")
wrong("What causes a sweep", "self.estimate - pending >", "pending >")
wrong("may be all alive", "self.estimate - pending >", "self.watched >")
wrong("not their entries", "self.estimate - pending >", "self.watched - pending >")
wrong("not their entries", "            self.estimate = pending\n", "", "drop_completed(key)\n", "drop_completed(key)\n            self.estimate = self.watched\n")
wrong("may finish later", "self.estimate = pending", "self.estimate = 0")
wrong("keys left", "self.watchers.drop_completed(key)", "self.watchers.lists[key] = [op for op in self.watchers.lists[key] if not op.is_completed]")
right("        pending = self…", """\
        dead = {op for key in self.watchers.sizes() for op in self.watchers.snapshot(key) if op.is_completed} if self.watched > self.purge_interval else ()
        if len(dead) > self.purge_interval:
            for key in self.watchers.sizes():
                self.watchers.drop_completed(key)""")

exercise("bug_idle_cpu")
wrong("a handful of wake-ups", "min(delay, MAX_SLEEP_S)", "0.001")
wrong("sleep until next_wake_ms", "now_ms) / 1000", "now_ms)")
wrong("A purge can fall due", "min(delay, MAX_SLEEP_S)", "delay")
right("return MAX_SLEEP_S", "return 200", "now_ms) / 1000", "now_ms)", "min(delay, ", "min(delay / 1000, ")

exercise("bug_wide_fetch")
wrong("Who looks again?", SECOND_TRY, "\n")
wrong("Try before you watch", FIRST_TRY, "lock:\n")
wrong("the purge relies on its count", "self.watch(operation, keys)", "[self.watch(operation, [key]) for key in keys]")
right("        if not operation.is_completed:…", "            self.timer.add(operation)\n            return False")

exercise("bug_lost_watcher")
wrong("is on no list", "            operations.append(operation)", "        operations.append(operation)\n        with self.lock:\n            self.lists[key] = operations")
wrong("is on no list", "            operations.append(operation)", "        with self.lock:\n            operations.append(operation)\n            self.lists.setdefault(key, operations)")
wrong("is on no list", "            operations.append", "        with self.lock:\n            operations.append")
wrong("is on no list", "        with self.lock:\n            operations = self.lists.setdefault(key, [])\n            operations.append(operation)", "        self.lists.setdefault(key, []).append(operation)")
wrong("is a leak too", "if not operations:", "if False:")
right("operations = self.lists.setdefault(key, [])\n            operations.append(operation)", "self.lists[key] = self.lists.get(key, []) + [operation]")

exercise("bug_spinning_consumer")
wrong("will never grow", " or start.segment != end.segment", "")
wrong("whatever the segments say", "if start.offset == end.offset:", "if start == end:")
wrong("past the readable end", "if start.offset == end.offset:", "if start.offset >= end.offset:")
right("            if start.offset == end.offset:\n                continue\n", "", "start.segment != end.segment", "(start.segment < end.segment and start.offset < end.offset)")

exercise("bug_clock_step")
wrong("reach the caller", "self.wheel.add(self.clocks.monotonic_ms() - self.origin_ms +", "self.take_due()\n        self.wheel.add(self.wheel.now_ms +")
wrong("the same clock?", "origin_ms = clocks.monotonic_ms()", "origin_ms = clocks.wall_ms()")
wrong("the same clock?", "now_ms = self.clocks.monotonic_ms()", "now_ms = self.clocks.wall_ms()")
wrong("Which clock can be set?", "origin_ms = clocks.monotonic_ms()", "origin_ms = clocks.wall_ms()", "now_ms = self.clocks.monotonic_ms()", "now_ms = self.clocks.wall_ms()", "self.clocks.monotonic_ms() - self.origin_ms + timeout_ms", "self.wheel.now_ms + (name == 'B') + timeout_ms")
right("origin_ms = clocks.monotonic_ms()", "origin_ms = 0")

exercise("bug_stuck_produce")
TAKE = """with operation.lock:
                    # Its timeout may have won while we waited for the lock.
                    if not operation.is_completed and self.attempt(operation):
                        completed += 1"""
wrong("Lost wake-up", TAKE, "if operation.lock.acquire(False) or operation.lock.acquire(False):\n                    completed += self.attempt(operation)\n                    operation.lock.release()")
wrong("inside `with operation.lock:`", "with operation.lock:", "if True:")
wrong("Lost wake-up", TAKE, """operation.again = True
                if operation.lock.acquire(False):
                    while operation.again and not operation.is_completed:
                        operation.again = False
                        completed += self.attempt(operation)
                    operation.lock.release()""")
wrong("give up on the lock", TAKE, "if operation.lock.acquire(timeout=0.1):\n                    completed += self.attempt(operation)\n                    operation.lock.release()")
right(TAKE, "operation.lock.acquire()\n                completed += self.attempt(operation)\n                operation.lock.release()")

exercise("bug_frozen_handlers")
POKE = "        self.fetch_purgatory.check_and_complete(key)\n"
wrong("was not woken", POKE, "")
wrong("was not woken", POKE, "", "        with self.locks[key]:\n            self.sizes[key] +=", POKE + "        with self.locks[key]:\n            self.sizes[key] +=")
wrong("without its lock", "with self.locks[key]:\n            self.sizes[key] +=", "if True:\n            self.sizes[key] +=")
right("with self.locks[key]:\n            self.sizes[key] += size_bytes", "self.locks[key].acquire()\n        self.sizes[key] = self.size_of(key) + size_bytes\n        self.locks[key].release()")

exercise("bug_moved_partition")
FORGET = "        self.forget_partition(key)\n"
wrong("at 30,000 ms, by its timeout", FORGET, "", POKE, POKE + FORGET)
wrong("at 500 ms, by its timeout", POKE, "")
wrong("needs its timeout", POKE, POKE + "        self.produce_purgatory.cancel_for_key(key)\n")
wrong("can deadlock", FORGET + "…", "        with self.partition(key).lock:\n            self.forget_partition(key)\n            self.after_leadership_lost(key)")
wrong("never answered", "produce_purgatory.check_and_complete", "produce_purgatory.cancel_for_key")
right("        self.produce_purgatory.check…", "        self.after_leadership_lost(key)")

exercise("operation_state")
OWN_LOCK = "threading.RLock() if lock is None else lock"
wrong("lets its holder in", "threading.RLock()", "threading.Lock()")
wrong("the third to use that lock", OWN_LOCK, "threading.RLock()")
wrong("With none given, make one", OWN_LOCK, "lock")
wrong("they share one", "threading.RLock()", "SHARED", "class Op", "SHARED = threading.RLock()\nclass Op")
wrong("AttributeError", "if self.timed_by is not None:", "if True:")
wrong("Cancelling answers nothing", "        if self.timed_by is", "        self.completed_flag = True\n        if self.timed_by is")
wrong("Who has to be told?", "self.timed_by.cancel(self)", "self.timed_by = None")
wrong("Does the flag matter", "if self.timed_by is not None:", "if self.timed_by is not None and not self.completed_flag:")
wrong("waits for that lock", "return self.completed_flag", "with self.lock: return self.completed_flag")
wrong("AttributeError", "self.timed_by.cancel(self)", "self.timed_by.cancel(self)\n            self.timed_by = None")
right(OWN_LOCK, "lock or threading.RLock()")
wrong("not yet timed_by", "self.timed_by is not None", "self.timer_handle is not None")

exercise("watch_and_attempt")
wrong("not entries", "self.estimate += 1", "self.estimate += len(keys)")
wrong("of whatever kind", "except Exception", "except OSError")
wrong("Catch only Exception", "except Exception", "except BaseException")
wrong("complete after this error?", "return operation.is_completed", "return False")
wrong("Was it this try", "return operation.try_complete()", "operation.try_complete()\n            return operation.is_completed")
wrong("is on no list", "self.watchers.add(key, operation)", "self.watchers.lists.setdefault(key, []).append(operation)")
wrong("for your caller to do", "self.estimate += 1", "self.estimate += 1\n        self.timer.add(operation)")
wrong("It may be a plain one", "return operation.try_complete()", "with operation.lock: return operation.try_complete()")
wrong("never fixed", "self.report(operation, error)", "pass")
right("operation.is_completed", "operation.completed_flag")

exercise("wheel_buckets")
wrong("who are the bucket's neighbours", "self.next: Any = self", "self.next = None")
wrong("does not point back", "        self.prev = entry\n", "")
wrong("rewire a ring that it has left", "entry.prev = entry.next = None", "pass")
wrong("next turn", "        self.prev = self.next = self\n", "")
wrong("what is compared next", "next(self.tie_breaker), bucket))", "bucket))", "[2]", "[1]")
wrong("at its expiry exactly", "<= now_ms", "< now_ms")
wrong("in no queue", "if self.due.next is not self.due:", "if False:")
wrong("knows its newest", "        entry.prev, entry.next = self.prev, self", "        entry.prev, entry.next = [self, *self][-1], self")
wrong("cancels have emptied", "    def take_all", "    def __len__(self): return sum(1 for _ in self)\n    def take_all")
wrong("must define __iter__", "def __iter__", "def walk")
right("heapq.heappush(self.queue, (expiry_ms, next(self.tie_breaker), bucket))", "self.queue.append((expiry_ms, 0, bucket))\n        self.queue.sort(key=lambda item: item[0])", "heapq.heappop(self.queue)", "self.queue.pop(0)")
wrong("RecursionError", "\n\nclass BucketQueue", "\n    def __iter__(self, at=None):\n        at = (at or self).next\n        if at is not self:\n            yield at\n            yield from self.__iter__(at)\n\n\nclass BucketQueue")

exercise("kernel_place")
wrong("use //", "ticks //= SLOTS\n        now", "ticks /= SLOTS\n        now")
wrong("write @njit", "@njit\n", "")
wrong("exactly now is due", "ticks <= now_ticks", "ticks < now_ticks")
wrong("lowest level that reaches", "ticks >= now_ticks + SLOTS", "ticks > now_ticks + SLOTS")
wrong("once for each expiry", "if deadline_of(wheel, bucket) != ticks * tick_ms:", "if True:")
wrong("when its tick starts", "enqueue(wheel, bucket, ticks * tick_ms)", "enqueue(wheel, bucket, deadline_of(wheel, node))")
wrong("numba cannot compile it", "@njit\n", "def one(): return 1\n@njit\n", "level += 1", "level += one()")
right("    level, tick_ms = 0, 1", "    level, tick_ms = [0, 1]")
right("@njit", '@njit("void(int64[::1], int64)")', "ticks >= now_ticks + SLOTS", "ticks - now_ticks >= SLOTS")

exercise("system_timer")
wrong("Which way must a deadline be rounded?", "math.ceil", "round")
wrong("the time that you tell the wheel", "math.floor", "math.ceil")
wrong("the lock inside `wakeup`", "threading.Condition(self.lock)", "threading.Condition()")
wrong("Deadlock", "threading.RLock()", "threading.Lock()")
wrong("which timer to ask", "            operation.timed_by = self\n", "")
wrong("nothing has its handle", "        operation.cancel()\n", "")
wrong("in time for every one", "if deadline_ms < self.promised_wake_ms:", "if True:")
wrong("What did next_wake_ms last tell it?", "self.promised_wake_ms = math.inf if wake_ms is None else wake_ms", "pass")
wrong("there is no self.wheel", "self.wheel = wheel", "self._w = wheel")
wrong("Count operations", "+= len(due)", "+= 1")
wrong("a handle that it gave out", "            operation.timed_by = self\n", "", "        deadline_ms = math.ceil", "        operation.timed_by = self\n        deadline_ms = math.ceil")
PEEK = "            operation.timer_handle = self.wheel.add", "            before = self.wheel.next_wake_ms()\n            operation.timer_handle = self.wheel.add", "deadline_ms < self.promised_wake_ms"
right(*PEEK, "before != self.wheel.next_wake_ms()")
wrong("What was the reaper told?", *PEEK, "before is None or deadline_ms < before")
wrong("Round only once", "now_ms + operation.timeout_ms)", "now_ms) + math.ceil(operation.timeout_ms)")
wrong("timed_by to stay set", "self.wheel.cancel(operation.timer_handle)", "self.wheel.cancel(operation.timer_handle)\n            operation.timed_by = None")
wrong("Which timer must drop it?", "        operation.cancel()\n", "        if operation.timed_by: self.cancel(operation)\n")

exercise("reaper_stop")
JOIN = "        if self.thread is not None…"
wrong("slept on until 200 ms", "self.timer.wakeup.notify()", "pass")
wrong("Who waits for it?", "self.thread.join()", "pass")
wrong("as long as it takes", "self.thread.join()", "self.thread.join(5)")
wrong("whoever set the flag", "        with self.timer.wakeup:", "        if self.stopping: return\n        with self.timer.wakeup:")
right("self.thread is not threading.current_thread()", "self.thread.ident != threading.get_ident()")
wrong("cannot join current thread", " and self.thread is not threading.current_thread()", "")
wrong("Deadlock", JOIN, "            if self.thread: self.thread.join()")
wrong("slept on", "            self.stopping = True\n", "", "        if self.thread is not None", "        self.stopping = True\n        if self.thread is not None")
right("        with self.timer.wakeup:\n            self.stopping = True", "        self.stopping = True\n        with self.timer.wakeup:")
wrong("Two threads stop one reaper", "self.thread.join()", "self.thread.join()\n            self.thread = None")

exercise("handle_produce")
wrong("one past the batch's last record", "base_offset + batch.records", "base_offset + 1")
wrong("does not wait for followers", "request.acks == ACKS_ALL and ", "")
wrong("Each succeeds or fails on its own", "failure.error))\n", "failure.error))\n                break\n")
wrong("still waits", "and any(", "and statuses and all(")
wrong("watches every partition's key", "request.batches.keys()", "[key]")
wrong("Success is Error.NONE", "status.outcome or Error.NONE", "status.outcome")
right("= DelayedProduce(", "= self.produce_class(")
right("any(status.outcome is None for status in statuses)", "statuses")

exercise("handle_fetch")
wrong("exactly the minimum is enough", "size_bytes < request.min_bytes", "size_bytes <= request.min_bytes")
wrong("does not want to wait", " and request.max_wait_ms > 0", "")
wrong("an error at once", "0 < len(statuses) == len(request.partitions)", "statuses")
wrong("With no key, what could wake it?", "0 < len(statuses)", "len(statuses)")
wrong("Who takes note of it?", "request.replica_id is not None", "request.replica_id")
wrong("and nowhere else", "                if request.replica_id is not None:\n                    self", "            if request.replica_id is not None:\n                self")
wrong("Is every key watched?", "response.keys()", "[wanted.key]")
right("0 < len(statuses) == len(request.partitions)", "response and all(r.records for r in response.values())", "response.keys()", "[s.wanted.key for s in statuses]")

exercise("remote_time")
LOCAL_END = "min(request.handled_ms, request.answered_ms)"
wrong("It never waited", LOCAL_END, "request.handled_ms")
wrong("where the one before it ended", LOCAL_END, "request.answered_ms")
wrong("cannot see the client's queue", "request.sent_ms - request.read_ms", "request.received_ms - request.created_ms")
right("request.answered_ms - local_end_ms", "max(0, request.answered_ms - request.handled_ms)")

exercise("find_losses")
wrong("An error promises nothing", " if error is Error.NONE", "")
wrong("An error promises nothing", "error is Error.NONE", "error is not Error.REQUEST_TIMED_OUT")
wrong("Does it matter to the consumer", "set(read) - set(log)", "(set(read) & acknowledged) - set(log)")
wrong("not read yet", "acknowledged - set(log)", "acknowledged - set(read)")
wrong("One record can be both", "acknowledged - set(log)", "acknowledged - set(log) - set(read)")
right("    acknowledged = …", "    return [{r for r in told if told[r] == Error.NONE and r not in log}, frozenset(read).difference(log)]")

exercise("choose_leader")
wrong("Acknowledged, and lost", "self.alive if self.allows_unclean else set()", "self.alive")
wrong("Acknowledged, and lost", "replica in group and ", "")
wrong("Broker 2 has every", "self.isr, self.eligible, last", "self.isr, last")
wrong("The ISR's claim is the better one", "self.isr, self.eligible, last", "self.isr | self.eligible, last")
wrong("Take the order of self.replicas", "in self.replicas:", "in sorted(self.replicas):")
wrong("Is broker 0 alive?", " and replica in self.alive", "")
wrong("Any live broker will do", "self.alive if self.allows_unclean else set()", "set()")
right("        last_resort = …", """\
        def claim(broker):
            return (broker not in self.isr, broker not in self.eligible, self.replicas.index(broker))
        allowed = self.alive if self.allows_unclean else self.alive & (self.isr | self.eligible)
        return min(allowed, key=claim, default=None)""")

exercise("cut_at")
CUT = "        epoch, end = self.end_of(max…"
wrong("Acknowledged, and lost", CUT, "        return self.high_watermark")
wrong("Acknowledged, and lost", CUT, "        return len(self.epochs)")
wrong("The leader has both", CUT, "        return 0")
wrong("Which epoch do they both have?", CUT, "        return min(len(self.epochs), ask_leader(max(self.epochs, default=0))[1])")
wrong("It may take several questions", "epoch, end = self.end_of(leaders_epoch)", "return min(leaders_end, self.end_of(leaders_epoch)[1])")
wrong("After an unclean election", "min(end, leaders_end)", "max(self.high_watermark, min(end, leaders_end))")
right(CUT, "        return sum(ask_leader(e)[0] == e and at < ask_leader(e)[1] for at, e in enumerate(self.epochs))")
# fmt: on


def edited(name, *edits):
    source = exercises()[name].solution.read_text("utf-8")
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        start = source.rindex(old.removesuffix("…"))
        source = source[:start] + new + ("\n" if old.endswith("…") else source[start + len(old) :])
    return source


def save(workspace, name, *edits):
    workspace.save(exercises()[name], edited(name, *edits).encode())


# Right answers whose helpers, constants and imports get in each other's way, and in the library's.
CLASHING = {
    "operation_state": edited("operation_state"),
    "force_complete": """
import threading
from purgatory_lab import DelayedOperation

class ForceComplete(DelayedOperation):
    def __init__(self, *args, **kwargs):
        self._mine = threading.Lock()
        super().__init__(*args, **kwargs)

    def request(self):  # DelayedFetch has an attribute of this name
        with self._mine:
            lost, self.completed_flag = self.completed_flag, True
        return not lost

    def force_complete(self):
        if not self.request():
            return False
        super().cancel()
        self.on_complete()
        return True
""",
    "timeout_path": """
from purgatory_lab import DelayedOperationPurgatory

def guard(operation: DelayedOperationPurgatory | None):
    return operation._mine()

class TimeoutPath:
\tdef _mine(self): return self.force_complete()
\tdef run(self):
\t\t# a comment, among tabs
\t\tif guard(self):
\t\t\tself.on_expiration()
""",
    "watcher_lists": edited("watcher_lists", "class Watchers(part_of.WatcherLists):", """import functools
def threading(method):
    @functools.wraps(method)
    def locked(self, *args):
        with self.lock:
            return method(self, *args)
    return locked
class Watchers:""", "    def snapshot", "    @threading\n    def snapshot", "with self.lock:\n            return list", "return list"),
    "check_and_complete": """
from operator import not_ as helper
LIMIT = 0

class CheckAndComplete:
  def _try(self, op):
    with op.lock:
      return helper(op.is_completed) and self.attempt(op)
  def report(self, n):
    self._count = getattr(self, "_count", LIMIT) + n
    return n
  def check_and_complete(self, key):
    n = sum([self._try(op) for op in self.watchers.snapshot(key)])
    self.watchers.drop_completed(key)
    return self.report(n)
""",
    "try_complete_else_watch": """
from operator import truth as helper
LIMIT = None

class TryCompleteElseWatch:
    def _try(self, op, keys):
        self._count = LIMIT
        with op.lock:
            if self.attempt(op):
                return True
            self.watch(op, keys)
            return helper(self.attempt(op))
    def try_complete_else_watch(self, op, keys):
        if self._try(op, keys):
            return True
        self.timer.add(op)
        if op.is_completed:
            op.cancel()
        return False
""",
    "wheel_add": edited("wheel_add", "self.due.append(entry)", "self.add(entry)", "    def place", "    def add(self, entry):\n        self.due.append(entry)\n\n    def place"),
    "wheel_cancel": edited("wheel_cancel", "class WheelCancel(part_of.WheelTimer):", "class Base:\n    step = 1\nclass WheelCancel(Base):", "-= 1", "-= WheelCancel.step"),
    "kernel_place": edited("kernel_place", "@njit", '@njit("void(int64[::1], int64)")'),
    "kernel_cancel": edited("kernel_cancel", "def cancel_timers", "import numba\n@numba.njit\ndef link(wheel, handle):\n    return handle_of(wheel, node_of(handle)) == handle\ndef cancel_timers", "if handle_of(wheel, node) == handle", "if link(wheel, handle)"),
    "advance_clock": edited("advance_clock", "for operation in self.timer.take_due():", "self.expired = self.timer.take_due()\n        for operation in self.expired:"),
    "purge_rule": "# above the imports\nfrom typing import Optional\n# above the class\n" + edited("purge_rule", "pending = self", "pending: Optional[int] = self") + "# at the end\n",
    "reaper_loop": edited("reaper_loop", "from purgatory_lab.purgatory.reaper import MAX_SLEEP_MS", "MAX_SLEEP_MS = 150"),
}  # fmt: skip
