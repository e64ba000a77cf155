from purgatory_lab.timers.nodes import Array, first_free, handle_of, next_of, set_first_free


def reserve_nodes(wheel: Array, handles: Array) -> None:
    """Give each place in `handles` the handle of a node that nobody else has.

    The timer calls it before it adds timers, and there are enough free nodes. Use them from
    the head of the free list on. Afterwards the list must hold exactly those that are left.
    """
    raise NotImplementedError  # about 4 lines
