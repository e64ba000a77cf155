"""The loops that no lesson teaches. Those that look for a fault change nothing."""

from purgatory_lab.offsets.chains import (
    after,
    before,
    head_of,
    insert_after,
    is_chained,
    offset_of,
    set_offset,
    unchain,
)
from purgatory_lab.timers.handles import DONE, NO_ROOM, REFUSED
from purgatory_lab.timers.nodes import MAX_TIME_MS, NONE, Array, handle_of, node_of

NEEDS_SORTING = -3  # beside the outcomes in timers/handles.py

_LARGE_BATCH = 10_000  # worth sorting, if it is out of order


def are_keys(keys: Array, key_count: int) -> bool:
    outside = 0
    for i in range(len(keys)):
        outside |= (keys[i] < 0) | (keys[i] >= key_count)
    return not outside


def survey(
    chains: Array, keys: Array, offsets: Array, deadlines_ms: Array, key_count: int, free: int
) -> int:
    """Whether the batch can be parked as it is."""
    if not len(keys) == len(offsets) == len(deadlines_ms):
        return REFUSED
    is_unusual, is_large = False, len(keys) > _LARGE_BATCH
    for i in range(len(keys)):
        if not 0 <= keys[i] < key_count or deadlines_ms[i] > MAX_TIME_MS:
            return REFUSED
        is_unusual |= offsets[i] <= offset_of(chains, head_of(keys[i]))
        is_unusual |= is_large and i > 0 and offsets[i] < offsets[i - 1]
    return NO_ROOM if len(keys) > free else NEEDS_SORTING if is_unusual else DONE


def unchain_pending(wheel: Array, chains: Array, handles: Array) -> None:
    for handle in handles:
        node = node_of(handle)
        if handle_of(wheel, node) == handle and is_chained(chains, node):
            unchain(chains, node)


def unchain_expired(chains: Array, handles: Array) -> None:
    for handle in handles:
        unchain(chains, node_of(handle))


def unchain_all(wheel: Array, chains: Array, key: int, handles: Array) -> int:
    """Empty the key's ring into `handles`, and count them."""
    count, head = 0, head_of(key)
    while after(chains, head) != head:
        node = after(chains, head)
        unchain(chains, node)
        handles[count] = handle_of(wheel, node)
        count += 1
    return count


def chain_at_an_end(
    chains: Array, keys: Array, offsets: Array, handles: Array, is_at_the_front: int
) -> None:
    for i in range(len(handles)):
        head, node = head_of(keys[i]), node_of(handles[i])
        set_offset(chains, node, offsets[i])
        insert_after(chains, head if is_at_the_front else before(chains, head), node)


def merge_waits(chains: Array, keys: Array, offsets: Array, handles: Array) -> None:
    """As `chain_waits`, for a batch sorted by key and offset. It walks each ring only once."""
    earlier = NONE
    for i in range(len(handles) - 1, -1, -1):
        head, node = head_of(keys[i]), node_of(handles[i])
        set_offset(chains, node, offsets[i])
        if earlier == NONE or keys[i] != keys[i + 1]:
            earlier = before(chains, head)
        while earlier != head and offset_of(chains, earlier) > offsets[i]:
            earlier = before(chains, earlier)
        insert_after(chains, earlier, node)
