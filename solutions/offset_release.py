from purgatory_lab.offsets.chains import after, head_of, offset_of, set_offset, unchain
from purgatory_lab.timers.nodes import Array, handle_of


def release_reached(
    wheel: Array, chains: Array, keys: Array, offsets: Array, released: Array
) -> int:
    """`keys[i]` has reached `offsets[i]`. Release the waits that are over.

    `reach` calls it. A wait is over once its key has reached the offset that it waits for.
    Take those out of their rings, write their handles to the start of `released`, key by key
    and in ring order, and return how many there are. `released` is long enough, and `reach`
    cancels their timers.

    A head's offset records how far its key has come, and never goes back. The cost must not
    depend on how many waits stay.

        head_of(key), handle_of(wheel, node)
        offset_of(chains, node), set_offset(chains, node, offset)
        after(chains, node)     the next in the ring; after the last wait comes the head
        unchain(chains, node)   take it out of its ring: this wipes its own links
    """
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
