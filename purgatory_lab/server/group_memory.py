"""Keeps the groups' members and offsets within their share of the budget."""

import threading
from collections.abc import Mapping

from purgatory_lab.broker import TopicPartition
from purgatory_lab.broker.coordinator import GroupCoordinator
from purgatory_lab.broker.group import Commit, Group, JoinRequest

# The Python objects around each one.
_GROUP_BYTES, _MEMBER_BYTES, _ENTRY_BYTES = 1500, 2000, 300


class GroupMemory:
    """Each `has_room` makes room if it can, by forgetting groups that have no members."""

    def __init__(self, coordinator: GroupCoordinator, max_bytes: int) -> None:
        self._coordinator, self._max_bytes = coordinator, max_bytes
        self._lock = threading.Lock()
        self._at_most_bytes = 0  # what has gone is noticed only when this reaches the limit

    def has_room_to_join(self, request: JoinRequest) -> bool:
        group = self._coordinator.groups.get(request.group_id)
        member = group.members.get(request.member_id) if group else None
        before = _join_bytes(member.request) if member else 0
        return self._has_room(request.group_id, _join_bytes(request) - before)

    def has_room_to_assign(self, group_id: str, assignments: Mapping[str, bytes]) -> bool:
        group = self._coordinator.groups.get(group_id)
        members = list(group.members.values()) if group and assignments else []
        growth = sum(len(assignments.get(m.id, b"")) - len(m.assignment) for m in members)
        return self._has_room(group_id, growth)

    def has_room_to_commit(self, group_id: str, offsets: Mapping[TopicPartition, Commit]) -> bool:
        group = self._coordinator.groups.get(group_id)
        replaced = {k: group.offsets[k] for k in offsets if k in group.offsets} if group else {}
        return self._has_room(group_id, _offsets_bytes(offsets) - _offsets_bytes(replaced))

    def _has_room(self, group_id: str, growth: int) -> bool:
        if group_id not in self._coordinator.groups:
            growth += _GROUP_BYTES + len(group_id)
        if growth <= 0:
            return True
        with self._lock:
            if self._at_most_bytes + growth > self._max_bytes:
                self._at_most_bytes = sum(map(_size_of, list(self._coordinator.groups.values())))
            while self._at_most_bytes + growth > self._max_bytes:
                if growth > self._max_bytes:
                    return False
                if not (forgotten := self._coordinator.forget_a_group(but=group_id)):
                    return False
                self._at_most_bytes -= _size_of(forgotten)
            self._at_most_bytes += growth
            return True


def _size_of(group: Group) -> int:
    with group.lock:
        members = sum(_join_bytes(m.request) + len(m.assignment) for m in group.members.values())
        return _GROUP_BYTES + len(group.id) + members + _offsets_bytes(group.offsets)


def _join_bytes(request: JoinRequest) -> int:
    names = request.group_id, request.protocol_type, request.instance_id or "", *request.client
    protocols = (_ENTRY_BYTES + len(name) + len(data) for name, data in request.protocols.items())
    return _MEMBER_BYTES + sum(map(len, names)) + sum(protocols)


def _offsets_bytes(offsets: Mapping[TopicPartition, Commit]) -> int:
    return sum(_ENTRY_BYTES + len(k.topic) + len(commit[1] or "") for k, commit in offsets.items())
