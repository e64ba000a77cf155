"""The loops that no lesson teaches. Those that look for a fault change nothing."""

from purgatory_lab.offsets.chains import (
    before,
    head_of,
    insert_after,
    is_chained,
    offset_of,
    set_offset,
    unchain,
)
from purgatory_lab.timers.nodes import NONE, WIDTH, Array, handle_of, node_of


def all_within(values: Array, lowest: int, highest: int) -> bool:
    outside = 0
    for i in range(len(values)):
        outside += (values[i] < lowest) | (values[i] > highest)
    return outside == 0


def any_reached(chains: Array, keys: Array, offsets: Array) -> bool:
    reached = 0
    for i in range(len(keys)):
        reached += offsets[i] <= offset_of(chains, head_of(keys[i]))
    return reached > 0


def any_never_given(wheel: Array, chains: Array, handles: Array, first_wait: int) -> bool:
    for handle in handles:
        node = node_of(handle)
        if handle < 0 or not first_wait <= node < len(wheel) // WIDTH:
            return True
        if handle_of(wheel, node) == handle and not is_chained(chains, node):
            return True
    return False


def unchain_pending(wheel: Array, chains: Array, handles: Array) -> None:
    for handle in handles:
        node = node_of(handle)
        if handle_of(wheel, node) == handle and is_chained(chains, node):
            unchain(chains, node)


def unchain_expired(chains: Array, handles: Array) -> None:
    for handle in handles:
        unchain(chains, node_of(handle))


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
