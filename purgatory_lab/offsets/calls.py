"""What each of the purgatory's methods does, as one call into compiled code.

Each checks its whole batch before it changes anything. The loops that they name are replaced by
compiled ones, or by a learner's.
"""

from purgatory_lab.offsets.chores import are_keys, survey, unchain_expired, unchain_pending
from purgatory_lab.offsets.kernels import chain_waits, release_reached
from purgatory_lab.timers.handles import DONE, REFUSED, all_were_scheduled
from purgatory_lab.timers.kernels import (
    advance_wheel,
    cancel_timers,
    reserve_nodes,
    schedule_timers,
)
from purgatory_lab.timers.nodes import Array


def park(
    wheel: Array,
    chains: Array,
    keys: Array,
    offsets: Array,
    deadlines_ms: Array,
    handles: Array,
    key_count: int,
    free: int,
) -> int:
    outcome = survey(chains, keys, offsets, deadlines_ms, key_count, free)
    if outcome == DONE:
        reserve_nodes(wheel, handles)
        schedule_timers(wheel, handles, deadlines_ms)
        chain_waits(chains, keys, offsets, handles)
    return outcome


def reach(
    wheel: Array, chains: Array, keys: Array, offsets: Array, released: Array, key_count: int
) -> int:
    if len(keys) != len(offsets) or not are_keys(keys, key_count):
        return REFUSED
    count = release_reached(wheel, chains, keys, offsets, released)
    cancel_timers(wheel, released[:count])
    return count


def advance(wheel: Array, chains: Array, fired: Array, now_ms: int) -> int:
    count = advance_wheel(wheel, now_ms, fired)
    unchain_expired(chains, fired[:count])
    return count


def cancel(wheel: Array, chains: Array, handles: Array, first_generation: int, wraps: int) -> int:
    if not all_were_scheduled(wheel, handles, first_generation, wraps):
        return REFUSED
    unchain_pending(wheel, chains, handles)
    return cancel_timers(wheel, handles)
