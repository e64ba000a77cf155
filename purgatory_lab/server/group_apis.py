"""The consumer group's requests."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from purgatory_lab.broker import Error, ReplicaManager, TopicPartition
from purgatory_lab.broker.coordinator import GroupCoordinator
from purgatory_lab.broker.group import Group, JoinRequest, JoinResult, State
from purgatory_lab.server.apis import ApiCall, Fields, by_key, by_topic
from purgatory_lab.server.group_memory import GroupMemory

MAX_COMMIT_METADATA = 4096

logger = logging.getLogger("purgatory_lab")


class GroupApis:
    def __init__(
        self, coordinator: GroupCoordinator, broker: ReplicaManager, max_bytes: int
    ) -> None:
        self._coordinator, self._broker = coordinator, broker
        self._memory = GroupMemory(coordinator, max_bytes)
        coordinator.on_forgetting = _report_forgetting

    def table(self) -> Mapping[str, Callable[[ApiCall], None]]:
        return {
            "FindCoordinator": self._find_coordinator,
            "JoinGroup": self._join,
            "SyncGroup": self._sync,
            "Heartbeat": self._heartbeat,
            "LeaveGroup": self._leave,
            "OffsetCommit": self._commit,
            "OffsetFetch": self._committed,
            "ListGroups": self._list,
            "DescribeGroups": self._describe,
        }

    def _find_coordinator(self, call: ApiCall) -> None:
        call.reply(node_id=0, host=call.address[0], port=call.address[1])

    def _join(self, call: ApiCall) -> None:
        def instance_of(member_id: str) -> str | None:
            return self._coordinator.groups[body.group_id].members[member_id].request.instance_id

        def reply(result: JoinResult) -> None:
            call.reply(
                error_code=result.error.value,
                generation_id=result.generation,
                protocol_name=result.protocol,
                leader=result.leader_id,
                member_id=result.member_id,
                members=[
                    {"member_id": id_, "metadata": data, "group_instance_id": instance_of(id_)}
                    for id_, data in result.members.items()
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
            body.group_instance_id,
            (call.envelope.client_id, call.peer),
        )
        if self._memory.has_room_to_join(request):
            self._coordinator.join(request, reply)
        else:
            reply(JoinResult(Error.POLICY_VIOLATION, request.member_id))

    def _sync(self, call: ApiCall) -> None:
        body = call.body
        assignments = {share.member_id: bytes(share.assignment) for share in body.assignments}
        error = self._fencing(body)
        if (
            not error
            and assignments
            and not self._memory.has_room_to_assign(body.group_id, assignments)
        ):
            error = Error.POLICY_VIOLATION
        if error:
            call.reply(error_code=error.value, assignment=b"")
            return
        self._coordinator.sync(
            body.group_id,
            body.member_id,
            body.generation_id,
            assignments,
            lambda error, assignment: call.reply(error_code=error.value, assignment=assignment),
        )

    def _heartbeat(self, call: ApiCall) -> None:
        body = call.body
        error = self._fencing(body) or self._coordinator.heartbeat(
            body.group_id, body.member_id, body.generation_id
        )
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
                offsets[key] = (
                    share.committed_offset,
                    share.committed_metadata,
                    share.committed_leader_epoch,
                )
        generation = body.generation_id_or_member_epoch
        error = self._fencing(body)
        if not error and not self._memory.has_room_to_commit(body.group_id, offsets):
            error = Error.POLICY_VIOLATION
        error = error or self._coordinator.commit(
            body.group_id, body.member_id, generation, offsets
        )
        errors |= dict.fromkeys(offsets, error)
        call.reply(topics=by_topic((key, {"error_code": e.value}) for key, e in errors.items()))

    def _committed(self, call: ApiCall) -> None:
        offsets, topics = self._coordinator.committed(call.body.group_id), call.body.topics
        if topics is not None:
            keys = (TopicPartition(t.name, index) for t in topics for index in t.partition_indexes)
            offsets = {key: offsets.get(key, (-1, "", -1)) for key in keys}
        rows = (
            (
                key,
                {"committed_offset": offset, "metadata": metadata, "committed_leader_epoch": epoch},
            )
            for key, (offset, metadata, epoch) in offsets.items()
        )
        call.reply(topics=by_topic(rows))

    def _fencing(self, body: Any) -> Error | None:
        fenced = self._coordinator.is_fenced(body.group_id, body.member_id, body.group_instance_id)
        return Error.FENCED_INSTANCE_ID if fenced else None

    def _list(self, call: ApiCall) -> None:
        described = map(_described, list(self._coordinator.groups.values()))
        names = "group_id", "protocol_type"
        call.reply(groups=[{name: group[name] for name in names} for group in described])

    def _describe(self, call: ApiCall) -> None:
        known = self._coordinator.groups
        call.reply(
            groups=[
                _described(group)
                if (group := known.get(name))
                else {"group_id": name, "group_state": "Dead"}
                for name in dict.fromkeys(call.body.groups)
            ]
        )


def _report_forgetting(group: Group) -> None:
    if group.offsets:
        logger.warning("Forgot the offsets of the empty group %r, to make room.", group.id[:200])


def _described(group: Group) -> Fields:
    with group.lock:
        members = list(group.members.values())
        protocol = group.join_result(members[0]).protocol if group.state is State.STABLE else ""
        return {
            "group_id": group.id,
            "group_state": str(group.state),
            "protocol_type": members[0].request.protocol_type if members else "consumer",
            "protocol_data": protocol,
            "members": [
                {
                    "member_id": member.id,
                    "group_instance_id": member.request.instance_id,
                    "client_id": member.request.client[0],
                    "client_host": f"/{member.request.client[1]}",
                    "member_metadata": member.request.protocols.get(protocol, b""),
                    "member_assignment": member.assignment if protocol else b"",
                }
                for member in members
            ],
        }
