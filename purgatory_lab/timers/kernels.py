"""The flat wheel's four loops. Each takes a whole batch, because a call into compiled code
costs far more than one timer does. They are plain Python until jit.py compiles them."""

from collections.abc import Callable
from typing import NamedTuple

from purgatory_lab.timers.nodes import (
    DUE,
    NONE,
    Array,
    deadline_of,
    first_free,
    handle_of,
    is_empty,
    next_of,
    node_of,
    place,
    pop_bucket,
    release,
    set_deadline,
    set_first_free,
    set_time,
    take_first,
    unlink,
)


class Kernels(NamedTuple):
    reserve: Callable[[Array, Array], None]
    schedule: Callable[[Array, Array, Array], None]
    cancel: Callable[[Array, Array], int]
    advance: Callable[[Array, int, Array], int]


def reserve_nodes(wheel: Array, handles: Array) -> None:
    """Fill `handles` from the free list, which is long enough."""
    for i in range(len(handles)):
        node = first_free(wheel)
        set_first_free(wheel, next_of(wheel, node))
        handles[i] = handle_of(wheel, node)


def schedule_timers(wheel: Array, handles: Array, deadlines_ms: Array) -> None:
    """Give reserved nodes their deadlines, and place them."""
    for i in range(len(handles)):
        node = node_of(handles[i])
        set_deadline(wheel, node, deadlines_ms[i])
        place(wheel, node)


def cancel_timers(wheel: Array, handles: Array) -> int:
    """Cancel the timers whose handles are not stale, and count them."""
    cancelled = 0
    for handle in handles:
        node = node_of(handle)
        if handle_of(wheel, node) == handle:
            unlink(wheel, node)
            release(wheel, node)
            cancelled += 1
    return cancelled


def advance_wheel(wheel: Array, now_ms: int, fired: Array) -> int:
    """Move to `now_ms`, write the due timers' handles to `fired`, and count them."""
    count = 0
    while True:
        while not is_empty(wheel, DUE):
            node = take_first(wheel, DUE)
            fired[count] = handle_of(wheel, node)
            release(wheel, node)
            count += 1
        bucket = pop_bucket(wheel, now_ms)
        if bucket == NONE:
            set_time(wheel, now_ms)
            return count
        set_time(wheel, deadline_of(wheel, bucket))
        while not is_empty(wheel, bucket):
            place(wheel, take_first(wheel, bucket))


def uncompiled_kernels() -> Kernels:
    return Kernels(reserve_nodes, schedule_timers, cancel_timers, advance_wheel)
