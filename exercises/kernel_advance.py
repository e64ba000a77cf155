from purgatory_lab.timers.nodes import (
    DUE,
    NONE,
    Array,
    deadline_of,
    handle_of,
    is_empty,
    place,
    pop_bucket,
    release,
    set_time,
    take_first,
)


def advance_wheel(wheel: Array, now_ms: int, fired: Array) -> int:
    """Chapter 4's `advance`, on the flat wheel.

    Write the handles of the due timers to the start of `fired`, earliest first, release their
    nodes, and return how many there are. `fired` is long enough.

        pop_bucket(wheel, now_ms)    the earliest queued bucket that is due by then, or NONE
        deadline_of(wheel, bucket)   when it came due
        set_time(wheel, time_ms)     move the wheel's time
        is_empty(wheel, bucket)      DUE is a bucket too
        take_first(wheel, bucket)    unlink the bucket's oldest node, and return it
        place(wheel, node)           judging by the wheel's time: to a lower level, or to DUE
        handle_of(wheel, node), release(wheel, node)

    NONE is the integer 0, not Python's None.
    numba may fail to compile `while (x := ...)`. Assign on a line of its own.
    """
    raise NotImplementedError  # about 14 lines
