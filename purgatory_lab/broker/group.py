"""A consumer group as its coordinator sees it. One re-entrant lock guards all of it, and is
also the lock of each of its delayed operations."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from purgatory_lab.broker.messages import Error, TopicPartition


class State(StrEnum):
    EMPTY = "Empty"
    JOINING = "PreparingRebalance"
    SYNCING = "CompletingRebalance"
    STABLE = "Stable"


@dataclass(frozen=True)
class JoinRequest:
    group_id: str
    member_id: str = ""  # empty for a new member
    session_timeout_ms: int = 45_000
    rebalance_timeout_ms: int = 300_000
    protocol_type: str = "consumer"
    protocols: Mapping[str, bytes] = field(default_factory=lambda: {"range": b""})  # best first
    instance_id: str | None = None  # a static member's, which outlives a restart
    client: tuple[str, str] = ("", "")  # its id and host


@dataclass(frozen=True)
class JoinResult:
    error: Error
    member_id: str = ""
    generation: int = -1
    leader_id: str = ""
    protocol: str = ""
    members: Mapping[str, bytes] = field(default_factory=dict)  # only the leader is told


Commit = tuple[int, str | None, int]  # offset, metadata, leader epoch
SyncReply = Callable[[Error, bytes], None]


@dataclass(eq=False)
class Member:
    id: str
    request: JoinRequest
    heartbeats: int = 0
    join_reply: Callable[[JoinResult], None] | None = None
    sync_reply: SyncReply | None = None
    assignment: bytes = b""

    @property
    def has_joined(self) -> bool:
        """Whether its JoinGroup for this rebalance has come, and awaits an answer."""
        return self.join_reply is not None

    @property
    def awaits_reply(self) -> bool:
        return self.has_joined or self.sync_reply is not None

    def answer_join(self, result: JoinResult) -> None:
        reply, self.join_reply = self.join_reply, None
        if reply:
            reply(result)

    def answer_sync(self, error: Error) -> None:
        reply, self.sync_reply = self.sync_reply, None
        if reply:
            reply(error, self.assignment if error is Error.NONE else b"")


class Group:
    def __init__(self, group_id: str) -> None:
        self.id = group_id
        self.lock = threading.RLock()
        self.state = State.EMPTY
        self.generation = 0
        self.members: dict[str, Member] = {}  # oldest first, and the oldest is the leader
        self.arrivals = 0  # how many members have ever been added
        self.unsynced: set[str] = set()
        self.offsets: dict[TopicPartition, Commit] = {}

    @property
    def leader_id(self) -> str:
        return next(iter(self.members))

    @property
    def rebalance_timeout_ms(self) -> int:
        return max((m.request.rebalance_timeout_ms for m in self.members.values()), default=0)

    def shared_protocols(self, request: JoinRequest) -> list[str]:
        """Those of the request's protocols that every other member has too."""
        own = self.members.get(request.member_id) or self.static_member(request.instance_id)
        others = [m.request for m in self.members.values() if m is not own]
        if any(other.protocol_type != request.protocol_type for other in others):
            return []
        return [name for name in request.protocols if all(name in o.protocols for o in others)]

    def join_result(self, member: Member) -> JoinResult:
        protocol = self.shared_protocols(self.members[self.leader_id].request)[0]
        told = self.members.values() if member.id == self.leader_id else ()
        metadata = {other.id: other.request.protocols[protocol] for other in told}
        return JoinResult(
            Error.NONE, member.id, self.generation, self.leader_id, protocol, metadata
        )

    def static_member(self, instance_id: str | None) -> Member | None:
        found = (m for m in self.members.values() if m.request.instance_id == instance_id)
        return next(found, None) if instance_id is not None else None

    def is_fenced(self, member_id: str, instance_id: str | None) -> bool:
        """Whether a newer member has taken this one's place."""
        holder = self.static_member(instance_id)
        return holder is not None and holder.id != member_id

    def refusal(self, member_id: str, generation: int) -> Error | None:
        if member_id not in self.members:
            return Error.UNKNOWN_MEMBER_ID
        return None if generation == self.generation else Error.ILLEGAL_GENERATION
