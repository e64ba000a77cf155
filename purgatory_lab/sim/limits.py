"""Refuses a run that is too large, before it starts."""

from purgatory_lab.runs.settings import Settings, SettingsError, isr_check_period_ms
from purgatory_lab.sim.backlog import RUN_LENGTH

MAX_STEPS = 2_000_000
_LOOKUPS_PER_STEP = 120


def estimate_steps(s: Settings) -> int:
    """A step is one request, one wake-up of a background thread, or 120 look-ups of a partition.

    The estimate leans high.
    """
    produces = s.produce_rate * s.duration_ms / 1000 if s.producers else 0
    round_trip_ms = 2 * s.network_delay_ms + s.handler_ms
    followers = s.replication_factor - 1

    def fetches_of_one(max_wait_ms: int, min_bytes: int, max_bytes: int) -> float:
        wait_ms = max_wait_ms if min(min_bytes, max_bytes) > 0 else 0
        # The broker's clock counts whole milliseconds, so a wait can be up to one short.
        idle_cycle_ms = round_trip_ms + max(wait_ms - 1, wait_ms / 2)
        return 1 + min(s.duration_ms / round_trip_ms, produces + s.duration_ms / idle_cycle_ms)

    fetches = s.consumers * fetches_of_one(
        s.fetch_max_wait_ms, s.fetch_min_bytes, s.fetch_max_bytes
    ) + followers * fetches_of_one(
        s.replica_fetch_wait_max_ms, s.replica_fetch_min_bytes, s.replica_fetch_response_max_bytes
    )
    pool_capacity = min(s.num_io_threads, s.consumers + followers) * s.duration_ms / s.handler_ms
    fetches = min(fetches, pool_capacity + s.consumers + followers)
    isr_checks = s.duration_ms / isr_check_period_ms(s)
    # An append, and the rise of the high watermark after it, each try every parked fetch.
    tries = 2 * produces * (s.consumers + followers)
    stalls = s.duration_ms / 1000 if s.disk_stall_ms else 0
    lookups = (4 * fetches + tries + stalls + isr_checks * s.replication_factor) * s.partitions
    commit_ms = 2 * (s.follower_lag_ms + round_trip_ms)
    parked_produces = min(s.producers / s.partitions, RUN_LENGTH)
    lookups += min(produces, s.duration_ms / commit_ms * s.partitions) * parked_produces * 4
    purgatories = 2 + 2 * bool(s.group_members) + bool(s.delete_records_ms)
    reaper_wakes = purgatories * s.duration_ms / 200
    # A session or a rebalance that is too short has members joining again and again.
    cycle_ms = min(s.heartbeat_interval_ms, s.session_timeout_ms, s.max_poll_interval_ms)
    beats = s.group_members * s.duration_ms / (cycle_ms + round_trip_ms)
    lookups += beats * (3 * _LOOKUPS_PER_STEP + 12 * s.group_members)
    return round(produces + fetches + isr_checks + reaper_wakes + lookups / _LOOKUPS_PER_STEP)


def refuse_if_too_large(settings: Settings) -> None:
    try:
        steps = estimate_steps(settings)
    except OverflowError:
        steps = 10**18
    if steps > MAX_STEPS:
        raise SettingsError(
            f"this run would take about {steps:,} steps, and the limit is {MAX_STEPS:,}. Lower "
            "duration.ms, produce.rate, partitions or consumers, or let idle fetches wait longer."
        )
