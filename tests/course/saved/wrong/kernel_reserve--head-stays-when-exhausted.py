from purgatory_lab.timers.nodes import Array, first_free, handle_of, next_of, set_first_free


def reserve_nodes(wheel: Array, handles: Array) -> None:
    for i in range(len(handles)):
        node = first_free(wheel)
        handles[i] = handle_of(wheel, node)
        if next_of(wheel, node) != 0:
            set_first_free(wheel, next_of(wheel, node))


# It is told: What follows the last one?
