import numba

from purgatory_lab.timers.nodes import Array, handle_of, node_of, release, unlink


@numba.njit
def is_live(wheel, handle):
    return handle_of(wheel, node_of(handle)) == handle


def cancel_timers(wheel: Array, handles: Array) -> int:
    cancelled = 0
    for handle in handles:
        node = node_of(handle)
        if is_live(wheel, handle):
            unlink(wheel, node)
            release(wheel, node)
            cancelled += 1
    return cancelled
