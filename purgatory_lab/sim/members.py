"""A consumer group's members, and an admin client that deletes records. Their requests go
straight to the coordinator or the broker, and take no handler."""

from collections.abc import Callable
from functools import partial

from purgatory_lab.broker.coordinator import GroupCoordinator
from purgatory_lab.broker.group import JoinRequest, JoinResult
from purgatory_lab.broker.messages import Error
from purgatory_lab.runs.trace import Deletion, Doing, MemberEvent
from purgatory_lab.sim.cluster import Cluster

_GROUP = "readers"


class GroupMember:
    """It learns of a rebalance only from the answer to its next heartbeat."""

    def __init__(self, cluster: Cluster, coordinator: GroupCoordinator, number: int) -> None:
        self._cluster, self._coordinator, self._number = cluster, coordinator, number
        self.member_id = ""
        self._generation = -1
        self._crashed = False

    def join(self) -> None:
        settings = self._cluster.settings
        request = JoinRequest(
            _GROUP, self.member_id, settings.session_timeout_ms, settings.max_poll_interval_ms
        )
        self._send(
            Doing.JOINING, lambda: self._coordinator.join(request, self._reply(self._joined))
        )

    def crash(self) -> None:
        self.note(Doing.CRASHED)
        self._crashed = True

    def note(self, doing: Doing) -> None:
        if not self._crashed or doing is Doing.EVICTED:
            event = MemberEvent(
                round(self._cluster.loop.now_ms, 3), self._number, doing, self._generation
            )
            self._cluster.trace.group_events.append(event)

    def _joined(self, result: JoinResult) -> None:
        if result.error is Error.NONE:
            self.member_id, self._generation = result.member_id, result.generation
            sync = partial(self._coordinator.sync, _GROUP, self.member_id, self._generation, {})
            self._send(Doing.SYNCING, lambda: sync(self._reply(self._synced)))
        else:
            self._carry_on(result.error)

    def _synced(self, error: Error, assignment: bytes) -> None:
        if error is Error.NONE:
            self.note(Doing.CONSUMING)
        self._carry_on(error)

    def _beat(self) -> None:
        beat = partial(self._coordinator.heartbeat, _GROUP, self.member_id, self._generation)
        self._send(None, lambda: self._reply(self._carry_on)(beat()))

    def _carry_on(self, error: Error) -> None:
        if error is Error.NONE:
            self._cluster.loop.after(self._cluster.settings.heartbeat_interval_ms, self._beat)
            return
        if error is Error.UNKNOWN_MEMBER_ID:
            self.member_id = ""
        self.join()

    def _send(self, doing: Doing | None, action: Callable[[], None]) -> None:
        if not self._crashed:
            if doing:
                self.note(doing)
            settings = self._cluster.settings
            self._cluster.loop.after(
                settings.network_delay_ms + settings.handler_ms, self._cluster.act, action
            )

    def _reply(self, receive: Callable[..., None]) -> Callable[..., None]:
        return partial(self._cluster.loop.after, self._cluster.settings.network_delay_ms, receive)


def start_group(cluster: Cluster, coordinator: GroupCoordinator) -> None:
    settings = cluster.settings
    cluster.track(coordinator.rebalance_purgatory)
    cluster.track(coordinator.heartbeat_purgatory)
    members = [GroupMember(cluster, coordinator, n) for n in range(settings.group_members)]
    for number, member in enumerate(members):
        cluster.loop.at(number * settings.group_join_gap_ms, member.join)
    if settings.group_crash_ms:
        cluster.loop.at(settings.group_crash_ms, members[0].crash)

    def note_eviction(evicted_id: str) -> None:
        for member in members:
            if member.member_id == evicted_id:
                member.note(Doing.EVICTED)

    coordinator.on_eviction = lambda evicted, reason: note_eviction(evicted.id)


def start_deletion(cluster: Cluster) -> None:
    """Once, delete everything that is committed."""
    loop, at_ms = cluster.loop, cluster.settings.delete_records_ms
    cluster.track(cluster.broker.delete_purgatory)

    def delete() -> None:
        cluster.broker.delete_records(
            dict.fromkeys(cluster.keys, -1),
            cluster.settings.request_timeout_ms,
            lambda results: cluster.trace.deletions.extend(
                Deletion(key.partition, round(loop.now_ms - at_ms, 3), result.error.name)
                for key, result in sorted(results.items())
            ),
        )

    loop.at(at_ms, cluster.act, delete)
