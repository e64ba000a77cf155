"""The two loops that decide: where a wait goes, and which waits an event releases."""

from collections.abc import Callable
from typing import NamedTuple

from purgatory_lab.offsets.chains import (
    after,
    before,
    head_of,
    insert_after,
    offset_of,
    set_offset,
    unchain,
)
from purgatory_lab.timers.nodes import Array, handle_of, node_of


class OffsetKernels(NamedTuple):
    chain: Callable[[Array, Array, Array, Array], None]
    release: Callable[[Array, Array, Array, Array, Array], int]


def chain_waits(chains: Array, keys: Array, offsets: Array, handles: Array) -> None:
    """Put each wait into its key's ring, in order of offset, and equal ones oldest first."""
    for i in range(len(handles)):
        head, node = head_of(keys[i]), node_of(handles[i])
        set_offset(chains, node, offsets[i])
        earlier = before(chains, head)
        while earlier != head and offset_of(chains, earlier) > offsets[i]:
            earlier = before(chains, earlier)
        insert_after(chains, earlier, node)


def release_reached(
    wheel: Array, chains: Array, keys: Array, offsets: Array, released: Array
) -> int:
    """Move the keys on, write the handles of the waits that are over, and count them."""
    count = 0
    for i in range(len(keys)):
        head = head_of(keys[i])
        set_offset(chains, head, max(offset_of(chains, head), offsets[i]))
        node = after(chains, head)
        while node != head and offset_of(chains, node) <= offsets[i]:
            unchain(chains, node)
            released[count] = handle_of(wheel, node)
            count += 1
            node = after(chains, head)
    return count
