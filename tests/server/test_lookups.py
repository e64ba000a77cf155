"""What clients are told of offsets and of settings."""

import pytest
from crc32c import crc32c
from kafka.record.default_records import DefaultRecordBatchBuilder

from tests.server.test_server import ALONE
from tools.raw_client import produce_frame

NEWEST, GZIP, ZSTD = -3, 1, 4


def timed(*times_ms, codec=0):
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 2**30)
    for offset, time_ms in enumerate(times_ms):
        builder.append(offset, timestamp=time_ms, key=None, value=b"v" * 500, headers=[])
    return bytes(builder.build())


def marked_as(codec, records):
    covered = codec.to_bytes(2) + records[23:]
    return records[:17] + crc32c(covered).to_bytes(4) + covered


def look_up(client, timestamp):
    topics = [{"name": "t", "partitions": [{"partition_index": 0, "timestamp": timestamp}]}]
    found = client.call("ListOffsets", topics=topics).topics[0].partitions[0]
    return found.error_code or (found.offset, found.timestamp)


@pytest.mark.parametrize("codec", [0, GZIP])
def test_a_time_finds_its_record_inside_a_batch(start, codec):
    client = start(ALONE)[1]()
    assert look_up(client, NEWEST) == (-1, -1)
    for times_ms in (20, 10, 90, 30), (40, 80, 80), (80,):
        client.send(produce_frame(timed(*times_ms, codec=codec))).produced()
    assert [look_up(client, at) for at in (NEWEST, 21, 91)] == [(2, 90), (2, 90), (-1, -1)]
    topics = [{"name": "t", "partitions": [{"partition_index": 0, "offset": 3}]}]
    client.call("DeleteRecords", topics=topics)
    assert [look_up(client, at) for at in (NEWEST, 0, 31)] == [(5, 80), (3, 30), (4, 40)]


def test_what_cannot_be_looked_up_is_an_error_and_never_a_wrong_offset(start):
    client = start(ALONE)[1]()
    client.send(produce_frame(marked_as(ZSTD, timed(10, 20)))).produced()
    assert [look_up(client, at) for at in (NEWEST, 15, -4, -99)] == [76, (0, 10), 35, 35]
    client.send(produce_frame(marked_as(GZIP, timed(30, 40)))).produced()
    assert look_up(client, NEWEST) == 2


def test_a_broker_takes_and_shows_its_settings_by_kafkas_names(start):
    client = start({"fetch.max.bytes": 5000, "num.partitions": 2})[1]()
    resources = [{"resource_type": 4, "resource_name": "0"}]
    (result,) = client.call("DescribeConfigs", resources=resources).results
    shown = {config.name: config.value for config in result.configs}
    assert (shown["fetch.max.bytes"], shown["num.partitions"]) == ("5000", "2")
    assert not shown.keys() & {"broker.fetch.max.bytes", "partitions"}
