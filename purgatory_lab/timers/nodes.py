"""The wheel as one array of integers, and the accessors that kernels use to reach into it.

The array is a row of nodes, each four int64 wide (32 bytes). A link is a node's number.

    node 0             the wheel's time | first free node | first queued bucket | unused
    node 1             the bucket of timers that are due
    a node per slot    expiry   | prev | next | next queued bucket
    a node per timer   deadline | prev | next | generation

A bucket and its timers form a ring, as in wheel.py. Free nodes have no `prev`, and are chained
through `next`. The accessors are plain Python that numba can also compile.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any

# Kafka has 20 slots. With 256, dividing is a shift, and a 30 s timer cascades once, not thrice.
SLOTS = 256
LEVELS = 8
MAX_TIME_MS = 2**62

NONE = 0  # not -1, which a bounds check would let through as "the last element"
DUE = 1
FIRST_BUCKET = 2
FIRST_TIMER = FIRST_BUCKET + LEVELS * SLOTS

WIDTH = 4
DEADLINE, PREV, NEXT, GENERATION = range(WIDTH)
_NEXT_QUEUED = GENERATION
_TIME, _FIRST_FREE, _FIRST_QUEUED = range(3)

NODE_BITS = 32
NODE_MASK = 2**NODE_BITS - 1


def check_time(time_ms: int) -> None:
    if time_ms > MAX_TIME_MS:
        raise ValueError(f"the wheel reaches {MAX_TIME_MS:,} ms, not {time_ms:,}")


def cell(node: Any, column: int) -> Any:
    """Where a node's column is. The mask keeps the index from being negative."""
    return (node & NODE_MASK) * WIDTH + column


def time_of(wheel: Array) -> Any:
    return wheel[_TIME]


def set_time(wheel: Array, now_ms: int) -> None:
    wheel[_TIME] = now_ms


def first_free(wheel: Array) -> Any:
    return wheel[_FIRST_FREE]


def set_first_free(wheel: Array, node: int) -> None:
    wheel[_FIRST_FREE] = node


def first_queued(wheel: Array) -> Any:
    return wheel[_FIRST_QUEUED]


def deadline_of(wheel: Array, node: int) -> Any:
    """A timer's deadline, or a bucket's expiry."""
    return wheel[cell(node, DEADLINE)]


def set_deadline(wheel: Array, node: int, deadline_ms: int) -> None:
    wheel[cell(node, DEADLINE)] = deadline_ms


def next_of(wheel: Array, node: int) -> Any:
    return wheel[cell(node, NEXT)]


def prev_of(wheel: Array, node: int) -> Any:
    return wheel[cell(node, PREV)]


def handle_of(wheel: Array, node: int) -> Any:
    """The one handle that is valid for the node now: its generation, then its number."""
    return wheel[cell(node, GENERATION)] << NODE_BITS | node


def node_of(handle: Any) -> Any:
    return handle & NODE_MASK


def check_timer(node: int) -> None:
    if not FIRST_TIMER <= node <= NODE_MASK:
        raise ValueError("this takes a timer's node: not a bucket, and not a handle")


def release(wheel: Array, node: int) -> None:
    """Put a node that is in no bucket on the free list. Its handle is stale from now on."""
    check_timer(node)
    wheel[cell(node, GENERATION)] = (wheel[cell(node, GENERATION)] + 1) & 0x7FFFFFFF
    wheel[cell(node, PREV)] = NONE
    wheel[cell(node, NEXT)] = wheel[_FIRST_FREE]
    wheel[_FIRST_FREE] = node


def link(wheel: Array, bucket: int, node: int) -> None:
    """Append a timer to a bucket's ring."""
    last = prev_of(wheel, bucket)
    wheel[cell(node, PREV)] = last
    wheel[cell(node, NEXT)] = bucket
    wheel[cell(last, NEXT)] = node
    wheel[cell(bucket, PREV)] = node


def unlink(wheel: Array, node: int) -> None:
    """Take a node out of whichever bucket it is in."""
    check_timer(node)
    before, after = prev_of(wheel, node), next_of(wheel, node)
    if before == NONE:
        raise ValueError("cannot unlink a node that is already released")
    wheel[cell(before, NEXT)] = after
    wheel[cell(after, PREV)] = before


def is_empty(wheel: Array, bucket: int) -> Any:
    return next_of(wheel, bucket) == bucket


def take_first(wheel: Array, bucket: int) -> Any:
    """Unlink and return the oldest timer of a bucket that is not empty."""
    if bucket == NONE:
        raise ValueError("NONE is no bucket. It is 0, and not Python's None")
    node = next_of(wheel, bucket)
    unlink(wheel, node)
    return node


def enqueue(wheel: Array, bucket: int, expiry_ms: int) -> None:
    """Queue a bucket by expiry. A sorted chain will do: buckets are few beside timers."""
    set_deadline(wheel, bucket, expiry_ms)
    at = _FIRST_QUEUED
    while wheel[at] != NONE and deadline_of(wheel, wheel[at]) <= expiry_ms:
        at = cell(wheel[at], _NEXT_QUEUED)
    wheel[cell(bucket, _NEXT_QUEUED)] = wheel[at]
    wheel[at] = bucket


def pop_bucket(wheel: Array, now_ms: int) -> Any:
    """Take the earliest bucket from the queue if it is due by `now_ms`, or return NONE."""
    bucket = wheel[_FIRST_QUEUED]
    if bucket == NONE or deadline_of(wheel, bucket) > now_ms:
        return NONE
    wheel[_FIRST_QUEUED] = wheel[cell(bucket, _NEXT_QUEUED)]
    return bucket


def bucket_at(level: int, slot: int) -> int:
    return FIRST_BUCKET + level * SLOTS + slot


def place(wheel: Array, node: int) -> None:
    """Link a timer into the bucket for its deadline, or into DUE. As WheelTimer.place."""
    ticks, now_ticks = deadline_of(wheel, node), time_of(wheel)
    if ticks <= now_ticks:
        link(wheel, DUE, node)
        return
    level, tick_ms = 0, 1
    while ticks >= now_ticks + SLOTS:
        ticks //= SLOTS
        now_ticks //= SLOTS
        tick_ms *= SLOTS
        level += 1
    bucket = bucket_at(level, ticks % SLOTS)
    link(wheel, bucket, node)
    if deadline_of(wheel, bucket) != ticks * tick_ms:
        enqueue(wheel, bucket, ticks * tick_ms)
