"""One run in virtual time."""

from collections.abc import Callable, Mapping

from purgatory_lab.broker.parts import Parts
from purgatory_lab.runs.run import Run
from purgatory_lab.runs.settings import Settings
from purgatory_lab.runs.settings_reader import settings_from
from purgatory_lab.sim.clients import Producers, start_consumers, start_followers
from purgatory_lab.sim.cluster import Cluster
from purgatory_lab.sim.limits import refuse_if_too_large
from purgatory_lab.sim.members import start_deletion, start_group

_PROGRESS_REPORTS = 200


def simulate(
    settings: Mapping[str, object] | Settings | None = None,
    parts: Parts | None = None,
    *,
    on_progress: Callable[[float], None] | None = None,
) -> Run:
    """Run the broker under load. `settings` maps names such as "fetch.min.bytes" to values.

    `on_progress` is given the virtual time reached, now and then.
    """
    if not isinstance(settings, Settings):
        settings = settings_from(settings or {})
    refuse_if_too_large(settings)
    parts = parts or Parts()
    cluster = Cluster(settings, parts)
    if settings.group_members:
        start_group(cluster, parts.new_coordinator(cluster.broker.clock, settings))
    if settings.delete_records_ms:
        start_deletion(cluster)
    start_followers(cluster)
    consumers = start_consumers(cluster)
    producers = Producers(cluster)
    for step in range(1, _PROGRESS_REPORTS + 1):
        cluster.loop.run_until(settings.duration_ms * step / _PROGRESS_REPORTS)
        if on_progress:
            on_progress(cluster.loop.now_ms)
    deliveries = [delivery for consumer in consumers for delivery in consumer.deliveries]
    cluster.trace.delivery_ms = producers.delivery_ms(deliveries)
    return Run(settings, cluster.finish())
