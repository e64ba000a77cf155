from purgatory_lab.timers.nodes import Array, handle_of, node_of, release, unlink


def cancel_timers(wheel: Array, handles: Array) -> int:
    """Cancel each timer whose handle is not stale, and return how many.

    The timer calls it with a batch, which may hold stale handles and repeats.

        node_of(handle)          the node that the handle was made for
        handle_of(wheel, node)   the one handle that is valid for that node now
        unlink(wheel, node)      take it out of its bucket
        release(wheel, node)     free it: this overwrites its links, and its handle goes stale
    """
    cancelled = 0
    for handle in handles:
        node = node_of(handle)
        if handle_of(wheel, node) == handle:
            unlink(wheel, node)
            release(wheel, node)
            cancelled += 1
    return cancelled
