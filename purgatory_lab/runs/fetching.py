"""What a consumer or a follower asks for next. The sending and waiting are the driver's."""

from dataclasses import replace
from typing import NamedTuple

from purgatory_lab.broker.messages import (
    FetchPartition,
    FetchRequest,
    FetchResult,
    Response,
    TopicPartition,
)
from purgatory_lab.runs.settings import Settings


class Served(NamedTuple):
    key: TopicPartition
    first_offset: int
    end_offset: int


def first_follower_fetch(s: Settings, keys: list[TopicPartition], replica_id: int) -> FetchRequest:
    return FetchRequest(
        [FetchPartition(key, 0, s.replica_fetch_max_bytes, leader_epoch=0) for key in keys],
        s.replica_fetch_min_bytes,
        s.replica_fetch_wait_max_ms,
        s.replica_fetch_response_max_bytes,
        replica_id,
    )


def next_fetch(
    request: FetchRequest, response: Response
) -> tuple[FetchRequest | None, list[Served]]:
    """The fetch to send next, and what this one brought. A partition that returns an error is
    given up, and with none left there is no next fetch."""
    waiting, fed, served = [], [], []
    for wanted in request.partitions:
        result = response[wanted.key]
        if not isinstance(result, FetchResult):
            continue
        start = result.log_start_offset
        if result.records is None and start <= wanted.offset:
            continue
        offset = result.records.next_offset if result.records else start  # those were deleted
        if offset == wanted.offset and start == wanted.log_start_offset:
            waiting.append(wanted)
            continue
        following = FetchPartition(wanted.key, offset, wanted.max_bytes, wanted.leader_epoch, start)
        if result.records and offset > wanted.offset:
            fed.append(following)
            served.append(Served(wanted.key, wanted.offset, offset))
        else:
            waiting.append(following)
    # Served partitions go last, so that a full response starves none of them.
    partitions = waiting + fed
    return replace(request, partitions=partitions) if partitions else None, served
