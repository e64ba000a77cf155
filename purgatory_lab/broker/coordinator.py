"""Kafka's classic group protocol, on two purgatories: Rebalance and Heartbeat.

Here a key is checked with its group's lock held. That is safe only because every operation on
such a key has that same lock, and touches no other group.
"""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import replace

from purgatory_lab.broker.config import BrokerConfig
from purgatory_lab.broker.delayed_group import (
    DelayedHeartbeat,
    DelayedJoin,
    DelayedSync,
    InitialDelayedJoin,
)
from purgatory_lab.broker.group import (
    Commit,
    Group,
    JoinRequest,
    JoinResult,
    Member,
    State,
    SyncReply,
)
from purgatory_lab.broker.messages import Error, TopicPartition
from purgatory_lab.purgatory import Purgatory

MAX_GROUPS = 1000
MAX_MEMBERS = 100


class GroupCoordinator:
    def __init__(
        self,
        config: BrokerConfig,
        rebalance_purgatory: Purgatory,
        heartbeat_purgatory: Purgatory,
    ) -> None:
        self.config = config
        self.rebalance_purgatory = rebalance_purgatory
        self.heartbeat_purgatory = heartbeat_purgatory
        self.groups: OrderedDict[str, Group] = OrderedDict()  # the one used last is last
        self.member_prefix = "member-"
        self.on_eviction: Callable[[Member, str], None] = lambda member, reason: None
        self.on_forgetting: Callable[[Group], None] = lambda group: None
        self._groups_lock = threading.RLock()
        self._member_numbers = itertools.count(1)

    # Requests

    def join(self, request: JoinRequest, reply: Callable[[JoinResult], None]) -> None:
        group = self._group(request.group_id, create=not request.member_id)
        with group.lock:
            if error := self._join_refusal(group, request):
                reply(JoinResult(error, request.member_id))
                return
            member = group.members.get(request.member_id)
            if member is None and (earlier := group.static_member(request.instance_id)):
                before = group.join_result(earlier)
                member = self._take_over(group, earlier, request)
                if (
                    group.state is State.STABLE
                    and group.join_result(member).protocol == before.protocol
                ):
                    # It is not told that it leads, or it would assign the partitions afresh.
                    reply(replace(before, member_id=member.id, members={}))
                    return
            elif member is None:
                member = self._new_member(request)
                group.members[member.id] = member
                group.arrivals += 1
            elif member.request.protocols == request.protocols and (
                group.state is State.SYNCING
                or (group.state is State.STABLE and member.id != group.leader_id)
            ):  # it only missed our answer
                reply(group.join_result(member))
                return
            member.answer_join(JoinResult(Error.REBALANCE_IN_PROGRESS, member.id))
            member.request, member.join_reply = request, reply
            self._rebalance(group)

    def sync(
        self,
        group_id: str,
        member_id: str,
        generation: int,
        assignments: Mapping[str, bytes],
        reply: SyncReply,
    ) -> None:
        group = self._group(group_id)
        with group.lock:
            error = group.refusal(member_id, generation)
            if error or group.state is State.JOINING:
                reply(error or Error.REBALANCE_IN_PROGRESS, b"")
                return
            group.members[member_id].answer_sync(Error.REBALANCE_IN_PROGRESS)
            group.members[member_id].sync_reply = reply
            group.unsynced.discard(member_id)
            if group.state is State.SYNCING and member_id == group.leader_id:
                group.state = State.STABLE
                for member in group.members.values():
                    member.assignment = assignments.get(member.id, b"")
            if group.state is State.STABLE:
                self._answer_syncs(group, Error.NONE)
            self.rebalance_purgatory.check_and_complete((group.id, "sync"))

    def heartbeat(self, group_id: str, member_id: str, generation: int) -> Error:
        group = self._group(group_id)
        with group.lock:
            if error := group.refusal(member_id, generation):
                return error
            self._restart_session(group, group.members[member_id])
            return Error.REBALANCE_IN_PROGRESS if group.state is State.JOINING else Error.NONE

    def leave(self, group_id: str, member_id: str) -> Error:
        group = self._group(group_id)
        with group.lock:
            if member_id not in group.members:
                return Error.UNKNOWN_MEMBER_ID
            self.evict(group, group.members[member_id], "left")
            return Error.NONE

    def commit(
        self,
        group_id: str,
        member_id: str,
        generation: int,
        offsets: Mapping[TopicPartition, Commit],
    ) -> Error:
        group = self._group(group_id, create=generation < 0)
        with group.lock:
            if generation >= 0 or group.members:  # otherwise it assigns itself its partitions
                if error := group.refusal(member_id, generation):
                    return error
                if group.state is State.SYNCING:
                    return Error.REBALANCE_IN_PROGRESS
            elif self.groups.get(group_id) is not group:
                return Error.POLICY_VIOLATION
            group.offsets.update(offsets)
            return Error.NONE

    def is_fenced(self, group_id: str, member_id: str, instance_id: str | None) -> bool:
        group = self._group(group_id)
        with group.lock:
            return group.is_fenced(member_id, instance_id)

    def committed(self, group_id: str) -> dict[TopicPartition, Commit]:
        group = self._group(group_id)
        with group.lock:
            return dict(group.offsets)

    # What the delayed operations ask

    def wait_for_more(self, group: Group, delay_ms: int, budget_ms: int) -> None:
        operation = InitialDelayedJoin(delay_ms, self, group, budget_ms)
        self.rebalance_purgatory.try_complete_else_watch(operation, [(group.id, "join")])

    def complete_join(self, group: Group) -> None:
        """Start a new generation with those who have joined. The rest are out."""
        with group.lock:
            for member in [m for m in group.members.values() if not m.has_joined]:
                self._remove(group, member, "never rejoined")
            group.generation += 1
            group.state = State.SYNCING if group.members else State.EMPTY
            group.unsynced = set(group.members)
            for member in group.members.values():
                member.answer_join(group.join_result(member))
                self._restart_session(group, member)
            operation = DelayedSync(self, group)
            self.rebalance_purgatory.try_complete_else_watch(operation, [(group.id, "sync")])

    def evict(self, group: Group, member: Member, reason: str) -> None:
        with group.lock:
            if member.id in group.members:
                self._remove(group, member, reason)
                self._rebalance(group)

    def _group(self, group_id: str, create: bool = False) -> Group:
        """One that does not exist, or cannot be made, is an empty group that is not kept."""
        with self._groups_lock:
            group = self.groups.get(group_id) or Group(group_id)
            if group_id in self.groups or (create and self._has_room()):
                self.groups[group_id] = group
                self.groups.move_to_end(group_id)
            return group

    def _has_room(self) -> bool:
        return len(self.groups) < MAX_GROUPS or self.forget_a_group() is not None

    def forget_a_group(self, but: str | None = None) -> Group | None:
        """The empty one that has gone unused longest. One that has committed nothing goes first."""
        with self._groups_lock:
            for group in sorted(self.groups.values(), key=lambda group: bool(group.offsets)):
                # If its lock is taken, the group is in use.
                if group.id != but and group.lock.acquire(blocking=False):
                    try:
                        if not group.members:
                            del self.groups[group.id]
                            self.on_forgetting(group)
                            return group
                    finally:
                        group.lock.release()
            return None

    def _new_member(self, request: JoinRequest) -> Member:
        return Member(f"{self.member_prefix}{next(self._member_numbers)}", request)

    def _take_over(self, group: Group, earlier: Member, request: JoinRequest) -> Member:
        """A static member has restarted. It gets a new id, and its old place and partitions."""
        member = self._new_member(request)
        member.assignment = earlier.assignment
        members = (member if each is earlier else each for each in group.members.values())
        group.members = {each.id: each for each in members}
        earlier.answer_join(JoinResult(Error.FENCED_INSTANCE_ID, earlier.id))
        earlier.answer_sync(Error.FENCED_INSTANCE_ID)
        self.heartbeat_purgatory.check_and_complete(earlier.id)
        self._restart_session(group, member)
        return member

    def _join_refusal(self, group: Group, request: JoinRequest) -> Error | None:
        config, is_new = self.config, not request.member_id
        shortest_ms, longest_ms = (
            config.group_min_session_timeout_ms,
            config.group_max_session_timeout_ms,
        )
        refusals = {
            Error.INVALID_GROUP_ID: not group.id,
            Error.INVALID_SESSION_TIMEOUT: not shortest_ms
            <= request.session_timeout_ms
            <= longest_ms,
            Error.FENCED_INSTANCE_ID: not is_new
            and group.is_fenced(request.member_id, request.instance_id),
            Error.UNKNOWN_MEMBER_ID: not is_new and request.member_id not in group.members,
            Error.POLICY_VIOLATION: self.groups.get(group.id) is not group,
            Error.GROUP_MAX_SIZE_REACHED: is_new
            and len(group.members) >= MAX_MEMBERS
            and not group.static_member(request.instance_id),
            Error.INCONSISTENT_GROUP_PROTOCOL: not group.shared_protocols(request),
        }
        return next((error for error, applies in refusals.items() if applies), None)

    def _rebalance(self, group: Group) -> None:
        """Start a rebalance, or see whether the one under way can end."""
        before, group.state = group.state, State.JOINING
        if before is State.JOINING:
            self.rebalance_purgatory.check_and_complete((group.id, "join"))
        elif before is State.EMPTY:
            delay_ms = self.config.group_initial_rebalance_delay_ms
            self.wait_for_more(group, delay_ms, max(group.rebalance_timeout_ms - delay_ms, 0))
        else:
            self._answer_syncs(group, Error.REBALANCE_IN_PROGRESS)
            self.rebalance_purgatory.check_and_complete((group.id, "sync"))
            operation = DelayedJoin(group.rebalance_timeout_ms, self, group)
            self.rebalance_purgatory.try_complete_else_watch(operation, [(group.id, "join")])

    def _answer_syncs(self, group: Group, error: Error) -> None:
        for member in [m for m in group.members.values() if m.sync_reply]:
            member.answer_sync(error)
            self._restart_session(group, member)

    def _restart_session(self, group: Group, member: Member) -> None:
        member.heartbeats += 1
        self.heartbeat_purgatory.check_and_complete(member.id)
        operation = DelayedHeartbeat(self, group, member)
        self.heartbeat_purgatory.try_complete_else_watch(operation, [member.id])

    def _remove(self, group: Group, member: Member, reason: str) -> None:
        del group.members[member.id]
        member.answer_join(JoinResult(Error.UNKNOWN_MEMBER_ID, member.id))
        member.answer_sync(Error.UNKNOWN_MEMBER_ID)
        self.heartbeat_purgatory.check_and_complete(member.id)
        self.on_eviction(member, reason)
