"""The consumer group's requests."""

from collections.abc import Callable, Mapping

from purgatory_lab.broker import Error, ReplicaManager, TopicPartition
from purgatory_lab.broker.coordinator import GroupCoordinator
from purgatory_lab.broker.group import JoinRequest, JoinResult
from purgatory_lab.server.apis import ApiCall, by_key, by_topic

MAX_COMMIT_METADATA = 4096


class GroupApis:
    def __init__(self, coordinator: GroupCoordinator, broker: ReplicaManager) -> None:
        self._coordinator, self._broker = coordinator, broker

    def table(self) -> Mapping[str, Callable[[ApiCall], None]]:
        return {
            "FindCoordinator": self._find_coordinator,
            "JoinGroup": self._join,
            "SyncGroup": self._sync,
            "Heartbeat": self._heartbeat,
            "LeaveGroup": self._leave,
            "OffsetCommit": self._commit,
            "OffsetFetch": self._committed,
        }

    def _find_coordinator(self, call: ApiCall) -> None:
        call.reply(node_id=0, host=call.address[0], port=call.address[1])

    def _join(self, call: ApiCall) -> None:
        def reply(result: JoinResult) -> None:
            call.reply(
                error_code=result.error.value,
                generation_id=result.generation,
                protocol_name=result.protocol,
                leader=result.leader_id,
                member_id=result.member_id,
                members=[
                    {"member_id": id_, "metadata": data} for id_, data in result.members.items()
                ],
            )

        body = call.body
        request = JoinRequest(
            body.group_id,
            body.member_id,
            body.session_timeout_ms,
            body.rebalance_timeout_ms if call.envelope.version else body.session_timeout_ms,
            body.protocol_type,
            {protocol.name: bytes(protocol.metadata) for protocol in body.protocols},
        )
        self._coordinator.join(request, reply)

    def _sync(self, call: ApiCall) -> None:
        body = call.body
        self._coordinator.sync(
            body.group_id,
            body.member_id,
            body.generation_id,
            {share.member_id: bytes(share.assignment) for share in body.assignments},
            lambda error, assignment: call.reply(error_code=error.value, assignment=assignment),
        )

    def _heartbeat(self, call: ApiCall) -> None:
        body = call.body
        error = self._coordinator.heartbeat(body.group_id, body.member_id, body.generation_id)
        call.reply(error_code=error.value)

    def _leave(self, call: ApiCall) -> None:
        call.reply(
            error_code=self._coordinator.leave(call.body.group_id, call.body.member_id).value
        )

    def _commit(self, call: ApiCall) -> None:
        body, errors, offsets = call.body, {}, {}
        for key, share in by_key(body.topics).items():
            if key not in self._broker.partitions:
                errors[key] = Error.UNKNOWN_TOPIC_OR_PARTITION
            elif len(share.committed_metadata or "") > MAX_COMMIT_METADATA:
                errors[key] = Error.OFFSET_METADATA_TOO_LARGE
            else:
                offsets[key] = share.committed_offset, share.committed_metadata
        generation = body.generation_id_or_member_epoch
        error = self._coordinator.commit(body.group_id, body.member_id, generation, offsets)
        errors |= dict.fromkeys(offsets, error)
        call.reply(topics=by_topic((key, {"error_code": e.value}) for key, e in errors.items()))

    def _committed(self, call: ApiCall) -> None:
        offsets, topics = self._coordinator.committed(call.body.group_id), call.body.topics
        if topics is not None:
            keys = (TopicPartition(t.name, index) for t in topics for index in t.partition_indexes)
            offsets = {key: offsets.get(key, (-1, "")) for key in keys}
        rows = (
            (key, {"committed_offset": offset, "metadata": metadata})
            for key, (offset, metadata) in offsets.items()
        )
        call.reply(topics=by_topic(rows))
