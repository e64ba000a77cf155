from purgatory_lab.offsets.chains import before, head_of, insert_after, offset_of, set_offset
from purgatory_lab.timers.nodes import Array, node_of


def chain_waits(chains: Array, keys: Array, offsets: Array, handles: Array) -> None:
    """Put a batch of new waits into their keys' rings.

    `park` calls it. Wait i has the handle `handles[i]`, and waits until `keys[i]` reaches
    `offsets[i]`. Afterwards each wait's offset is stored, and each ring runs from its head in
    rising order of offset, with equal ones oldest first. Most waits come in rising order, and
    such a wait must cost the same however long the ring is.

        head_of(key), node_of(handle)               their nodes
        offset_of(chains, node), set_offset(chains, node, offset)
        before(chains, node)                        before the head comes the last wait
        insert_after(chains, earlier, node)         `earlier` may be the head
    """
    for key, offset, handle in zip(keys, offsets, handles, strict=True):
        head, node = head_of(key), node_of(handle)
        set_offset(chains, node, offset)
        earlier = before(chains, head)
        while earlier != head and offset_of(chains, earlier) > offset:
            earlier = before(chains, earlier)
        insert_after(chains, earlier, node)


# It is told: for key, offset, handle in zip(
