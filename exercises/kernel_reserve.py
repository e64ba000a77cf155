from purgatory_lab.timers.nodes import Array, first_free, handle_of, next_of, set_first_free


def reserve_nodes(wheel: Array, handles: Array) -> None:
    """Fill `handles` with the handles of nodes taken off the free list.

    The timer calls it before it adds timers. The free list is long enough.

        first_free(wheel), set_first_free(wheel, node)   the head of the free list
        next_of(wheel, node)                             the free node after this one
        handle_of(wheel, node)                           the handle that is valid for it now
    """
    raise NotImplementedError  # about 4 lines
