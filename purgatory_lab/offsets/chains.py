"""Each key's waits, as a ring in rising order of offset, and the accessors that reach into it.

A wait is a timer's node in a FlatWheel. `chains` is a second array, with a row for each of the
wheel's nodes, two int64 wide (16 bytes):

    a key's head   the offset that the key has reached | last wait, first wait
    a wait         the offset that it waits for        | the one before, the one after

The two links share one integer, which is 0 for a node that is in no ring. The heads are the
wheel's first nodes, reserved for good, so that no wait gets their numbers.
"""

from typing import Any

from purgatory_lab.timers.nodes import FIRST_TIMER, NODE_BITS, NODE_MASK, Array

WIDTH = 2
OFFSET, LINKS = range(WIDTH)


def field(node: Any, column: int) -> Any:
    return (node & NODE_MASK) * WIDTH + column


def head_of(key: Any) -> Any:
    return FIRST_TIMER + key


def offset_of(chains: Array, node: int) -> Any:
    """What a wait waits for, or how far a head's key has come."""
    return chains[field(node, OFFSET)]


def set_offset(chains: Array, node: int, offset: int) -> None:
    chains[field(node, OFFSET)] = offset


def before(chains: Array, node: int) -> Any:
    return chains[field(node, LINKS)] >> NODE_BITS


def after(chains: Array, node: int) -> Any:
    return chains[field(node, LINKS)] & NODE_MASK


def is_chained(chains: Array, node: int) -> Any:
    return chains[field(node, LINKS)] != 0


def set_links(chains: Array, node: int, earlier: int, later: int) -> None:
    chains[field(node, LINKS)] = earlier << NODE_BITS | later


def insert_after(chains: Array, earlier: int, node: int) -> None:
    """Put a wait into a ring, just after `earlier`, which may be the head."""
    if node > NODE_MASK or is_chained(chains, node) or not is_chained(chains, earlier):
        raise ValueError("this takes a node that is in the ring, and then a node that is not")
    later = after(chains, earlier)
    set_links(chains, node, earlier, later)
    set_links(chains, earlier, before(chains, earlier), node)
    set_links(chains, later, node, after(chains, later))


def unchain(chains: Array, node: int) -> None:
    """Take a wait out of its ring. Its own links are gone afterwards."""
    if node > NODE_MASK:
        raise ValueError("this takes a node, and not a handle")
    if not is_chained(chains, node):
        raise ValueError("that node is in no ring. Were links read after unchain had wiped them?")
    earlier, later = before(chains, node), after(chains, node)
    set_links(chains, earlier, before(chains, earlier), later)
    set_links(chains, later, earlier, after(chains, later))
    chains[field(node, LINKS)] = 0


def ring_of(chains: Array, key: int) -> list[int]:
    """The key's waits, for checks and pictures. It stops early if the ring is broken."""
    ring: list[int] = []
    node = int(after(chains, head_of(key)))
    while node != head_of(key) and 0 < node < len(chains) // WIDTH and node not in ring:
        ring.append(node)
        node = int(after(chains, node))
    return ring
