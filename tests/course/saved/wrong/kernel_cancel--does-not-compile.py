from purgatory_lab.timers.nodes import handle_of, node_of, release, unlink


def is_live(wheel, handle):  # a plain function, which numba cannot call
    return handle_of(wheel, node_of(handle)) == handle


def cancel_timers(wheel, handles):
    count = 0
    for handle in handles:
        if is_live(wheel, handle):
            unlink(wheel, node_of(handle))
            release(wheel, node_of(handle))
            count += 1
    return count


# It is told: if is_live(wheel, handle):
