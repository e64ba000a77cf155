"""The settings that the broker itself reads, with Kafka's defaults."""

from dataclasses import dataclass

MIB = 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class BrokerConfig:
    min_insync_replicas: int = 1
    replica_lag_time_max_ms: int = 30_000
    log_segment_bytes: int = 1024 * MIB
    broker_fetch_max_bytes: int = 55 * MIB
    producer_purgatory_purge_interval_requests: int = 1000
    fetch_purgatory_purge_interval_requests: int = 1000
    delete_records_purgatory_purge_interval_requests: int = 1
    group_initial_rebalance_delay_ms: int = 3000
    group_min_session_timeout_ms: int = 6000
    group_max_session_timeout_ms: int = 1_800_000
