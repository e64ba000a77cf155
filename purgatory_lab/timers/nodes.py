"""The wheel as one array of integers, and the accessors that kernels use to reach into it.

The array is a row of nodes, each four int64 wide (32 bytes). A link is a node's number.

    node 0             the wheel's time | first free node | first queued bucket | unused
    node 1             the bucket of timers that are due
    a node per slot    expiry   | prev | next | next queued bucket
    a node per timer   deadline | prev | next | generation

A bucket and its timers form a ring, as in wheel.py. Free nodes are chained through `next`.
The accessors are plain Python that numba can also compile.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any

SLOTS = 20
LEVELS = 14
MAX_TIME_MS = SLOTS**LEVELS - 1

NONE = 0  # not -1, which a bounds check would let through as "the last element"
DUE = 1
FIRST_BUCKET = 2
FIRST_TIMER = FIRST_BUCKET + LEVELS * SLOTS

WIDTH = 4
DEADLINE, PREV, NEXT, GENERATION = range(WIDTH)
_NEXT_QUEUED = GENERATION
_TIME, _FIRST_FREE, _FIRST_QUEUED = range(3)


def check_time(time_ms: int) -> None:
    if time_ms > MAX_TIME_MS:
        raise ValueError(f"the wheel reaches {MAX_TIME_MS:,} ms, not {time_ms:,}")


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
    return wheel[node * WIDTH + DEADLINE]


def set_deadline(wheel: Array, node: int, deadline_ms: int) -> None:
    wheel[node * WIDTH + DEADLINE] = deadline_ms


def next_of(wheel: Array, node: int) -> Any:
    return wheel[node * WIDTH + NEXT]


def handle_of(wheel: Array, node: int) -> Any:
    """The one handle that is valid for the node now: its generation, then its number."""
    return wheel[node * WIDTH + GENERATION] << 32 | node


def node_of(handle: Any) -> Any:
    return handle & 0xFFFFFFFF


def release(wheel: Array, node: int) -> None:
    """Put a node that is in no bucket on the free list. Its handle is stale from now on."""
    wheel[node * WIDTH + GENERATION] = (wheel[node * WIDTH + GENERATION] + 1) & 0x7FFFFFFF
    wheel[node * WIDTH + NEXT] = wheel[_FIRST_FREE]
    wheel[_FIRST_FREE] = node


def link(wheel: Array, bucket: int, node: int) -> None:
    last = wheel[bucket * WIDTH + PREV]
    wheel[node * WIDTH + PREV] = last
    wheel[node * WIDTH + NEXT] = bucket
    wheel[last * WIDTH + NEXT] = node
    wheel[bucket * WIDTH + PREV] = node


def unlink(wheel: Array, node: int) -> None:
    """Take a node out of whichever bucket it is in."""
    before, after = wheel[node * WIDTH + PREV], wheel[node * WIDTH + NEXT]
    wheel[before * WIDTH + NEXT] = after
    wheel[after * WIDTH + PREV] = before


def is_empty(wheel: Array, bucket: int) -> Any:
    return next_of(wheel, bucket) == bucket


def take_first(wheel: Array, bucket: int) -> Any:
    """Unlink and return the oldest timer of a bucket that is not empty."""
    node = next_of(wheel, bucket)
    unlink(wheel, node)
    return node


def enqueue(wheel: Array, bucket: int, expiry_ms: int) -> None:
    """Queue a bucket by expiry. A sorted chain will do: there are few buckets."""
    set_deadline(wheel, bucket, expiry_ms)
    cell = _FIRST_QUEUED
    while wheel[cell] != NONE and deadline_of(wheel, wheel[cell]) <= expiry_ms:
        cell = wheel[cell] * WIDTH + _NEXT_QUEUED
    wheel[bucket * WIDTH + _NEXT_QUEUED] = wheel[cell]
    wheel[cell] = bucket


def pop_bucket(wheel: Array, now_ms: int) -> Any:
    """Take the earliest bucket from the queue if it is due by `now_ms`, or return NONE."""
    bucket = wheel[_FIRST_QUEUED]
    if bucket == NONE or deadline_of(wheel, bucket) > now_ms:
        return NONE
    wheel[_FIRST_QUEUED] = wheel[bucket * WIDTH + _NEXT_QUEUED]
    return bucket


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
    bucket = FIRST_BUCKET + level * SLOTS + ticks % SLOTS
    link(wheel, bucket, node)
    if deadline_of(wheel, bucket) != ticks * tick_ms:
        enqueue(wheel, bucket, ticks * tick_ms)
