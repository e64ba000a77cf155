from numba import njit

from purgatory_lab.timers.nodes import (
    DUE,
    SLOTS,
    Array,
    bucket_at,
    deadline_of,
    enqueue,
    link,
    time_of,
)


def place(wheel: Array, node: int) -> None:
    """Chapter 4's `fits`, `locate` and `place` in one, compiled with `@njit`.

    The other kernels call it for a new timer, and for one that cascades. Afterwards the node
    is in DUE if its time has come. If not, it is in a bucket of the lowest level that
    reaches it, and that bucket is queued. Every level has SLOTS slots. A deadline can be as
    late as 2**62, and compiled code has no integer from 2**63 up.

        deadline_of(wheel, node)            a timer's deadline; a bucket's expiry, at first 0
        time_of(wheel)                      the wheel's time
        bucket_at(level, slot)              that bucket's node
        link(wheel, bucket, node)           append the node to the bucket's ring
        enqueue(wheel, bucket, expiry_ms)   set its expiry, and queue it

    `enqueue` does not notice repeats, and a bucket must be queued only once for one expiry.
    """
    raise NotImplementedError  # about 14 lines
