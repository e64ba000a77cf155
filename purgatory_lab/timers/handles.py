"""Tells a wheel's own handles from any other number, before a batch has changed anything.

Each wheel counts its generations from a number of its own, far from any other wheel's.
"""

import itertools

from purgatory_lab.timers.nodes import (
    FIRST_TIMER,
    MAX_TIME_MS,
    NODE_BITS,
    NONE,
    WIDTH,
    Array,
    deadline_of,
    handle_of,
    node_of,
    prev_of,
    set_deadline,
)

GENERATIONS = 2**31
RESERVED = MAX_TIME_MS + 1  # the deadline of a node that has yet to be given one

# What a call into compiled code returns. One that returns a count can give the second instead.
DONE, REFUSED, NO_ROOM = 0, -1, -2

_STRIDE = 1_327_217_885  # GENERATIONS over the golden ratio, whose multiples spread most evenly
_wheels = itertools.count(1)


def new_first_generation() -> int:
    return next(_wheels) * _STRIDE % GENERATIONS


def all_were_scheduled(wheel: Array, handles: Array, first_generation: int, wraps: int) -> bool:
    """Whether each is pending or stale. Once the count `wraps`, any generation can be stale."""
    for handle in handles:
        node = node_of(handle)
        if handle < 0 or not FIRST_TIMER <= node < len(wheel) // WIDTH:
            return False
        valid = handle_of(wheel, node)
        if handle == valid:
            if prev_of(wheel, node) == NONE:
                return False
        elif not wraps:
            uses_then = ((handle >> NODE_BITS) - first_generation) % GENERATIONS
            uses_now = ((valid >> NODE_BITS) - first_generation) % GENERATIONS
            if uses_then > uses_now:
                return False
    return True


def claim_reserved(wheel: Array, handles: Array) -> bool:
    """End the reservation of every handle, or of none if one is not reserved or comes twice."""
    for i in range(len(handles)):
        node = node_of(handles[i])
        is_valid = (
            FIRST_TIMER <= node < len(wheel) // WIDTH and handle_of(wheel, node) == handles[i]
        )
        if not is_valid or deadline_of(wheel, node) != RESERVED:
            for j in range(i):
                set_deadline(wheel, node_of(handles[j]), RESERVED)
            return False
        set_deadline(wheel, node, 0)
    return True
